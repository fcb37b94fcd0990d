// Whether Images and Samplers suit a shader's bindings. Nothing here runs Python code.
#pragma once

#include "python/kompute/memory.h"
#include "python/runtime/shader.h"

// The format in which the binding would see an image: bytes are normalized if it asks for that.
const kc_format *format_seen_by(const kc_binding *binding, const kc_format *format);
// Checks the image's dimensions and format against the declaration of binding `number`.
bool check_image(const Shader *shader, uint32_t number, const Memory *image);
// Checks that the device can use the image, which is not destroyed, in that way.
bool check_image_support(const Shader *shader, uint32_t number, const Memory *image);
// Fills the command's samplers. `objects` has what each binding was given, all bound by now.
bool choose_samplers(const Shader *shader, PyObject *const *objects, kc_command *command);
