#include "python/array/plan.h"

#include "python/array/cache.h"
#include "python/array/launch.h"
#include "python/array/operands.h"

// The operands, then the scratch arrays.
#define MAX_BUFFERS 32
#define MAX_POINTERS 8
#define NO_BUFFER (-1)

typedef struct {
    PyObject *kernel; // None to fill its one buffer with zeros
    Py_ssize_t groups;
    int defers_submit, pointer_count;
    struct {
        int buffer, writes;
    } slots[MAX_POINTERS];
    const char *values;
    Py_ssize_t value_bytes;
    Py_ssize_t numbers_at; // where among the values a call's own numbers go, or -1
} Step;

typedef struct {
    PyObject *source; // the planner's answer, from which the steps borrow
    Shape scratch;
    Py_ssize_t step_count;
    Step steps[];
} Plan;

static void plan_free(Plan *plan) {
    DROP(plan->source);
    PyMem_Free(plan);
}

static void capsule_free(PyObject *capsule) {
    plan_free(PyCapsule_GetPointer(capsule, NULL));
}

static bool read_step(PyObject *description, Py_ssize_t buffers, Step *step) {
    PyObject *slots;
    if (!PyArg_ParseTuple(description, "OnpO!y#n", &step->kernel, &step->groups,
                          &step->defers_submit, &PyTuple_Type, &slots, &step->values,
                          &step->value_bytes, &step->numbers_at))
        return false;
    bool fits = PyTuple_Size(slots) <= MAX_POINTERS && buffers <= MAX_BUFFERS;
    for (; fits && step->pointer_count < PyTuple_Size(slots); step->pointer_count++) {
        int *buffer = &step->slots[step->pointer_count].buffer;
        if (!PyArg_ParseTuple(PyTuple_GetItem(slots, step->pointer_count), "ip", buffer,
                              &step->slots[step->pointer_count].writes))
            return false;
        fits = *buffer >= NO_BUFFER && *buffer < buffers;
    }
    return fits ||
           FAIL(raise_error("a plan has more buffers or pointers than the extension holds"));
}

// Takes over `source`, which may be NULL after a failure.
static PyObject *plan_new(PyObject *source, Py_ssize_t operand_count) {
    PyObject *scratch, *steps, *capsule = NULL;
    Plan *plan = NULL;
    if (source && PyArg_ParseTuple(source, "OO!", &scratch, &PyTuple_Type, &steps) &&
        !(plan = PyMem_Calloc(1, sizeof *plan + (size_t)PyTuple_Size(steps) * sizeof(Step))))
        PyErr_NoMemory();
    if (!plan) {
        DROP(source);
        return NULL;
    }
    plan->source = source;
    bool read = to_shape(scratch, "scratch", &plan->scratch);
    for (; read && plan->step_count < PyTuple_Size(steps); plan->step_count++)
        read = read_step(PyTuple_GetItem(steps, plan->step_count),
                         operand_count + plan->scratch.ndim, &plan->steps[plan->step_count]);
    if (!read || !(capsule = PyCapsule_New(plan, NULL, capsule_free)))
        plan_free(plan);
    return capsule;
}

// A planner sees each operand's dtype, shape and strides, and its offset within a vector.
static PyObject *layouts_key(Array *const *arrays, Py_ssize_t count) {
    size_t words = (size_t)count;
    for (Py_ssize_t i = 0; i < count; i++)
        words += arrays[i] ? 2 * (size_t)arrays[i]->ndim : 0;
    char *rest;
    PyObject *key = key_new(0, words * sizeof(int64_t), &rest);
    for (Py_ssize_t i = 0; key && i < count; i++) {
        const Array *array = arrays[i];
        int64_t head = !array ? 0
                              : array->itemsize << 24 | array->dtype->kind << 16 |
                                    array->ndim << 8 | (int64_t)(array->offset % KC_VECTOR_BYTES);
        size_t bytes = array ? 2 * (size_t)array->ndim * sizeof(int64_t) : 0;
        memcpy(rest, &head, sizeof head);
        if (bytes)
            memcpy(rest + sizeof head, array->shape, bytes);
        rest += sizeof head + bytes;
    }
    return key;
}

static bool run_step(Manager *manager, const Step *step, Array *const *buffers, PyObject *numbers) {
    if (step->kernel == Py_None)
        return array_fill_words(buffers[step->slots[0].buffer], 0);
    Pointer pointers[MAX_POINTERS];
    for (int i = 0; i < step->pointer_count; i++)
        pointers[i] =
            pointer_to(step->slots[i].buffer == NO_BUFFER ? NULL : buffers[step->slots[i].buffer],
                       step->slots[i].writes);
    Launch call = {.kernel = step->kernel,
                   .groups = step->groups,
                   .defers_submit = step->defers_submit,
                   .pointer_count = step->pointer_count,
                   .pointers = pointers,
                   .values = step->values,
                   .value_bytes = (size_t)step->value_bytes};
    char values[KC_MAX_PUSH_BYTES];
    if (numbers && step->numbers_at >= 0) {
        Py_ssize_t size = PyBytes_Size(numbers);
        if (step->numbers_at + size > step->value_bytes || call.value_bytes > sizeof values)
            return FAIL(raise_error("a call has more numbers than its plan has room for"));
        call.values = memcpy(values, step->values, call.value_bytes);
        memcpy(values + step->numbers_at, PyBytes_AsString(numbers), (size_t)size);
    }
    return launch(manager, &call);
}

