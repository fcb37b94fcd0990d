#include "python/array/fusion.h"

#include "python/array/cache.h"
#include "python/runtime/blocking.h"

// A line that runs once or twice compiles nothing of its own. Large arrays repay a kernel sooner,
// so a sighting of theirs counts twice.
#define SIGHTINGS 3
#define LARGE (1 << 18)
// A loop whose path varies has countless long expressions, and on small arrays each saves only a
// few dispatches. So after the first kernels for those, the sightings that one needs keep doubling,
// up to about the number that pays for a compile.
#define LONG_STEPS 6
#define FREE_KERNELS 16
#define KERNELS_PER_DOUBLING 4
#define MOST_DOUBLINGS 8

void binding_start(Binding *binding, const Stream *stream, const Loop *loop, const char *values,
                   kc_extents shape) {
    job_start(&binding->job, stream->manager, loop, values);
    binding->guard = (Guard){stream->capture, kc_pending_epoch, false};
    binding->job.guard = &binding->guard;
    binding->shape = shape;
}

void bind_leaf(Binding *binding, const kc_leaf *leaf, bool writes) {
    int track = binding->job.count++;
    binding->strides[track] = leaf->strides;
    binding->job.views[track] = kc_leaf_view(leaf, &binding->shape);
    binding->job.views[track].strides = binding->strides[track].at;
    binding->job.pointers[track] =
        (Pointer){{leaf->memory, leaf->span.start, leaf->span.end - leaf->span.start, writes},
                  (uint64_t)leaf->offset};
}

// The planners' loop for the whole expression, or None if they cannot make one.
static PyObject *compose(Manager *manager, const kc_expression *expression) {
    // The nodes may go as soon as anything is allocated.
    PyObject *bodies[KC_MOST_STEPS];
    for (int i = 0; i < expression->step_count; i++) {
        const Loop *loop = expression->nodes[i]->loop;
        bodies[i] = loop ? NEW_REF(loop->body) : NONE;
    }
    PyObject *list = PyList_New(0);
    for (int i = 0; i < expression->step_count; i++) {
        if (list)
            append_new(&list, bodies[i]);
        else
            DROP(bodies[i]);
    }
    PyObject *description =
        call_up(UP_PLANNERS, "fused_loop", "(ONy#i)", manager, list, expression->steps,
                (Py_ssize_t)sizeof(kc_step) * expression->step_count, expression->by_rows);
    return description == Py_None ? description : loop_new(description);
}

static long sightings_needed(const Manager *manager) {
    int64_t beyond = kc_most(manager->long_kernels - FREE_KERNELS, 0);
    return (long)SIGHTINGS << kc_least(kc_parts(beyond, KERNELS_PER_DOUBLING), MOST_DOUBLINGS);
}

// The cache has the sightings so far, then the loop, or None for an expression that cannot be one.
static PyObject *sight(const Stream *stream, const kc_expression *expression, PyObject *key) {
    PyObject *entry = cache_find(stream->manager, key);
    if (PyErr_Occurred() || (entry && !PyLong_CheckExact(entry)))
        return entry;
    bool is_large = kc_count(KC_NODE_RANK, expression->shape.at) >= LARGE;
    long sightings = (entry ? PyLong_AsLong(entry) : 0) + 1 + is_large;
    DROP(entry);
    bool is_doubtful = !is_large && expression->step_count >= LONG_STEPS;
    bool has_repeated = sightings >= (is_doubtful ? sightings_needed(stream->manager) : SIGHTINGS);
    bool is_due = has_repeated || expression->is_urgent || stream->capture || stream->saves_memory;
    stream->manager->long_kernels += is_doubtful && has_repeated;
    return cache_store(stream->manager, key,
                       is_due ? compose(stream->manager, expression) : PyLong_FromLong(sightings));
}

// The fused loop's numbers are those of each step in turn.
static void gather_values(const kc_expression *expression, const Loop *fused, char *values) {
    const Number *place = fused->numbers;
    memset(values, 0, fused->value_bytes);
    for (int i = 0; i < expression->step_count; i++) {
        const kc_node *node = expression->nodes[i];
        const Loop *loop = node->loop;
        for (Py_ssize_t k = 0; loop && k < loop->number_count; k++, place++)
            memcpy(values + place->offset, node->values + loop->numbers[k].offset,
                   number_bytes(place->type, place->conversion));
    }
}

static Outcome launch_expression(const Stream *stream, const kc_expression *expression,
                                 const Consumer *consumer, const Loop *loop) {
    char values[KC_MOST_STEPS * 2 * KC_NODE_VALUE_BYTES];
    Binding binding;
    gather_values(expression, loop, values);
    binding_start(&binding, stream, loop, values, expression->shape);
    for (int i = 0; i < expression->leaf_count; i++)
        bind_leaf(&binding, expression->leaves[i], false);
    for (int i = 0; i < expression->step_count; i++) {
        const kc_node *node = expression->nodes[i];
        if (expression->steps[i].stored) {
            kc_leaf result = kc_node_leaf(node, node->memory);
            bind_leaf(&binding, &result, true);
        }
    }
    const Array *target = consumer ? consumer->target : NULL;
    if (target) {
        kc_view view = array_view(target);
        kc_leaf result = kc_leaf_of(target->memory, &view, target->span, target->dtype->kind);
        bind_leaf(&binding, &result, true);
    }
    Outcome outcome;
    if (consumer && consumer->launch)
        outcome = consumer->launch(&binding.job, consumer->context);
    else
        outcome = (expression->by_rows ? launch_rows : launch_map)(&binding.job) ? DONE : FAILED;
    if (outcome != DONE || binding.guard.is_stale)
        return outcome == DONE ? STALE : outcome;
    kc_expression_finish(expression);
    return stream->capture || keep_pace(stream->manager) ? DONE : FAILED;
}

Outcome run_fused(const Stream *stream, const kc_expression *expression, const Consumer *consumer) {
    if (expression->leaf_count + expression->stored_count >= KC_MAX_OPERANDS)
        return DECLINED;
    uint64_t epoch = kc_pending_epoch;
    size_t key_bytes = sizeof(kc_step) * (size_t)expression->step_count;
    PyObject *key =
        key_from(expression->by_rows ? SERIAL_ROWS : SERIAL_FUSED, expression->steps, key_bytes);
    if (!key)
        return FAILED;
    PyObject *capture = Py_XNewRef((PyObject *)stream->capture);
    PyObject *entry = sight(stream, expression, key);
    Outcome outcome = entry ? DECLINED : FAILED;
    if (entry && PyCapsule_CheckExact(entry) && epoch == kc_pending_epoch)
        outcome =
            launch_expression(stream, expression, consumer, PyCapsule_GetPointer(entry, NULL));
    // The steps' own kernels can still do the work.
    if (outcome == FAILED && PyErr_ExceptionMatches(state.errors[KC_ERROR_COMPILE])) {
        PyErr_Clear();
        bool noted = log_warning("a fused kernel failed to compile, so its steps run one by one") &&
                     discard(cache_store(stream->manager, key, NONE));
        outcome = noted ? DECLINED : FAILED;
    }
    DROP(entry);
    DROP(key);
    DROP(capture);
    return outcome == DECLINED && epoch != kc_pending_epoch ? STALE : outcome;
}
