// Cuts a reduction over any axes into passes of shaders/reduce/reduce.comp.
//
// A pass reduces one axis, in parts, and treats the other reduced axes as outputs. What it leaves
// is dense, so the next pass sees a single axis. No invocation adds more than a few batches in a
// row, which keeps sums as accurate as pairwise ones.
#pragma once

#include "array/walk.h"

// What is left to do. The tracks are the operands, the target, and the position among the reduced
// elements, which argmax needs.
typedef struct {
    const kc_traits *traits;
    int64_t state_bytes;
    bool has_positions;

    // Set by kc_reduction_start.
    bool from_states;
    int operands;
    int64_t itemsizes[KC_MAX_OPERANDS], offsets[KC_MAX_OPERANDS];
    kc_walk kept, reduced;
} kc_reduction;

// What the shader is compiled for.
typedef struct {
    int64_t rank, wide;
    int64_t from_states, to_states;
    int64_t across;       // neighbouring invocations take neighbouring outputs
    int64_t packed;       // a bit for each operand that is read as vectors
    int64_t batch, group; // loads in flight for an invocation, and invocations in a group

    // Set by kc_reduce_inline.
    int64_t inner_rank, inner_packed;
    int64_t straddles; // a pack may cross the end of one of the expression's rows
} kc_reduce_variant;

// The walk's first axis is the one reduced, and the others count outputs.
typedef struct {
    kc_reduce_variant variant;
    int64_t groups, lanes;
    int64_t elements; // that it reads
    int64_t states;   // how many partial results it leaves; 0 if it writes the answer
    kc_walk walk;
} kc_reduce_pass;

// `views` broadcast to `shape`, of which `axes` has a bit for each reduced axis. `target` is not
// empty, and has the other axes, with or without those of length 1 between them.
void kc_reduction_start(kc_reduction *reduction, const kc_view *views, int count, int ndim,
                        const int64_t *shape, uint64_t axes, const kc_view *target);
// Plans the next pass. Unless it leaves no states, they are the one operand of the pass after.
void kc_reduction_next(kc_reduction *reduction, kc_reduce_pass *pass);

// Has a pass over one operand compute that operand's memory instead of reading it: an expression of
// `views`, which have its shape. The order of the merges stays, and so the bits do. The walk gains
// their tracks in front, and their axes behind. False if it would need 64 bits or too many axes.
bool kc_reduce_inline(const kc_traits *traits, const kc_reduce_pass *pass, int64_t itemsize,
                      const kc_view *views, int count, kc_reduce_pass *inlined);

// Rows up to this long are reduced in one pass, in a way that their length alone decides.
#define KC_LONGEST_ROW 4096

typedef struct {
    int64_t width, lanes;
    int64_t rows; // in a group
} kc_row_tiling;

kc_row_tiling kc_tile_row(int64_t length);
