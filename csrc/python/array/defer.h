// Where a call meets the pending results: it becomes one, or takes them into its own kernel.
// None of these gives STALE. Each can run Python code, and raises when it fails.
#pragma once

#include "python/array/job.h"

// An elementwise call with one output, which `is_new` if nothing has seen it yet. The job needs
// only its Manager, loop and values. With no loop, it copies its one input.
Outcome defer_map(const Job *job, Array *const *inputs, Array *output, bool is_new);
// A reduction of the rows of `source` into a new array that keeps their axis.
Outcome defer_rows(const Job *job, Array *source, Array *target);
// A reduction's first pass, whose one input is `source`.
Outcome inline_into_pass(const Job *job, const kc_reduce_pass *pass, Array *source);
