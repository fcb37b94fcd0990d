// Packs Python values as push and specialization constants. Each function can run Python code.
#pragma once

#include "python/runtime/shader.h"

typedef struct {
    kc_spec_value *values; // for PyMem_Free, also after a failure
    size_t count;
} SpecValues;

// A constant's name, for errors.
typedef struct Name {
    PyObject *text;
    const struct Name *outer; // the struct that it is a member of, or NULL
} Name;

// Where push constants or a uniform block's values go.
typedef struct {
    char *bytes;
    uint64_t size;
    const uint64_t *constants; // by id, for the lengths of arrays; NULL for their defaults
} Block;

// constants.c
// Raises "constant 'name' ...", and returns false.
bool refuse_constant(PyObject *type, const Name *name, const char *format, ...);
// Converts by value, with a range check.
bool pack_scalar(PyObject *value, kc_scalar type, const Name *name, void *destination);

// constant_blocks.c
// A scalar, vector, matrix, array or struct, at `offset` in the block.
bool pack_value(const Block *block, PyObject *layout, uint64_t offset, PyObject *value,
                const Name *name);
// One named push constant of a Kernel, into the block `push`.
bool pack_field(const Shader *shader, const Field *field, PyObject *value, char *push);

// constant_lists.c
// An Algorithm's push constants, as bytes of the block's size; None if `constants` is empty.
PyObject *pack_push_list(const Shader *shader, PyObject *constants);
// An Algorithm's specialization constants, whose i-th sets constant_id i. May be NULL.
bool pack_spec_list(const Shader *shader, PyObject *constants, SpecValues *packed);
// A Kernel's, from a dict by constant_id.
bool pack_spec_dict(const Shader *shader, PyObject *constants, SpecValues *packed);
// How many of the first fields the shader reads.
Py_ssize_t fields_needed(const Shader *shader);
