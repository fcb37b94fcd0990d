#include "python/kompute/algorithm.h"

#include "core/shader/bindings.h"
#include "core/submit/replay.h"
#include "python/kompute/sampler.h"
#include "python/runtime/constants.h"
#include "python/runtime/dispatch.h"
#include "python/runtime/image_bindings.h"

// Of 16-byte elements, this is the least binding range that Vulkan allows; it fits a grid too.
#define SLICE_ELEMENTS ((uint64_t)1 << 23)

static void let_go(Child *child) {
    Algorithm *self = (Algorithm *)child;
    kc_pipeline_release(self->pipeline);
    self->pipeline = NULL;
}

static Algorithm *algorithm_new(Manager *manager, Shader *shader, PyObject *tensors) {
    Algorithm *self = child_new(state.Algorithm, manager, let_go);
    if (self) {
        self->shader = (Shader *)Py_XNewRef((PyObject *)shader);
        self->tensors = NEW_REF(tensors);
        self->push = NONE;
    }
    return self;
}

// Borrowed; NULL for a gap or past the end.
static PyObject *tensor_at(const Algorithm *self, uint32_t index) {
    PyObject *tensor =
        index < PyTuple_Size(self->tensors) ? PyTuple_GetItem(self->tensors, index) : NULL;
    return is_given(tensor) ? tensor : NULL;
}

// Fills `accesses` and the command's samplers.
static bool bind_all(const Algorithm *self, kc_access *accesses, kc_command *command) {
    const Shader *shader = self->shader;
    PyObject *objects[KC_MAX_BINDINGS];
    for (uint32_t i = 0; i < shader->core->binding_count; i++) {
        const kc_binding *binding = &shader->core->bindings[i];
        PyObject *tensor = objects[i] = tensor_at(self, binding->index);
        if (!binding->used)
            continue;
        if (!tensor)
            return FAIL(
                raise_value("the shader uses " BINDING
                            ", but there is no tensor for it at position %u among the %zd given",
                            BINDING_OF(shader, i), binding->index, PyTuple_Size(self->tensors)));
        if (!check_binding_kind(shader, i, tensor) ||
            (binding->kind != KC_SAMPLER &&
             !bind_object(self->child.manager, shader, self->pipeline, i, without_sampler(tensor),
                          accesses++)))
            return false;
    }
    return choose_samplers(shader, objects, command);
}

// Also gives the size of the first.
static bool check_tensors(const Manager *manager, PyObject *tensors, uint64_t *first_size) {
    *first_size = 1;
    for (Py_ssize_t i = PyTuple_Size(tensors) - 1; i >= 0; i--) {
        PyObject *tensor = without_sampler(PyTuple_GetItem(tensors, i));
        if (tensor == Py_None || IS(tensor, Sampler))
            continue;
        if (!IS(tensor, Memory) && !IS(tensor, Array))
            return FAIL(raise_expected("each of an algorithm's tensors",
                                       "a Tensor, Image, Array, Sampler or None", tensor));
        if (!child_check_in((Child *)tensor, manager))
            return false;
        *first_size =
            (uint64_t)(IS(tensor, Memory) ? ((Memory *)tensor)->size : ((Array *)tensor)->size);
    }
    return true;
}

static bool set_grid(Algorithm *self, PyObject *workgroup, uint64_t first_size) {
    uint64_t grid[3] = {0};
    bool unset = !is_given(workgroup) || ((PyList_Check(workgroup) || PyTuple_Check(workgroup)) &&
                                          !PySequence_Size(workgroup));
    if (!unset && !to_grid(workgroup, "workgroup", grid))
        return false;
    for (int axis = 1; axis < 3; axis++)
        grid[axis] = grid[0] && grid[axis] ? grid[axis] : 1;
    grid[0] = grid[0] ? grid[0] : first_size;
    return child_check(&self->child) && check_grid(self->child.manager->device, grid, self->groups);
}

static bool build(Algorithm *self, PyObject *spec_consts) {
    SpecValues specs;
    if (pack_spec_list(self->shader, spec_consts, &specs))
        self->pipeline = shader_pipeline(
            self->child.manager,
            &(kc_pipeline_request){self->shader->core, specs.values, specs.count, 0});
    PyMem_Free(specs.values);
    return self->pipeline != NULL;
}

