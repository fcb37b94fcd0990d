// One call of a Kernel. First everything that can run Python code: matching, converting and making
// temporaries. Then, with nothing able to intervene, the objects become one dispatch command.
#include "python/kompute/sampler.h"
#include "python/runtime/capture.h"
#include "python/runtime/constants.h"
#include "python/runtime/dispatch.h"
#include "python/runtime/image_bindings.h"
#include "python/runtime/kernel.h"
#include "python/runtime/spill.h"

#define MAX_REFERENCES KC_MAX_BINDINGS
// A call is refused if views may overlap, so that is worth some milliseconds to rule out.
#define REFUSAL_EFFORT (1 << 20)
// Devices read a uniform block in whole vectors.
#define UNIFORM_ALIGNMENT 16

// What a binding or a buffer reference was given, and what stands in for an awkward view.
typedef struct {
    PyObject *object, *stand_in; // an unused binding may have neither
    Field *field;                // for a buffer reference
    bool writes;
    bool by_value;     // the object is a uniform block's values
    kc_access spilled; // which go here
} Operand;

typedef struct {
    Kernel *kernel;
    Shader *shader;
    PyObject *over, *groups;
    uint32_t operand_count; // the bindings, then the buffer references
    Operand operands[KC_MAX_BINDINGS + MAX_REFERENCES];
    Py_ssize_t fields_given;
    bool field_given[KC_MAX_PUSH_BYTES];
    char push[KC_MAX_PUSH_BYTES];
} Call;

static Py_ssize_t number_of(PyObject *numbers, PyObject *name) {
    PyObject *number = PyUnicode_Check(name) ? PyDict_GetItem(numbers, name) : NULL;
    return number ? PyLong_AsSsize_t(number) : -1;
}

static bool raise_about_arguments(const Call *call, const char *problem, PyObject *name) {
    PyObject *usage = call_up(UP_KERNEL, "usage", "(O)", call->kernel);
    if (usage)
        raise_type("%s %R; the kernel is %S", problem, name, usage);
    DROP(usage);
    return false;
}

static bool take_field(Call *call, Py_ssize_t number, PyObject *value) {
    Field *field = &call->shader->fields[number];
    if (call->field_given[number])
        return raise_about_arguments(call, "got multiple values for push constant", field->name);
    call->field_given[number] = true;
    call->fields_given++;
    if (field->kind < FIELD_READER || PyLong_Check(value))
        return pack_field(call->shader, field, value, call->push);
    if (value == Py_None)
        return true;
    if (!IS(value, Array) && !IS(value, Tensor)) {
        PyObject *got = PyType_GetName(Py_TYPE(value));
        if (got)
            raise_type(
                "push constant %R is a buffer reference and needs an Array or Tensor, not %U",
                field->name, got);
        DROP(got);
        return false;
    }
    if (call->operand_count == call->shader->core->binding_count + MAX_REFERENCES)
        return FAIL(
            raise_value("the call is past the limit of %d buffer references", MAX_REFERENCES));
    call->operands[call->operand_count++] =
        (Operand){.object = NEW_REF(value), .field = field, .writes = field->kind == FIELD_WRITER};
    return true;
}

static bool take_push_dict(Call *call, PyObject *push) {
    if (!PyDict_Check(push))
        return FAIL(raise_expected("push", "a dict", push));
    PyObject *name, *value;
    bool taken = true;
    for (Py_ssize_t position = 0; taken && PyDict_Next(push, &position, &name, &value);) {
        // The dict is the caller's, and converting a value could change it.
        Py_INCREF(name);
        Py_INCREF(value);
        Py_ssize_t number = number_of(call->shader->field_numbers, name);
        taken = number >= 0 ? take_field(call, number, value)
                            : raise_about_arguments(call, "unknown push constant", name);
        DROP(name);
        DROP(value);
    }
    return taken;
}

static bool is_named(PyObject *name, PyObject *interned) {
    return name == interned || (PyUnicode_GetLength(name) == PyUnicode_GetLength(interned) &&
                                !PyUnicode_Compare(name, interned));
}

static bool take_binding(Call *call, uint32_t number, PyObject *value) {
    if (call->operands[number].object)
        return raise_about_arguments(call, "got multiple values for buffer",
                                     call->shader->parameters[number].name);
    call->operands[number].object = NEW_REF(value);
    return true;
}

