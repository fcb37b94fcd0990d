// Where a call meets the pending results: it becomes one, or takes them into its own kernel.
// None of these gives STALE. Each can run Python code, and raises when it fails.
#pragma once

#include "python/array/fusion.h"

// An elementwise call with one output, which `is_new` if nothing has seen it yet. The job needs
// only its Manager, loop and values. With no loop, it copies its one input.
Outcome defer_map(const Job *job, Array *const *inputs, Array *output, bool is_new);
// A reduction of the rows of `source` into a new array that keeps their axis.
Outcome defer_rows(const Job *job, Array *source, Array *target);

// A kernel of another kind, such as a reduction's, that can compute its operand as it reads.
typedef struct {
    const Array *source;
    kc_access written;
    int most_weight;
    int float_bits;
    Consumer consumer;
} Reader;

// Any view that starts at a result's first element will do. The job's loop is the last step of the
// fused one, and with none, that gives the operand as it is.
Outcome inline_into(const Job *job, const Reader *reader);

// A reduction's kernel holds many copies of an expression, and a scan's more still.
#define MOST_FOLDED_WEIGHT 40
#define MOST_SCANNED_WEIGHT 16
