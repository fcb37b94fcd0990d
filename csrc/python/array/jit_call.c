// One call of a kernel in Python. The kinds of its arguments select a cached entry, whose slots say
// which addresses, lengths, strides and numbers the shader wants.
#include "python/array/cache.h"
#include "python/array/jit.h"
#include "python/array/launch.h"
#include "python/array/numbers.h"
#include "python/array/output.h"
#include "python/kompute/sampler.h"
#include "python/runtime/capture.h"

// As in kompute_c/_jit/program.py.
#define MAX_VALUE_BYTES 4096
// The number of a failed check, the index, and the length of its axis.
#define REPORT_BYTES 24

// As Origin, in kompute_c/_jit/module.py.
enum { SLOT_READ, SLOT_WRITTEN, SLOT_REPORT, SLOT_IMAGE, SLOT_LAYOUT, SLOT_GRID, SLOT_NUMBER };

typedef struct {
    int32_t origin, position, detail, size, offset;
} Slot;

typedef enum { ROLE_NONE, ROLE_ARRAY, ROLE_IMAGE, ROLE_NUMBER } Role;

// All that a kernel is compiled for, of one argument.
typedef struct {
    uint8_t role;
    TypeCode type;
    uint8_t rank;
    uint8_t detail; // an array's alignment, or an image's channels
    uint8_t format; // an image's
} Kind;

// As _AXIS_WORDS, in kompute_c/_jit/grids.py.
typedef struct {
    int64_t length, steps, multiplier, shift;
} GridAxis;

typedef struct {
    const Jit *jit;
    Manager *manager;
    PyObject *over;
    PyObject *given[JIT_MAX_ARGUMENTS];
    Array *arrays[JIT_MAX_ARGUMENTS]; // what is given, or a Tensor's device copy; else NULL
    unsigned reshapes;
    Kind kinds[JIT_MAX_ARGUMENTS];
    Shape grid;
    bool wide;
} Call;

static bool take_keyword(Call *call, PyObject *name, PyObject *value) {
    PyObject *position = PyDict_GetItem(call->jit->positions, name), **place = &call->over;
    if (position)
        place = &call->given[PyLong_AsLong(position)];
    else if (!PyUnicode_Check(name) || (name != state.over && PyUnicode_Compare(name, state.over)))
        return false;
    if (*place)
        return false;
    *place = NEW_REF(value);
    return true;
}

static bool take_arguments(Call *call, PyObject *args, PyObject *kwargs) {
    const Jit *jit = call->jit;
    Py_ssize_t count = PyTuple_Size(args), next = 0;
    bool fit = count <= jit->positional;
    for (Py_ssize_t i = 0; fit && i < count; i++)
        call->given[i] = NEW_REF(PyTuple_GetItem(args, i));
    for (PyObject *name, *value; fit && kwargs && PyDict_Next(kwargs, &next, &name, &value);)
        fit = take_keyword(call, name, value);
    for (int i = 0; fit && i < jit->count; i++) {
        if (!call->given[i])
            call->given[i] =
                Py_XNewRef(PyDict_GetItem(jit->defaults, PyTuple_GetItem(jit->names, i)));
        fit = call->given[i] != NULL;
    }
    if (!fit)
        DROP(PyObject_CallMethod((PyObject *)jit, "_refuse_arguments", "OO", args,
                                 kwargs ? kwargs : Py_None));
    return fit;
}

static bool join_manager(Call *call, const Child *child) {
    if (!call->manager)
        call->manager = (Manager *)NEW_REF(child->manager);
    return child_check_in(child, call->manager);
}

// That of every element, as far as its size can use it, so that most views share one kernel.
static uint8_t alignment_of(const Array *array) {
    uint64_t bits = (uint64_t)array->itemsize | KC_VECTOR_BYTES | (array->size ? array->offset : 0);
    for (int axis = 0; array->size && axis < array->ndim; axis++)
        bits |= array->shape[axis] > 1 ? (uint64_t)array->strides[axis] : 0;
    return (uint8_t)(bits & -bits);
}