// The format of the Image at a binding, if that declares another of the same class; else NULL.
static const kc_format *other_format(const Algorithm *self, const kc_binding *binding) {
    PyObject *image =
        binding->used && binding->image_format ? tensor_at(self, binding->index) : NULL;
    const kc_format *format =
        image && IS(image, Image) ? format_seen_by(binding, ((Memory *)image)->format) : NULL;
    return format && format->spirv != binding->image_format &&
                   kc_format_class(format) == binding->image_kind
               ? format
               : NULL;
}

// The argument `changes` of with_formats().
static PyObject *list_changes(const Algorithm *self) {
    const kc_shader *module = self->shader->core;
    PyObject *changes = PyList_New(0);
    KC_FOR_DECLARATIONS(&module->spirv, op) {
        uint32_t type;
        const kc_binding *binding = changes ? kc_binding_of(module, op, &type) : NULL;
        const kc_format *format = binding ? other_format(self, binding) : NULL;
        if (format)
            append_new(&changes, Py_BuildValue("IIi", op[2], format->spirv, format->channels));
    }
    return changes;
}

// kp runs a shader on Images of other formats than it declares, and its programs rely on that.
static bool adopt_formats(Algorithm *self) {
    Shader *shader = self->shader;
    PyObject *mismatch = NULL;
    for (uint32_t i = 0; i < shader->core->binding_count; i++) {
        const kc_binding *binding = &shader->core->bindings[i];
        const kc_format *format = other_format(self, binding);
        if (!format)
            continue;
        PyObject *earlier = mismatch;
        mismatch = PyUnicode_FromFormat("%V%s" BINDING
                                        " declares the format %s, but the Image's format is %s",
                                        earlier, "", earlier ? "; " : "", BINDING_OF(shader, i),
                                        kc_format_name(binding->image_format), format->glsl);
        DROP(earlier);
        if (!mismatch)
            return false;
    }
    if (!mismatch)
        return true;
    PyObject *changes = list_changes(self);
    PyObject *adapted =
        changes ? call_up(UP_IMAGE_FORMATS, "with_formats", "(ONO)", shader, changes, mismatch)
                : NULL;
    bool adopted = adapted && log_warning("%U; the Algorithm runs with the Image's", mismatch);
    if (adopted)
        self->shader = (Shader *)adapted;
    DROP(adopted ? (PyObject *)shader : adapted);
    DROP(mismatch);
    return adopted;
}

static bool set_push(Algorithm *self, PyObject *push) {
    if (push) {
        DROP(self->push);
        self->push = push;
    }
    return push != NULL;
}

static Algorithm *create(Manager *manager, PyObject *tensors, PyObject *const *given) {
    uint64_t first_size;
    if (!check_tensors(manager, tensors, &first_size))
        return NULL;
    if (!PyTuple_Size(tensors) && PyBytes_Check(given[1]) && !PyBytes_Size(given[1]))
        return algorithm_new(manager, NULL, tensors);
    Shader *shader = to_shader(given[1], given[5]);
    Algorithm *self = shader ? algorithm_new(manager, shader, tensors) : NULL;
    DROP(shader);
    kc_access accesses[KC_MAX_BINDINGS];
    if (self &&
        !(adopt_formats(self) && build(self, given[3]) &&
          bind_all(self, accesses, &(kc_command){0}) && set_grid(self, given[2], first_size) &&
          set_push(self, pack_push_list(self->shader, given[4]))))
        Py_CLEAR(self);
    return self;
}

PyObject *manager_algorithm(Manager *self, ARGUMENTS) {
    PARSE(given, "algorithm", 2, 5,
          {"tensors", "spirv", "workgroup", "spec_consts", "push_consts", "entry_point"});
    PyObject *tensors = to_tuple(given[0], "tensors");
    Algorithm *algorithm = tensors ? create(self, tensors, given) : NULL;
    DROP(tensors);
    return (PyObject *)algorithm;
}

Algorithm *algorithm_multiply(Algorithm *model, PyObject *tensors) {
    PyObject *spirv =
        call_up(UP_SHADER, "multiply_spirv", "(O)", ((Memory *)PyTuple_GetItem(tensors, 0))->dtype);
    Shader *shader = spirv ? to_shader(spirv, NULL) : NULL;
    Algorithm *self = shader ? algorithm_new(model->child.manager, shader, tensors) : NULL;
    DROP(spirv);
    DROP(shader);
    if (!self || !build(self, NULL) || !child_check(&model->child)) {
        DROP(self);
        return NULL;
    }
    Algorithm old = *model;
    model->shader = (Shader *)NEW_REF(shader);
    model->pipeline = kc_pipeline_retain(self->pipeline);
    model->tensors = NEW_REF(tensors);
    model->push = NONE;
    model->sliced = self->sliced = true;
    let_go(&old.child);
    DROP(old.shader);
    DROP(old.tensors);
    DROP(old.push);
    return self;
}

