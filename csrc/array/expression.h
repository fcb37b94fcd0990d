// The part of a graph of pending results that one kernel computes. It refers to the graph's nodes,
// and so is valid only until kc_pending_epoch changes.
#pragma once

#include "array/pending.h"

// A node, as far as a kernel's code depends on it: no shape, stride, offset or number.
// kompute_c/_planners/fusion.py reads these.
typedef struct {
    uint64_t serial;
    int16_t inputs[KC_NODE_INPUTS]; // an earlier step, or ~n for leaf n
    int16_t input_count;
    int8_t stored;
    int8_t per_row; // it has one value for each row
} kc_step;

// The last step may be a draft.
#define KC_MOST_STEPS (KC_MOST_WEIGHT + 1)

typedef struct {
    kc_extents shape;
    int step_count, leaf_count, stored_count;
    bool by_rows;   // it reduces rows, or stores a value for each
    bool is_urgent; // a step is, or a fused kernel has computed one before
    kc_node *nodes[KC_MOST_STEPS];
    kc_step steps[KC_MOST_STEPS];
    const kc_leaf *leaves[KC_MOST_STEPS * KC_NODE_INPUTS]; // no two alike
} kc_expression;

// The last wanted node, and the other wanted ones that share work with it.
void kc_expression_of_wanted(kc_expression *expression, kc_pending *pending);
// `draft`, which is not counted as stored. The wanted nodes that it reads are. Returns whether
// those are all the wanted ones.
bool kc_expression_of_draft(kc_expression *expression, kc_pending *pending, kc_node *draft);
// Notes that a kernel has computed it. The stored nodes go.
void kc_expression_finish(const kc_expression *expression);
