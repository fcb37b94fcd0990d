// Chooses the tile of a matrix product or a convolution, and cuts a long sum into parts.
#pragma once

#include "array/layout.h"
#include "array/traits.h"

#define KC_MAX_TILES 16
// Shaders count rows, columns and groups in 32 bits, with room for signed differences.
#define KC_INDEX_LIMIT (((int64_t)1 << 31) - 1024)

// The block of a product that one group computes. kompute_c/_planners/product lists them.
typedef struct {
    int64_t rows, columns;
    int64_t residents; // how many groups it takes to keep one compute unit busy
    double speed;      // relative to the largest float32 tile, on a full device
} kc_tile;

typedef struct {
    int count;
    kc_tile tiles[KC_MAX_TILES];
} kc_tiles;

// A sum cut into `splits` parts of `chunk` terms.
typedef struct {
    int64_t tile, chunk, splits, groups;
} kc_tiling;

// Sets `chunk` and `splits` for about `parts` parts of at most `longest` terms.
void kc_cut_sum(int64_t terms, int64_t parts, int64_t longest, kc_tiling *tiling);
// The tiling that should finish first. No size is 0.
kc_tiling kc_choose_tiling(const kc_traits *traits, const kc_tiles *tiles, int64_t batches,
                           int64_t m, int64_t n, int64_t k);
// Fails if shaders cannot number that many groups.
bool kc_check_groups(int64_t groups);