// All scratch comes first, so that running out of memory leaves the operands as they were.
static bool run(Manager *manager, const Plan *plan, Array **buffers, Py_ssize_t operand_count,
                PyObject *numbers) {
    Array **scratch = buffers + operand_count;
    int made = 0;
    while (made < plan->scratch.ndim &&
           (scratch[made] = array_scratch(manager, plan->scratch.dims[made])))
        made++;
    bool running = made == plan->scratch.ndim;
    for (Py_ssize_t i = 0; running && i < plan->step_count; i++)
        running = run_step(manager, &plan->steps[i], buffers, numbers);
    while (made)
        DROP(scratch[--made]);
    return running;
}

// The first operand is an Array, and the others are Arrays of its Manager or None.
static bool read_operands(PyObject *operands, Py_ssize_t count, Array **arrays) {
    bool read = count > 0 && count <= MAX_BUFFERS;
    for (Py_ssize_t i = 0; read && i < count; i++) {
        PyObject *operand = PyTuple_GetItem(operands, i);
        arrays[i] = is_array(operand) ? (Array *)operand : NULL;
        read = arrays[i] || (i > 0 && operand == Py_None);
        if (read && arrays[i] && !check_same_manager(arrays[0]->child.manager, arrays[i]))
            return false;
    }
    return read || FAIL(type_error("a plan's operands are a tuple of Arrays"));
}

PyObject *run_plan(PyObject *Py_UNUSED(module), ARGUMENTS) {
    PARSE(given, "run_plan", 2, 4, {"planner", "operands", "options", "numbers"});
    PyObject *planner = given[0], *options = given[2] ? given[2] : Py_None, *numbers = given[3];
    Array *buffers[MAX_BUFFERS];
    Py_ssize_t count = PyTuple_Check(given[1]) ? PyTuple_Size(given[1]) : 0;
    if (!read_operands(given[1], count, buffers))
        return NULL;
    if (numbers && !PyBytes_Check(numbers))
        return raise_expected("numbers", "bytes", numbers);
    Manager *manager = buffers[0]->child.manager;
    PyObject *key = Py_BuildValue("OON", planner, options, layouts_key(buffers, count));
    PyObject *entry = key ? cache_find(manager, key) : NULL;
    if (!entry && !PyErr_Occurred())
        entry = cache_store(
            manager, key,
            plan_new(call_up(UP_PLANNERS, "make_plan", "(OOO)", planner, given[1], options),
                     count));
    bool done = entry && run(manager, PyCapsule_GetPointer(entry, NULL), buffers, count, numbers);
    DROP(entry);
    DROP(key);
    return NONE_IF(done);
}

PyObject *library_walk(PyObject *Py_UNUSED(module), PyObject *args) {
    Manager *manager;
    PyObject *lengths, *tracks;
    Py_ssize_t itemsize, alignment;
    Shape shape, strides[MAX_POINTERS];
    kc_view views[MAX_POINTERS];
    kc_traits traits;
    if (!PyArg_ParseTuple(args, "O!OO!nn", state.ManagerBase, &manager, &lengths, &PyTuple_Type,
                          &tracks, &itemsize, &alignment) ||
        !to_shape(lengths, "shape", &shape) || !find_traits(manager, &traits))
        return NULL;
    int count = (int)kc_least(PyTuple_Size(tracks), MAX_POINTERS);
    for (int i = 0; i < count; i++) {
        if (!to_shape(PyTuple_GetItem(tracks, i), "strides", &strides[i]))
            return NULL;
        if (strides[i].ndim != shape.ndim)
            return value_error("expected a stride for each axis");
        views[i] = (kc_view){shape.ndim, itemsize, 0, shape.dims, strides[i].dims};
    }
    kc_walk walk;
    int64_t unit = 0;
    kc_walk_views(&walk, shape.ndim, shape.dims, views, count);
    if (itemsize && count)
        unit = kc_walk_in_units(&walk, itemsize, alignment);
    else
        kc_walk_collapse(&walk);
    return Py_BuildValue("NnN", from_dims(walk.words, kc_walk_words(&walk)), unit,
                         PyBool_FromLong(kc_walk_is_wide(&walk, &traits)));
}
