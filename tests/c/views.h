// Random views, and the plain arithmetic that the tests of csrc/array compare with.
#pragma once

#include <string.h>

#include "array/walk.h"
#include "check.h"

#define PICK(...)                                                                                  \
    ((const int64_t[]){__VA_ARGS__}[random_below(KC_COUNT(((const int64_t[]){__VA_ARGS__})))])

#define GPU_TRAITS ((kc_traits){0, 132, 1024, 49152, 256, 4, INT32_MAX, 0})

// A GPU's, or those of a small CPU device that needs 64 bits early.
static inline kc_traits random_traits(void) {
    return random_below(2) ? GPU_TRAITS
                           : (kc_traits){1, 2, 256, 16384, 64, 2, PICK(1000, INT32_MAX), 0};
}

static inline kc_strided random_shape(uint32_t most_dims, uint32_t longest) {
    kc_strided layout = {0};
    for (uint32_t left = random_below(most_dims + 1); left; left--)
        kc_strided_append(&layout, 1 + random_below(longest), 0);
    return layout;
}

// Lays a shape out with no two elements in one place. Half of the results are in C order.
static inline kc_strided scattered(kc_strided layout, int64_t itemsize) {
    bool plain = random_below(2);
    int order[KC_MAX_DIMS] = {0};
    for (int axis = 0; axis < layout.ndim; axis++) {
        int other = plain ? axis : (int)random_below((uint32_t)axis + 1);
        order[axis] = order[other];
        order[other] = axis;
    }
    int64_t span = itemsize;
    layout.offset = itemsize * PICK(0, 0, 0, 1, 4);
    for (int i = layout.ndim - 1; i >= 0; i--) {
        int64_t step = plain ? 1 : PICK(1, 1, 1, 1, -1, 2, -3), length = layout.shape[order[i]];
        layout.strides[order[i]] = span * step;
        layout.offset += step < 0 && length ? -step * span * (length - 1) : 0;
        span *= kc_abs(step) * kc_most(length, 1) + (plain ? 0 : PICK(0, 0, 0, 1));
    }
    return layout;
}

// A layout that broadcasts to the shape of `whole`.
static inline kc_strided broadcastable(const kc_strided *whole, int64_t itemsize) {
    kc_strided layout = {0};
    bool full = random_below(2);
    int first = full ? 0 : (int)random_below((uint32_t)whole->ndim + 1);
    for (int axis = first; axis < whole->ndim; axis++)
        kc_strided_append(&layout, full || random_below(3) ? whole->shape[axis] : 1, 0);
    return scattered(layout, itemsize);
}

static inline int64_t size_of(const kc_strided *layout) {
    int64_t size = 1;
    for (int axis = 0; axis < layout->ndim; axis++)
        size *= layout->shape[axis];
    return size;
}

// Where `layout`, broadcast to the shape of `whole`, has the element `index` of C order.
static inline int64_t broadcast_place(const kc_strided *layout, const kc_strided *whole,
                                      int64_t index) {
    int64_t place = layout->offset;
    for (int own = layout->ndim - 1, axis = whole->ndim - 1; own >= 0; own--, axis--) {
        int64_t length = whole->shape[axis] > 0 ? whole->shape[axis] : 1;
        place += layout->shape[own] > 1 ? index % length * layout->strides[own] : 0;
        index /= length;
    }
    return place;
}

static inline int64_t place_of(const kc_strided *layout, int64_t index) {
    return broadcast_place(layout, layout, index);
}

// One past the last byte.
static inline int64_t end_of(const kc_strided *layout, int64_t itemsize) {
    int64_t end = layout->offset + itemsize;
    for (int axis = 0; axis < layout->ndim; axis++)
        end += kc_most(layout->strides[axis], 0) * kc_most(layout->shape[axis] - 1, 0);
    return end;
}

// As kc_locate in shaders/access/walk.glsl.
static inline int64_t walked(const kc_walk *walk, int first, int track, int64_t index) {
    int64_t offset = 0;
    for (int i = walk->rank - 1; i >= first; i--) {
        const kc_axis *axis = kc_walk_axis(walk, i);
        offset += index % axis->extent * axis->strides[track];
        index /= axis->extent;
    }
    return offset;
}

static inline int64_t field(const kc_walk *walk, int index) {
    CHECK(index < walk->fields);
    return walk->words[walk->rank * (1 + walk->tracks) + index];
}

static inline void *zeroed(int64_t count, size_t size) {
    void *memory = calloc((size_t)kc_most(count, 1), size);
    CHECK(memory);
    return memory;
}

// Sums of these tell collections of places apart, whatever their order.
static inline uint64_t mixed(uint64_t hash, int64_t value) {
    hash = (hash ^ (uint64_t)value) * 0x9e3779b97f4a7c15u + 1;
    return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9u;
}
