#include "array/expression.h"

// A result that is no heavier than this, and reads little more than its own size, is cheaper to
// compute again than to store and read back.
#define LIGHT_WEIGHT 4
#define LITTLE_MORE(bytes) ((bytes) + (bytes) / 4)

static void choose_inputs(const kc_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].node)
            node->inputs[i].node->chosen = true;
}

static void choose_all_inputs(const kc_pending *pending) {
    for (const kc_node *node = pending->last; node; node = node->previous)
        if (node->chosen)
            choose_inputs(node);
}

static bool has_marked_input(const kc_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].node && node->inputs[i].node->marked)
            return true;
    return false;
}

// Shared inputs count once for each use, so the totals are capped.
static void add_up(kc_node *node) {
    node->total_weight = node->weight;
    node->total_bytes = 0;
    for (const kc_input *input = node->inputs; input < node->inputs + node->input_count; input++) {
        const kc_span *span = &input->leaf.span;
        node->total_weight += input->node ? input->node->total_weight : 0;
        node->total_bytes +=
            input->node ? input->node->total_bytes : (int64_t)(span->end - span->start);
    }
    if (node->total_weight > LIGHT_WEIGHT) {
        node->total_weight = LIGHT_WEIGHT + 1;
        node->total_bytes = 0;
    }
}

static bool is_cheap_to_repeat(const kc_node *node) {
    return node->total_weight <= LIGHT_WEIGHT &&
           node->total_bytes <= (int64_t)LITTLE_MORE(node->memory->size);
}

static int leaf_number(kc_expression *expression, const kc_leaf *leaf) {
    int number = 0;
    for (; number < expression->leaf_count; number++) {
        const kc_leaf *other = expression->leaves[number];
        if (other->memory == leaf->memory && other->offset == leaf->offset &&
            other->itemsize == leaf->itemsize && other->kind == leaf->kind &&
            kc_extents_equal(&other->strides, &leaf->strides))
            return number;
    }
    expression->leaves[expression->leaf_count++] = leaf;
    return number;
}

static void add_step(kc_expression *expression, kc_node *node, bool stored) {
    node->slot = expression->step_count++;
    expression->nodes[node->slot] = node;
    kc_step *step = &expression->steps[node->slot];
    *step = (kc_step){node->serial, {0}, (int16_t)node->input_count, (int8_t)stored, false};
    for (int i = 0; i < node->input_count; i++) {
        const kc_input *input = &node->inputs[i];
        step->inputs[i] =
            (int16_t)(input->node ? input->node->slot : ~leaf_number(expression, &input->leaf));
    }
    int64_t *length = &expression->shape.at[KC_NODE_RANK - 1];
    *length = kc_most(*length, node->reduces ? node->row_length : node->shape.at[KC_NODE_RANK - 1]);
    expression->stored_count += stored;
    expression->is_urgent |= node->is_urgent;
}

// Locals usually die, so the first kernel that needs a held result does not store it. One that
// would repeat that work stores the nearest held result, which keeps a loop's history short.
static void list(kc_expression *expression, const kc_pending *pending, kc_node *root,
                 bool is_draft) {
    expression->shape = root->shape;
    expression->step_count = expression->leaf_count = 0;
    expression->stored_count = 0;
    expression->by_rows = expression->is_urgent = false;
    for (kc_node *node = pending->first; node; node = node->next) {
        if (!node->chosen)
            continue;
        bool repeats = node->inlined || has_marked_input(node);
        add_up(node);
        bool is_spared = node->inlined && node->memory && is_cheap_to_repeat(node);
        bool stored = node->wanted || (repeats && node->memory && !is_spared);
        node->marked = repeats && !stored && !is_spared;
        expression->is_urgent |= node->inlined;
        add_step(expression, node, stored);
    }
    if (is_draft)
        add_step(expression, root, false);
    for (int i = 0; i < expression->step_count; i++) {
        const kc_node *node = expression->nodes[i];
        kc_step *step = &expression->steps[i];
        step->per_row = (int8_t)!kc_extents_equal(&node->shape, &expression->shape);
        expression->by_rows |= node->reduces || (step->per_row && (step->stored || node == root));
    }
}

// Chooses the wanted nodes that read a chosen one, and can be in the same kernel.
static bool choose_siblings(const kc_pending *pending, const kc_extents *domain, int *float_bits) {
    bool grew = false;
    for (kc_node *node = pending->first; node; node = node->next) {
        node->marked = node->chosen || has_marked_input(node);
        if (!node->marked || node->chosen || !node->wanted)
            continue;
        kc_extents own = kc_node_domain(node);
        if (kc_extents_equal(&own, domain) && kc_float_bits_agree(*float_bits, node->float_bits)) {
            *float_bits |= node->float_bits;
            grew = node->chosen = true;
        }
    }
    return grew;
}

void kc_expression_of_wanted(kc_expression *expression, kc_pending *pending) {
    kc_node *root = pending->last;
    while (!root->wanted)
        root = root->previous;
    for (kc_node *node = pending->first; node; node = node->next)
        node->chosen = node == root;
    kc_extents domain = kc_node_domain(root);
    int float_bits = root->float_bits;
    do
        choose_all_inputs(pending);
    while (choose_siblings(pending, &domain, &float_bits));
    list(expression, pending, root, false);
}

bool kc_expression_of_draft(kc_expression *expression, kc_pending *pending, kc_node *draft) {
    for (kc_node *node = pending->first; node; node = node->next)
        node->chosen = false;
    choose_inputs(draft);
    choose_all_inputs(pending);
    list(expression, pending, draft, true);
    for (const kc_node *node = pending->first; node; node = node->next)
        if (node->wanted && !node->chosen)
            return false;
    return true;
}

void kc_expression_finish(const kc_expression *expression) {
    for (int i = 0; i < expression->step_count; i++)
        expression->nodes[i]->inlined = true;
    for (int i = 0; i < expression->step_count; i++)
        if (expression->steps[i].stored)
            kc_node_finish(expression->nodes[i], expression->nodes[i]->memory);
    kc_pending_epoch++;
}