bool algorithm_check(const Algorithm *self) {
    if (!child_check(&self->child))
        return false;
    for (uint32_t i = 0; self->shader && i < self->shader->core->binding_count; i++) {
        const kc_binding *binding = &self->shader->core->bindings[i];
        if (binding->used && binding->kind != KC_SAMPLER &&
            !child_check((Child *)without_sampler(tensor_at(self, binding->index))))
            return false;
    }
    return true;
}

static bool record_slices(const Algorithm *self, kc_recording *recording) {
    const Memory *first = (Memory *)tensor_at(self, 0);
    uint64_t size = (uint64_t)first->size, itemsize = (uint64_t)first->itemsize;
    for (uint64_t start = 0; start < size; start += SLICE_ELEMENTS) {
        uint64_t count = kc_min(size - start, SLICE_ELEMENTS);
        kc_access accesses[3];
        for (uint32_t i = 0; i < 3; i++)
            accesses[i] = (kc_access){((Memory *)tensor_at(self, i))->device_copy, start * itemsize,
                                      kc_align(count * itemsize, 4), i == 2};
        kc_command command = dispatch_command(self->shader, self->pipeline, accesses, 3, NULL);
        command.groups[0] = (uint32_t)kc_ceil_divide(count, self->pipeline->local_size[0]);
        command.groups[1] = command.groups[2] = 1;
        if (!core(kc_replay_add(recording, &command)))
            return false;
    }
    return true;
}

bool algorithm_record(Algorithm *self, PyObject *push, kc_recording *recording) {
    static const char NO_PUSH[KC_MAX_PUSH_BYTES];
    const Shader *shader = self->shader;
    if (!shader)
        return FAIL(
            raise_value("the Algorithm is a placeholder with no shader: only OpMult can use it"));
    if (self->sliced)
        return record_slices(self, recording);
    push = push == Py_None ? self->push : push;
    if (push == Py_None && fields_needed(shader))
        return FAIL(raise_value(
            "push constant %R is missing: give push_consts to the algorithm or to OpAlgoDispatch",
            shader->fields[0].name));
    kc_access accesses[KC_MAX_BINDINGS];
    kc_command command =
        dispatch_command(shader, self->pipeline, accesses, self->pipeline->layout->access_count,
                         push == Py_None ? NO_PUSH : PyBytes_AsString(push));
    memcpy(command.groups, self->groups, sizeof command.groups);
    return bind_all(self, accesses, &command) && core(kc_replay_add(recording, &command)) &&
           set_push(self, NEW_REF(push));
}

static PyObject *get_tensors(Algorithm *self, PyObject *Py_UNUSED(unused)) {
    return PySequence_List(self->tensors);
}

static PyObject *is_init(Algorithm *self, PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->pipeline != NULL);
}

static PyObject *destroy(Algorithm *self, PyObject *Py_UNUSED(unused)) {
    PyObject *tensors = self->tensors, *none = PyTuple_New(0);
    if (!none)
        return NULL;
    child_destroy(&self->child);
    self->tensors = none;
    DROP(tensors);
    return NONE;
}

static int traverse(Algorithm *self, visitproc visit, void *arg) {
    Py_VISIT(self->tensors);
    return child_traverse(&self->child, visit, arg);
}

static void dealloc(Algorithm *self) {
    child_begin_dealloc(&self->child);
    DROP(self->shader);
    DROP(self->tensors);
    DROP(self->push);
    child_end_dealloc(&self->child);
}

static PyMethodDef methods[] = {
    METHOD_0("get_mem_objects", get_tensors, "The tensors and images that it was given."),
    METHOD_0("get_tensors", get_tensors, "kp 0.9's name for get_mem_objects()."),
    METHOD_0("is_init", is_init, "False for a placeholder, and once destroyed."),
    METHOD_0("destroy", destroy, "Lets go of the pipeline and the tensors. Running work finishes."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A shader bound to tensors, made by Manager.algorithm()."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_methods, methods},
    {Py_tp_members, child_members},
    {0},
};

PyType_Spec algorithm_spec = {"kompute_c.Algorithm", sizeof(Algorithm), 0, MADE_BY_MANAGER, slots};
