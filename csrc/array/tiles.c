#include "array/tiles.h"

#include <inttypes.h>

// No running sum is longer. That bounds rounding errors, and stays within lavapipe's loop limit.
#define LONGEST_CHUNK 16384
// Parts begin on a multiple of every tile's depth, which also keeps their loads aligned.
#define CHUNK_STEP 64
// Costs, in multiplications of one compute unit: starting and storing each result of a tile; and
// summing parts afterwards, once and for each value.
#define TILE_COST 24
#define PARTS_COST 2e6
#define PART_VALUE_COST 0.5

void kc_cut_sum(int64_t terms, int64_t parts, int64_t longest, kc_tiling *tiling) {
    parts = kc_most(parts, kc_parts(terms, longest));
    tiling->chunk = kc_parts(terms, parts * CHUNK_STEP) * CHUNK_STEP;
    tiling->splits = kc_parts(terms, tiling->chunk);
}

static double cost_of(const kc_tiling *tiling, const kc_tile *tile, int64_t units, int64_t k) {
    int64_t wave = units * tile->residents, groups = tiling->groups;
    int64_t waves = (groups - 1) / wave, last = kc_parts(groups - waves * wave, units);
    // In the last wave, a group that has its unit to itself cannot hide its waits.
    double load =
        (double)(waves * tile->residents) + (double)kc_most(2 * last, 1 + tile->residents) / 2;
    double area = (double)(tile->rows * tile->columns);
    double parts = tiling->splits > 1 ? PARTS_COST + PART_VALUE_COST * (double)groups * area : 0;
    return load * area * ((double)kc_least(tiling->chunk, k) / tile->speed + TILE_COST) + parts;
}

// Too many for any device, which kc_check_groups reports, rather than an overflow.
static int64_t bounded_product(int64_t a, int64_t b) {
    int64_t product, bound = INT64_MAX / 2;
    return __builtin_mul_overflow(a, b, &product) ? bound : kc_least(product, bound);
}

kc_tiling kc_choose_tiling(const kc_traits *traits, const kc_tiles *tiles, int64_t batches,
                           int64_t m, int64_t n, int64_t k) {
    kc_tiling best = {0};
    double least = 0;
    for (int i = 0; i < tiles->count; i++) {
        const kc_tile *tile = &tiles->tiles[i];
        int64_t count =
            bounded_product(batches, kc_parts(m, tile->rows) * kc_parts(n, tile->columns));
        // The sum stays whole, or is cut so that there are enough tiles to fill the device.
        int64_t filling = traits->compute_units * tile->residents / count;
        for (int cut = 0; cut <= (filling > 1); cut++) {
            kc_tiling tiling = {.tile = i};
            kc_cut_sum(k, cut ? filling : 1, LONGEST_CHUNK, &tiling);
            tiling.groups = bounded_product(count, tiling.splits);
            double cost = cost_of(&tiling, tile, traits->compute_units, k);
            if (!best.groups || cost < least) {
                best = tiling;
                least = cost;
            }
        }
    }
    return best;
}

bool kc_check_groups(int64_t groups) {
    return groups <= KC_INDEX_LIMIT / 2 ||
           kc_fail(KC_ERROR_VALUE, "expected a product of at most %" PRId64 " tiles, got %" PRId64,
                   KC_INDEX_LIMIT / 2, groups);
}
