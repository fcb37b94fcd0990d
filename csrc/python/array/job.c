#include "python/array/job.h"

#include "array/rows.h"
#include "python/array/cache.h"

// `call` has its geometry, and gets the rest here.
static bool launch_job(const Job *job, Launch *call, const char *builder, const void *variant,
                       size_t variant_size) {
    const Loop *loop = job->loop;
    call->pointer_count = job->count;
    call->pointers = job->pointers;
    call->values = job->values;
    call->value_bytes = loop->value_bytes;
    call->guard = job->guard;
    call->kernel =
        find_kernel(job->manager, loop->serial, builder, loop->program, variant, variant_size);
    bool launched = call->kernel && launch(job->manager, call);
    DROP(call->kernel);
    return launched;
}

bool launch_map(const Job *job) {
    kc_traits traits;
    kc_walk walk;
    kc_map_variant variant;
    if (!find_traits(job->manager, &traits))
        return false;
    int64_t groups = kc_map_plan(&traits, job->views, job->count, job->loop->cost, &walk, &variant);
    Launch call = {
        .groups = groups, .elements = kc_walk_count(&walk, 0), .walk = &walk, .wide = variant.wide};
    return launch_job(job, &call, "map_kernel", &variant, sizeof variant);
}

bool launch_rows(const Job *job) {
    kc_traits traits;
    kc_walk walk;
    kc_rows_variant variant;
    if (!find_traits(job->manager, &traits))
        return false;
    int64_t groups = kc_rows_plan(&traits, job->views, job->count, &walk, &variant);
    Launch call = {
        .groups = groups, .elements = kc_walk_count(&walk, 0), .walk = &walk, .wide = variant.wide};
    return launch_job(job, &call, "rows_kernel", &variant, sizeof variant);
}

bool launch_pass(const Job *job, const kc_reduce_pass *pass) {
    Launch call = {.groups = pass->groups,
                   .defers_submit = pass->states > 0,
                   .elements = pass->elements,
                   .walk = &pass->walk,
                   .wide = pass->variant.wide};
    return launch_job(job, &call, "reduce_kernel", &pass->variant, sizeof pass->variant);
}

bool plan_reduction(const Job *job, int inputs, const Shape *shape, uint64_t axes,
                    bool has_positions, kc_traits *traits, kc_reduction *reduction) {
    if (!find_traits(job->manager, traits))
        return false;
    reduction->traits = traits;
    reduction->state_bytes = job->loop->state_bytes;
    reduction->has_positions = has_positions;
    kc_reduction_start(reduction, job->views, inputs, shape->ndim, shape->dims, axes,
                       &job->views[inputs]);
    return true;
}
