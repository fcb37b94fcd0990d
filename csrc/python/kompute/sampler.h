// Sampler, and an Image paired with one. Both are immutable.
#pragma once

#include "python/runtime/binding.h"

typedef struct {
    PyObject_HEAD
    kc_sampler value;
} Sampler;

typedef struct {
    PyObject_HEAD
    PyObject *image;
    Sampler *sampler;
} SampledImage;

extern PyType_Spec sampler_spec, sampled_image_spec;

PyObject *image_sampled(PyObject *image, ARGUMENTS);

// The Image of a SampledImage, or else `object` itself. Borrowed.
static inline PyObject *without_sampler(PyObject *object) {
    return Py_TYPE(object) == state.SampledImage ? ((SampledImage *)object)->image : object;
}
