// Tilings, and the plans of matrix products, whose addresses are compared with the operands' own.
#include "array/product.h"
#include "views.h"

#define LONGEST_CHUNK 16384
#define DIRECT_THREADS 128
#define SAMPLES 40

static const kc_tiles TILES = {3, {{128, 128, 1, 1.0}, {64, 32, 2, 0.6}, {16, 16, 4, 0.2}}};
static int families_seen[KC_FAMILY_COUNT];

static void check_parts(int64_t terms, int64_t chunk, int64_t splits) {
    CHECK(chunk % 64 == 0 && chunk * splits >= terms && chunk * (splits - 1) < terms);
}

static int64_t tile_count(int64_t tile, int64_t m, int64_t n) {
    CHECK(tile >= 0 && tile < TILES.count);
    return kc_parts(m, TILES.tiles[tile].rows) * kc_parts(n, TILES.tiles[tile].columns);
}

static int64_t any_size(void) {
    return 1 + random_below(1u << random_below(31));
}

static void test_tiling(void) {
    kc_traits traits = random_traits();
    int64_t batches = PICK(1, 1, any_size()), m = any_size(), n = any_size(), k = any_size();
    kc_tiling tiling = kc_choose_tiling(&traits, &TILES, batches, m, n, k);
    check_parts(k, tiling.chunk, tiling.splits);
    CHECK(tiling.chunk <= LONGEST_CHUNK);
    double groups = (double)tile_count(tiling.tile, m, n) * (double)batches * (double)tiling.splits;
    CHECK(kc_check_groups(tiling.groups) == (2 * groups <= (double)KC_INDEX_LIMIT));
    CHECK(!kc_check_groups(tiling.groups) || (double)tiling.groups == groups);
}

static kc_strided random_factor(const kc_strided *batch, int64_t rows, int64_t columns,
                                int64_t itemsize) {
    kc_strided layout = broadcastable(batch, itemsize);
    kc_strided_append(&layout, rows, 0);
    kc_strided_append(&layout, columns, 0);
    return scattered(layout, itemsize);
}

// Where a factor's layout has the term `term` of row or column `line` of matrix `matrix`.
static int64_t term_place(kc_strided layout, int operand, const kc_strided *batch, int64_t matrix,
                          int64_t line, int64_t term) {
    if (layout.ndim == 1)
        return layout.offset + term * layout.strides[0];
    layout.ndim -= 2;
    return broadcast_place(&layout, batch, matrix) + line * layout.strides[layout.ndim + operand] +
           term * layout.strides[layout.ndim + 1 - operand];
}

// The same as shaders find it, in the operand or, for fragments, in what the packer reads.
static int64_t planned_place(const kc_product *product, int operand, int64_t itemsize,
                             int64_t matrix, int64_t line, int64_t term) {
    const kc_product_constants *c = &product->constants;
    const int64_t *batch = operand ? c->b_batch : c->a_batch;
    int64_t outer = operand ? c->b_outer : c->a_outer, depth = operand ? c->b_depth : c->a_depth;
    bool along_k = depth == itemsize, aligned = false;
    CHECK(product->variant.along_k[operand] == (product->variant.family == KC_SUBGROUP && along_k));
    int64_t indices[] = {matrix / c->inner_batches, matrix % c->inner_batches};
    if (product->variant.family == KC_FRAGMENTS) {
        const kc_packer *packer = &product->packers[operand];
        int64_t start = indices[0] * batch[0] + indices[1] * batch[1];
        CHECK(start + (line + 1) * outer <= packer->bytes && term * itemsize < outer);
        batch = packer->constants.batch_strides;
        along_k = packer->variant.along_k;
        aligned = packer->variant.aligned;
        outer = along_k ? packer->constants.pitch : itemsize;
        depth = along_k ? itemsize : packer->constants.pitch;
    } else if (product->variant.family != KC_DIRECT) {
        // Tiles are loaded a line at a time.
        outer = along_k ? outer : itemsize;
        depth = along_k ? itemsize : depth;
    }
    int64_t place = product->factors[operand].layout.offset + indices[0] * batch[0] +
                    indices[1] * batch[1] + line * outer + term * depth;
    int64_t line_start = place - itemsize * (along_k ? term : line);
    CHECK(!aligned || line_start % kc_least(4 * itemsize, KC_VECTOR_BYTES) == 0);
    CHECK(product->variant.family != KC_SUBGROUP || line_start % KC_VECTOR_BYTES == 0);
    return place;
}