static bool take_keyword(Call *call, PyObject *name, PyObject *value) {
    if (!PyUnicode_Check(name))
        return FAIL(raise_expected("a keyword", "a str", name));
    PyObject **grid = is_named(name, state.over)     ? &call->over
                      : is_named(name, state.groups) ? &call->groups
                                                     : NULL;
    if (grid) {
        if (value != Py_None && !*grid)
            *grid = NEW_REF(value);
        return true;
    }
    if (is_named(name, state.push))
        return value == Py_None || take_push_dict(call, value);
    Py_ssize_t number = number_of(call->shader->binding_numbers, name);
    if (number >= 0)
        return take_binding(call, (uint32_t)number, value);
    number = number_of(call->shader->field_numbers, name);
    return number >= 0 ? take_field(call, number, value)
                       : raise_about_arguments(call, "unexpected argument", name);
}

// Version 0.1.0 could bind no textures, samplers or 3-D images, and gave unused ones no position.
static bool had_no_position(const kc_binding *binding) {
    return !binding->used &&
           (binding->kind >= KC_SAMPLED_IMAGE || binding->image_dims == 3 || binding->declared_set);
}

// Whether `count` positions leave a used binding out, and are complete as that version counted.
static bool counts_as_before(const Call *call, uint32_t count) {
    const kc_shader *module = call->shader->core;
    uint32_t open = 0;
    bool short_of_one = false;
    for (uint32_t i = 0; count < module->binding_count && i < module->binding_count; i++) {
        bool is_open = !call->operands[i].object && !had_no_position(&module->bindings[i]);
        open += is_open;
        short_of_one |= is_open && i >= count && module->bindings[i].used;
    }
    return short_of_one && open == count;
}

static bool take_positions(Call *call, PyObject *args, uint32_t count) {
    const kc_binding *bindings = call->shader->core->bindings;
    bool as_before = counts_as_before(call, count);
    for (uint32_t i = 0, number = 0; i < count; i++, number++) {
        while (as_before && had_no_position(&bindings[number]))
            number++;
        if (!take_binding(call, number, PyTuple_GetItem(args, i)))
            return false;
    }
    return true;
}

static bool take_arguments(Call *call, PyObject *args, PyObject *kwargs) {
    const Shader *shader = call->shader;
    Py_ssize_t count = PyTuple_Size(args), position = 0;
    if (count > shader->core->binding_count) {
        PyObject *given = PyLong_FromSsize_t(count);
        if (given)
            raise_about_arguments(call, "too many buffers: got", given);
        DROP(given);
        return false;
    }
    for (PyObject *name, *value; kwargs && PyDict_Next(kwargs, &position, &name, &value);)
        if (!take_keyword(call, name, value))
            return false;
    if (!take_positions(call, args, (uint32_t)count))
        return false;
    for (uint32_t i = 0; i < shader->core->binding_count; i++) {
        bool used = shader->core->bindings[i].used;
        if (used && !call->operands[i].object)
            return raise_about_arguments(call, "missing buffer", shader->parameters[i].name);
        if (!used && call->operands[i].object == Py_None)
            Py_CLEAR(call->operands[i].object);
    }
    for (Py_ssize_t i = 0; call->fields_given < shader->field_count; i++)
        if (!call->field_given[i])
            return raise_about_arguments(call, "missing push constant", shader->fields[i].name);
    return !call->over != !call->groups ||
           FAIL(raise_type("give exactly one of over= (invocations) and groups= (work groups)"));
}

static bool check_dtype(Parameter *parameter, PyObject *object) {
    bool is_tensor = Py_TYPE(object) == state.Tensor;
    const Array *array = (Array *)object;
    PyArray_Descr *dtype = is_tensor ? ((Memory *)object)->dtype : array->dtype;
    if (dtype->kind == parameter->scalar.kind && PyDataType_ELSIZE(dtype) == parameter->scalar.size)
        return true;
    // Negative for flat data, whose whole length matters instead.
    Py_ssize_t row = is_tensor         ? -((Memory *)object)->size
                     : array->ndim > 1 ? array->shape[array->ndim - 1]
                                       : -array->size;
    if (parameter->accepted_dtype == (PyObject *)dtype && parameter->accepted_row == row)
        return true;
    PyObject *shape =
        is_tensor ? from_dims(&((Memory *)object)->size, 1) : from_dims(array->shape, array->ndim);
    if (!shape || !discard(PyObject_CallFunction(parameter->check, "ON", dtype, shape)))
        return false;
    PyObject *old = parameter->accepted_dtype;
    parameter->accepted_dtype = NEW_REF(dtype);
    parameter->accepted_row = row;
    DROP(old);
    return true;
}

static bool is_host_value(PyObject *object) {
    return object != Py_None && !IS(object, Array) && !IS(without_sampler(object), Memory) &&
           !IS(object, Sampler);
}

