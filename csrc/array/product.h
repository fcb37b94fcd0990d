// Chooses the kernel for a matrix product, and which operands to copy for it. It is worked out on
// each call, since the shapes of products often change from one call to the next. Thread-safe.
#pragma once

#include "array/tiles.h"

// The shaders of shaders/product, in the order of FAMILIES in kompute_c/_planners/product.
typedef enum { KC_DIRECT, KC_TILED, KC_SUBGROUP, KC_FRAGMENTS, KC_FAMILY_COUNT } kc_family;

// What a device offers for one dtype. A family that it cannot run has no tiles. KC_DIRECT has
// one, with a row for each invocation of its group.
typedef struct {
    int64_t itemsize, part_size; // of an element, and of a part of a sum that is cut
    int64_t fragments_side;      // from this many rows and columns, packing fragments pays
    int64_t term_cost;           // of a multiply-add, in the unit of core/submit/cost.h
    kc_tiles tiles[KC_FAMILY_COUNT];
} kc_product_choices;

// One operand: `extent` rows of a or columns of b. Strides are in bytes.
typedef struct {
    kc_strided layout;
    // It is first copied to `layout`: C order, with each line starting on 16 bytes.
    bool copied;
    int64_t extent, outer, depth, batch[2];
} kc_factor;

typedef struct {
    int64_t family, tile;
    int64_t widens;     // it writes parts of a wider type than it reads
    int64_t along_k[2]; // for KC_SUBGROUP
} kc_product_variant;

// The push constants of shaders/product/problem.glsl, after the pointers.
typedef struct {
    int64_t a_outer, a_depth, b_outer, b_depth, a_batch[2], b_batch[2];
    uint64_t k;
    uint32_t m, n, batches, inner_batches, chunk, splits, lanes, lane_gap;
} kc_product_constants;

// A dispatch of shaders/product/pack.comp, which rewrites one operand as `bytes` of fragments.
typedef struct {
    struct {
        int64_t operand, along_k, aligned;
    } variant;
    struct {
        int64_t pitch, batch_strides[2];
        uint32_t lines, width, matrices, inner_matrices;
    } constants;
    int64_t bytes, groups;
} kc_packer;

typedef struct {
    kc_factor factors[2];
    int64_t k, batch[2];
    kc_product_variant variant;
    kc_product_constants constants;
    int64_t groups;
    double cost;
    kc_packer packers[2]; // for KC_FRAGMENTS
    struct {
        kc_product_constants constants;
        int64_t groups;
    } adder; // KC_DIRECT's dispatch that adds up the parts, if there are several
} kc_product;

// Fails if shaders cannot count that far.
bool kc_product_fits(int64_t batches, int64_t m, int64_t n);
// `operands` are not empty, and their shapes agree. `casts` says which have another dtype.
bool kc_product_plan(const kc_traits *traits, const kc_product_choices *choices,
                     const kc_view operands[2], const bool casts[2], kc_product *product);
