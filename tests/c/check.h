// What the C tests share: a check that survives NDEBUG, and seeded random numbers.
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/base.h"

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)

// The seed of the property round in progress, which a failure prints.
static _Thread_local uint64_t current_seed;
static _Thread_local uint64_t random_state;

static inline void check(bool holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    (void)fprintf(stderr, "%s:%d: failed with seed %" PRIu64 ": %s\nthe core's last error: %s\n",
                  file, line, current_seed, condition, kc_last_error()->message);
    abort();
}

static inline void seed_random(uint64_t seed) {
    random_state = current_seed = seed;
}

static inline uint32_t random_below(uint32_t bound) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((random_state >> 32) * bound >> 32);
}

// `usual` times the program's argument, which is how a longer run is asked for.
static inline uint64_t scaled(uint64_t usual, int argc, char **argv) {
    return usual * (argc > 1 ? strtoull(argv[1], NULL, 10) : 1);
}
