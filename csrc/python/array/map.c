// One elementwise call: from a loop and its operands to a dispatch.
#include "python/array/cache.h"
#include "python/array/launch.h"
#include "python/array/output.h"
#include "python/array/ufunc.h"

static bool is_transposed(const Array *array) {
    kc_view view = array_view(array);
    return !array->contiguous && kc_view_is_transposed(&view);
}

// Each invocation reads before it writes, so an array may be its own output.
static bool is_overwritten_early(const Array *input, const Array *output) {
    kc_view read = array_view(input), written = array_view(output);
    return array_overlaps(input, output) && !kc_views_coincide(&read, &written) &&
           array_shares_elements(input, output, OVERLAP_EFFORT);
}

static bool needs_copy(const Array *input, Array *const *outputs, int count) {
    bool unsuitable = !array_is_aligned(input), against_grain = is_transposed(input);
    for (int i = 0; i < count; i++) {
        unsuitable = unsuitable || is_overwritten_early(input, outputs[i]);
        against_grain = against_grain && !is_transposed(outputs[i]);
    }
    return unsuitable || against_grain;
}

static bool dispatch(const Loop *loop, Operands *operands, Array *const *outputs,
                     const Values *values) {
    Pointer pointers[KC_MAX_OPERANDS];
    kc_view views[KC_MAX_OPERANDS];
    int count = 0;
    for (; count < loop->input_count; count++) {
        Operand *input = &operands->items[loop->inputs[count]];
        if (needs_copy(input->array, outputs, loop->output_count) && !copy_operand(input))
            return false;
        pointers[count] = pointer_to(input->array, false);
        views[count] = array_view(input->array);
    }
    for (int i = 0; i < loop->output_count; i++, count++) {
        pointers[count] = pointer_to(outputs[i], true);
        views[count] = array_view(outputs[i]);
    }
    kc_traits traits;
    if (!find_traits(operands->manager, &traits))
        return false;
    kc_walk walk;
    kc_map_variant variant;
    Launch call = {.groups = kc_map_plan(&traits, views, count, loop->cost, &walk, &variant),
                   .pointer_count = count,
                   .pointers = pointers,
                   .walk = &walk,
                   .values = values->bytes,
                   .value_bytes = loop->value_bytes};
    call.wide = variant.wide;
    call.kernel = find_kernel(operands->manager, loop->serial, "map_kernel", loop->program,
                              &variant, sizeof variant);
    bool launched = call.kernel && launch(operands->manager, &call);
    DROP(call.kernel);
    return launched;
}

static PyObject *deliver_all(Array *const *outputs, Array *const *outs, int count) {
    if (count == 1)
        return deliver((Array *)NEW_REF(outputs[0]), outs[0], NPY_UNSAFE_CASTING);
    PyObject *results = PyTuple_New(count);
    for (int i = 0; results && i < count; i++) {
        PyObject *result = deliver((Array *)NEW_REF(outputs[i]), outs[i], NPY_UNSAFE_CASTING);
        if (!result || PyTuple_SetItem(results, i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}

PyObject *run_map(const Loop *loop, Operands *operands, Array *const *outs) {
    Array *outputs[KC_MAX_OPERANDS];
    PyObject *results = NULL;
    int count = 0;
    Shape shape;
    Values values;
    if (values_pack(&values, loop, operands) && broadcast_inputs(loop, operands, outs, &shape)) {
        while (count < loop->output_count &&
               (outputs[count] = output_for(operands->manager, outs[count], loop->outputs[count],
                                            &shape, &(OutputNeeds){0})))
            count++;
        if (count && count == loop->output_count &&
            (!outputs[0]->size || dispatch(loop, operands, outputs, &values)))
            results = deliver_all(outputs, outs, count);
    }
    while (count)
        DROP(outputs[--count]);
    values_end(&values);
    return results;
}
