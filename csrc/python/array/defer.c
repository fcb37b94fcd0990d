#include "python/array/defer.h"

#include "python/runtime/blocking.h"

// A reduction's kernel holds about this many times more copies of an expression than a map's does.
#define FOLD_COPIES 4
// There its loads are copied too, and take longer to compile than additions. A few are usual.
#define LEAF_WEIGHT 2
#define FREE_LEAVES 4

static void release_loop(const void *loop) {
    DROP(((const Loop *)loop)->entry);
}

// False if the call cannot take part, or must raise what only the usual way does.
static bool find_stream(const Job *job, Stream *stream) {
    const Loop *loop = job->loop;
    Sequence *capture = current_capture();
    *stream = (Stream){job->manager, capture, false};
    return job->manager->device && job->manager->device->fuses &&
           (!capture || capture->child.manager == job->manager) &&
           (!loop || (loop->weight && loop->input_count <= KC_NODE_INPUTS &&
                      loop->value_bytes <= KC_NODE_VALUE_BYTES));
}

static kc_node *producer_of(const Stream *stream, const Array *array) {
    kc_node *producer = array->memory->producer;
    return producer && producer->pending == *pending_of(stream) ? producer : NULL;
}

static bool has_type_of(const Array *array, const kc_node *node) {
    return array->itemsize == node->itemsize && array->dtype->kind == node->kind;
}

static bool is_result_of(const Array *array, const kc_node *node) {
    kc_extents shape = kc_extents_of(array->ndim, array->shape);
    return array->contiguous && has_type_of(array, node) && kc_extents_equal(&shape, &node->shape);
}

static void start_draft(kc_node *draft, const Job *job, const Array *result, kc_extents shape) {
    const Loop *loop = job->loop;
    draft->loop = loop;
    draft->serial = loop ? loop->serial : 0;
    draft->weight = loop ? loop->weight : 0;
    draft->float_bits = loop ? loop->float_bits : 0;
    draft->is_urgent = loop && loop->is_urgent;
    draft->kind = result->dtype->kind;
    draft->itemsize = result->itemsize;
    draft->shape = shape;
    draft->reduces = false;
    draft->row_length = 0;
    draft->input_count = 0;
    if (loop && loop->value_bytes)
        memcpy(draft->values, job->values, loop->value_bytes);
}

// STALE tells the caller to look at the graph again.
static Outcome compute_first(const Stream *stream, const Array *array) {
    kc_access access = array_access(array, false);
    return settle(stream, &access, 1) ? STALE : FAILED;
}

static Outcome add_input(const Stream *stream, kc_node *draft, const Array *array) {
    kc_node *producer = producer_of(stream, array);
    if (producer)
        return is_result_of(array, producer) && kc_node_inline(draft, producer)
                   ? DONE
                   : compute_first(stream, array);
    if (atomic_load_explicit(&array->memory->mapped, memory_order_relaxed))
        return DECLINED;
    keep_for_replay(stream, array->memory);
    kc_view view = array_view(array);
    draft->inputs[draft->input_count++] =
        (kc_input){NULL, kc_leaf_of(array->memory, &view, array->span, array->dtype->kind)};
    return DONE;
}

static bool reads_only_private(const kc_node *draft) {
    for (int i = 0; i < draft->input_count; i++)
        if (!draft->inputs[i].node && !draft->inputs[i].leaf.memory->is_private)
            return false;
    return true;
}

// Whether it reads that node, or with NULL, any.
static bool reads_node(const kc_node *draft, const kc_node *node) {
    for (int i = 0; i < draft->input_count; i++)
        if (draft->inputs[i].node && (!node || draft->inputs[i].node == node))
            return true;
    return false;
}

static Outcome postpone(const Stream *stream, const kc_node *draft, const Array *result) {
    kc_pending **pending = pending_of(stream);
    if (!*pending && !core((*pending = kc_pending_new(release_loop)) != NULL))
        return FAILED;
    if (kc_pending_is_due(*pending, draft))
        return settle(stream, NULL, 0) ? STALE : FAILED;
    Py_INCREF(((const Loop *)draft->loop)->entry);
    kc_pending_add(*pending, draft, result->memory);
    return DONE;
}

// Each invocation reads before it writes, so only a leaf that is the target itself is safe.
static bool overwrites_leaves(const kc_expression *expression, const Array *target) {
    kc_view written = array_view(target);
    bool is_whole = !expression->steps[expression->step_count - 1].per_row;
    for (int i = 0; i < expression->leaf_count; i++) {
        const kc_leaf *leaf = expression->leaves[i];
        kc_view read = kc_leaf_view(leaf, &expression->shape);
        if (leaf->memory == target->memory && !(is_whole && kc_views_coincide(&read, &written)) &&
            kc_views_overlap(&read, &written, OVERLAP_EFFORT))
            return true;
    }
    return false;
}

static Outcome compute_into(const Stream *stream, kc_node *draft, Array *target) {
    kc_pending *pending = *pending_of(stream);
    kc_access access = array_access(target, true);
    kc_expression expression;
    if (!reads_node(draft, NULL) || target->memory->producer)
        return DECLINED;
    kc_pending_want(pending, &access, 1);
    if (!kc_expression_of_draft(&expression, pending, draft) ||
        overwrites_leaves(&expression, target))
        return DECLINED;
    return run_fused(stream, &expression, &(Consumer){.target = target});
}

