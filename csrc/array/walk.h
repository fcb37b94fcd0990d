// The one walker: how a kernel steps through its operands. shaders/access/walk.glsl is its other
// half. A track is an operand, or anything else that moves by a fixed amount along each axis.
#pragma once

#include "array/layout.h"
#include "array/traits.h"

// As many as one command can declare, less one for spilled parameters.
#define KC_MAX_OPERANDS 64
// A reduction adds its target and its position.
#define KC_MAX_TRACKS (KC_MAX_OPERANDS + 2)
// A move adds an axis of bytes, and a reduction one of parts and one for a lone output.
#define KC_MAX_RANK (KC_MAX_DIMS + 2)
#define KC_MAX_FIELDS 8
// The widest load that devices have.
#define KC_VECTOR_BYTES 16

// `words` is what the shader reads: for each axis, the slowest first, its extent and each track's
// stride; then the kernel's own fields. It is large, so only the part in use is ever written.
typedef struct {
    int rank, tracks, fields;
    int64_t words[KC_MAX_RANK * (1 + KC_MAX_TRACKS) + KC_MAX_FIELDS];
} kc_walk;

// An axis within a walk's words.
typedef struct {
    int64_t extent;
    int64_t strides[];
} kc_axis;

static inline void kc_walk_start(kc_walk *walk, int tracks) {
    walk->rank = walk->fields = 0;
    walk->tracks = tracks;
}

static inline kc_axis *kc_walk_axis(const kc_walk *walk, int axis) {
    return (kc_axis *)(walk->words + (ptrdiff_t)axis * (1 + walk->tracks));
}

static inline kc_axis *kc_walk_fastest(const kc_walk *walk) {
    return kc_walk_axis(walk, walk->rank - 1);
}

static inline int kc_walk_words(const kc_walk *walk) {
    return walk->rank * (1 + walk->tracks) + walk->fields;
}

// Fields follow the axes, so they are added last.
static inline void kc_walk_add_field(kc_walk *walk, int64_t value) {
    walk->words[kc_walk_words(walk)] = value;
    walk->fields++;
}

// Adds a fastest axis, with strides of 0.
kc_axis *kc_walk_add(kc_walk *walk, int64_t extent);
kc_axis *kc_walk_add_copy(kc_walk *walk, const kc_axis *axis);
void kc_walk_remove(kc_walk *walk, int axis);
// Starts a walk in C order over `shape`, with a track for each view, which is broadcast.
void kc_walk_views(kc_walk *walk, int ndim, const int64_t *shape, const kc_view *views, int count);

// Puts the axes with the largest keys first; equal ones keep their order. It sorts `keys` too.
void kc_walk_sort(kc_walk *walk, int64_t *keys);
// Sorts into the memory order of one track.
void kc_walk_sort_by(kc_walk *walk, int track);
// The same steps in the same order, in the fewest axes. None is left for a single element.
void kc_walk_collapse(kc_walk *walk);
// Collapses for kernels that only move data, and returns the widest unit that they can move: a
// part of an element, or several. The first and last tracks hold the elements, and `alignment`
// divides whatever else is added to their addresses. At least one axis is left.
int64_t kc_walk_in_units(kc_walk *walk, int64_t itemsize, int64_t alignment);

// The number of steps in the axes from `first` on.
int64_t kc_walk_count(const kc_walk *walk, int first);
// Whether a shader needs 64 bits for its counts or offsets.
bool kc_walk_is_wide(const kc_walk *walk, const kc_traits *traits);
// Whether `width` neighbours along axis `inner` are always one aligned vector of `track`.
bool kc_walk_packs(const kc_walk *walk, int inner, int track, int64_t itemsize, int64_t offset,
                   int64_t width);
// A bit for each of `views`, one a track, for which that holds along the fastest axis.
int64_t kc_walk_packed(const kc_walk *walk, const kc_view *views, int64_t width);
