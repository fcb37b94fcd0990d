// Shader: a core shader, with the names and types that calls are checked against.
// The package works these out once from shader_describe(); every call then runs on them in C.
#pragma once

#include "python/runtime/binding.h"

// What a binding or a buffer reference takes.
typedef struct {
    PyObject *name, *check; // borrowed from Shader.plans
    PyObject *layout;       // likewise: of a uniform block, or None
    kc_scalar scalar;       // if the block is just an array of one scalar type
    Py_ssize_t element_bytes;
    PyObject *accepted_dtype; // the last that `check` passed, and its array's row length
    Py_ssize_t accepted_row;
} Parameter;

// One scalar of the push constants.
typedef struct {
    uint32_t offset;
    kc_scalar type;
} Slot;

typedef enum {
    FIELD_VALUE,
    FIELD_READER, // a reference to a readonly buffer
    FIELD_WRITER,
} FieldKind;

// One member of the push constant block.
typedef struct {
    PyObject *name, *layout; // borrowed from Shader.plans
    uint32_t offset;
    FieldKind kind;
    const Slot *slots; // in memory order
    Py_ssize_t slot_count;
    Parameter buffer; // for a reference
} Field;

typedef struct {
    PyObject_HEAD
    kc_shader *core;
    PyObject *spirv, *reflection, *plans;
    PyObject *binding_numbers, *field_numbers; // dicts by name
    char label[KC_LABEL_BYTES];
    Parameter parameters[KC_MAX_BINDINGS]; // one for each of core->bindings
    Field *fields;
    Slot *slots;
    Py_ssize_t field_count, slot_count;
} Shader;

extern PyType_Spec shader_spec;

// How a message names a binding, and the arguments of that format.
#define BINDING "binding %u (%R)"
#define BINDING_OF(shader, number)                                                                 \
    (shader)->core->bindings[number].declared_index, (shader)->parameters[number].name

// The Shader for SPIR-V, GLSL or a path. `entry_point` may be NULL.
Shader *to_shader(PyObject *source, PyObject *entry_point);
// A new reference to the pipeline; it is built without the GIL if it is not cached.
kc_pipeline *shader_pipeline(Manager *manager, const kc_pipeline_request *request);

// shader_describe.c: the module's types, variables and constants as plain Python data.
PyObject *shader_describe(const kc_shader *shader);
