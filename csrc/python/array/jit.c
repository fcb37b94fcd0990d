#include "python/array/jit.h"

#include "python/array/cache.h"

static bool number_names(Jit *self) {
    bool numbered = (self->positions = PyDict_New()) != NULL;
    for (int i = 0; numbered && i < self->count; i++) {
        PyObject *position = PyLong_FromLong(i);
        numbered = position &&
                   PyDict_SetItem(self->positions, PyTuple_GetItem(self->names, i), position) == 0;
        DROP(position);
    }
    return numbered;
}

static PyObject *jit_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"names", "positional", "defaults", "group", NULL};
    PyObject *names, *defaults, *sizes;
    int positional;
    Shape group;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O!iO!O:JitBase", keywords, &PyTuple_Type,
                                     &names, &positional, &PyDict_Type, &defaults, &sizes) ||
        !to_shape(sizes, "group", &group))
        return NULL;
    if (PyTuple_Size(names) > JIT_MAX_ARGUMENTS)
        return raise_value("a kernel has at most %d parameters, but this has %zd",
                           JIT_MAX_ARGUMENTS, PyTuple_Size(names));
    for (int axis = 0; axis < group.ndim; axis++)
        if (group.dims[axis] < 1)
            return raise_value("group must have sizes of at least 1, not %R", sizes);
    Jit *self = (Jit *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->serial = new_serial();
    self->names = NEW_REF(names);
    self->count = (int)PyTuple_Size(names);
    self->positional = (int)kc_least(positional, self->count);
    self->group = group;
    if (!(self->defaults = PyDict_Copy(defaults)) || !number_names(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(Jit *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->defaults);
    return 0;
}

static void dealloc(Jit *self) {
    PyObject_GC_UnTrack(self);
    DROP(self->names);
    DROP(self->positions);
    DROP(self->defaults);
    free_instance(self);
}

static PyMethodDef methods[] = {
    {"_describe", FUNCTION(jit_describe), METH_VARARGS | METH_KEYWORDS,
     "_describe($self, /, *args, **kwargs)\n--\n\n"},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "JitBase(names, positional, defaults, group)\n--\n\n"},
    {Py_tp_new, jit_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_call, jit_call},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec jit_spec = {"kompute_c._core.JitBase", sizeof(Jit), 0, SEALED | Py_TPFLAGS_BASETYPE,
                        slots};
