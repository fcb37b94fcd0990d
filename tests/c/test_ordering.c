// Ordering between queues: conflicting submissions are ordered, and no wait is needless.
#include "check.h"
#include "core/memory/ordering.h"

#define SUBMISSIONS 64
#define ALLOCATIONS 6

typedef struct {
    uint32_t queue;
    uint64_t value;
    uint32_t reads, writes; // a bit for each allocation
    uint64_t after;         // a bit for each submission that is certain to finish first
} submission;

static kc_moment submit(kc_usage *usage, bool writes, uint32_t queue, uint64_t value) {
    kc_moment waits = {0};
    kc_usage_require(usage, writes, 3, &waits);
    kc_usage_note(usage, writes, 3, queue, value);
    return waits;
}

static bool is(kc_moment moment, uint64_t first, uint64_t second, uint64_t third) {
    return moment.at[0] == first && moment.at[1] == second && moment.at[2] == third;
}

static void test_readers_wait_for_the_writer_and_a_writer_for_all(void) {
    kc_usage usage = {0};
    CHECK(is(submit(&usage, false, 1, 2), 0, 0, 0));
    CHECK(is(submit(&usage, true, 0, 5), 0, 2, 0));
    CHECK(is(submit(&usage, false, 1, 7), 5, 0, 0));
    CHECK(is(submit(&usage, false, 2, 3), 5, 0, 0));
    CHECK(is(submit(&usage, true, 1, 8), 5, 7, 3));
    CHECK(is(submit(&usage, true, 2, 4), 0, 8, 0));
}

static void test_merging_keeps_the_later_value_of_every_queue(void) {
    kc_moment moment = {{1, 9}}, other = {{4, 2, 3}};
    other.at[KC_MAX_QUEUES - 1] = UINT64_MAX;
    kc_moment_merge(&moment, &other);
    CHECK(is(moment, 4, 9, 3) && moment.at[KC_MAX_QUEUES - 1] == UINT64_MAX);
}

static bool conflict(const submission *a, const submission *b) {
    return (a->writes & (b->reads | b->writes)) || (a->reads & b->writes);
}

static void check_waits(submission *history, uint32_t latest, const kc_moment *waits) {
    submission *added = &history[latest];
    for (uint32_t i = 0; i < latest; i++) {
        const submission *earlier = &history[i];
        if (earlier->value == waits->at[earlier->queue])
            CHECK(conflict(earlier, added));
        if (earlier->queue == added->queue || earlier->value <= waits->at[earlier->queue])
            added->after |= earlier->after | (uint64_t)1 << i;
    }
    for (uint32_t i = 0; i < latest; i++)
        CHECK(!conflict(&history[i], added) || (added->after >> i & 1));
}

static void test_random_submissions(void) {
    uint32_t queue_count = 1 + random_below(KC_MAX_QUEUES), all = 1u << ALLOCATIONS;
    submission history[SUBMISSIONS];
    kc_usage usages[ALLOCATIONS] = {0};
    kc_moment submitted = {0};
    for (uint32_t n = 0; n < SUBMISSIONS; n++) {
        submission *added = &history[n];
        *added = (submission){.queue = random_below(queue_count)};
        added->value = ++submitted.at[added->queue];
        added->reads = random_below(all);
        added->writes = random_below(2) << random_below(ALLOCATIONS);
        kc_moment waits = {0};
        for (uint32_t i = 0; i < ALLOCATIONS; i++) {
            if (!((added->reads | added->writes) >> i & 1))
                continue;
            kc_usage_require(&usages[i], added->writes >> i & 1, queue_count, &waits);
            kc_usage_note(&usages[i], added->writes >> i & 1, queue_count, added->queue,
                          added->value);
        }
        // A wait for a value that is not yet submitted would never end.
        for (uint32_t queue = 0; queue < KC_MAX_QUEUES; queue++)
            CHECK(waits.at[queue] + (queue == added->queue) <= submitted.at[queue]);
        check_waits(history, n, &waits);
    }
}

int main(int argc, char **argv) {
    test_readers_wait_for_the_writer_and_a_writer_for_all();
    test_merging_keeps_the_later_value_of_every_queue();
    for (uint64_t seed = 1; seed <= scaled(3000, argc, argv); seed++) {
        seed_random(seed);
        test_random_submissions();
    }
    return 0;
}