static bool spill_values(Call *call, uint32_t number) {
    Operand *operand = &call->operands[number];
    const Parameter *parameter = &call->shader->parameters[number];
    operand->by_value = true;
    if (!call->shader->core->bindings[number].used)
        return true;
    if (!child_check(&call->kernel->child))
        return false;
    // Converting the values could destroy the Manager, and with it the Kernel's hold on this.
    kc_pipeline *pipeline = kc_pipeline_retain(call->kernel->pipeline);
    kc_device *device = kc_device_retain(call->kernel->child.manager->device);
    Block block = {.size = kc_align(kc_max(pipeline->uniform_bytes[number], 1), UNIFORM_ALIGNMENT),
                   .constants = pipeline->constants};
    Manager *manager = call->kernel->child.manager;
    block.bytes = spill_reserve(manager, capture_of(manager), block.size, &operand->spilled);
    bool packed = block.bytes && pack_value(&block, parameter->layout, 0, operand->object,
                                            &(Name){.text = parameter->name});
    kc_pipeline_release(pipeline);
    kc_device_release(device);
    return packed;
}

static bool check_binding(Call *call, uint32_t number) {
    const kc_binding *binding = &call->shader->core->bindings[number];
    Operand *operand = &call->operands[number];
    operand->writes = binding->writable;
    if (binding->kind == KC_UNIFORM_BUFFER && is_host_value(operand->object))
        return spill_values(call, number);
    return check_binding_kind(call->shader, number, operand->object) &&
           (!kc_is_buffer(binding->kind) ||
            check_dtype(&call->shader->parameters[number], operand->object));
}

static bool check_operands(Call *call) {
    const kc_shader *module = call->shader->core;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        Operand *operand = &call->operands[i];
        if (operand->object && i < module->binding_count && !check_binding(call, i))
            return false;
        if (!operand->object || operand->by_value || Py_TYPE(operand->object) == state.Sampler)
            continue;
        if (operand->field && !check_dtype(&operand->field->buffer, operand->object))
            return false;
        if (operand->writes && !warn_of_lost_write(operand->object))
            return false;
        if (!child_check_in((Child *)without_sampler(operand->object), call->kernel->child.manager))
            return false;
        if (operand->writes && IS(operand->object, Array) &&
            !array_admits_write((Array *)operand->object))
            return FAIL(raise_value("the shader writes to %R, but the Array is read-only",
                                    operand->field ? operand->field->name
                                                   : call->shader->parameters[i].name));
    }
    return true;
}

static bool find_groups(const Call *call, uint32_t groups[3]) {
    const Kernel *kernel = call->kernel;
    if (call->groups && (IS(call->groups, Array) || IS(call->groups, Tensor))) {
        const Array *counts = (Array *)call->groups;
        groups[0] = groups[1] = groups[2] = 1;
        if (!IS(counts, Array))
            return FAIL(raise_type("indirect groups must be an Array: pass tensor.as_array()"));
        if (counts->dtype->kind != 'u' || counts->itemsize != 4)
            return FAIL(
                raise_type("indirect groups must have dtype uint32, not %S", counts->dtype));
        return (counts->size == 3 && counts->contiguous && counts->offset % 4 == 0) ||
               FAIL(
                   raise_value("indirect groups must be 3 contiguous uint32, but the Array has %zd",
                               counts->size));
    }
    uint64_t grid[3];
    if (!to_grid(call->over ? call->over : call->groups, call->over ? "over" : "groups", grid) ||
        !child_check(&kernel->child))
        return false;
    for (int axis = 0; call->over && axis < 3; axis++)
        grid[axis] = kc_ceil_divide(grid[axis], kernel->pipeline->local_size[axis]);
    return check_grid(kernel->child.manager->device, grid, groups);
}

static bool make_stand_ins(Call *call) {
    for (uint32_t i = 0; i < call->operand_count; i++) {
        Operand *operand = &call->operands[i];
        Array *array = (Array *)operand->object;
        if (!array || !IS(array, Array))
            continue;
        if (!child_check(&array->child))
            return false;
        // A reference may assume 16-byte alignment, which is GLSL's default.
        const kc_binding *binding = &call->shader->core->bindings[operand->field ? 0 : i];
        if (operand->field ? array->contiguous && array->offset % 16 == 0
                           : !binding->used || is_directly_bindable(array, binding))
            continue;
        operand->stand_in = (PyObject *)array_empty_like(array, FOR_RESULT);
        if (!operand->stand_in || !array_assign((Array *)operand->stand_in, array))
            return false;
    }
    return true;
}

// `other` is an Array or a Tensor.
static bool shares_elements(const Array *array, PyObject *other) {
    if (is_array(other))
        return array_shares_elements(array, (Array *)other, REFUSAL_EFFORT);
    return array->size && array->memory == ((Memory *)other)->device_copy;
}

