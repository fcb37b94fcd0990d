#include "python/runtime/task_scope.h"

// The variable's bound methods, since the limited API has no functions for it. Never released.
static PyObject *get_scope, *set_scope;

static bool make_variable(void) {
    PyObject *module = PyImport_ImportModule("contextvars");
    PyObject *variable =
        module ? PyObject_CallMethod(module, "ContextVar", "s", "kompute_c.capture") : NULL;
    PyObject *get = variable ? PyObject_GetAttrString(variable, "get") : NULL;
    PyObject *set = get ? PyObject_GetAttrString(variable, "set") : NULL;
    // Another thread may have made one during the import.
    if (set && !set_scope) {
        get_scope = NEW_REF(get);
        set_scope = NEW_REF(set);
    }
    DROP(get);
    DROP(variable);
    DROP(module);
    return discard(set);
}

bool task_scope_enter(PyObject *scope) {
    PyObject *weak = set_scope || make_variable() ? PyWeakref_NewRef(scope, NULL) : NULL;
    bool entered = weak && discard(PyObject_CallFunctionObjArgs(set_scope, weak, NULL));
    DROP(weak);
    return entered;
}

bool task_scope_is(const void *scope) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *weak = PyObject_CallFunctionObjArgs(get_scope, Py_None, NULL);
    PyObject *current = weak && weak != Py_None ? PyObject_CallNoArgs(weak) : Py_XNewRef(weak);
    // These calls fail only at the recursion limit. The capturing task is then the best guess.
    bool inside = !current || current == scope;
    DROP(current);
    DROP(weak);
    PyErr_Restore(type, value, traceback);
    return inside;
}
