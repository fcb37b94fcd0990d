// Images from arrays and arrays from Images. The pixels pass through a packed Array.
#include "python/array/array.h"
#include "python/kompute/image.h"
#include "python/runtime/blocking.h"
#include "python/runtime/capture.h"

// A copy's offset must be a multiple of the texel's size, and this is the largest.
#define COPY_ALIGNMENT 16

// An Array of `manager`, or else an ndarray. *dtype, a new reference, is `wanted` or its own.
static PyObject *to_pixels(Manager *manager, PyObject *data, PyArray_Descr *wanted,
                           PyArray_Descr **dtype) {
    if (!IS(data, Array))
        return (PyObject *)to_host_array(data, (PyObject *)wanted, dtype);
    if (!child_check_in((Child *)data, manager))
        return NULL;
    *dtype = (PyArray_Descr *)NEW_REF(wanted ? wanted : ((Array *)data)->dtype);
    return NEW_REF(data);
}

static PyArray_Descr *dtype_of(PyObject *pixels) {
    return IS(pixels, Array) ? ((Array *)pixels)->dtype : PyArray_DESCR((PyArrayObject *)pixels);
}

static Shape shape_of(PyObject *pixels) {
    const Array *array = IS(pixels, Array) ? (Array *)pixels : NULL;
    Shape shape = {.ndim = array ? array->ndim : PyArray_NDIM((PyArrayObject *)pixels)};
    for (int axis = 0; axis < shape.ndim; axis++)
        shape.dims[axis] = array ? array->shape[axis] : PyArray_DIM((PyArrayObject *)pixels, axis);
    return shape;
}

// With no last axis where `channels` is 0.
static Shape image_shape(const Memory *image, int channels) {
    Shape shape = {0};
    if (image->dims == 3)
        shape.dims[shape.ndim++] = image->extent.depth;
    shape.dims[shape.ndim++] = image->extent.height;
    shape.dims[shape.ndim++] = image->extent.width;
    if (channels)
        shape.dims[shape.ndim++] = channels;
    return shape;
}

static PyObject *shape_tuple(Shape shape) {
    return from_dims(shape.dims, shape.ndim);
}

// An uninitialized Array or ndarray that is laid out as the image's texels are.
static PyObject *empty_texels(const Memory *image, bool on_device) {
    Shape shape = image_shape(image, image->channels == 3 ? 4 : image->channels);
    if (!on_device)
        return PyArray_Empty(shape.ndim, shape.dims, (PyArray_Descr *)NEW_REF(image->dtype), 0);
    return (PyObject *)array_allocate(image->child.manager, image->dtype, &shape, FOR_RESULT);
}

// The index [..., :3].
static PyObject *colour_channels(void) {
    PyObject *three = PyLong_FromLong(3), *slice = three ? PySlice_New(NULL, three, NULL) : NULL;
    DROP(three);
    return slice ? Py_BuildValue("(ON)", Py_Ellipsis, slice) : NULL;
}

static PyObject *opaque_alpha(const kc_format *format) {
    int bits = 8 * format->size - (format->kind == 'i');
    return PyLong_FromUnsignedLongLong(format->kind == 'f' ? 1 : ((uint64_t)1 << bits) - 1);
}

static PyObject *add_alpha(const Memory *image, PyObject *pixels) {
    PyObject *texels = empty_texels(image, IS(pixels, Array));
    PyObject *alpha = texels ? opaque_alpha(image->format) : NULL;
    PyObject *colour = alpha ? colour_channels() : NULL;
    if (!colour || PyObject_SetItem(texels, Py_Ellipsis, alpha) < 0 ||
        PyObject_SetItem(texels, colour, pixels) < 0)
        Py_CLEAR(texels);
    DROP(alpha);
    DROP(colour);
    return texels;
}

// Takes over `object`, which may be NULL after a failure.
static PyObject *copy_and_drop(PyObject *object) {
    PyObject *copy = object ? PyObject_CallMethod(object, "copy", NULL) : NULL;
    DROP(object);
    return copy;
}

// The texels as an Array that one command can copy into the image.
static Array *pack(const Memory *image, PyObject *pixels) {
    PyObject *texels = image->channels == 3 ? add_alpha(image, pixels) : NEW_REF(pixels);
    if (texels && !(IS(texels, Array) && PyArray_EquivTypes(dtype_of(texels), image->dtype))) {
        PyObject *arguments[] = {texels, (PyObject *)image->dtype};
        texels = manager_array(image->child.manager, arguments, 2, NULL);
        DROP(arguments[0]);
    }
    const Array *array = (Array *)texels;
    if (array && (!array->contiguous || array->offset % COPY_ALIGNMENT))
        texels = copy_and_drop(texels);
    return (Array *)texels;
}

typedef enum { FROM_IMAGE, TO_IMAGE, TO_IMAGE_UNCAPTURED } Direction;

static bool copy_texels(Memory *image, const Array *texels, Direction direction) {
    Manager *manager = image->child.manager;
    if (!child_check(&image->child) || !child_check(&texels->child))
        return false;
    kc_access accesses[2];
    kc_memory *memory = image->device_copy;
    kc_command copy =
        direction == FROM_IMAGE
            ? kc_copy_command(accesses, memory, 0, texels->memory, texels->offset, memory->size)
            : kc_copy_command(accesses, texels->memory, texels->offset, memory, 0, memory->size);
    if (direction == TO_IMAGE_UNCAPTURED)
        return run_command_in(manager, NULL, &copy);
    return capture_watch(manager, (PyObject *)image) && run_command(manager, &copy);
}

