// Finds a shader's bindings among its variables.
#pragma once

#include "core/shader/shader.h"

// Fills shader->bindings, and moves those of other descriptor sets into set 0 of the module.
bool kc_bindings_reflect(kc_shader *shader);
// The binding that the OpVariable `variable` belongs to, or NULL. *type is what it points to.
const kc_binding *kc_binding_of(const kc_shader *shader, const uint32_t *variable, uint32_t *type);
