// The geometry of elementwise kernels and of copies. It is worked out on each call, so a new shape
// needs no plan. Thread-safe.
#pragma once

#include "array/walk.h"

// What shaders/map/map.comp is compiled for. Its one field is the number of elements.
typedef struct {
    int64_t rank, wide;
    int64_t width;  // elements in a pack
    int64_t unroll; // packs for each invocation
    int64_t packed; // a bit for each operand whose packs are aligned vectors
} kc_map_variant;

typedef struct {
    bool heavy; // so much arithmetic that memory does not limit it
    bool loops; // it may loop for long
} kc_map_cost;

// What a copy's shader is compiled for: map.comp, or with tiles, shaders/move/transpose.comp.
typedef struct {
    int64_t rank, wide, unit, unroll, tile_rows, tile_columns;
} kc_move_variant;

// Both return the number of groups. The last view is an output, which has the whole shape and is
// not empty.
int64_t kc_map_plan(const kc_traits *traits, const kc_view *views, int count, kc_map_cost cost,
                    kc_walk *walk, kc_map_variant *variant);
int64_t kc_move_plan(const kc_traits *traits, const kc_view views[2], kc_walk *walk,
                     kc_move_variant *variant);

// Whether reading `view` in C order wastes most of each cache line. A copy, which goes through
// tiles, and a second pass then cost far less.
bool kc_view_is_transposed(const kc_view *view);
