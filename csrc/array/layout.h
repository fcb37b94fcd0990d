// Where an array's elements lie: indexing, reshaping, broadcasting and overlap.
// Everything here is arithmetic on shapes and strides, and is thread-safe.
#pragma once

#include "core/base/ranges.h"

// numpy 1.26's limit.
#define KC_MAX_DIMS 32

// Borrows its shape and strides. Strides and the first element's offset are in bytes.
typedef struct {
    int ndim;
    int64_t itemsize, offset;
    const int64_t *shape, *strides;
} kc_view;

// A view that owns them.
typedef struct {
    int ndim;
    int64_t offset;
    int64_t shape[KC_MAX_DIMS], strides[KC_MAX_DIMS];
} kc_strided;

typedef enum { KC_INTEGER, KC_SLICE, KC_NEW_AXIS, KC_ELLIPSIS } kc_index_kind;

// An integer is its `start`. A slice's bounds may lie anywhere, and its step is not 0 or INT64_MIN.
typedef struct {
    kc_index_kind kind;
    int64_t start, stop, step;
} kc_index;

static inline kc_view kc_view_of(const kc_strided *strided, int64_t itemsize) {
    return (kc_view){strided->ndim, itemsize, strided->offset, strided->shape, strided->strides};
}

static inline void kc_strided_append(kc_strided *strided, int64_t length, int64_t stride) {
    strided->shape[strided->ndim] = length;
    strided->strides[strided->ndim++] = stride;
}

static inline int64_t kc_abs(int64_t value) {
    return value < 0 ? -value : value;
}

static inline int64_t kc_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t kc_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// The smallest one that is not below `least`.
static inline int64_t kc_power_of_two(int64_t least) {
    return least <= 1 ? 1 : (int64_t)2 << (63 - __builtin_clzll((uint64_t)least - 1));
}

// How many parts of `size` hold `count`, which is not negative.
static inline int64_t kc_parts(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

// The stride that reads `view` along `axis` of a shape of `ndim` axes that it broadcasts to.
static inline int64_t kc_broadcast_stride(const kc_view *view, int ndim, int axis) {
    int own = axis - (ndim - view->ndim);
    return own < 0 || view->shape[own] == 1 ? 0 : view->strides[own];
}

int64_t kc_count(int ndim, const int64_t *shape);
void kc_strided_copy(kc_strided *strided, const kc_view *view);
// Gives `strided`, whose shape is set, the strides of C order.
void kc_strided_pack(kc_strided *strided, int64_t itemsize);

// The bytes of a view that is not empty. False if they overflow or start below 0.
bool kc_view_span(const kc_view *view, kc_span *span);
bool kc_view_is_contiguous(const kc_view *view);
// Whether every element starts on a multiple of `alignment`, a power of two.
bool kc_view_is_aligned(const kc_view *view, int64_t alignment);
// Whether `source`, broadcast to the shape of `target`, puts each element where `target` has it.
bool kc_views_coincide(const kc_view *source, const kc_view *target);
// Whether two views of one memory have a byte in common. The problem is NP-hard, so after `effort`
// steps the answer is yes.
bool kc_views_overlap(const kc_view *a, const kc_view *b, int64_t effort);

// Widens *ndim and `shape` so that `other` broadcasts to them. False if it cannot.
bool kc_broadcast_shape(int *ndim, int64_t *shape, int other_ndim, const int64_t *other);
bool kc_view_broadcasts_to(const kc_view *view, int ndim, const int64_t *shape);
// numpy's basic indexing. A failure is an index error, with the thread's error set.
bool kc_view_index(const kc_view *view, const kc_index *key, int count, kc_strided *result);
// Finds strides for the shape in `result`, which has as many elements. False if none exist.
bool kc_view_reshape(const kc_view *view, kc_strided *result);
// Takes the `count` axes in `axes`, in that order. Any left out have length 1.
void kc_view_permute(const kc_view *view, const int64_t *axes, int count, kc_strided *result);
