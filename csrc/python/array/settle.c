#include "python/array/settle.h"

#include "python/array/fusion.h"
#include "python/runtime/blocking.h"

static bool launch_row_reduction(const Binding *binding) {
    const Job *job = &binding->job;
    Shape shape = {.ndim = KC_NODE_RANK};
    memcpy(shape.dims, binding->shape.at, sizeof binding->shape);
    kc_traits traits;
    kc_reduction reduction;
    kc_reduce_pass pass;
    if (!plan_reduction(job, 1, &shape, 1 << (KC_NODE_RANK - 1), false, &traits, &reduction))
        return false;
    kc_reduction_next(&reduction, &pass);
    return launch_pass(job, &pass);
}

// The node reads only leaves. It runs as it would have at its call, with the same kernel.
static Outcome run_alone(const Stream *stream, kc_node *node, kc_memory *memory) {
    const Loop *loop = node->loop;
    char values[KC_NODE_VALUE_BYTES];
    Binding binding;
    binding_start(&binding, stream, loop, memcpy(values, node->values, sizeof values),
                  node->reduces ? kc_node_domain(node) : node->shape);
    for (int i = 0; i < node->input_count; i++)
        bind_leaf(&binding, &node->inputs[i].leaf, false);
    kc_leaf result = kc_node_leaf(node, memory);
    bind_leaf(&binding, &result, true);
    PyObject *entry = NEW_REF(loop->entry);
    bool launched = node->reduces ? launch_row_reduction(&binding) : launch_map(&binding.job);
    if (launched && !binding.guard.is_stale)
        kc_node_finish(node, memory);
    DROP(entry);
    return !launched ? FAILED : binding.guard.is_stale ? STALE : DONE;
}

static Outcome run_node(const Stream *stream, kc_node *node) {
    uint64_t epoch = kc_pending_epoch;
    kc_memory_request request = {
        .pool = KC_POOL_DEVICE, .size = kc_node_leaf(node, NULL).span.end, .device_only = true};
    // A capture keeps all the memory that it has used, so it must use the same again.
    bool is_recycled = stream->capture && !node->memory;
    kc_memory *memory = is_recycled    ? capture_allocate(stream->capture, request)
                        : node->memory ? kc_memory_retain(node->memory)
                                       : allocate(stream->manager, &request);
    Outcome outcome = memory ? STALE : FAILED;
    if (memory && epoch == kc_pending_epoch) {
        outcome = run_alone(stream, node, memory);
    } else if (!memory && epoch != kc_pending_epoch &&
               PyErr_ExceptionMatches(state.errors[KC_ERROR_OUT_OF_MEMORY])) {
        // Making room has computed results, perhaps this one.
        PyErr_Clear();
        outcome = STALE;
    }
    if (is_recycled && memory)
        capture_recycle(stream->capture->capture_number, memory);
    else
        kc_memory_release(memory);
    return outcome;
}

static bool run_wanted(const Stream *stream) {
    kc_expression expression;
    kc_expression_of_wanted(&expression, *pending_of(stream));
    Outcome outcome = expression.step_count > 1 ? run_fused(stream, &expression, NULL) : DECLINED;
    if (outcome != DECLINED)
        return outcome != FAILED;
    outcome = DONE;
    for (int i = 0; outcome == DONE && i < expression.step_count; i++)
        outcome = run_node(stream, expression.nodes[i]);
    return outcome != FAILED && (stream->capture || keep_pace(stream->manager));
}

bool settle(const Stream *stream, const kc_access *accesses, size_t count) {
    PyObject *capture = Py_XNewRef((PyObject *)stream->capture);
    kc_pending **pending = pending_of(stream);
    bool settled = true;
    while (settled && *pending && kc_pending_want(*pending, accesses, count))
        settled = manager_device(stream->manager) && run_wanted(stream) &&
                  manager_device(stream->manager);
    for (size_t i = 0; settled && i < count; i++)
        keep_for_replay(stream, accesses[i].memory);
    DROP(capture);
    return settled;
}
