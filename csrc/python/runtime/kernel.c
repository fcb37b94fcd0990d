#include "python/runtime/kernel.h"

#include "python/runtime/arguments.h"
#include "python/runtime/constants.h"

static void let_go(Child *child) {
    Kernel *self = (Kernel *)child;
    kc_pipeline_release(self->pipeline);
    self->pipeline = NULL;
}

static bool build(Kernel *self) {
    SpecValues specs;
    if (pack_spec_dict(self->shader, self->spec, &specs))
        self->pipeline = shader_pipeline(self->child.manager,
                                         &(kc_pipeline_request){self->shader->core, specs.values,
                                                                specs.count, self->subgroup_size});
    PyMem_Free(specs.values);
    if (!self->pipeline)
        return false;
    const uint32_t *size = self->pipeline->local_size;
    self->local_size = Py_BuildValue("III", size[0], size[1], size[2]);
    return self->local_size != NULL;
}

PyObject *manager_kernel(Manager *manager, ARGUMENTS) {
    PARSE(given, "_kernel", 2, 3, {"shader", "spec", "subgroup_size"});
    int64_t subgroup_size = 0;
    if (!IS(given[0], Shader) || !PyDict_Check(given[1]))
        return raise_type("_kernel() needs a Shader and a dict");
    if (given[2] && !to_count(given[2], "subgroup_size", &subgroup_size))
        return NULL;
    PyObject *type = upper_attribute(UP_KERNEL, "Kernel");
    Kernel *self = type ? child_new((PyTypeObject *)type, manager, let_go) : NULL;
    DROP(type);
    if (!self)
        return NULL;
    self->shader = (Shader *)NEW_REF(given[0]);
    self->spec = NEW_REF(given[1]);
    self->subgroup_size = (uint32_t)kc_min((uint64_t)subgroup_size, UINT32_MAX);
    if (!build(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(Kernel *self, visitproc visit, void *arg) {
    Py_VISIT(self->spec);
    return child_traverse(&self->child, visit, arg);
}

static void dealloc(Kernel *self) {
    child_begin_dealloc(&self->child);
    DROP(self->shader);
    DROP(self->spec);
    DROP(self->local_size);
    child_end_dealloc(&self->child);
}

static PyMethodDef methods[] = {METHOD_0("_repr_html_", display_repr_html, ""), {0}};

static PyGetSetDef getters[] = {GETTER("device", child_get_manager, "The Manager."), {0}};

static PyMemberDef members[] = {
    {"local_size", T_OBJECT_EX, offsetof(Kernel, local_size), READONLY,
     "Invocations in a group, as specialized."},
    {"_shader", T_OBJECT_EX, offsetof(Kernel, shader), READONLY, NULL},
    {"_spec", T_OBJECT_EX, offsetof(Kernel, spec), READONLY, NULL},
    {"_subgroup_size", T_UINT, offsetof(Kernel, subgroup_size), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Child, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, dealloc},   {Py_tp_traverse, traverse},
    {Py_tp_call, kernel_call},  {Py_tp_getset, getters},
    {Py_tp_members, members},   {Py_tp_methods, methods},
    {Py_tp_repr, display_repr}, {0},
};

PyType_Spec kernel_spec = {"kompute_c._core.KernelBase", sizeof(Kernel), 0,
                           MADE_BY_MANAGER | Py_TPFLAGS_BASETYPE, slots};
