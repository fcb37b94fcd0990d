#include "python/kompute/memory.h"

// clang-format off
#define FORMATS_OF(kind, bits, numeric, suffix) \
    {kind, (bits) / 8, 1, VK_FORMAT_R##bits##_##numeric, SpvImageFormatR##bits##suffix, "r" #bits #suffix}, \
    {kind, (bits) / 8, 2, VK_FORMAT_R##bits##G##bits##_##numeric, SpvImageFormatRg##bits##suffix, "rg" #bits #suffix}, \
    {kind, (bits) / 8, 4, VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##numeric, SpvImageFormatRgba##bits##suffix, "rgba" #bits #suffix}

static const ImageFormat FORMATS[] = {
    FORMATS_OF('f', 32, SFLOAT, f),
    FORMATS_OF('u', 8, UINT, ui), FORMATS_OF('u', 16, UINT, ui), FORMATS_OF('u', 32, UINT, ui),
    FORMATS_OF('i', 8, SINT, i), FORMATS_OF('i', 16, SINT, i), FORMATS_OF('i', 32, SINT, i),
};
// clang-format on

const char *image_format_name(uint32_t spirv) {
    static const char *const OTHERS[] = {
        [SpvImageFormatRgba16f] = "rgba16f", [SpvImageFormatRg16f] = "rg16f",
        [SpvImageFormatR16f] = "r16f",       [SpvImageFormatRgba16] = "rgba16",
        [SpvImageFormatRg16] = "rg16",       [SpvImageFormatR16] = "r16",
        [SpvImageFormatRgba8] = "rgba8",     [SpvImageFormatRg8] = "rg8",
        [SpvImageFormatR8] = "r8",
    };
    for (size_t i = 0; i < KC_COUNT(FORMATS); i++)
        if (FORMATS[i].spirv == spirv)
            return FORMATS[i].glsl;
    if (spirv == SpvImageFormatUnknown)
        return "";
    return spirv < KC_COUNT(OTHERS) && OTHERS[spirv] ? OTHERS[spirv] : "packed_or_snorm";
}

static const ImageFormat *find_format(PyArray_Descr *dtype, int64_t channels) {
    if (channels != 1 && channels != 2 && channels != 4)
        return raise_value("num_channels must be 1, 2 or 4, not %lld", (long long)channels);
    for (const ImageFormat *format = FORMATS; format < FORMATS + KC_COUNT(FORMATS); format++)
        if (format->kind == dtype->kind && format->size == PyDataType_ELSIZE(dtype) &&
            format->channels == channels)
            return format;
    return raise_type("an Image's dtype must be float32 or an 8-, 16- or 32-bit integer, not %S",
                      dtype);
}

static Memory *image_new(Manager *manager, PyArrayObject *values, PyArray_Descr *dtype,
                         const Shape *extent, MemoryType type) {
    Py_ssize_t width = extent->dims[0], height = extent->dims[1], channels = extent->dims[2], size;
    const ImageFormat *format = find_format(dtype, channels);
    if (!format || !count_items(extent, format->size, &size))
        return NULL;
    if (!size || width > UINT32_MAX || height > UINT32_MAX)
        return raise_value(
            "an Image's width and height must be from 1 to the device's limit, not %zd x %zd",
            width, height);
    if (size != PyArray_SIZE(values))
        return raise_value("an Image of width %zd, height %zd and %zd channels needs %zd values, "
                           "but the data has %zd",
                           width, height, channels, size, (Py_ssize_t)PyArray_SIZE(values));
    kc_memory_request request = {.pool = KC_POOL_IMAGE,
                                 .size = (uint64_t)size * format->size,
                                 .format = format->vulkan,
                                 .width = (uint32_t)width,
                                 .height = (uint32_t)height};
    Memory *self = memory_new(manager, dtype, size, type, &request, values);
    if (self) {
        self->format = format;
        self->width = request.width;
        self->height = request.height;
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
    Memory *image = image_new(manager, values, dtype, &(Shape){3, {width, height, channels}}, type);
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
    return PyLong_FromUnsignedLong(self->width);
}

static PyObject *get_height(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLong(self->height);
}

static PyObject *get_num_channels(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromLong(self->format->channels);
}

static PyObject *repr_png(Memory *self, PyObject *Py_UNUSED(unused)) {
    return call_up(UP_DISPLAY, "png", "(O)", self);
}

static PyMethodDef methods[] = {METHOD_0("_repr_png_", repr_png, ""), {0}};

static PyGetSetDef getters[] = {
    GETTER("width", get_width, "In texels."),
    GETTER("height", get_height, "In texels."),
    GETTER("num_channels", get_num_channels, "1, 2 or 4."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A 2-D storage image with a packed host copy, made by Manager.image()."},
    {Py_tp_traverse, memory_traverse},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec image_spec = {"kompute_c.Image", sizeof(Memory), 0, MADE_BY_MANAGER, slots};
