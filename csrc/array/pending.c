#include "array/pending.h"

#include <limits.h>

// A graph is full at these, and may then wait for a good place to cut until it is half as large
// again. With the held nodes, its leaves stay within what one command can take.
#define FULL_WEIGHT (KC_MOST_WEIGHT * 2 / 3)
#define FULL_LEAVES 28
#define MOST_LEAVES 38
#define MOST_HELD 18
// Memory that only nodes still refer to may be this many times the largest result, or this large.
#define PINNED_RESULTS 4
#define PINNED_BYTES (256 * KC_KIB)

uint64_t kc_pending_epoch;

kc_extents kc_extents_of(int ndim, const int64_t *shape) {
    kc_extents extents;
    for (int axis = 0, own = ndim - KC_NODE_RANK; axis < KC_NODE_RANK; axis++, own++)
        extents.at[axis] = own < 0 ? 1 : shape[own];
    return extents;
}

kc_leaf kc_leaf_of(kc_memory *memory, const kc_view *view, kc_span span, char kind) {
    kc_leaf leaf = {memory, span, view->offset, view->itemsize, {{0}}, kind};
    for (int axis = 0; axis < KC_NODE_RANK; axis++)
        leaf.strides.at[axis] = kc_broadcast_stride(view, KC_NODE_RANK, axis);
    return leaf;
}

kc_leaf kc_node_leaf(const kc_node *node, kc_memory *memory) {
    kc_leaf leaf = {.memory = memory, .itemsize = node->itemsize, .kind = node->kind};
    int64_t bytes = node->itemsize;
    for (int axis = KC_NODE_RANK - 1; axis >= 0; axis--) {
        leaf.strides.at[axis] = node->shape.at[axis] == 1 ? 0 : bytes;
        bytes *= node->shape.at[axis];
    }
    leaf.span.end = (uint64_t)bytes;
    return leaf;
}

kc_pending *kc_pending_new(void (*release)(const void *loop)) {
    kc_pending *pending = kc_alloc(1, sizeof *pending);
    if (pending)
        pending->release = release;
    return pending;
}

static void pin(kc_pending *pending, kc_memory *memory) {
    kc_memory_retain(memory)->readers++;
    pending->leaves++;
    pending->leaf_bytes += memory->size;
}

static void unpin(kc_pending *pending, kc_memory *memory) {
    memory->readers--;
    pending->leaves--;
    pending->leaf_bytes -= memory->size;
    kc_memory_release(memory);
}

static void unhold(kc_node *node) {
    if (!node->memory)
        return;
    node->memory->producer = NULL;
    kc_memory_release(node->memory);
    node->memory = NULL;
    node->pending->held--;
    kc_pending_epoch++;
}

static void drop_if_unused(kc_node *node) {
    if (node->memory || node->consumers)
        return;
    kc_pending *pending = node->pending;
    *(node->previous ? &node->previous->next : &pending->first) = node->next;
    *(node->next ? &node->next->previous : &pending->last) = node->previous;
    for (kc_input *input = node->inputs; input < node->inputs + node->input_count; input++) {
        if (input->node) {
            input->node->consumers--;
            drop_if_unused(input->node);
        } else {
            unpin(pending, input->leaf.memory);
        }
    }
    pending->weight -= node->weight;
    pending->release(node->loop);
    node->next = pending->spare;
    pending->spare = node;
    kc_pending_epoch++;
}

void kc_pending_abandon(kc_pending **pending) {
    kc_pending *old = *pending;
    *pending = NULL;
    // Nothing reads the last node.
    while (old && old->last) {
        unhold(old->last);
        drop_if_unused(old->last);
    }
    kc_free(old);
    kc_pending_epoch++;
}

static uint64_t bytes_walked(const kc_node *node) {
    kc_extents domain = kc_node_domain(node);
    return (uint64_t)(kc_count(KC_NODE_RANK, domain.at) * kc_most(node->itemsize, 4));
}

static bool pins_too_much(const kc_pending *pending, const kc_node *draft) {
    uint64_t largest = bytes_walked(draft), pinned = 0;
    if (pending->leaf_bytes <= kc_max(PINNED_RESULTS * largest, PINNED_BYTES))
        return false;
    for (const kc_node *node = pending->first; node; node = node->next) {
        if (node->memory)
            largest = kc_max(largest, bytes_walked(node));
        for (int i = 0; i < node->input_count; i++) {
            const kc_memory *memory = node->inputs[i].node ? NULL : node->inputs[i].leaf.memory;
            if (memory && !memory->holders)
                pinned += memory->size / (uint64_t)memory->readers;
        }
    }
    return pinned > kc_max(PINNED_RESULTS * largest, PINNED_BYTES);
}

