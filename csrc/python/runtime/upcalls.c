#include "python/runtime/upcalls.h"

#include "python/runtime/binding.h"

static const char *const MODULES[UP_COUNT] = {
    [UP_ERRORS] = "kompute_c._errors",
    [UP_ENUMS] = "kompute_c._enums",
    [UP_SETTINGS] = "kompute_c._settings",
    [UP_FUTURES] = "kompute_c._futures",
    [UP_HOST] = "kompute_c._host",
    [UP_SHADER] = "kompute_c._shader",
    [UP_IMAGE_FORMATS] = "kompute_c._shader.image_formats",
    [UP_KERNEL] = "kompute_c._kernel",
    [UP_MANAGER] = "kompute_c._manager",
    [UP_PLANNERS] = "kompute_c._planners.requests",
    [UP_NUMPY] = "kompute_c.numpy",
    [UP_METHODS] = "kompute_c.numpy._methods",
    [UP_DISPATCH] = "kompute_c.numpy._dispatch",
    [UP_DISPLAY] = "kompute_c._notebook.display",
    [UP_PROFILE] = "kompute_c._notebook.profile",
};

// Never released, so what is borrowed from here stays valid.
static PyObject *imported[UP_COUNT];

PyObject *upper_module(Upper which) {
    if (!imported[which])
        imported[which] = PyImport_ImportModule(MODULES[which]);
    return imported[which];
}

PyObject *upper_attribute(Upper which, const char *name) {
    PyObject *module = upper_module(which);
    return module ? PyObject_GetAttrString(module, name) : NULL;
}

// Takes over `arguments`, which may be NULL after a failure.
static PyObject *call_with(Upper which, const char *name, PyObject *arguments, PyObject *keywords) {
    PyObject *function = arguments ? upper_attribute(which, name) : NULL;
    PyObject *result = function ? PyObject_Call(function, arguments, keywords) : NULL;
    DROP(function);
    DROP(arguments);
    return result;
}

PyObject *call_up(Upper which, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    return call_with(which, name, arguments, NULL);
}

PyObject *forward_up(Upper which, const char *name, PyObject *self, ARGUMENTS) {
    PyObject *keywords = PyDict_New(), *arguments = keywords ? PyTuple_New(1 + nargs) : NULL;
    for (Py_ssize_t i = 0; arguments && i <= nargs; i++)
        PyTuple_SetItem(arguments, i, NEW_REF(i ? args[i - 1] : self));
    for (Py_ssize_t i = 0; arguments && kwnames && i < PyTuple_Size(kwnames); i++)
        if (PyDict_SetItem(keywords, PyTuple_GetItem(kwnames, i), args[nargs + i]) < 0)
            Py_CLEAR(arguments);
    PyObject *result = call_with(which, name, arguments, keywords);
    DROP(keywords);
    return result;
}

void forget_uppers(void) {
    memset((void *)imported, 0, sizeof imported);
}
