#include "python/kompute/image.h"

#include "python/kompute/sampler.h"

const kc_format *find_image_format(PyArray_Descr *dtype, int64_t channels, bool normalized) {
    if (channels != 1 && channels != 2 && channels != 4)
        return raise_value("num_channels must be 1, 2 or 4, not %lld", (long long)channels);
    const kc_format *format =
        kc_format_find(dtype->kind, (size_t)PyDataType_ELSIZE(dtype), (size_t)channels, normalized);
    if (format)
        return format;
    if (normalized)
        return raise_type("normalized=True needs an 8- or 16-bit integer dtype, not %S", dtype);
    return raise_type(
        "an Image's dtype must be float16, float32 or an 8-, 16- or 32-bit integer, not %S", dtype);
}

Memory *image_new(Manager *manager, PyArray_Descr *dtype, const kc_format *format,
                  const Shape *sides, MemoryType type, PyArrayObject *values) {
    const Py_ssize_t *last = &sides->dims[sides->ndim - 1];
    Py_ssize_t width = last[0], height = last[-1], depth = sides->ndim == 3 ? last[-2] : 1, size;
    if (!count_items(&(Shape){4, {depth, height, width, format->channels}}, format->size, &size))
        return NULL;
    if (!size || width > UINT32_MAX || height > UINT32_MAX || depth > UINT32_MAX)
        return raise_value("an Image's width, height and depth must be from 1 to the device's "
                           "limit, not %zd x %zd x %zd",
                           width, height, depth);
    if (values && size != PyArray_SIZE(values))
        return raise_value("an Image of width %zd, height %zd and %d channels needs %zd values, "
                           "but the data has %zd",
                           width, height, format->channels, size, (Py_ssize_t)PyArray_SIZE(values));
    kc_memory_request request = {.pool = KC_POOL_IMAGE,
                                 .size = (uint64_t)size * format->size,
                                 .format = format,
                                 .extent = {(uint32_t)width, (uint32_t)height, (uint32_t)depth},
                                 .dims = (uint32_t)sides->ndim};
    Memory *self = memory_new(manager, dtype, size, type, &request, values);
    if (self) {
        self->format = format;
        self->extent = request.extent;
        self->dims = (uint8_t)sides->ndim;
        self->channels = format->channels;
    }
    return self;
}

static PyObject *from_data(Manager *manager, PyObject *const *given, PyObject *wanted) {
    int64_t width, height, channels;
    MemoryType type;
    PyArray_Descr *dtype;
    if (!to_count(given[1], "width", &width) || !to_count(given[2], "height", &height) ||
        !to_count(given[3], "num_channels", &channels) || !to_memory_type(given[4], &type))
        return NULL;
    PyArrayObject *values = to_host_array(given[0], wanted, &dtype);
    if (!values)
        return NULL;
    const kc_format *format = find_image_format(dtype, channels, false);
    Memory *image =
        format ? image_new(manager, dtype, format, &(Shape){2, {height, width}}, type, values)
               : NULL;
    DROP(values);
    DROP(dtype);
    return (PyObject *)image;
}

PyObject *manager_image(Manager *self, ARGUMENTS) {
    PARSE(given, "image", 4, 5, {"data", "width", "height", "num_channels", "memory_type"});
    PyObject *float32 = (PyObject *)PyArray_DescrFromType(NPY_FLOAT32);
    PyObject *image = from_data(self, given, float32);
    DROP(float32);
    return image;
}

PyObject *manager_image_t(Manager *self, ARGUMENTS) {
    PARSE(given, "image_t", 4, 5, {"data", "width", "height", "num_channels", "memory_type"});
    return from_data(self, given, NULL);
}

static PyObject *get_width(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLong(self->extent.width);
}

static PyObject *get_height(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLong(self->extent.height);
}

static PyObject *get_depth(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLong(self->extent.depth);
}

static PyObject *get_dims(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromLong(self->dims);
}

static PyObject *get_normalized(Memory *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->format->normalized);
}

static PyObject *get_num_channels(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromLong(self->format->channels);
}

static PyObject *repr_png(Memory *self, PyObject *Py_UNUSED(unused)) {
    return call_up(UP_DISPLAY, "png", "(O)", self);
}

static PyMethodDef methods[] = {
    METHOD_0("to_array", image_to_array, "A new Array with the device copy's values."),
    METHOD("copy_from", image_copy_from,
           "($self, /, data)\n--\n\nOverwrites the device copy with an ndarray or Array of its "
           "shape."),
    METHOD("sampled", image_sampled,
           "($self, /, sampler)\n--\n\nThe Image with a Sampler, for a combined sampler binding."),
    METHOD_0("_repr_png_", repr_png, ""),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("width", get_width, "In texels."),
    GETTER("height", get_height, "In texels."),
    GETTER("depth", get_depth, "In texels; 1 in two dimensions."),
    GETTER("dims", get_dims, "2 or 3."),
    GETTER("normalized", get_normalized, "Whether shaders read its integers as fractions."),
    GETTER("num_channels", get_num_channels, "1, 2 or 4."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A 2-D or 3-D image, made by Manager.image() or Manager.texture()."},
    {Py_tp_traverse, memory_traverse},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec image_spec = {"kompute_c.Image", sizeof(Memory), 0, MADE_BY_MANAGER, slots};