static bool write_pixels(Memory *image, PyObject *pixels, Direction direction) {
    Array *texels = pack(image, pixels);
    bool written = texels && copy_texels(image, texels, direction);
    DROP(texels);
    return written;
}

static Memory *texture_new(Manager *manager, PyObject *pixels, PyArray_Descr *dtype, int dims,
                           bool normalized) {
    Shape shape = shape_of(pixels);
    Py_ssize_t channels = shape.ndim == dims + 1 ? shape.dims[dims] : 0;
    if (shape.ndim != dims && (channels < 1 || channels > 4)) {
        PyObject *got = shape_tuple(shape);
        if (got)
            raise_value("a %d-D texture needs the shape (%sheight, width), with an optional last "
                        "axis of 1 to 4 channels, but the data has %S%s",
                        dims, dims == 3 ? "depth, " : "", got,
                        dims == 2 && shape.ndim > 2 ? "; pass dims=3 for a volume" : "");
        DROP(got);
        return NULL;
    }
    shape.ndim = dims;
    const kc_format *format = find_image_format(dtype,
                                                channels == 3 ? 4
                                                : channels    ? channels
                                                              : 1,
                                                normalized);
    Memory *image = format ? image_new(manager, dtype, format, &shape, MEMORY_STORAGE, NULL) : NULL;
    if (image)
        image->channels = (uint8_t)channels;
    return image;
}

PyObject *manager_texture(Manager *self, ARGUMENTS) {
    PARSE(given, "texture", 1, 1, {"data", "dims", "normalized"});
    int64_t dims = 2;
    int normalized = given[2] ? PyObject_IsTrue(given[2]) : 0;
    if (normalized < 0 || (given[1] && !to_int64(given[1], "dims", &dims)))
        return NULL;
    if (dims != 2 && dims != 3)
        return raise_value("dims must be 2 or 3, not %R", given[1]);
    PyArray_Descr *dtype = NULL;
    PyObject *pixels = to_pixels(self, given[0], NULL, &dtype);
    Memory *image = pixels ? texture_new(self, pixels, dtype, (int)dims, normalized) : NULL;
    // As with array(), what is made from host data has its values at once, even in a capture.
    if (image && !write_pixels(image, pixels, IS(pixels, Array) ? TO_IMAGE : TO_IMAGE_UNCAPTURED))
        Py_CLEAR(image);
    DROP(pixels);
    DROP(dtype);
    return (PyObject *)image;
}

static bool check_pixels(const Memory *image, PyObject *pixels) {
    // Fractions given to a normalized image would otherwise all become zeros.
    if (!PyArray_CanCastTypeTo(dtype_of(pixels), image->dtype, NPY_SAME_KIND_CASTING))
        return FAIL(raise_type("the Image holds %S, but the data has %S; convert it with astype()",
                               image->dtype, dtype_of(pixels)));
    Shape got = shape_of(pixels), wanted = image_shape(image, image->channels);
    // One channel may come with or without an axis of its own.
    Shape fitting = image->channels > 1 ? wanted : image_shape(image, got.ndim > image->dims);
    if (got.ndim == fitting.ndim && PyArray_CompareLists(got.dims, fitting.dims, got.ndim))
        return true;
    PyObject *expected = shape_tuple(wanted), *found = expected ? shape_tuple(got) : NULL;
    if (found)
        raise_value("the Image has the shape %S, but the data has %S", expected, found);
    DROP(expected);
    DROP(found);
    return false;
}

// A list of fractions keeps its own dtype, which is then checked as an array's is.
static PyObject *keep_fractions(PyObject *data) {
    if (!PyList_Check(data) && !PyTuple_Check(data))
        return NEW_REF(data);
    PyObject *array = PyArray_FROM_O(data);
    if (!array || PyArray_ISFLOAT((PyArrayObject *)array))
        return array;
    DROP(array);
    return NEW_REF(data);
}

PyObject *image_copy_from(Memory *self, ARGUMENTS) {
    PARSE(given, "copy_from", 1, 1, {"data"});
    PyArray_Descr *dtype = NULL;
    PyObject *data = keep_fractions(given[0]);
    PyObject *pixels = data ? to_pixels(self->child.manager, data, self->dtype, &dtype) : NULL;
    bool copied = pixels && check_pixels(self, pixels) && write_pixels(self, pixels, TO_IMAGE);
    DROP(pixels);
    DROP(data);
    DROP(dtype);
    return NONE_IF(copied);
}

PyObject *image_to_array(Memory *self, PyObject *Py_UNUSED(unused)) {
    PyObject *texels = child_check(&self->child) ? empty_texels(self, true) : NULL;
    if (texels && !copy_texels(self, (Array *)texels, FROM_IMAGE))
        Py_CLEAR(texels);
    if (!texels || self->channels != 3)
        return texels;
    PyObject *colour = colour_channels();
    PyObject *array = copy_and_drop(colour ? PyObject_GetItem(texels, colour) : NULL);
    DROP(colour);
    DROP(texels);
    return array;
}
