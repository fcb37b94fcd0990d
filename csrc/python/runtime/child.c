// The lifetime of what a Manager makes.
#include "python/runtime/binding.h"

PyMemberDef child_members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Child, weak_references), READONLY, NULL},
    {0},
};

kc_device *manager_device(const Manager *manager) {
    if (manager->device)
        return kc_device_usable(manager->device) ? manager->device : raise_core();
    return raise_error(manager->initialized ? "the Manager was destroyed"
                                            : "the Manager is not initialized: call its __init__");
}

void *child_new(PyTypeObject *type, Manager *manager, void (*let_go)(Child *)) {
    Child *child = (Child *)PyType_GenericAlloc(type, 0);
    if (!child)
        return NULL;
    child->manager = (Manager *)NEW_REF(manager);
    child->let_go = let_go;
    // After the allocation, which can start a collection that destroys the Manager.
    if (!manager_device(manager)) {
        DROP(child);
        return NULL;
    }
    child->next = manager->children;
    if (child->next)
        child->next->link = &child->next;
    child->link = &manager->children;
    manager->children = child;
    return child;
}

static void unlink_child(Child *child) {
    if (!child->link)
        return;
    *child->link = child->next;
    if (child->next)
        child->next->link = child->link;
    child->link = NULL;
    child->let_go(child);
}

void child_destroy(Child *child) {
    child->manager->destructions++;
    unlink_child(child);
}

static bool raise_about(const Child *child, PyObject *type, const char *format) {
    PyObject *name = PyType_GetName(Py_TYPE((PyObject *)child));
    if (name)
        raise_kind(type, format, name);
    DROP(name);
    return false;
}

bool child_check(const Child *child) {
    return manager_device(child->manager) &&
           (child->link ||
            raise_about(child, state.errors[KC_ERROR_OTHER], "the %U was destroyed"));
}

bool child_check_in(const Child *child, const Manager *manager) {
    if (child->manager != manager)
        return raise_about(child, state.errors[KC_ERROR_VALUE],
                           "the %U belongs to another Manager");
    return child_check(child);
}

void child_begin_dealloc(Child *child) {
    PyObject_GC_UnTrack(child);
    unlink_child(child);
    if (child->weak_references)
        PyObject_ClearWeakRefs((PyObject *)child);
}

void free_instance(void *object) {
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    PyObject_GC_Del(object);
    DROP(type);
}

void child_end_dealloc(Child *child) {
    Manager *manager = child->manager;
    free_instance(child);
    DROP(manager);
}

// No type here needs tp_clear: a cycle always passes through some object's __dict__.
int child_traverse(Child *child, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)child));
    Py_VISIT(child->manager);
    return 0;
}

PyObject *child_is_init(Child *child, PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(child->link != NULL);
}

PyObject *child_get_manager(Child *child, void *Py_UNUSED(unused)) {
    return NEW_REF(child->manager);
}

PyObject *display_repr(PyObject *object) {
    return call_up(UP_DISPLAY, "text", "(O)", object);
}

PyObject *display_repr_html(PyObject *object, PyObject *Py_UNUSED(unused)) {
    return call_up(UP_DISPLAY, "html", "(O)", object);
}
