// A loop with its operands in place, and the kernels that can run one. Every function here can run
// Python code, and raises when it fails.
#pragma once

#include "array/reduce.h"
#include "python/array/launch.h"
#include "python/array/loop.h"

// The inputs come first, then the outputs. All are aligned, and none is empty.
typedef struct {
    Manager *manager;
    const Loop *loop;
    const char *values;
    Guard *guard; // or NULL
    int count;
    kc_view views[KC_MAX_OPERANDS];
    Pointer pointers[KC_MAX_OPERANDS];
} Job;

// What an attempt at another way of running a call came to.
typedef enum {
    FAILED,
    DONE,
    DECLINED, // the usual way is due
    STALE,    // the pending results changed meanwhile, so nothing was done
} Outcome;

static inline void job_start(Job *job, Manager *manager, const Loop *loop, const char *values) {
    job->manager = manager;
    job->loop = loop;
    job->values = values;
    job->guard = NULL;
    job->count = 0;
}

static inline void job_add(Job *job, const Array *array, bool writes) {
    job->views[job->count] = array_view(array);
    job->pointers[job->count++] = pointer_to(array, writes);
}

bool launch_map(const Job *job);
// The rows are the last axis of the views' shape, which they all have.
bool launch_rows(const Job *job);
// The job's views are not used.
bool launch_pass(const Job *job, const kc_reduce_pass *pass);
// Starts to plan a reduction of the job's first `inputs` views into the one after them.
bool plan_reduction(const Job *job, int inputs, const Shape *shape, uint64_t axes,
                    bool has_positions, kc_traits *traits, kc_reduction *reduction);
