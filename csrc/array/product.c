#include "array/product.h"

#include <inttypes.h>

#include "array/walk.h"

// Matrices of at most this many results would leave the smallest tile mostly empty.
#define DIRECT_RESULTS 64
// Terms that make an invocation worth starting, and the most that one adds up alone.
#define LANE_FEWEST 16
#define LANE_MOST 4096
// Terms that one invocation adds up in less time than a second dispatch would take.
#define LANE_PATIENCE 64
// Memory is read in pieces of this size, which neighbouring results should use up.
#define SECTOR_BYTES 32
// More lanes along one line only add barriers, unless the device needs them to fill it.
#define LINE_LANES 128
// Below this side cooperative matrices do not repay a copy, and below this work their large tiles.
#define COOPERATIVE_SIDE 32
#define COOPERATIVE_WORK 0x1p21
// The side of a square of fragments; see shaders/product/fragments.glsl.
#define PANEL 64
// How much longer a term takes if both of its operands are loaded for it alone.
#define DIRECT_COST 32

enum { A, B };

static void copy_first(kc_factor *factor, int64_t itemsize) {
    kc_strided *layout = &factor->layout;
    int64_t stride = itemsize;
    for (int axis = layout->ndim - 1; axis >= 0; axis--) {
        layout->strides[axis] = stride;
        stride = (int64_t)kc_align((uint64_t)(stride * layout->shape[axis]), KC_VECTOR_BYTES);
    }
    layout->offset = 0;
    factor->copied = true;
}

static kc_view batch_axes(const kc_factor *factor) {
    kc_view view = kc_view_of(&factor->layout, 0);
    view.ndim = view.ndim > 2 ? view.ndim - 2 : 0;
    return view;
}

// Copies with the whole batch shape have only one batch axis between them.
static void copy_with_batch(kc_factor *factor, int ndim, const int64_t *batch, int64_t itemsize) {
    kc_strided *layout = &factor->layout;
    if (layout->ndim == 1)
        return;
    int64_t rows = layout->shape[layout->ndim - 2], columns = layout->shape[layout->ndim - 1];
    layout->ndim = 0;
    for (int axis = 0; axis < ndim + 2; axis++)
        kc_strided_append(layout, axis < ndim ? batch[axis] : axis == ndim ? rows : columns, 0);
    copy_first(factor, itemsize);
}

static void describe_matrix(kc_factor *factor, int operand) {
    const kc_strided *layout = &factor->layout;
    bool is_vector = layout->ndim == 1;
    int outer = layout->ndim - (operand == A ? 2 : 1);
    int depth = layout->ndim - (operand == A || is_vector ? 1 : 2);
    factor->extent = is_vector ? 1 : layout->shape[outer];
    factor->outer = is_vector ? 0 : layout->strides[outer];
    factor->depth = layout->strides[depth];
}

// Finds as few and as large matrices as can be, along at most the two batch axes that shaders have.
static void describe(kc_product *product, int64_t itemsize) {
    kc_factor *a = &product->factors[A], *b = &product->factors[B];
    const kc_view batches[] = {batch_axes(a), batch_axes(b)};
    int ndim = 0;
    int64_t shape[KC_MAX_DIMS];
    for (int i = A; i <= B; i++) {
        kc_broadcast_shape(&ndim, shape, batches[i].ndim, batches[i].shape);
        describe_matrix(&product->factors[i], i);
    }
    product->k = a->layout.shape[a->layout.ndim - 1];
    // Rows are one more axis along which b stays the same, so batch axes can merge with them.
    kc_walk walk;
    kc_walk_views(&walk, ndim, shape, batches, 2);
    kc_walk_add(&walk, a->extent)->strides[A] = a->outer;
    kc_walk_collapse(&walk);
    if (walk.rank && !kc_walk_fastest(&walk)->strides[B]) {
        a->extent = kc_walk_fastest(&walk)->extent;
        a->outer = kc_walk_fastest(&walk)->strides[A];
        walk.rank--;
    }
    if (walk.rank > 2) {
        copy_with_batch(a, ndim, shape, itemsize);
        copy_with_batch(b, ndim, shape, itemsize);
        describe(product, itemsize);
        return;
    }
    for (int i = 0; i < 2; i++) {
        const kc_axis *axis = walk.rank + i < 2 ? NULL : kc_walk_axis(&walk, walk.rank + i - 2);
        product->batch[i] = axis ? axis->extent : 1;
        a->batch[i] = axis ? axis->strides[A] : 0;
        b->batch[i] = axis ? axis->strides[B] : 0;
    }
}

