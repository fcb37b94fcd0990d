// The geometry of shaders/reduce/rows.comp, which reduces short rows and goes on to use the
// results. It must give the bits that separate kernels would. Thread-safe.
#pragma once

#include "array/reduce.h"

// The walk's axes count the rows, but for the last, which runs along them.
typedef struct {
    int64_t rank, wide, width;
    int64_t packed; // a bit for each operand whose packs are aligned vectors
} kc_rows_variant;

// Whether the rows kernel merges the elements of a row of `length` just as `pass` does.
bool kc_rows_match(const kc_reduce_pass *pass, int64_t length);
// Returns the number of groups. The views have one shape, whose last axis runs along the rows.
int64_t kc_rows_plan(const kc_traits *traits, const kc_view *views, int count, kc_walk *walk,
                     kc_rows_variant *variant);
