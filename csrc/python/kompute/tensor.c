#include "python/array/array.h"
#include "python/runtime/mapping.h"
#include "python/kompute/memory.h"

static PyObject *tensor_new(Manager *manager, PyArray_Descr *dtype, Py_ssize_t size,
                            MemoryType type, PyArrayObject *values) {
    if (!size)
        return raise_value("a Tensor cannot be empty: its size is 0");
    if (!count_items(&(Shape){1, {size}}, PyDataType_ELSIZE(dtype), &size))
        return NULL;
    return (PyObject *)memory_new(manager, dtype, size, type, NULL, values);
}

static PyObject *from_data(Manager *manager, PyObject *const *given, PyObject *wanted) {
    MemoryType type;
    PyArray_Descr *dtype;
    if (given[1] && given[2])
        return raise_type("give memory_type or tensor_type, not both");
    if (!to_memory_type(given[1] ? given[1] : given[2], &type))
        return NULL;
    PyArrayObject *values = to_host_array(given[0], wanted, &dtype);
    if (!values)
        return NULL;
    PyObject *tensor = tensor_new(manager, dtype, PyArray_SIZE(values), type, values);
    DROP(values);
    DROP(dtype);
    return tensor;
}

PyObject *manager_tensor(Manager *self, ARGUMENTS) {
    PARSE(given, "tensor", 1, 2, {"data", "memory_type", "tensor_type"});
    PyObject *float32 = (PyObject *)PyArray_DescrFromType(NPY_FLOAT32);
    PyObject *tensor = from_data(self, given, float32);
    DROP(float32);
    return tensor;
}

PyObject *manager_tensor_t(Manager *self, ARGUMENTS) {
    PARSE(given, "tensor_t", 1, 2, {"data", "memory_type", "tensor_type"});
    return from_data(self, given, NULL);
}

PyObject *manager_empty_tensor(Manager *self, ARGUMENTS) {
    PARSE(given, "empty_tensor", 2, 3, {"size", "dtype", "memory_type"});
    int64_t size;
    MemoryType type;
    if (!to_count(given[0], "size", &size) || !to_memory_type(given[2], &type))
        return NULL;
    PyArray_Descr *dtype = to_device_dtype(given[1]);
    PyObject *tensor = dtype ? tensor_new(self, dtype, size, type, NULL) : NULL;
    DROP(dtype);
    return tensor;
}

static PyObject *as_array(Memory *self, ARGUMENTS) {
    PARSE(given, "as_array", 0, 1, {"shape"});
    PyObject *flat = (PyObject *)array_of_tensor(self);
    if (!flat || !is_given(given[0]))
        return flat;
    PyObject *shaped = PyObject_CallMethod(flat, "reshape", "(O)", given[0]);
    DROP(flat);
    return shaped;
}

static PyObject *get_device_address(Memory *self, void *Py_UNUSED(unused)) {
    return child_check(&self->child) ? device_address(self->child.manager, self->device_copy, 0)
                                     : NULL;
}

static PyMethodDef methods[] = {
    METHOD("as_array", as_array,
           "($self, /, shape=None)\n--\n\nAn Array that shares the device copy."),
    METHOD("map", map_method, MAP_DOC),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("device_address", get_device_address,
           "The device copy's address, for buffer references."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A flat buffer with a device copy and a host copy, made by Manager.tensor()."},
    {Py_tp_traverse, memory_traverse},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec tensor_spec = {"kompute_c.Tensor", sizeof(Memory), 0, MADE_BY_MANAGER, slots};
