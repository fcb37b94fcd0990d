// The barrier tracker, against a model that knows of each byte whether it was read or written.
#include <string.h>

#include "check.h"
#include "core/submit/hazards.h"

#define BYTES 512
#define MAX_TOUCHES 4

static kc_hazards hazards;

static bool reads(uint64_t start, uint64_t end) {
    return kc_hazards_add(&hazards, &(kc_touch){{start, end}, false}, 1);
}

static bool writes(uint64_t start, uint64_t end) {
    return kc_hazards_add(&hazards, &(kc_touch){{start, end}, true}, 1);
}

static void test_each_kind_of_conflict(void) {
    kc_hazards_clear(&hazards);
    CHECK(!reads(0, 10));
    CHECK(!reads(0, 10));
    CHECK(writes(9, 10));
    CHECK(writes(9, 10));
    CHECK(reads(0, 10));
    CHECK(!reads(9, 10));
}

static void test_adjacent_and_empty_spans_do_not_conflict(void) {
    kc_hazards_clear(&hazards);
    CHECK(!writes(10, 20));
    CHECK(!writes(20, 30));
    CHECK(!reads(0, 10));
    CHECK(!writes(15, 15));
    CHECK(!writes(40, 40));
    CHECK(!reads(35, 45));
    CHECK(!writes(4 * KC_GIB + 10, 4 * KC_GIB + 20));
}

static void test_a_command_does_not_conflict_with_itself(void) {
    kc_hazards_clear(&hazards);
    kc_touch touches[] = {{{0, 8}, false}, {{0, 8}, true}, {{4, 12}, true}};
    CHECK(!kc_hazards_add(&hazards, touches, KC_COUNT(touches)));
    CHECK(reads(11, 12));
}

static void test_a_full_set_asks_for_a_barrier_rather_than_forgetting(void) {
    bool (*const accesses[])(uint64_t, uint64_t) = {reads, writes};
    for (size_t i = 0; i < KC_COUNT(accesses); i++) {
        kc_hazards_clear(&hazards);
        for (uint64_t span = 1; span <= KC_HAZARD_SPANS; span++)
            CHECK(!accesses[i](2 * span, 2 * span + 1));
        CHECK(accesses[i](0, 1));
        CHECK(writes(0, 1));
    }
}

static bool any(const bool *bytes, kc_span span) {
    return memchr(bytes + span.start, true, span.end - span.start) != NULL;
}

static void test_barriers_fall_exactly_at_conflicts(void) {
    bool read[BYTES] = {0}, written[BYTES] = {0};
    uint32_t longest = 2u << random_below(6), percent_writing = 1 + random_below(60);
    kc_hazards_clear(&hazards);
    for (int command = 0; command < 300; command++) {
        kc_touch touches[MAX_TOUCHES];
        uint32_t count = random_below(MAX_TOUCHES + 1);
        bool conflict = false;
        for (uint32_t i = 0; i < count; i++) {
            uint64_t start = random_below(BYTES);
            kc_span span = {start, kc_min(start + random_below(longest), BYTES)};
            touches[i] = (kc_touch){span, random_below(100) < percent_writing};
            conflict |= any(written, span) || (touches[i].writes && any(read, span));
        }
        CHECK(kc_hazards_add(&hazards, touches, count) == conflict);
        if (conflict) {
            memset(read, false, sizeof read);
            memset(written, false, sizeof written);
        }
        for (uint32_t i = 0; i < count; i++) {
            kc_span span = touches[i].span;
            memset((touches[i].writes ? written : read) + span.start, true, span.end - span.start);
        }
    }
}

int main(int argc, char **argv) {
    test_each_kind_of_conflict();
    test_adjacent_and_empty_spans_do_not_conflict();
    test_a_command_does_not_conflict_with_itself();
    test_a_full_set_asks_for_a_barrier_rather_than_forgetting();
    for (uint64_t seed = 1; seed <= scaled(2000, argc, argv); seed++) {
        seed_random(seed);
        test_barriers_fall_exactly_at_conflicts();
    }
    return 0;
}