static Outcome try_map(const Stream *stream, const Job *job, Array *const *inputs, Array *output,
                       bool is_new) {
    kc_node draft;
    start_draft(&draft, job, output, kc_extents_of(output->ndim, output->shape));
    for (int i = 0; i < (job->loop ? job->loop->input_count : 1); i++) {
        Outcome outcome = add_input(stream, &draft, inputs[i]);
        if (outcome != DONE)
            return outcome;
    }
    // An update of a result that is still pending is just the next result in that memory.
    const kc_node *old = producer_of(stream, output);
    bool may_wait = is_new || (old && is_result_of(output, old) && reads_node(&draft, old));
    return job->loop && job->loop->waits && may_wait && reads_only_private(&draft)
               ? postpone(stream, &draft, output)
               : compute_into(stream, &draft, output);
}

Outcome defer_map(const Job *job, Array *const *inputs, Array *output, bool is_new) {
    Outcome outcome = STALE;
    for (Stream stream; outcome == STALE;)
        outcome = find_stream(job, &stream) && output->ndim <= KC_NODE_RANK
                      ? try_map(&stream, job, inputs, output, is_new)
                      : DECLINED;
    return outcome;
}

// Lists a reduction's operand, and returns the weight of its loads and elementwise steps.
static int list_operand(const Stream *stream, kc_node *draft, kc_expression *expression) {
    kc_pending *pending = *pending_of(stream);
    kc_pending_want(pending, &(kc_access){0}, 0);
    kc_expression_of_draft(expression, pending, draft);
    int weight = LEAF_WEIGHT * (int)kc_most(expression->leaf_count - FREE_LEAVES, 0);
    for (int i = 0; i < expression->step_count - 1; i++)
        weight += expression->nodes[i]->reduces ? 0 : expression->nodes[i]->weight;
    return weight;
}

static Outcome try_rows(const Stream *stream, const Job *job, Array *source, Array *target) {
    kc_node *producer = producer_of(stream, source), draft;
    // Without keepdims the result may never be a column, so it waits only where that costs nothing.
    // A reader does better with an operand that is reshaped, or of which a part must be stored.
    bool is_column = target->ndim == source->ndim;
    if (producer && !is_column && !is_result_of(source, producer))
        return DECLINED;
    start_draft(&draft, job, target, kc_extents_of(source->ndim, source->shape));
    Outcome outcome = add_input(stream, &draft, source);
    if (outcome != DONE || !reads_only_private(&draft))
        return outcome == DONE ? DECLINED : outcome;
    if (draft.inputs[0].node) {
        kc_expression expression;
        int weight = list_operand(stream, &draft, &expression);
        if (!is_column && expression.stored_count)
            return DECLINED;
        if (weight > MOST_FOLDED_WEIGHT)
            return compute_first(stream, source);
        draft.weight += FOLD_COPIES * weight;
    }
    draft.reduces = true;
    draft.row_length = draft.shape.at[KC_NODE_RANK - 1];
    draft.shape.at[KC_NODE_RANK - 1] = 1;
    return postpone(stream, &draft, target);
}

Outcome defer_rows(const Job *job, Array *source, Array *target) {
    Outcome outcome = STALE;
    for (Stream stream; outcome == STALE;)
        outcome = find_stream(job, &stream) && source->ndim <= KC_NODE_RANK
                      ? try_rows(&stream, job, source, target)
                      : DECLINED;
    return outcome;
}

// A reader has no second output, so what is to be stored gets a kernel of its own.
static Outcome store_first(const Stream *stream, const kc_expression *expression) {
    int first = 0;
    while (!expression->steps[first].stored)
        first++;
    kc_access access = {kc_memory_retain(expression->nodes[first]->memory), 0, 0, false};
    bool settled = settle(stream, &access, 1);
    kc_memory_release(access.memory);
    return settled ? STALE : FAILED;
}

static Outcome try_reader(const Stream *stream, const Job *job, const Reader *reader) {
    const Array *source = reader->source;
    kc_node *producer = producer_of(stream, source), draft;
    if (!producer || source->offset || !source->size || !has_type_of(source, producer) ||
        array_bytes(source) > source->memory->size || kc_access_meets_pending(&reader->written))
        return DECLINED;
    start_draft(&draft, job, source, producer->shape);
    draft.float_bits = reader->float_bits;
    kc_expression expression;
    if (producer->row_length || !kc_node_inline(&draft, producer) ||
        list_operand(stream, &draft, &expression) > reader->most_weight)
        return DECLINED;
    if (expression.stored_count)
        return store_first(stream, &expression);
    // It may wait between its kernels, so a second try could fare no better.
    Outcome outcome = run_fused(stream, &expression, &reader->consumer);
    return outcome == STALE ? DECLINED : outcome;
}

Outcome inline_into(const Job *job, const Reader *reader) {
    Outcome outcome = STALE;
    for (Stream stream; outcome == STALE;)
        outcome = find_stream(job, &stream) ? try_reader(&stream, job, reader) : DECLINED;
    return outcome;
}
