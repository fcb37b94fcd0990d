// The checks that Algorithm and Kernel share on the way to a dispatch command.
// Only to_grid can run Python code.
#pragma once

#include "python/array/array.h"
#include "python/runtime/shader.h"

// Checks that `object` is the kind of thing that the shader's binding `number` takes.
bool check_binding_kind(const Shader *shader, uint32_t number, PyObject *object);
// Whether a descriptor can show the shader exactly this Array.
bool is_directly_bindable(const Array *array, const kc_binding *binding);
// The access for binding `number`, whose kind was checked: a Tensor, Array or bare Image. It checks
// the object's state and size.
bool bind_object(Manager *manager, const Shader *shader, const kc_pipeline *pipeline,
                 uint32_t number, PyObject *object, kc_access *access);

// An int, or up to three; those left out are 1.
bool to_grid(PyObject *object, const char *what, uint64_t grid[3]);
// Fills `groups` if the grid is within the device's limit.
bool check_grid(const kc_device *device, const uint64_t grid[3], uint32_t groups[3]);
kc_command dispatch_command(const Shader *shader, kc_pipeline *pipeline, const kc_access *accesses,
                            uint32_t access_count, const void *push);
