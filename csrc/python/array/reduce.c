// The passes of one reduction, as dispatches.
#include "array/rows.h"
#include "python/array/cache.h"
#include "python/array/defer.h"
#include "python/array/reduction.h"

typedef struct {
    const kc_reduce_pass *pass;
    const Pointer *written;
    int64_t itemsize;
} FirstPass;

static Outcome launch_inlined(Job *job, const void *context) {
    const FirstPass *first = context;
    kc_traits traits;
    kc_reduce_pass pass;
    if (!find_traits(job->manager, &traits))
        return FAILED;
    if (!kc_reduce_inline(&traits, first->pass, first->itemsize, job->views, job->count, &pass))
        return DECLINED;
    job->pointers[job->count++] = *first->written;
    return launch_pass(job, &pass) ? DONE : FAILED;
}

static Outcome inline_into_pass(const Job *job, const kc_reduce_pass *pass, const Array *source) {
    if (!source->memory || !source->memory->producer)
        return DECLINED;
    FirstPass first = {pass, &job->pointers[1], source->itemsize};
    return inline_into(job, &(Reader){source,
                                      first.written->access,
                                      MOST_FOLDED_WEIGHT,
                                      job->loop->float_bits,
                                      {NULL, launch_inlined, &first}});
}

// `pass` is planned. `source` is the one input, if there is no other.
static bool run_passes(Job *job, kc_reduction *reduction, kc_reduce_pass *pass, Array *source,
                       Array *target) {
    for (Array *states = NULL;; kc_reduction_next(reduction, pass)) {
        Array *written = pass->states
                             ? array_scratch(job->manager, pass->states * job->loop->state_bytes)
                             : (Array *)NEW_REF(target);
        job->pointers[job->count - 1] = pointer_to(written, true);
        Outcome outcome = !written            ? FAILED
                          : source && !states ? inline_into_pass(job, pass, source)
                                              : DECLINED;
        bool launched = outcome == DECLINED ? launch_pass(job, pass) : outcome == DONE;
        DROP(states);
        states = written;
        if (!launched || !pass->states) {
            DROP(written);
            return launched;
        }
        job->pointers[0] = pointer_to(states, false);
        job->count = 2;
    }
}

static bool run_job(Job *job, const Reducing *how, Array *source, Array *target) {
    kc_traits traits;
    kc_reduction reduction;
    kc_reduce_pass pass;
    const Shape *shape = how->shape;
    if (!plan_reduction(job, job->count - 1, shape, how->axes, how->has_positions, &traits,
                        &reduction))
        return false;
    kc_reduction_next(&reduction, &pass);
    bool is_rows = source && how->may_wait && shape->ndim &&
                   how->axes == (uint64_t)1 << (shape->ndim - 1) &&
                   kc_rows_match(&pass, shape->dims[shape->ndim - 1]);
    Outcome outcome = is_rows ? defer_rows(job, source, target) : DECLINED;
    return outcome == DECLINED ? run_passes(job, &reduction, &pass, source, target)
                               : outcome == DONE;
}

bool run_reduce(const Loop *loop, Operands *operands, const Reducing *how, Array *target) {
    Job job;
    Values values;
    bool done = values_pack(&values, loop, operands);
    job_start(&job, operands->manager, loop, values.bytes);
    Operand *input = NULL;
    for (int i = 0; done && i < loop->input_count; i++) {
        input = &operands->items[loop->inputs[i]];
        done = array_is_aligned(input->array) || copy_operand(input);
        job_add(&job, input->array, false);
    }
    job_add(&job, target, true);
    done = done && (!target->size ||
                    run_job(&job, how, loop->input_count == 1 ? input->array : NULL, target));
    values_end(&values);
    return done;
}
