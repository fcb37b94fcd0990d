#include "python/array/plan.h"

#include "python/array/cache.h"
#include "python/array/defer.h"

// The operands, then the scratch arrays.
#define MAX_BUFFERS 32
#define MAX_POINTERS 8
#define NO_BUFFER (-1)
#define MAX_VALUE_BYTES 512
// Elements in the vectors of an inlined expression.
#define WIDEST_PACK 4

typedef struct {
    PyObject *kernel; // None to fill its one buffer with zeros
    Py_ssize_t groups;
    double loop_cost;
    int defers_submit, whole, pointer_count;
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
    if (!PyArg_ParseTuple(description, "OnpO!y#ndp", &step->kernel, &step->groups,
                          &step->defers_submit, &PyTuple_Type, &slots, &step->values,
                          &step->value_bytes, &step->numbers_at, &step->loop_cost, &step->whole))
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

// One call of a planner.
typedef struct {
    Manager *manager;
    PyObject *planner, *operands, *options;
    PyObject *numbers; // or NULL
    Py_ssize_t count;  // of the operands, after which come the scratch arrays
    Array **buffers;
} Request;

// An expression that the steps compute in place of reading operand 0, and its walk.
typedef struct {
    const Job *job;
    const kc_walk *walk;
} Inlined;

static bool run_step(const Request *request, const Step *step, const Inlined *inlined) {
    Array *const *buffers = request->buffers;
    if (step->kernel == Py_None)
        return array_fill_words(buffers[step->slots[0].buffer], 0);
    Pointer pointers[KC_MAX_OPERANDS];
    Launch call = {.kernel = step->kernel,
                   .groups = step->groups,
                   .defers_submit = step->defers_submit,
                   .whole = step->whole,
                   .loop_cost = step->loop_cost,
                   .pointers = pointers,
                   .values = step->values,
                   .value_bytes = (size_t)step->value_bytes,
                   .guard = inlined ? inlined->job->guard : NULL};
    // The leaves take the place of the first pointer, and their numbers come before the values.
    const Job *job = inlined && step->slots[0].buffer == 0 ? inlined->job : NULL;
    for (; job && call.pointer_count < job->count; call.pointer_count++)
        pointers[call.pointer_count] = job->pointers[call.pointer_count];
    for (int i = job != NULL; i < step->pointer_count; i++)
        pointers[call.pointer_count++] =
            pointer_to(step->slots[i].buffer == NO_BUFFER ? NULL : buffers[step->slots[i].buffer],
                       step->slots[i].writes);
    char values[MAX_VALUE_BYTES] = {0};
    size_t start = job ? kc_align(job->loop->value_bytes, 8) : 0;
    Py_ssize_t own = request->numbers && step->numbers_at >= 0 ? PyBytes_Size(request->numbers) : 0;
    if (job || own) {
        call.value_bytes += start;
        if (step->numbers_at + own > step->value_bytes || call.value_bytes > sizeof values)
            return FAIL(raise_error("a call has more numbers than its plan has room for"));
        call.values = values;
        memcpy(values + start, step->values, (size_t)step->value_bytes);
    }
    if (job) {
        memcpy(values, job->values, job->loop->value_bytes);
        call.walk = inlined->walk;
    }
    if (own)
        memcpy(values + start + step->numbers_at, PyBytes_AsString(request->numbers), (size_t)own);
    return launch(request->manager, &call);
}

// All scratch comes first, so that running out of memory leaves the operands as they were.
static bool run(const Request *request, const Plan *plan, const Inlined *inlined) {
    Array **scratch = request->buffers + request->count;
    int made = 0;
    while (made < plan->scratch.ndim &&
           (scratch[made] = array_scratch(request->manager, plan->scratch.dims[made])))
        made++;
    bool running = made == plan->scratch.ndim;
    for (Py_ssize_t i = 0; running && i < plan->step_count; i++)
        running = run_step(request, &plan->steps[i], inlined);
    while (made)
        DROP(scratch[--made]);
    return running;
}

static unsigned count_reshapes(const Request *request) {
    unsigned total = 0;
    for (Py_ssize_t i = 0; i < request->count; i++)
        total += request->buffers[i] ? request->buffers[i]->reshapes : 0;
    return total;
}

static bool plan_and_run(const Request *request, const Inlined *inlined, int64_t packed) {
    Py_ssize_t count = request->count;
    const Loop *loop = inlined ? inlined->job->loop : NULL;
    int rank = inlined ? inlined->walk->rank : 0;
    unsigned reshapes = count_reshapes(request);
    PyObject *key = Py_BuildValue(
        "OONKiL", request->planner, request->options, layouts_key(request->buffers, count),
        (unsigned long long)(loop ? loop->serial : 0), rank, (long long)packed);
    PyObject *entry = key ? cache_find(request->manager, key) : NULL;
    if (!entry && !PyErr_Occurred()) {
        PyObject *source =
            call_up(UP_PLANNERS, "make_plan", "(OOOOiL)", request->planner, request->operands,
                    request->options, loop ? loop->program : Py_None, rank, (long long)packed);
        // The plan would be kept under the old shape.
        if (source && count_reshapes(request) != reshapes) {
            Py_CLEAR(source);
            raise_error("an array's shape was set while another thread's call was using it");
        }
        entry = cache_store(request->manager, key, plan_new(source, count));
    }
    bool done = entry && run(request, PyCapsule_GetPointer(entry, NULL), inlined);
    DROP(entry);
    DROP(key);
    return done;
}

static Outcome run_inlined(Job *job, const void *request) {
    kc_traits traits;
    kc_walk walk;
    if (!find_traits(job->manager, &traits))
        return FAILED;
    kc_walk_views(&walk, job->views->ndim, job->views->shape, job->views, job->count);
    kc_walk_collapse(&walk);
    if (!walk.rank || kc_walk_is_wide(&walk, &traits) ||
        job->count + MAX_POINTERS > KC_MAX_OPERANDS || job->loop->value_bytes > MAX_VALUE_BYTES / 2)
        return DECLINED;
    bool straddles = walk.rank > 1 && kc_walk_fastest(&walk)->extent % WIDEST_PACK;
    int64_t packed = straddles ? 0 : kc_walk_packed(&walk, job->views, WIDEST_PACK);
    return plan_and_run(request, &(Inlined){job, &walk}, packed) ? DONE : FAILED;
}

static int float_bits_of(const Array *array) {
    if (array->dtype->kind == 'f')
        return array->itemsize == 8 ? 64 : 32;
    return array->dtype->kind == 'c' ? 4 * (int)array->itemsize : 0;
}

// The operands are a source and a result.
static Outcome inline_source(const Request *request) {
    const Array *source = request->buffers[0], *result = request->buffers[1];
    if (!result || !source->contiguous || !source->memory || !source->memory->producer)
        return DECLINED;
    Job job;
    job_start(&job, request->manager, NULL, NULL);
    int float_bits = (int)kc_most(float_bits_of(source), float_bits_of(result));
    return inline_into(&job, &(Reader){source,
                                       array_access(result, true),
                                       MOST_SCANNED_WEIGHT,
                                       float_bits,
                                       {NULL, run_inlined, request}});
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
    PARSE(given, "run_plan", 2, 4, {"planner", "operands", "options", "numbers", "inlines"});
    Array *buffers[MAX_BUFFERS];
    bool inlines = false;
    Py_ssize_t count = PyTuple_Check(given[1]) ? PyTuple_Size(given[1]) : 0;
    if (!to_truth(given[4], &inlines) || !read_operands(given[1], count, buffers))
        return NULL;
    if (given[3] && !PyBytes_Check(given[3]))
        return raise_expected("numbers", "bytes", given[3]);
    Request request = {buffers[0]->child.manager,
                       given[0],
                       given[1],
                       given[2] ? given[2] : Py_None,
                       given[3],
                       count,
                       buffers};
    Outcome outcome = inlines && count == 2 ? inline_source(&request) : DECLINED;
    return NONE_IF(outcome == DECLINED ? plan_and_run(&request, NULL, 0) : outcome == DONE);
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