static int64_t direct_groups(const kc_product_constants *c) {
    CHECK(c->lanes && DIRECT_THREADS % c->lanes == 0);
    CHECK(c->lane_gap == 1 || c->lane_gap == DIRECT_THREADS / c->lanes);
    return kc_parts((int64_t)c->batches * c->m * c->n, DIRECT_THREADS / c->lanes) * c->splits;
}

static void check_groups(const kc_product *product, int64_t part_size) {
    const kc_product_constants *c = &product->constants;
    check_parts((int64_t)c->k, c->chunk, c->splits);
    if (c->splits > 1) {
        const kc_product_constants *adder = &product->adder.constants;
        int64_t results = (int64_t)c->batches * c->m * c->n;
        CHECK((int64_t)adder->batches * adder->m * adder->n == results && adder->splits == 1);
        CHECK(adder->k == c->splits && adder->a_depth == results * part_size);
        CHECK(product->adder.groups == direct_groups(adder));
    }
    if (product->variant.family == KC_DIRECT) {
        CHECK(product->groups == direct_groups(c) && c->chunk / c->lanes <= LONGEST_CHUNK);
    } else {
        CHECK(product->groups ==
              tile_count(product->variant.tile, c->m, c->n) * c->batches * c->splits);
    }
}

static void test_product(void) {
    kc_traits traits = random_traits();
    int64_t itemsize = PICK(2, 4, 8), k = PICK(1, 3, 8, 64, 100, 70000);
    kc_product_choices choices = {
        itemsize,
        kc_most(itemsize, 4),
        128,
        1,
        {[KC_DIRECT] = {1, {{DIRECT_THREADS, 1, 16, 1.0}}}, [KC_TILED] = TILES}};
    for (int family = KC_SUBGROUP; itemsize == 2 && family < KC_FAMILY_COUNT; family++)
        choices.tiles[family] = random_below(3) ? TILES : (kc_tiles){0};
    int64_t m = PICK(1, 2, 9, 40, 64, 300), n = PICK(1, 2, 9, 40, 64, 300);
    kc_strided most = random_shape(4, 3), batch = {0};
    kc_strided layouts[] = {random_factor(&most, m, k, itemsize),
                            random_factor(&most, k, n, itemsize)};
    kc_view views[2];
    bool casts[2];
    for (int i = 0; i < 2; i++) {
        if ((i ? n : m) == 1 && random_below(2))
            layouts[i] = scattered((kc_strided){.ndim = 1, .shape = {k}}, itemsize);
        layouts[i].offset += !random_below(20);
        views[i] = kc_view_of(&layouts[i], itemsize);
        casts[i] = !random_below(10);
        CHECK(kc_broadcast_shape(&batch.ndim, batch.shape, (int)kc_most(layouts[i].ndim - 2, 0),
                                 layouts[i].shape));
    }
    kc_product product;
    int64_t results = size_of(&batch) * m * n;
    CHECK(kc_product_plan(&traits, &choices, views, casts, &product));
    const kc_product_constants *c = &product.constants;
    CHECK((int64_t)c->batches * c->m * c->n == results && (int64_t)c->k == k && c->n == n);
    CHECK(product.variant.widens ==
          (itemsize == 2 && c->splits > 1 && product.variant.family != KC_DIRECT));
    CHECK(choices.tiles[product.variant.family].count);
    check_groups(&product, choices.part_size);
    families_seen[product.variant.family]++;
    for (int i = 0; i < 2; i++) {
        const kc_factor *factor = &product.factors[i];
        const kc_strided *layout = factor->copied ? &factor->layout : &layouts[i];
        CHECK(factor->copied || (!casts[i] && layout->offset % itemsize == 0));
        // That much is allocated for a copy.
        CHECK(!factor->copied || end_of(layout, itemsize) <= layout->shape[0] * layout->strides[0]);
        for (int sample = 0; sample < SAMPLES; sample++) {
            int64_t at = sample ? random_below((uint32_t)results) : results - 1;
            int64_t term = sample ? random_below((uint32_t)k) : k - 1, row = at / n;
            CHECK(planned_place(&product, i, itemsize, row / c->m, i ? at % n : row % c->m, term) ==
                  term_place(*layout, i, &batch, row / m, i ? at % n : row % m, term));
        }
    }
}

int main(int argc, char **argv) {
    CHECK(kc_product_fits(1, KC_INDEX_LIMIT, 1) && !kc_product_fits(1, 1, KC_INDEX_LIMIT + 1));
    for (uint64_t seed = 0; seed < scaled(20000, argc, argv); seed++) {
        seed_random(seed);
        test_tiling();
        test_product();
    }
    for (int family = 0; family < KC_FAMILY_COUNT; family++)
        CHECK(families_seen[family] > 0);
    return 0;
}
