// Kernel: a pipeline that is called like a function.
#pragma once

#include "python/runtime/shader.h"

typedef struct {
    Child child;
    Shader *shader;
    kc_pipeline *pipeline;
    PyObject *spec; // as given, for pickling
    PyObject *local_size;
    uint32_t subgroup_size; // or 0
} Kernel;

extern PyType_Spec kernel_spec;

PyObject *manager_kernel(Manager *manager, ARGUMENTS);
// kernel_call.c
PyObject *kernel_call(Kernel *self, PyObject *args, PyObject *kwargs);
