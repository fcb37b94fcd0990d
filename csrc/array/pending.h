// Results that wait: a small graph of elementwise operations and row reductions that have been
// called but not computed. Each stream, the eager one or a capture, has its own.
//
// A result gets its memory at the call, so views need nothing special. Its node is held while an
// Array refers to that memory, and lives while it is held or another node reads it.
//
// Nothing here is thread-safe: the extension calls it under the GIL.
#pragma once

#include <string.h>

#include "array/layout.h"
#include "core/submit/commands.h"

#define KC_NODE_RANK 6
#define KC_NODE_INPUTS 6
#define KC_NODE_VALUE_BYTES 48
// A weight of 1 is what one addition costs to compile. No graph, and so no kernel, exceeds this.
#define KC_MOST_WEIGHT 192

typedef struct kc_node kc_node;
typedef struct kc_pending kc_pending;

// A shape or strides, with axes of length 1 in front.
typedef struct {
    int64_t at[KC_NODE_RANK];
} kc_extents;

// A view of computed memory. Its stride is 0 along each axis that it is broadcast over.
typedef struct {
    kc_memory *memory;
    kc_span span;
    int64_t offset, itemsize;
    kc_extents strides;
    char kind; // of its dtype
} kc_leaf;

typedef struct {
    kc_node *node; // or NULL for the leaf
    kc_leaf leaf;
} kc_input;

// A node that is in no graph is a draft. It borrows its loop and inputs.
struct kc_node {
    const void *loop; // NULL gives its input as it is
    uint64_t serial;  // of the loop
    int weight;
    int float_bits; // the widest float that it computes in, or 0; widths are fused apart
    bool is_urgent; // its expression is fused even when new
    char kind;
    int64_t itemsize;
    kc_extents shape;
    bool reduces;       // over the last axis of its input
    int64_t row_length; // of the rows that it or a node before it reduces, or 0
    int input_count;
    char values[KC_NODE_VALUE_BYTES];
    kc_input inputs[KC_NODE_INPUTS];

    kc_pending *pending;
    kc_node *previous, *next; // in the order of the calls
    kc_memory *memory;        // while it is held
    int consumers;
    bool kept;    // it stays held with no Array
    bool inlined; // a kernel has computed it without storing it

    // Scratch, for one search of the graph.
    bool wanted, chosen, marked;
    int slot;
    int64_t total_weight, total_bytes; // of the node and all that it reads
};

struct kc_pending {
    void (*release)(const void *loop);
    kc_node *first, *last, *spare;
    int weight, leaves, held;
    int fewest_held; // since the graph was half full
    uint64_t leaf_bytes;
    int used;
    kc_node pool[KC_MOST_WEIGHT];
};

// Changes whenever any graph does. What was read from a graph is valid until then.
extern uint64_t kc_pending_epoch;

kc_pending *kc_pending_new(void (*release)(const void *loop));
// Frees *pending, if there is one. Its results are never computed.
void kc_pending_abandon(kc_pending **pending);
// Whether the held nodes should be computed before `draft` is added.
bool kc_pending_is_due(kc_pending *pending, const kc_node *draft);
// Takes over a reference to the loop. If a node already has `memory`, the new one replaces it.
void kc_pending_add(kc_pending *pending, const kc_node *draft, kc_memory *memory);
// Sets `wanted` for the held nodes that must be computed before these accesses, or for all if
// `accesses` is NULL. Returns whether there are any.
bool kc_pending_want(kc_pending *pending, const kc_access *accesses, size_t count);

// Gives `draft` its next input, unless the two cannot share a kernel.
bool kc_node_inline(kc_node *draft, kc_node *input);
// The last holder of its memory has gone. With `keep`, a result that nothing has used stays to be
// computed.
void kc_node_let_go(kc_node *node, bool keep);
// The node's result is now in `memory`, where its consumers will read it. The node goes.
void kc_node_finish(kc_node *node, kc_memory *memory);
// The node's result, if it were in `memory`.
kc_leaf kc_node_leaf(const kc_node *node, kc_memory *memory);

kc_extents kc_extents_of(int ndim, const int64_t *shape);
kc_leaf kc_leaf_of(kc_memory *memory, const kc_view *view, kc_span span, char kind);

static inline bool kc_extents_equal(const kc_extents *a, const kc_extents *b) {
    return !memcmp(a, b, sizeof *a);
}

static inline kc_view kc_leaf_view(const kc_leaf *leaf, const kc_extents *shape) {
    return (kc_view){KC_NODE_RANK, leaf->itemsize, leaf->offset, shape->at, leaf->strides.at};
}

// The shape that a kernel must walk to compute the node.
static inline kc_extents kc_node_domain(const kc_node *node) {
    kc_extents domain = node->shape;
    if (node->row_length)
        domain.at[KC_NODE_RANK - 1] = node->row_length;
    return domain;
}

static inline bool kc_float_bits_agree(int a, int b) {
    return !a || !b || a == b;
}

// Whether any graph has to do with this access. The usual answer, no, costs one branch.
static inline bool kc_access_meets_pending(const kc_access *access) {
    return access->memory->producer || (access->writes && access->memory->readers);
}