static bool classify_number(Call *call, PyObject *number, Kind *kind) {
    kind->role = ROLE_NUMBER;
    if (!PyFloat_CheckExact(number) && !PyLong_CheckExact(number) &&
        PyArray_IsScalar(number, Generic)) {
        PyArray_Descr *dtype = PyArray_DescrFromScalar(number);
        kind->type = type_code(dtype);
        DROP(dtype);
        return dtype && kind->type.size != UINT8_MAX;
    }
    kind->type.kind = PyFloat_Check(number)     ? 'f'
                      : PyBool_Check(number)    ? 'b'
                      : PyLong_Check(number)    ? 'i'
                      : PyComplex_Check(number) ? 'c'
                                                : 0;
    if (kind->type.kind == 'i') {
        int excess;
        long long value = PyLong_AsLongLongAndOverflow(number, &excess);
        call->wide |= excess || value < INT32_MIN || value > INT32_MAX;
    }
    return kind->type.kind != 0;
}

static bool refuse_argument(const Call *call, int position) {
    PyObject *object = call->given[position];
    PyObject *got = PyErr_Occurred() ? NULL : PyType_GetName(Py_TYPE(object));
    if (got)
        raise_type("argument %R must be an Array, Tensor, Image, number or None, not %U%s",
                   PyTuple_GetItem(call->jit->names, position), got,
                   PyArray_Check(object) ? "; upload it with mgr.array()" : "");
    DROP(got);
    return false;
}

static bool classify(Call *call, int position) {
    PyObject *object = without_sampler(call->given[position]);
    Kind *kind = &call->kinds[position];
    *kind = (Kind){0};
    if (Py_TYPE(object) == state.Image) {
        const Memory *image = (Memory *)object;
        *kind = (Kind){ROLE_IMAGE, type_code(image->dtype), image->dims, image->channels,
                       (uint8_t)image->format->spirv};
        return join_manager(call, &image->child);
    }
    if (!is_array(object) && Py_TYPE(object) != state.Tensor)
        return object == Py_None || classify_number(call, object, kind) ||
               refuse_argument(call, position);
    Array *array = is_array(object) ? (Array *)NEW_REF(object) : array_of_tensor((Memory *)object);
    if (!(call->arrays[position] = array))
        return false;
    *kind =
        (Kind){ROLE_ARRAY, type_code(array->dtype), (uint8_t)array->ndim, alignment_of(array), 0};
    call->reshapes += array->reshapes;
    return join_manager(call, &array->child);
}

static const Memory *image_at(const Call *call, int position) {
    return (Memory *)without_sampler(call->given[position]);
}

static void pixels_of(const Memory *image, Shape *shape) {
    const int64_t lengths[] = {image->extent.depth, image->extent.height, image->extent.width};
    shape->ndim = image->dims;
    memcpy(shape->dims, lengths + 3 - image->dims, image->dims * sizeof *lengths);
}

static bool default_grid(Call *call) {
    for (Role role = ROLE_ARRAY; role <= ROLE_IMAGE; role++)
        for (int i = 0; i < call->jit->count; i++) {
            if (call->kinds[i].role != role)
                continue;
            if (role == ROLE_ARRAY)
                array_shape(call->arrays[i], &call->grid);
            else
                pixels_of(image_at(call, i), &call->grid);
            return true;
        }
    return FAIL(raise_type("the call has no array to take its grid from: give over="));
}

static bool find_grid(Call *call) {
    PyObject *over = call->over;
    Shape *grid = &call->grid;
    if (!is_given(over))
        return default_grid(call);
    if (is_array(over))
        array_shape((Array *)over, grid);
    else if (Py_TYPE(over) == state.Tensor)
        *grid = (Shape){1, {((Memory *)over)->size}};
    else if (Py_TYPE(without_sampler(over)) == state.Image)
        pixels_of((Memory *)without_sampler(over), grid);
    else if (PyArray_Check(over))
        return FAIL(raise_type("over must be an int, a shape or an Array, not an ndarray"));
    else if (!to_shape(over, "over", grid))
        return false;
    for (int axis = 0; axis < grid->ndim; axis++)
        if (grid->dims[axis] < 0)
            return FAIL(raise_value("over must not be negative, but is %R", over));
    return true;
}

