// The barrier tracker: what was read and written since the last barrier. Not thread-safe.
// Spans are in one address space, in which every block of memory has a place of its own.
#pragma once

#include "core/base/ranges.h"

// A full set asks for a barrier, which keeps the cost of a command bounded.
#define KC_HAZARD_SPANS 2048

typedef struct {
    kc_span span;
    bool writes;
} kc_touch;

typedef struct {
    size_t read_count, write_count;
    kc_span reads[KC_HAZARD_SPANS], writes[KC_HAZARD_SPANS];
} kc_hazards;

void kc_hazards_clear(kc_hazards *hazards);
// Notes one command's touches (at most KC_HAZARD_SPANS). True if a barrier must come before it.
bool kc_hazards_add(kc_hazards *hazards, const kc_touch *touches, size_t count);