static int64_t batch_count(const kc_product *product) {
    return product->batch[0] * product->batch[1];
}

// The distance between contiguous lines.
static int64_t pitch(const kc_factor *factor, int64_t itemsize) {
    return factor->depth == itemsize ? factor->outer : factor->depth;
}

static bool lines_start_on(const kc_factor *factor, int64_t itemsize, int64_t alignment) {
    return !(
        (pitch(factor, itemsize) | factor->layout.offset | factor->batch[0] | factor->batch[1]) &
        (alignment - 1));
}

typedef bool (*suitability)(const kc_product *, const kc_factor *, int64_t itemsize);

static bool has_lines(const kc_product *product, const kc_factor *factor, int64_t itemsize) {
    (void)product;
    return factor->depth == itemsize || factor->outer == itemsize || factor->extent == 1;
}

static bool has_whole_vectors(const kc_product *product, const kc_factor *factor,
                              int64_t itemsize) {
    int64_t bytes = itemsize * (factor->depth == itemsize ? product->k : factor->extent);
    return (factor->depth == itemsize || factor->outer == itemsize) &&
           pitch(factor, itemsize) >= bytes && bytes % KC_VECTOR_BYTES == 0 &&
           lines_start_on(factor, itemsize, KC_VECTOR_BYTES);
}

static bool is_ready(const kc_product *product, int operand, suitability suits, int64_t itemsize) {
    return product->factors[operand].copied || suits(product, &product->factors[operand], itemsize);
}

// A copy can change which axes merge, and with that whether the other operand suits.
static void copy_unless(kc_product *product, suitability suits, int64_t itemsize) {
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = A; i <= B; i++) {
            if (!is_ready(product, i, suits, itemsize)) {
                copy_first(&product->factors[i], itemsize);
                changed = true;
            }
        }
        if (changed)
            describe(product, itemsize);
    }
}

// Shares each of `results` sums of `k` terms among lanes, and returns how many results a group has.
static int64_t share_sums(const kc_traits *traits, const kc_product_choices *choices,
                          int64_t results, int64_t k, bool along_k,
                          kc_product_constants *constants) {
    const kc_tile *group = choices->tiles[KC_DIRECT].tiles;
    int64_t threads = group->rows, neighbours = kc_least(results, SECTOR_BYTES / choices->itemsize);
    int64_t filling = traits->compute_units * group->residents * threads / results;
    int64_t most = along_k ? kc_most(filling, LINE_LANES) : kc_least(filling, threads / neighbours);
    int64_t wanted = kc_least(kc_least(k / LANE_FEWEST, most), threads);
    int64_t lanes = kc_most(kc_power_of_two(wanted + 1) / 2, 1);
    constants->lanes = (uint32_t)lanes;
    constants->lane_gap = along_k ? 1 : (uint32_t)(threads / lanes);
    return threads / lanes;
}

static kc_tiling plan_direct(const kc_traits *traits, const kc_product_choices *choices,
                             kc_product *product) {
    const kc_factor *a = &product->factors[A], *b = &product->factors[B];
    const kc_factor *larger = a->extent >= b->extent ? a : b;
    int64_t k = product->k, results = batch_count(product) * a->extent * b->extent;
    bool along_k = larger->extent == 1 || kc_abs(larger->depth) <= kc_abs(larger->outer);
    int64_t groups =
        kc_parts(results, share_sums(traits, choices, results, k, along_k, &product->constants));
    int64_t lanes = product->constants.lanes;
    int64_t filling = traits->compute_units * choices->tiles[KC_DIRECT].tiles->residents / groups;
    int64_t parts = k > lanes * LANE_PATIENCE ? kc_least(filling, k / (lanes * LANE_FEWEST)) : 1;
    kc_tiling tiling = {0};
    kc_cut_sum(k, parts, lanes * LANE_MOST, &tiling);
    tiling.groups = groups * tiling.splits;
    return tiling;
}

