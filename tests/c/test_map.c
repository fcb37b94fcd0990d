// Walks, and the plans of elementwise kernels and copies, followed as their shaders follow them.
#include "array/map.h"
#include "views.h"

#define MOST_TRACKS 4

static kc_walk walk;

// Large ones reach vectors and tiles.
static kc_strided shape_of(bool large) {
    kc_strided shape = random_shape(large ? 1 : 5, large ? 2 : 5);
    if (large) {
        int64_t row = PICK(2, 6, 33, 64, 516, 515, 4096);
        kc_strided_append(&shape, kc_parts(PICK(1 << 13, 1 << 18), row * size_of(&shape)), 0);
        kc_strided_append(&shape, row, 0);
    }
    return shape;
}

static void test_collapsing(void) {
    kc_strided shape = shape_of(false);
    const kc_strided layouts[] = {broadcastable(&shape, 4), broadcastable(&shape, 1)};
    const kc_view views[] = {kc_view_of(&layouts[0], 4), kc_view_of(&layouts[1], 1)};
    kc_walk_views(&walk, shape.ndim, shape.shape, views, 2);
    kc_walk_collapse(&walk);
    CHECK(kc_walk_count(&walk, 0) == size_of(&shape));
    for (int64_t i = 0; i < size_of(&shape); i++)
        for (int track = 0; track < 2; track++)
            CHECK(views[track].offset + walked(&walk, 0, track, i) ==
                  broadcast_place(&layouts[track], &shape, i));
    // An axis is needed only if, at its first step, some track jumps.
    for (int axis = 1; axis < walk.rank; axis++) {
        int64_t run = kc_walk_count(&walk, axis), inner = kc_walk_count(&walk, axis + 1);
        bool jumps = false;
        for (int track = 0; track < 2; track++)
            jumps |= walked(&walk, 0, track, run) != walked(&walk, 0, track, inner) * (run / inner);
        CHECK(jumps && run > inner);
    }
}

static void check_groups(int64_t groups, int64_t items, int64_t items_in_group) {
    CHECK(groups * items_in_group >= items && (groups - 1) * items_in_group < items);
}

static void test_map(bool large) {
    kc_traits traits = random_traits();
    kc_strided shape = shape_of(large), layouts[MOST_TRACKS];
    kc_view views[MOST_TRACKS];
    int count = 1 + (int)random_below(MOST_TRACKS);
    for (int i = 0; i < count; i++) {
        int64_t itemsize = PICK(1, 2, 4, 8);
        layouts[i] = i < count - 1 ? broadcastable(&shape, itemsize) : scattered(shape, itemsize);
        views[i] = kc_view_of(&layouts[i], itemsize);
    }
    kc_map_cost cost = {random_below(2), !random_below(4)};
    kc_map_variant variant;
    int64_t groups = kc_map_plan(&traits, views, count, cost, &walk, &variant);
    int64_t size = size_of(&shape), width = variant.width;
    CHECK(variant.rank == walk.rank && walk.rank > 0 && field(&walk, 0) == size);
    check_groups(groups, size, traits.group_size * width * variant.unroll);
    CHECK(walk.rank == 1 || kc_walk_fastest(&walk)->extent % width == 0);
    CHECK(!(cost.loops && traits.is_cpu) || width * variant.unroll == 1);
    CHECK(variant.wide || size < traits.narrow_limit);
    uint64_t balance = 0;
    for (int64_t i = 0; i < size; i++) {
        uint64_t expected = 0, planned = 0;
        for (int track = 0; track < count; track++) {
            const kc_view *view = &views[track];
            int64_t offset = walked(&walk, 0, track, i), within = i % width * view->itemsize;
            CHECK(variant.wide || kc_abs(offset) < traits.narrow_limit);
            if (variant.packed >> track & 1)
                CHECK((view->offset + offset - within) % (width * view->itemsize) == 0 &&
                      kc_walk_fastest(&walk)->strides[track] == view->itemsize);
            planned = mixed(planned, view->offset + offset);
            expected = mixed(expected, broadcast_place(&layouts[track], &shape, i));
        }
        balance += planned - expected;
    }
    CHECK(balance == 0);
}

// Stands for copying each of `bytes` bytes.
static uint64_t moved(int64_t from, int64_t to, int64_t bytes) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < bytes; i++)
        sum += mixed(mixed(0, from + i), to + i);
    return sum;
}

// Returns whether it went through tiles.
static bool test_move(bool large) {
    kc_traits traits = random_traits();
    int64_t itemsize = PICK(1, 2, 4, 8, 3, 12);
    kc_strided target = scattered(shape_of(large), itemsize);
    kc_strided source = broadcastable(&target, itemsize);
    source.offset += PICK(0, 0, 0, 1);
    const kc_view views[] = {kc_view_of(&source, itemsize), kc_view_of(&target, itemsize)};
    kc_move_variant variant;
    int64_t groups = kc_move_plan(&traits, views, &walk, &variant), unit = variant.unit;
    int64_t rows = 1, columns = 1, row_stride = 0, column_stride = 0;
    int64_t steps = kc_walk_count(&walk, 0);
    CHECK(variant.rank == walk.rank && walk.rank > 0 && KC_VECTOR_BYTES % unit == 0);
    if (variant.tile_rows) {
        rows = field(&walk, 1);
        columns = field(&walk, 2);
        row_stride = field(&walk, 3);
        column_stride = field(&walk, 4);
        int64_t area = variant.tile_rows * variant.tile_columns;
        CHECK(area * kc_most(unit, 4) <= traits.shared_bytes && area % traits.group_size == 0);
        CHECK(groups == field(&walk, 0) && groups == steps * kc_parts(rows, variant.tile_rows) *
                                                         kc_parts(columns, variant.tile_columns));
    } else {
        CHECK(field(&walk, 0) == steps);
        check_groups(groups, steps, traits.group_size * variant.unroll);
    }
    uint64_t balance = 0;
    for (int64_t i = 0; i < steps * rows * columns; i++) {
        int64_t step = i / (rows * columns), row = i / columns % rows, column = i % columns;
        int64_t from = walked(&walk, 0, 0, step) + row * row_stride + column * unit;
        int64_t to = walked(&walk, 0, 1, step) + column * column_stride + row * unit;
        CHECK(variant.wide || kc_most(kc_abs(from), kc_abs(to)) < traits.narrow_limit);
        CHECK((source.offset + from) % unit == 0 && (target.offset + to) % unit == 0);
        balance += moved(source.offset + from, target.offset + to, unit);
    }
    for (int64_t i = 0; i < size_of(&target); i++)
        balance -= moved(broadcast_place(&source, &target, i), place_of(&target, i), itemsize);
    CHECK(balance == 0);
    return variant.tile_rows > 0;
}

int main(int argc, char **argv) {
    int tiled = 0;
    for (uint64_t seed = 0; seed < scaled(6000, argc, argv); seed++) {
        seed_random(seed);
        test_collapsing();
        test_map(seed % 80 == 0);
        tiled += test_move(seed % 60 == 0);
    }
    CHECK(tiled > 0);
    return 0;
}
