// Algorithm: a pipeline with its tensors, grid and push constants.
#pragma once

#include "python/runtime/shader.h"

typedef struct {
    Child child;
    Shader *shader; // NULL for a placeholder
    kc_pipeline *pipeline;
    PyObject *tensors; // a tuple, as given
    PyObject *push;    // bytes, or None
    uint32_t groups[3];
    bool sliced; // elementwise over equal tensors, so it can run over any size in slices
} Algorithm;

extern PyType_Spec algorithm_spec;

PyObject *manager_algorithm(Manager *self, ARGUMENTS);
// A new Algorithm for `out = a * b`. `model` becomes the same.
Algorithm *algorithm_multiply(Algorithm *model, PyObject *tensors);
// Fails if the algorithm, or a tensor that its shader uses, was destroyed.
bool algorithm_check(const Algorithm *self);
// `push` is bytes that become the algorithm's own, or None. Runs no Python code.
bool algorithm_record(Algorithm *self, PyObject *push, kc_recording *recording);