// Writing a stand-in back would undo what the shader wrote to the same elements another way.
static bool check_write_backs(const Call *call) {
    const Operand *end = call->operands + call->operand_count;
    for (const Operand *copied = call->operands; copied < end; copied++)
        for (const Operand *other = call->operands;
             copied->stand_in && copied->writes && other < end; other++)
            if (other != copied && other->writes &&
                (IS(other->object, Array) || IS(other->object, Tensor)) &&
                shares_elements((Array *)copied->object, other->object))
                return FAIL(raise_value(
                    "the shader writes two arguments that overlap, and one is a strided or "
                    "unaligned view that must go through a copy; pass disjoint or contiguous "
                    "arrays"));
    return true;
}

static bool refer_to(Call *call, const Operand *operand, PyObject *object, kc_access *access) {
    if (!child_check((Child *)object))
        return false;
    uint64_t offset = 0;
    if (Py_TYPE(object) == state.Tensor) {
        *access = (kc_access){((Memory *)object)->device_copy, 0, memory_bytes((Memory *)object),
                              operand->writes};
    } else {
        const Array *array = (Array *)object;
        *access = array_access(array, operand->writes);
        offset = array->offset;
    }
    uint64_t address = access->memory->address + offset;
    memcpy(call->push + operand->field->slots->offset, &address, sizeof address);
    return true;
}

static bool bind_operand(Call *call, uint32_t number, kc_access *access) {
    const Operand *operand = &call->operands[number];
    Manager *manager = call->kernel->child.manager;
    if (operand->by_value) {
        *access = operand->spilled;
        return true;
    }
    PyObject *object = operand->stand_in ? operand->stand_in : without_sampler(operand->object);
    return (operand->field ? refer_to(call, operand, object, access)
                           : bind_object(manager, call->shader, call->kernel->pipeline, number,
                                         object, access)) &&
           (!state.captures || !IS(object, Memory) || capture_watch(manager, object));
}

static bool add_samplers(const Call *call, kc_command *command) {
    PyObject *objects[KC_MAX_BINDINGS];
    for (uint32_t i = 0; i < call->shader->core->binding_count; i++)
        objects[i] = call->operands[i].object;
    return choose_samplers(call->shader, objects, command);
}

static bool dispatch(Call *call, const uint32_t groups[3]) {
    Manager *manager = call->kernel->child.manager;
    kc_access accesses[KC_MAX_ACCESSES];
    uint32_t count = 0;
    if (!child_check(&call->kernel->child))
        return false;
    for (uint32_t i = 0; i < call->operand_count; i++) {
        const kc_binding *binding =
            call->operands[i].field ? NULL : &call->shader->core->bindings[i];
        if ((!binding || (binding->used && binding->kind != KC_SAMPLER)) &&
            !bind_operand(call, i, &accesses[count++]))
            return false;
    }
    const Array *counts = call->groups && IS(call->groups, Array) ? (Array *)call->groups : NULL;
    if (counts && !child_check_in(&counts->child, manager))
        return false;
    if (counts)
        accesses[count++] = (kc_access){counts->memory, counts->offset, array_bytes(counts), false};
    kc_command command =
        dispatch_command(call->shader, call->kernel->pipeline, accesses, count, call->push);
    command.indirect = counts != NULL;
    memcpy(command.groups, groups, sizeof command.groups);
    return (!command.pipeline->layout->sampler_count || add_samplers(call, &command)) &&
           run_command(manager, &command);
}

static bool run(Call *call, PyObject *args, PyObject *kwargs) {
    uint32_t groups[3];
    if (!take_arguments(call, args, kwargs) || !check_operands(call) || !find_groups(call, groups))
        return false;
    if (!groups[0] || !groups[1] || !groups[2])
        return true;
    if (!make_stand_ins(call) || !check_write_backs(call) || !dispatch(call, groups))
        return false;
    for (const Operand *operand = call->operands; operand < call->operands + call->operand_count;
         operand++)
        if (operand->stand_in && operand->writes &&
            !array_assign((Array *)operand->object, (Array *)operand->stand_in))
            return false;
    return true;
}

PyObject *kernel_call(Kernel *self, PyObject *args, PyObject *kwargs) {
    // Only the parts in use are cleared: the whole is several pages.
    Call call;
    Shader *shader = call.shader = self->shader;
    call.kernel = self;
    call.over = call.groups = NULL;
    call.fields_given = 0;
    call.operand_count = shader->core->binding_count;
    memset(call.operands, 0, call.operand_count * sizeof *call.operands);
    memset(call.field_given, 0, (size_t)shader->field_count);
    memset(call.push, 0, shader->core->push_bytes);
    bool called = run(&call, args, kwargs);
    for (uint32_t i = 0; i < call.operand_count; i++) {
        DROP(call.operands[i].object);
        DROP(call.operands[i].stand_in);
        if (call.operands[i].by_value)
            kc_memory_release(call.operands[i].spilled.memory);
    }
    DROP(call.over);
    DROP(call.groups);
    return NONE_IF(called);
}
