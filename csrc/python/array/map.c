// One elementwise call: from a loop and its operands to a dispatch.
#include "python/array/defer.h"
#include "python/array/output.h"
#include "python/array/ufunc.h"

// Each invocation reads before it writes, so an array may be its own output.
static bool is_overwritten_early(const Array *input, const Array *output) {
    kc_view read = array_view(input), written = array_view(output);
    return array_overlaps(input, output) && !kc_views_coincide(&read, &written) &&
           array_shares_elements(input, output, OVERLAP_EFFORT);
}

static bool needs_copy(const Array *input, Array *const *outputs, int count) {
    bool unsuitable = !array_is_aligned(input), against_grain = array_is_transposed(input);
    for (int i = 0; i < count; i++) {
        unsuitable = unsuitable || is_overwritten_early(input, outputs[i]);
        against_grain = against_grain && !array_is_transposed(outputs[i]);
    }
    return unsuitable || against_grain;
}

// `is_new` says that nothing has seen the one output yet.
static bool dispatch(const Loop *loop, Operands *operands, Array *const *outputs, bool is_new,
                     const Values *values) {
    Array *inputs[KC_MAX_OPERANDS];
    Job job;
    job_start(&job, operands->manager, loop, values->bytes);
    for (int i = 0; i < loop->input_count; i++) {
        Operand *input = &operands->items[loop->inputs[i]];
        if (needs_copy(input->array, outputs, loop->output_count) && !copy_operand(input))
            return false;
        inputs[i] = input->array;
        job_add(&job, input->array, false);
    }
    for (int i = 0; i < loop->output_count; i++)
        job_add(&job, outputs[i], true);
    Outcome outcome = defer_map(&job, inputs, outputs[0], is_new);
    return outcome == DECLINED ? launch_map(&job) : outcome == DONE;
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
            (!outputs[0]->size || dispatch(loop, operands, outputs,
                                           outputs[0] != outs[0] || outs[0]->is_blank, &values)))
            results = deliver_all(outputs, outs, count);
    }
    while (count)
        DROP(outputs[--count]);
    values_end(&values);
    return results;
}
