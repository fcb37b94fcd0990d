#include "array/rows.h"

#include <string.h>

bool kc_rows_match(const kc_reduce_pass *pass, int64_t length) {
    kc_row_tiling tiling = kc_tile_row(length);
    return length > 1 && length <= KC_LONGEST_ROW && !pass->states && !pass->variant.across &&
           pass->lanes == tiling.lanes && (pass->variant.packed != 0) == (tiling.width > 1);
}

int64_t kc_rows_plan(const kc_traits *traits, const kc_view *views, int count, kc_walk *walk,
                     kc_rows_variant *variant) {
    int64_t length = views->shape[views->ndim - 1], strides[KC_MAX_OPERANDS];
    kc_row_tiling tiling = kc_tile_row(length);
    kc_walk_views(walk, views->ndim, views->shape, views, count);
    memcpy(strides, kc_walk_fastest(walk)->strides, (size_t)count * sizeof *strides);
    walk->rank--;
    kc_walk_collapse(walk);
    if (!walk->rank)
        kc_walk_add(walk, 1);
    int64_t rows = kc_walk_count(walk, 0);
    *variant = (kc_rows_variant){.rank = walk->rank, .width = tiling.width};
    memcpy(kc_walk_add(walk, length)->strides, strides, (size_t)count * sizeof *strides);
    variant->wide = kc_walk_is_wide(walk, traits);
    variant->packed = kc_walk_packed(walk, views, tiling.width);
    kc_walk_add_field(walk, rows);
    kc_walk_add_field(walk, __builtin_ctzll((uint64_t)tiling.lanes));
    return kc_parts(rows, tiling.rows);
}
