// The free list, against a model that knows of each byte whether it is taken.
#include <string.h>

#include "check.h"
#include "core/base/faults.h"
#include "core/base/ranges.h"

#define BLOCK 1024

typedef struct {
    kc_ranges ranges;
    bool taken[BLOCK];
    kc_span pieces[BLOCK];
    uint32_t piece_count;
} model;

static uint64_t take(kc_ranges *ranges, uint64_t size, uint64_t alignment) {
    uint64_t offset = 0;
    CHECK(kc_ranges_prepare(ranges));
    return kc_ranges_take(ranges, size, alignment, &offset) ? offset : UINT64_MAX;
}

static void test_neighbours_merge(void) {
    kc_ranges ranges;
    CHECK(kc_ranges_init(&ranges, 300));
    for (uint64_t offset = 0; offset < 300; offset += 100)
        CHECK(take(&ranges, 100, 1) == offset);
    CHECK(take(&ranges, 1, 1) == UINT64_MAX);
    kc_ranges_give(&ranges, 0, 100);
    kc_ranges_give(&ranges, 200, 100);
    CHECK(take(&ranges, 101, 1) == UINT64_MAX);
    kc_ranges_give(&ranges, 100, 100);
    CHECK(take(&ranges, 300, 1) == 0);
    kc_ranges_destroy(&ranges);
}

static void test_sizes_are_64_bit(void) {
    kc_ranges ranges;
    CHECK(kc_ranges_init(&ranges, 16 * KC_GIB));
    CHECK(take(&ranges, 4 * KC_GIB + 1, 256) == 0);
    CHECK(take(&ranges, 4 * KC_GIB, 256) == 4 * KC_GIB + 256);
    CHECK(take(&ranges, 8 * KC_GIB, 256) == UINT64_MAX);
    CHECK(take(&ranges, UINT64_MAX, 256) == UINT64_MAX);
    kc_ranges_destroy(&ranges);
}

static void test_only_preparing_allocates(void) {
    kc_ranges ranges;
    CHECK(kc_ranges_init(&ranges, BLOCK));
    uint64_t count = 0, offset = 0;
    kc_fault_arm(KC_FAULT_HOST, 1);
    for (; kc_ranges_prepare(&ranges); count++)
        CHECK(kc_ranges_take(&ranges, 1, 1, &offset) && offset == count);
    CHECK(kc_fault_arm(KC_FAULT_HOST, 1));
    // Every other piece first, which makes the most gaps.
    for (uint64_t first = 0; first < 2; first++)
        for (uint64_t piece = first; piece < count; piece += 2)
            kc_ranges_give(&ranges, piece, 1);
    CHECK(!kc_fault_arm(KC_FAULT_NONE, 0));
    CHECK(take(&ranges, BLOCK, 1) == 0);
    kc_ranges_destroy(&ranges);
}

static bool fits_somewhere(const model *state, uint64_t size, uint64_t alignment) {
    for (uint64_t start = 0; start + size <= BLOCK; start += alignment)
        if (!memchr(&state->taken[start], true, size))
            return true;
    return false;
}

static void take_a_piece(model *state) {
    uint64_t size = 1 + random_below(random_below(4) ? 24 : 300);
    uint64_t alignment = (uint64_t)1 << random_below(7);
    uint64_t offset = take(&state->ranges, size, alignment);
    if (offset == UINT64_MAX) {
        CHECK(!fits_somewhere(state, size, alignment));
        return;
    }
    CHECK(offset % alignment == 0 && offset + size <= BLOCK);
    CHECK(!memchr(&state->taken[offset], true, size));
    memset(&state->taken[offset], true, size);
    state->pieces[state->piece_count++] = (kc_span){offset, offset + size};
}

static void give_a_piece(model *state) {
    kc_span *piece = &state->pieces[random_below(state->piece_count)];
    kc_ranges_give(&state->ranges, piece->start, piece->end - piece->start);
    memset(&state->taken[piece->start], false, piece->end - piece->start);
    *piece = state->pieces[--state->piece_count];
}

static void check_list(const model *state) {
    const kc_ranges *ranges = &state->ranges;
    bool taken[BLOCK];
    memset(taken, true, sizeof taken);
    for (size_t i = 0; i < ranges->count; i++) {
        kc_span span = ranges->free[i];
        CHECK(span.start < span.end && span.end <= BLOCK);
        CHECK(i == 0 || ranges->free[i - 1].end < span.start);
        CHECK(span.end - span.start <= ranges->largest);
        memset(&taken[span.start], false, span.end - span.start);
    }
    CHECK(memcmp(taken, state->taken, sizeof taken) == 0);
    CHECK(ranges->taken == state->piece_count);
}

static void test_random_traffic(void) {
    model state = {0};
    CHECK(kc_ranges_init(&state.ranges, BLOCK));
    uint32_t percent_taking = 40 + random_below(50);
    for (int step = 0; step < 400 || state.piece_count; step++) {
        if (step < 400 && (!state.piece_count || random_below(100) < percent_taking))
            take_a_piece(&state);
        else
            give_a_piece(&state);
        check_list(&state);
    }
    CHECK(take(&state.ranges, BLOCK, 1) == 0);
    kc_ranges_destroy(&state.ranges);
}

int main(int argc, char **argv) {
    test_neighbours_merge();
    test_sizes_are_64_bit();
    test_only_preparing_allocates();
    for (uint64_t seed = 1; seed <= scaled(500, argc, argv); seed++) {
        seed_random(seed);
        test_random_traffic();
    }
    CHECK(kc_live_allocations() == 0);
    return 0;
}
