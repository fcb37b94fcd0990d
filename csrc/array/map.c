#include "array/map.h"

// Fewer elements cannot fill a GPU, so they get the plain kernel, which compiles fastest.
#define LARGE (1 << 18)
#define WIDEST_PACK 4
// The lines that shorter rows touch stay in the cache for the rows that follow.
#define LONG_ROW 32
// Every device has this much shared memory, where a unit takes at least 4 bytes.
#define TILE_BYTES (1 << 14)
// Reads of one cache line are long enough, so the rest of a tile goes to longer writes.
#define TILE_ROW_BYTES 128
// A plain copy does as well for smaller matrices or fewer rows, which stay in the cache.
#define SMALLEST_TILE 1024
#define FEWEST_TILE_ROWS 32
// Memory reaches its speed only with several loads in flight, and narrow ones must be more.
#define WIDE_UNITS_IN_FLIGHT 4
#define NARROW_UNITS_IN_FLIGHT 8

static int64_t pack_width(const kc_walk *walk, const kc_view *views) {
    int64_t width = WIDEST_PACK;
    for (int track = 0; track < walk->tracks; track++)
        width = kc_least(width, KC_VECTOR_BYTES / views[track].itemsize);
    // A pack must not straddle two rows. With one row, the kernel handles the leftover elements.
    while (width > 1 && walk->rank > 1 && kc_walk_fastest(walk)->extent % width)
        width /= 2;
    return width;
}

int64_t kc_map_plan(const kc_traits *traits, const kc_view *views, int count, kc_map_cost cost,
                    kc_walk *walk, kc_map_variant *variant) {
    const kc_view *output = &views[count - 1];
    kc_walk_views(walk, output->ndim, output->shape, views, count);
    kc_walk_sort_by(walk, count - 1);
    kc_walk_collapse(walk);
    if (!walk->rank)
        kc_walk_add(walk, 1);
    int64_t elements = kc_walk_count(walk, 0);
    *variant = (kc_map_variant){walk->rank, kc_walk_is_wide(walk, traits), 1, 1, 0};
    // lavapipe bounds the turns of all an invocation's loops together, and compiles slowly.
    if (elements >= LARGE && !((cost.loops || cost.heavy) && traits->is_cpu)) {
        variant->width = pack_width(walk, views);
        variant->unroll = cost.heavy ? 1 : traits->unroll;
    }
    variant->packed = kc_walk_packed(walk, views, variant->width);
    kc_walk_add_field(walk, elements);
    return kc_parts(elements, traits->group_size * variant->width * variant->unroll);
}

enum { SOURCE, TARGET };

// Turns the walk into one over matrices, if source and target are each dense along another axis.
// Returns the number of tiles, or 0.
static int64_t plan_tiles(kc_walk *walk, kc_move_variant *variant) {
    const kc_axis *down = kc_walk_fastest(walk);
    int64_t unit = variant->unit, rows = down->extent, row_stride = down->strides[SOURCE];
    int dense = 0;
    while (dense < walk->rank - 1 && kc_walk_axis(walk, dense)->strides[SOURCE] != unit)
        dense++;
    if (dense == walk->rank - 1 || down->strides[TARGET] != unit || kc_abs(row_stride) <= unit)
        return 0;
    const kc_axis *across = kc_walk_axis(walk, dense);
    int64_t columns = across->extent, column_stride = across->strides[TARGET];
    int64_t area = TILE_BYTES / kc_most(unit, 4), width = kc_power_of_two(columns);
    int64_t tile_rows =
        kc_least(kc_power_of_two(rows), area / kc_least(width, TILE_ROW_BYTES / unit));
    int64_t tile_columns = kc_least(width, area / tile_rows);
    if (tile_rows < FEWEST_TILE_ROWS || tile_rows * tile_columns < SMALLEST_TILE)
        return 0;
    walk->rank--;
    kc_walk_remove(walk, dense);
    if (!walk->rank)
        kc_walk_add(walk, 1);
    int64_t tiles =
        kc_parts(rows, tile_rows) * kc_parts(columns, tile_columns) * kc_walk_count(walk, 0);
    const int64_t fields[] = {tiles, rows, columns, row_stride, column_stride};
    for (size_t i = 0; i < KC_COUNT(fields); i++)
        kc_walk_add_field(walk, fields[i]);
    variant->rank = walk->rank;
    variant->tile_rows = tile_rows;
    variant->tile_columns = tile_columns;
    return tiles;
}

int64_t kc_move_plan(const kc_traits *traits, const kc_view views[2], kc_walk *walk,
                     kc_move_variant *variant) {
    const kc_view *target = &views[TARGET];
    kc_walk_views(walk, target->ndim, target->shape, views, 2);
    int64_t unit = kc_walk_in_units(walk, target->itemsize, views[SOURCE].offset | target->offset);
    *variant = (kc_move_variant){walk->rank, kc_walk_is_wide(walk, traits), unit, 1, 0, 0};
    int64_t tiles = plan_tiles(walk, variant);
    if (tiles)
        return tiles;
    int64_t units = kc_walk_count(walk, 0);
    if (units >= LARGE)
        variant->unroll = unit == KC_VECTOR_BYTES ? WIDE_UNITS_IN_FLIGHT : NARROW_UNITS_IN_FLIGHT;
    kc_walk_add_field(walk, units);
    return kc_parts(units, traits->group_size * variant->unroll);
}

bool kc_view_is_transposed(const kc_view *view) {
    if (kc_count(view->ndim, view->shape) < LARGE)
        return false;
    int last = view->ndim - 1;
    while (view->shape[last] == 1)
        last--;
    for (int axis = 0; view->shape[last] >= LONG_ROW && axis < last; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] &&
            kc_abs(view->strides[axis]) < kc_abs(view->strides[last]))
            return true;
    return false;
}