// The parts of the results, transposed, times a vector of ones.
static void plan_adder(const kc_traits *traits, const kc_product_choices *choices,
                       kc_product *product) {
    const kc_product_constants *whole = &product->constants;
    int64_t results = batch_count(product) * whole->m * whole->n;
    kc_product_constants *constants = &product->adder.constants;
    *constants = (kc_product_constants){.a_depth = results * choices->part_size,
                                        .k = whole->splits,
                                        .m = whole->m,
                                        .n = whole->n,
                                        .batches = whole->batches,
                                        .splits = 1};
    product->adder.groups =
        kc_parts(results, share_sums(traits, choices, results, whole->splits, false, constants));
}

// Plans the packing of one operand, whose strides become those of its fragments.
static void plan_packer(kc_product *product, int operand, int64_t itemsize) {
    kc_factor *factor = &product->factors[operand];
    bool along_k = factor->depth == itemsize;
    // A matrix that is broadcast along a batch axis is packed once.
    int64_t outer = factor->batch[0] ? product->batch[0] : 1;
    int64_t inner = factor->batch[1] ? product->batch[1] : 1;
    int64_t panels = kc_parts(factor->extent, PANEL), blocks = kc_parts(product->k, PANEL);
    int64_t row_bytes = (blocks + 1) * PANEL * itemsize, matrix_bytes = panels * PANEL * row_bytes;
    product->packers[operand] =
        (kc_packer){.variant = {operand, along_k, lines_start_on(factor, itemsize, 4 * itemsize)},
                    .constants = {pitch(factor, itemsize),
                                  {factor->batch[0], factor->batch[1]},
                                  (uint32_t)(along_k ? factor->extent : product->k),
                                  (uint32_t)(along_k ? product->k : factor->extent),
                                  (uint32_t)(outer * inner),
                                  (uint32_t)inner},
                    .bytes = outer * inner * matrix_bytes,
                    .groups = outer * inner * panels * blocks};
    factor->outer = row_bytes;
    factor->depth = PANEL * itemsize;
    factor->batch[0] = outer > 1 ? inner * matrix_bytes : 0;
    factor->batch[1] = inner > 1 ? matrix_bytes : 0;
}

static kc_family choose_family(const kc_product *product, const kc_product_choices *choices) {
    int64_t m = product->factors[A].extent, n = product->factors[B].extent, side = kc_least(m, n);
    double results = (double)batch_count(product) * (double)m * (double)n;
    if ((side == 1 || m * n <= DIRECT_RESULTS) && results <= (double)KC_INDEX_LIMIT)
        return KC_DIRECT;
    bool ready = is_ready(product, A, has_whole_vectors, choices->itemsize) &&
                 is_ready(product, B, has_whole_vectors, choices->itemsize);
    if ((side < COOPERATIVE_SIDE && !ready) || results * (double)product->k < COOPERATIVE_WORK)
        return KC_TILED;
    if (choices->tiles[KC_FRAGMENTS].count && (side >= choices->fragments_side || !ready))
        return KC_FRAGMENTS;
    return choices->tiles[KC_SUBGROUP].count ? KC_SUBGROUP : KC_TILED;
}