static bool passes(const kc_traits *traits, const Py_ssize_t *lengths, int count) {
    bool is_past = false;
    for (int i = 0; i < count; i++)
        is_past |= lengths[i] > traits->narrow_limit;
    return is_past;
}

static bool find_width(Call *call) {
    kc_traits traits;
    Py_ssize_t points;
    if (!find_traits(call->manager, &traits))
        return false;
    if (!count_items(&call->grid, 1, &points))
        return FAIL(raise_value("over has more points than any device can count"));
    call->wide |= passes(&traits, &points, 1) || passes(&traits, call->grid.dims, call->grid.ndim);
    for (int i = 0; i < call->jit->count; i++) {
        const Array *array = call->arrays[i];
        call->wide |=
            array &&
            (passes(&traits, array->shape, array->ndim) || passes(&traits, &array->size, 1) ||
             array->span.end - array->span.start > (uint64_t)traits.narrow_limit);
    }
    return true;
}

static bool prepare(Call *call, PyObject *args, PyObject *kwargs) {
    if (!take_arguments(call, args, kwargs))
        return false;
    for (int i = 0; i < call->jit->count; i++)
        if (!classify(call, i))
            return false;
    if (!find_grid(call))
        return false;
    if (call->jit->group.ndim > call->grid.ndim)
        return FAIL(raise_value("the kernel's group is %d-D, but the grid is %d-D: give over=",
                                call->jit->group.ndim, call->grid.ndim));
    PyObject *over = call->over ? without_sampler(call->over) : Py_None;
    if (!call->manager && (is_array(over) || IS(over, Memory)))
        call->manager = (Manager *)NEW_REF(((Child *)over)->manager);
    if (!call->manager)
        call->manager = (Manager *)call_up(UP_MANAGER, "default_manager", "()");
    return call->manager && find_width(call);
}

static PyObject *describe_kind(const Call *call, int position) {
    const Kind *kind = &call->kinds[position];
    if (kind->role == ROLE_ARRAY)
        return Py_BuildValue("sOii", "array", call->arrays[position]->dtype, kind->rank,
                             kind->detail);
    if (kind->role == ROLE_IMAGE)
        return Py_BuildValue("sOiis", "image", image_at(call, position)->dtype, kind->rank,
                             kind->detail, image_at(call, position)->format->glsl);
    if (kind->role == ROLE_NONE)
        return Py_BuildValue("(s)", "none");
    if (kind->type.size)
        return Py_BuildValue("sN", "number", PyArray_DescrFromScalar(call->given[position]));
    char code = kind->type.kind;
    return Py_BuildValue("sO", "number",
                         code == 'f'   ? &PyFloat_Type
                         : code == 'i' ? &PyLong_Type
                         : code == 'b' ? &PyBool_Type
                                       : &PyComplex_Type);
}

static PyObject *describe(const Call *call) {
    PyObject *kinds = PyList_New(0);
    for (int i = 0; kinds && i < call->jit->count; i++)
        append_new(&kinds, describe_kind(call, i));
    return Py_BuildValue("ONiO", call->manager, kinds, call->grid.ndim,
                         call->wide ? Py_True : Py_False);
}

// A structured dtype is more than its code says, and goes beside the bytes.
static PyObject *key_of(const Call *call) {
    size_t size = (size_t)call->jit->count * sizeof(Kind);
    char *rest;
    PyObject *key = key_new(call->jit->serial, size + 2, &rest);
    if (!key)
        return NULL;
    memcpy(rest, call->kinds, size);
    rest[size] = (char)call->grid.ndim;
    rest[size + 1] = (char)call->wide;
    for (int i = 0; key && i < call->jit->count; i++)
        if (call->arrays[i] && call->kinds[i].type.size == UINT8_MAX)
            key = Py_BuildValue("NO", key, call->arrays[i]->dtype);
    return key;
}

