// The passes of one reduction, as dispatches.
#include "array/reduce.h"

#include "python/array/cache.h"
#include "python/array/launch.h"
#include "python/array/reduction.h"

static bool run_passes(Manager *manager, const Loop *loop, kc_reduction *reduction, Launch *call,
                       Pointer *pointers, Array *target) {
    kc_reduce_pass pass;
    Array *source = NULL;
    bool running = true;
    for (bool more = true; running && more;) {
        int inputs = reduction->operands;
        kc_reduction_next(reduction, &pass);
        more = pass.states > 0;
        Array *written = more ? array_scratch(manager, pass.states * loop->state_bytes)
                              : (Array *)NEW_REF(target);
        pointers[inputs] = pointer_to(written, true);
        call->kernel = written ? find_kernel(manager, loop->serial, "reduce_kernel", loop->program,
                                             &pass.variant, sizeof pass.variant)
                               : NULL;
        call->groups = pass.groups;
        call->defers_submit = more;
        call->pointer_count = inputs + 1;
        call->walk = &pass.walk;
        call->wide = pass.variant.wide;
        running = call->kernel && launch(manager, call);
        DROP(call->kernel);
        DROP(source);
        source = written;
        pointers[0] = pointer_to(source, false);
    }
    call->walk = NULL;
    DROP(source);
    return running;
}

bool run_reduce(const Loop *loop, Operands *operands, const Shape *shape, uint64_t axes,
                bool has_positions, Array *target) {
    Pointer pointers[KC_MAX_OPERANDS];
    kc_view views[KC_MAX_OPERANDS], written = array_view(target);
    for (int i = 0; i < loop->input_count; i++) {
        Operand *input = &operands->items[loop->inputs[i]];
        if (!array_is_aligned(input->array) && !copy_operand(input))
            return false;
        pointers[i] = pointer_to(input->array, false);
        views[i] = array_view(input->array);
    }
    kc_traits traits;
    Values values;
    bool done = values_pack(&values, loop, operands) && find_traits(operands->manager, &traits);
    if (done && target->size) {
        kc_reduction reduction;
        reduction.traits = &traits;
        reduction.state_bytes = loop->state_bytes;
        reduction.has_positions = has_positions;
        kc_reduction_start(&reduction, views, loop->input_count, shape->ndim, shape->dims, axes,
                           &written);
        Launch call = {
            .pointers = pointers, .values = values.bytes, .value_bytes = loop->value_bytes};
        done = run_passes(operands->manager, loop, &reduction, &call, pointers, target);
    }
    values_end(&values);
    return done;
}