static kc_tiling plan_tiles(const kc_traits *traits, const kc_product_choices *choices,
                            kc_product *product) {
    kc_product_variant *variant = &product->variant;
    int64_t itemsize = choices->itemsize, family = variant->family;
    copy_unless(product, family == KC_SUBGROUP ? has_whole_vectors : has_lines, itemsize);
    for (int i = A; i <= B; i++) {
        if (family == KC_FRAGMENTS)
            plan_packer(product, i, itemsize);
        variant->along_k[i] = family == KC_SUBGROUP && product->factors[i].depth == itemsize;
    }
    return kc_choose_tiling(traits, &choices->tiles[family], batch_count(product),
                            product->factors[A].extent, product->factors[B].extent, product->k);
}

static void fill_constants(kc_product *product, const kc_tiling *tiling) {
    const kc_factor *a = &product->factors[A], *b = &product->factors[B];
    kc_product_constants *constants = &product->constants;
    *constants = (kc_product_constants){.a_outer = a->outer,
                                        .a_depth = a->depth,
                                        .b_outer = b->outer,
                                        .b_depth = b->depth,
                                        .a_batch = {a->batch[0], a->batch[1]},
                                        .b_batch = {b->batch[0], b->batch[1]},
                                        .k = (uint64_t)product->k,
                                        .m = (uint32_t)a->extent,
                                        .n = (uint32_t)b->extent,
                                        .batches = (uint32_t)batch_count(product),
                                        .inner_batches = (uint32_t)product->batch[1],
                                        .chunk = (uint32_t)tiling->chunk,
                                        .splits = (uint32_t)tiling->splits,
                                        .lanes = constants->lanes,
                                        .lane_gap = constants->lane_gap};
}

static double cost_of(const kc_product_choices *choices, const kc_product *product) {
    const kc_product_constants *sizes = &product->constants;
    double term = (double)choices->term_cost, k = (double)product->k;
    if (product->variant.family == KC_DIRECT)
        return (term + DIRECT_COST) * sizes->batches * sizes->m * sizes->n * k;
    const kc_tile *tile = &choices->tiles[product->variant.family].tiles[product->variant.tile];
    double sums = (double)product->groups * (double)(tile->rows * tile->columns);
    return term * sums * k / sizes->splits / tile->speed;
}

bool kc_product_fits(int64_t batches, int64_t m, int64_t n) {
    return kc_most(kc_most(m, n), batches) <= KC_INDEX_LIMIT ||
           kc_fail(KC_ERROR_VALUE,
                   "matmul expected at most %" PRId64 " rows, columns or matrices, got %" PRId64
                   " of %" PRId64 " by %" PRId64,
                   KC_INDEX_LIMIT, batches, m, n);
}

bool kc_product_plan(const kc_traits *traits, const kc_product_choices *choices,
                     const kc_view operands[2], const bool casts[2], kc_product *product) {
    for (int i = A; i <= B; i++) {
        kc_factor *factor = &product->factors[i];
        kc_strided_copy(&factor->layout, &operands[i]);
        factor->copied = false;
        if (casts[i] || !kc_view_is_aligned(&operands[i], choices->itemsize))
            copy_first(factor, choices->itemsize);
    }
    describe(product, choices->itemsize);
    int64_t m = product->factors[A].extent, n = product->factors[B].extent;
    if (!kc_product_fits(batch_count(product), m, n))
        return false;
    product->variant = (kc_product_variant){.family = choose_family(product, choices)};
    product->constants.lanes = product->constants.lane_gap = 0;
    kc_tiling tiling = product->variant.family == KC_DIRECT ? plan_direct(traits, choices, product)
                                                            : plan_tiles(traits, choices, product);
    product->variant.tile = tiling.tile;
    product->variant.widens = product->variant.family != KC_DIRECT && tiling.splits > 1 &&
                              choices->part_size != choices->itemsize;
    product->groups = tiling.groups;
    fill_constants(product, &tiling);
    product->cost = cost_of(choices, product);
    if (tiling.splits > 1)
        plan_adder(traits, choices, product);
    for (int i = A; product->variant.family == KC_FRAGMENTS && i <= B; i++)
        if (!kc_check_groups(product->packers[i].groups))
            return false;
    return kc_check_groups(tiling.groups);
}
