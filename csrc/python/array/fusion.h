// Running an expression of pending results as one kernel.
#pragma once

#include "array/expression.h"
#include "python/array/job.h"
#include "python/array/settle.h"

// Where a draft's result goes: into an array, or into a kernel that computes it as it reads.
typedef struct {
    const Array *target;
    // `job` has the fused loop and the leaves. This gives DONE even if the job's guard went stale.
    Outcome (*launch)(Job *job, const void *context);
    const void *context;
} Consumer;

// `consumer` is NULL unless the expression ends in a draft. It declines an expression that is too
// new to be worth compiling. This can run Python code, and raises when it fails.
Outcome run_fused(const Stream *stream, const kc_expression *expression, const Consumer *consumer);

// A job on leaves, with copies of their layouts, guarded from the time it is started.
typedef struct {
    Job job;
    Guard guard;
    kc_extents shape, strides[KC_MAX_OPERANDS];
} Binding;

void binding_start(Binding *binding, const Stream *stream, const Loop *loop, const char *values,
                   kc_extents shape);
void bind_leaf(Binding *binding, const kc_leaf *leaf, bool writes);
