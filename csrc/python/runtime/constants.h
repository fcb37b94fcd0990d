// Packs Python values as push and specialization constants. Each function can run Python code.
#pragma once

#include "python/runtime/shader.h"

typedef struct {
    kc_spec_value *values; // for PyMem_Free, also after a failure
    size_t count;
} SpecValues;

// Converts by value, with a range check. `name` is for the error.
bool pack_scalar(PyObject *value, kc_scalar type, PyObject *name, void *destination);
// One named push constant of a Kernel, into the block `push`.
bool pack_field(const Field *field, PyObject *value, char *push);

// An Algorithm's push constants, as bytes of the block's size; None if `constants` is empty.
PyObject *pack_push_list(const Shader *shader, PyObject *constants);
// An Algorithm's specialization constants, whose i-th sets constant_id i. May be NULL.
bool pack_spec_list(const Shader *shader, PyObject *constants, SpecValues *packed);
// A Kernel's, from a dict by constant_id.
bool pack_spec_dict(const Shader *shader, PyObject *constants, SpecValues *packed);
// How many of the first fields the shader reads.
Py_ssize_t fields_needed(const Shader *shader);