static PyObject *find_entry(const Call *call) {
    PyObject *key = key_of(call), *entry = key ? cache_find(call->manager, key) : NULL;
    if (!entry && !PyErr_Occurred()) {
        PyObject *signature = describe(call);
        entry = cache_store(
            call->manager, key,
            signature ? PyObject_CallMethod((PyObject *)call->jit, "_specialize", "O", signature)
                      : NULL);
        DROP(signature);
    }
    DROP(key);
    return entry;
}

// The shader unravels the number of a point, or of a group, by these. Returns how many there are.
static int64_t measure_grid(const Call *call, GridAxis *axes) {
    const Shape *group = &call->jit->group;
    int64_t count = 1;
    for (int axis = 0; axis < call->grid.ndim; axis++) {
        int own = axis - (call->grid.ndim - group->ndim);
        int64_t length = call->grid.dims[axis], shift = 0;
        int64_t steps = own < 0 ? length : kc_parts(length, group->dims[own]);
        axes[axis] = (GridAxis){length, steps, 0, 0};
        count *= steps;
        if (!axis || !steps || call->wide)
            continue;
        while ((int64_t)1 << shift < steps)
            shift++;
        axes[axis].multiplier = ((((int64_t)1 << shift) - steps) << 32) / steps + 1;
        axes[axis].shift = shift;
    }
    return count;
}

typedef struct {
    Launch launch;
    Pointer pointers[KC_MAX_OPERANDS];
    PyObject *images[KC_MAX_BINDINGS];
    int image_count;
    Array *report;
    int64_t count;
    GridAxis axes[MAX_DIMS];
    char values[MAX_VALUE_BYTES];
} Parameters;

static int64_t word_of(const Call *call, const Parameters *parameters, const Slot *slot) {
    int64_t word = parameters->count;
    const Array *array = call->arrays[slot->position];
    if (slot->origin == SLOT_GRID && slot->detail) {
        memcpy(&word, (const char *)parameters->axes + (slot->detail - 1) * sizeof word,
               sizeof word);
    } else if (slot->origin == SLOT_LAYOUT && array) {
        word = slot->detail < array->ndim ? array->shape[slot->detail]
                                          : array->strides[slot->detail - array->ndim];
    } else if (slot->origin == SLOT_LAYOUT) {
        Shape pixels;
        pixels_of(image_at(call, slot->position), &pixels);
        word = pixels.dims[slot->detail];
    }
    return word;
}

// What can run Python code, and so comes before any layout is read.
static bool convert(const Call *call, Parameters *parameters, const Slot *slot) {
    PyObject *given = call->given[slot->position];
    switch (slot->origin) {
    case SLOT_NUMBER:
        return convert_number(given, (TypeCode){(char)slot->detail, (uint8_t)(slot->detail >> 8)},
                              (Conversion)(slot->detail >> 16), parameters->values + slot->offset);
    case SLOT_REPORT:
        return refuse_in_capture(call->manager, "wait for a kernel with check=True") &&
               (parameters->report = array_scratch(call->manager, REPORT_BYTES)) &&
               array_fill_words(parameters->report, 0);
    case SLOT_WRITTEN:
        if (!array_admits_write(call->arrays[slot->position]))
            return FAIL(raise_value("the kernel writes to %R, but the Array is read-only",
                                    PyTuple_GetItem(call->jit->names, slot->position)));
        if (!warn_of_lost_write(given))
            return false;
        __attribute__((fallthrough));
    case SLOT_READ:
    case SLOT_IMAGE:
        return is_array(given) || !state.captures ||
               capture_watch(call->manager, without_sampler(given));
    default:
        return true;
    }
}

static void fill(const Call *call, Parameters *parameters, const Slot *slot) {
    if (slot->origin <= SLOT_REPORT) {
        const Array *array =
            slot->origin == SLOT_REPORT ? parameters->report : call->arrays[slot->position];
        parameters->pointers[parameters->launch.pointer_count++] =
            pointer_to(array, slot->origin != SLOT_READ);
    } else if (slot->origin == SLOT_IMAGE && parameters->image_count < KC_MAX_BINDINGS) {
        parameters->images[parameters->image_count++] = call->given[slot->position];
    } else if (slot->origin == SLOT_LAYOUT || slot->origin == SLOT_GRID) {
        int64_t word = word_of(call, parameters, slot);
        if (slot->size == sizeof word)
            memcpy(parameters->values + slot->offset, &word, sizeof word);
        else
            memcpy(parameters->values + slot->offset, &(uint32_t){(uint32_t)word}, 4);
    }
}