// Every held node is stored at a cut, so the best place is where the fewest are. In a loop that is
// the same place of each turn, so the same few kernels come again.
bool kc_pending_is_due(kc_pending *pending, const kc_node *draft) {
    if (!pending->first)
        return false;
    if (2 * pending->weight < FULL_WEIGHT && 2 * pending->leaves < FULL_LEAVES)
        pending->fewest_held = INT_MAX;
    else
        pending->fewest_held = (int)kc_least(pending->fewest_held, pending->held);
    bool is_full = pending->weight >= FULL_WEIGHT || pending->leaves >= FULL_LEAVES;
    return (is_full && pending->held == pending->fewest_held) ||
           pending->weight + draft->weight > KC_MOST_WEIGHT || pending->leaves >= MOST_LEAVES ||
           pending->held >= MOST_HELD || pins_too_much(pending, draft);
}

void kc_pending_add(kc_pending *pending, const kc_node *draft, kc_memory *memory) {
    kc_node *node = pending->spare ? pending->spare : &pending->pool[pending->used++];
    pending->spare = pending->spare ? node->next : NULL;
    memcpy(node, draft, offsetof(kc_node, inputs) + (size_t)draft->input_count * sizeof(kc_input));
    node->pending = pending;
    node->previous = pending->last;
    node->next = NULL;
    *(pending->last ? &pending->last->next : &pending->first) = node;
    pending->last = node;
    for (kc_input *input = node->inputs; input < node->inputs + node->input_count; input++) {
        if (input->node)
            input->node->consumers++;
        else
            pin(pending, input->leaf.memory);
    }
    kc_node *replaced = memory->producer;
    node->memory = kc_memory_retain(memory);
    node->kept = replaced && replaced->kept;
    node->consumers = 0;
    node->inlined = false;
    if (replaced) {
        unhold(replaced);
        drop_if_unused(replaced);
    }
    memory->producer = node;
    pending->held++;
    pending->weight += node->weight;
    kc_pending_epoch++;
}

static bool is_written(const kc_leaf *leaf, const kc_access *accesses, size_t count) {
    for (const kc_access *access = accesses; access < accesses + count; access++)
        if (access->memory == leaf->memory && access->writes && access->offset < leaf->span.end &&
            leaf->span.start < access->offset + access->size)
            return true;
    return false;
}

bool kc_pending_want(kc_pending *pending, const kc_access *accesses, size_t count) {
    bool any = false;
    for (kc_node *node = pending->first; node; node = node->next) {
        // Marked means that it reads what is written. Once it is stored, its consumers do not.
        node->marked = !accesses;
        for (const kc_input *input = node->inputs;
             !node->marked && input < node->inputs + node->input_count; input++)
            node->marked = input->node ? input->node->marked && !input->node->memory
                                       : is_written(&input->leaf, accesses, count);
        node->wanted = node->marked && node->memory;
        any |= node->wanted;
    }
    for (size_t i = 0; accesses && i < count; i++) {
        kc_node *producer = accesses[i].memory->producer;
        if (producer && producer->pending == pending)
            any = producer->wanted = true;
    }
    return any;
}

bool kc_node_inline(kc_node *draft, kc_node *input) {
    // Any other broadcast would compute each of the input's elements many times.
    kc_extents domain = kc_node_domain(input);
    if (!(kc_extents_equal(&draft->shape, &input->shape) ||
          kc_extents_equal(&draft->shape, &domain)) ||
        (draft->row_length && input->row_length && draft->row_length != input->row_length) ||
        !kc_float_bits_agree(draft->float_bits, input->float_bits))
        return false;
    draft->row_length = kc_most(draft->row_length, input->row_length);
    draft->float_bits |= input->float_bits;
    draft->inputs[draft->input_count++].node = input;
    return true;
}

void kc_node_let_go(kc_node *node, bool keep) {
    node->kept |= keep && !node->consumers && !node->inlined;
    if (!node->kept) {
        unhold(node);
        drop_if_unused(node);
    }
}

void kc_node_finish(kc_node *node, kc_memory *memory) {
    for (kc_node *later = node->next; node->consumers; later = later->next) {
        for (kc_input *input = later->inputs; input < later->inputs + later->input_count; input++) {
            if (input->node == node) {
                *input = (kc_input){NULL, kc_node_leaf(node, memory)};
                pin(node->pending, memory);
                node->consumers--;
            }
        }
    }
    unhold(node);
    drop_if_unused(node);
}
