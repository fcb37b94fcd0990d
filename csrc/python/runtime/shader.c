#include "python/runtime/shader.h"

#include "python/runtime/arguments.h"
#include "python/runtime/blocking.h"

static bool number_by_name(PyObject *numbers, PyObject *name, Py_ssize_t number) {
    PyObject *value = PyLong_FromSsize_t(number);
    bool numbered = value && PyDict_SetItem(numbers, name, value) == 0;
    DROP(value);
    return numbered;
}

static bool read_parameter(PyObject *plan, Parameter *parameter) {
    int kind = 0;
    bool read = plan && PyArg_ParseTuple(plan, "UOCbnO", &parameter->name, &parameter->check, &kind,
                                         &parameter->scalar.size, &parameter->element_bytes,
                                         &parameter->layout);
    parameter->scalar.kind = (char)kind;
    return read;
}

static bool read_parameters(Shader *self, PyObject *plans) {
    for (uint32_t i = 0; i < self->core->binding_count; i++)
        if (!read_parameter(PyTuple_GetItem(plans, i), &self->parameters[i]) ||
            !number_by_name(self->binding_numbers, self->parameters[i].name, i))
            return false;
    return true;
}

static bool read_slots(Shader *self, PyObject *slots, Field *field) {
    field->slots = &self->slots[self->slot_count];
    field->slot_count = PyTuple_Size(slots);
    for (Py_ssize_t i = 0; i < field->slot_count; i++) {
        Slot slot;
        int kind;
        if (!PyArg_ParseTuple(PyTuple_GetItem(slots, i), "ICb", &slot.offset, &kind,
                              &slot.type.size))
            return false;
        slot.type.kind = (char)kind;
        if (slot.type.size > 8 || (uint64_t)slot.offset + slot.type.size > self->core->push_bytes ||
            self->slot_count == self->core->push_bytes)
            return FAIL(raise_kind(state.errors[KC_ERROR_SHADER],
                                   "the push constants overlap or leave their block"));
        self->slots[self->slot_count++] = slot;
    }
    return true;
}

static bool read_fields(Shader *self, PyObject *plans) {
    // A scalar takes a byte at least.
    self->slots = PyMem_Calloc(self->core->push_bytes + 1, sizeof *self->slots);
    self->fields = PyMem_Calloc((size_t)PyTuple_Size(plans) + 1, sizeof *self->fields);
    if (!self->slots || !self->fields)
        return FAIL(PyErr_NoMemory());
    for (; self->field_count < PyTuple_Size(plans); self->field_count++) {
        Field *field = &self->fields[self->field_count];
        PyObject *slots, *buffer;
        int kind;
        if (!PyArg_ParseTuple(PyTuple_GetItem(plans, self->field_count), "UIOiO!O", &field->name,
                              &field->offset, &field->layout, &kind, &PyTuple_Type, &slots,
                              &buffer) ||
            (kind >= FIELD_READER && !read_parameter(buffer, &field->buffer)) ||
            !read_slots(self, slots, field) ||
            !number_by_name(self->field_numbers, field->name, self->field_count))
            return false;
        field->kind = (FieldKind)kind;
        if (!field->slot_count)
            return FAIL(raise_kind(state.errors[KC_ERROR_SHADER], "push constant %R has no size",
                                   field->name));
    }
    return true;
}

static bool describe_with(Shader *self, PyObject *describe) {
    PyObject *description = shader_describe(self->core), *parameters, *fields, *reflection;
    self->plans = description ? PyObject_CallFunction(describe, "(N)", description) : NULL;
    if (!self->plans || !PyArg_ParseTuple(self->plans, "OO!O!", &reflection, &PyTuple_Type,
                                          &parameters, &PyTuple_Type, &fields))
        return false;
    self->reflection = NEW_REF(reflection);
    PyObject *name = PyTuple_GetItem(reflection, 0);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    if (!text)
        return false;
    (void)snprintf(self->label, sizeof self->label, "%s", text);
    return (self->binding_numbers = PyDict_New()) && (self->field_numbers = PyDict_New()) &&
           read_parameters(self, parameters) && read_fields(self, fields);
}

static PyObject *shader_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"spirv", "entry_point", "digest", "describe", NULL};
    PyObject *spirv, *describe;
    const char *entry_point, *digest;
    Py_ssize_t digest_size;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "Szy#O:Shader", names, &spirv, &entry_point,
                                     &digest, &digest_size, &describe))
        return NULL;
    if (digest_size != KC_DIGEST_BYTES)
        return raise_value("digest must have %d bytes", KC_DIGEST_BYTES);
    Shader *self = (Shader *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->spirv = NEW_REF(spirv);
    const char *bytes = PyBytes_AsString(spirv);
    size_t size = (size_t)PyBytes_Size(spirv);
    WITHOUT_GIL(self->core = kc_shader_create(bytes, size, entry_point));
    if (core(self->core != NULL) && describe_with(self, describe)) {
        memcpy(self->core->digest, digest, KC_DIGEST_BYTES);
        return (PyObject *)self;
    }
    DROP(self);
    return NULL;
}

// What a Shader holds never leads back to it, so it needs no part in garbage collection.
static void dealloc(Shader *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    kc_shader_destroy(self->core);
    for (int i = 0; i < KC_MAX_BINDINGS; i++)
        DROP(self->parameters[i].accepted_dtype);
    for (Py_ssize_t i = 0; i < self->field_count; i++)
        DROP(self->fields[i].buffer.accepted_dtype);
    DROP(self->spirv);
    DROP(self->reflection);
    DROP(self->plans);
    DROP(self->binding_numbers);
    DROP(self->field_numbers);
    PyMem_Free(self->fields);
    PyMem_Free(self->slots);
    PyObject_Free(self);
    DROP(type);
}

Shader *to_shader(PyObject *source, PyObject *entry_point) {
    PyObject *shader = NULL;
    if (!is_given(entry_point) && (PyBytes_CheckExact(source) || PyUnicode_CheckExact(source)))
        shader = Py_XNewRef(PyDict_GetItemWithError(state.known_shaders, source));
    if (!shader && !PyErr_Occurred())
        shader =
            call_up(UP_SHADER, "load_shader", "(OO)", source, entry_point ? entry_point : Py_None);
    if (!shader || IS(shader, Shader))
        return (Shader *)shader;
    raise_expected("the loaded shader", "a Shader", shader);
    DROP(shader);
    return NULL;
}

kc_pipeline *shader_pipeline(Manager *manager, const kc_pipeline_request *request) {
    kc_device *device = manager_device(manager);
    kc_pipeline *pipeline = NULL;
    if (!device || !core(kc_pipeline_find(&device->pipelines, request, &pipeline)) || pipeline)
        return pipeline;
    kc_device_retain(device);
    WITHOUT_GIL(pipeline = kc_pipeline_build(&device->pipelines, request));
    // If the Manager went meanwhile, the pipeline must go before the device does.
    if (!core(pipeline != NULL) || !log_driver_messages() || !manager_device(manager)) {
        kc_pipeline_release(pipeline);
        pipeline = NULL;
    }
    kc_device_release(device);
    return pipeline;
}

static PyMemberDef members[] = {
    {"spirv", T_OBJECT_EX, offsetof(Shader, spirv), READONLY, NULL},
    {"reflection", T_OBJECT_EX, offsetof(Shader, reflection), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Shader(spirv, entry_point, digest, describe)\n--\n\n"},
    {Py_tp_new, shader_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_members, members},
    {0},
};

PyType_Spec shader_spec = {"kompute_c._core.Shader", sizeof(Shader), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