static bool check_unchanged(const Call *call) {
    unsigned reshapes = 0;
    for (int i = 0; i < call->jit->count; i++) {
        if (call->arrays[i] && !child_check((Child *)call->given[i]))
            return false;
        reshapes += call->arrays[i] ? call->arrays[i]->reshapes : 0;
    }
    return reshapes == call->reshapes ||
           FAIL(raise_error("an array's shape was set while another thread's call was using it"));
}

static bool read_report(const Call *call, Array *report, PyObject *checks) {
    PyObject *words = array_numpy(report, NULL, 0, NULL);
    bool is_clear = words && !*(const uint32_t *)PyArray_DATA((PyArrayObject *)words);
    if (words && !is_clear)
        DROP(PyObject_CallMethod((PyObject *)call->jit, "_refuse_index", "OO", checks, words));
    DROP(words);
    return is_clear;
}

// `entry` is what JitKernel._specialize gave.
static bool run(const Call *call, PyObject *entry) {
    PyObject *table = PyTuple_GetItem(entry, 1);
    const Slot *slots = (const Slot *)PyBytes_AsString(table);
    const Slot *end = slots + PyBytes_Size(table) / (Py_ssize_t)sizeof *slots;
    Parameters parameters;
    parameters.launch = (Launch){.kernel = PyTuple_GetItem(entry, 0),
                                 .pointers = parameters.pointers,
                                 .images = parameters.images,
                                 .values = parameters.values,
                                 .value_bytes = PyLong_AsSize_t(PyTuple_GetItem(entry, 2))};
    parameters.image_count = 0;
    parameters.report = NULL;
    parameters.count = measure_grid(call, parameters.axes);
    int64_t threads = PyLong_AsLongLong(PyTuple_GetItem(entry, 3));
    parameters.launch.groups =
        call->jit->group.ndim ? parameters.count : kc_parts(parameters.count, threads);
    memset(parameters.values, 0, parameters.launch.value_bytes);
    bool running = true;
    for (const Slot *slot = slots; running && slot < end; slot++)
        running = convert(call, &parameters, slot);
    if (running && parameters.count) {
        running = check_unchanged(call);
        for (const Slot *slot = slots; running && slot < end; slot++)
            fill(call, &parameters, slot);
        running =
            running && launch(call->manager, &parameters.launch) &&
            (!parameters.report || read_report(call, parameters.report, PyTuple_GetItem(entry, 4)));
    }
    DROP(parameters.report);
    return running;
}

static PyObject *run_prepared(const Call *call) {
    PyObject *entry = find_entry(call);
    bool ran = entry && run(call, entry);
    DROP(entry);
    return NONE_IF(ran);
}

static PyObject *with_call(Jit *self, PyObject *args, PyObject *kwargs,
                           PyObject *(*then)(const Call *)) {
    // Only the parts in use are cleared.
    Call call;
    call.jit = self;
    call.manager = NULL;
    call.over = NULL;
    call.reshapes = 0;
    call.wide = false;
    for (int i = 0; i < kc_most(self->count, 1); i++) {
        call.given[i] = NULL;
        call.arrays[i] = NULL;
    }
    PyObject *result = prepare(&call, args, kwargs) ? then(&call) : NULL;
    for (int i = 0; i < self->count; i++) {
        DROP(call.given[i]);
        DROP(call.arrays[i]);
    }
    DROP(call.over);
    DROP(call.manager);
    return result;
}

PyObject *jit_call(Jit *self, PyObject *args, PyObject *kwargs) {
    return with_call(self, args, kwargs, run_prepared);
}

PyObject *jit_describe(Jit *self, PyObject *args, PyObject *kwargs) {
    return with_call(self, args, kwargs, describe);
}
