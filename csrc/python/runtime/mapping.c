#include "python/runtime/mapping.h"

#include "python/array/array.h"
#include "python/array/settle.h"
#include "python/runtime/blocking.h"
#include "python/runtime/event.h"

typedef struct {
    Child child;
    Child *owner;
    Array *target;   // the owner's device memory
    Array *dense;    // the target, or a contiguous stand-in for it
    Memory *host;    // whose host copy the view shows: the owner itself where it has one
    PyObject *view;  // a weak reference, since the view holds this
    PyObject *event; // once unmapped
    bool writes, discards;
    kc_memory *flagged[2]; // as mapped
} Mapping;

static void set_flags(Mapping *self, bool mapped) {
    for (int i = 0; i < 2 && self->flagged[i]; i++)
        atomic_store(&self->flagged[i]->mapped, mapped);
}

static void let_go(Child *child) {
    Mapping *self = (Mapping *)child;
    set_flags(self, false);
    for (int i = 0; i < 2; i++) {
        kc_memory_release(self->flagged[i]);
        self->flagged[i] = NULL;
    }
}

static bool choose_mode(Mapping *self, PyObject *mode) {
    if (mode && !PyUnicode_Check(mode))
        return FAIL(raise_expected("mode", "a str", mode));
    self->writes = !mode || PyUnicode_CompareWithASCIIString(mode, "read") != 0;
    self->discards = mode && PyUnicode_CompareWithASCIIString(mode, "discard") == 0;
    if (mode && self->writes && !self->discards &&
        PyUnicode_CompareWithASCIIString(mode, "readwrite") != 0)
        return FAIL(raise_value("mode must be 'read', 'discard' or 'readwrite', not %R", mode));
    return true;
}

static bool check_mappable(const Mapping *self) {
    if (!child_check(self->owner) || !child_check(&self->target->child))
        return false;
    return !atomic_load(&self->target->memory->mapped) ||
           FAIL(raise_error("the memory is already mapped; unmap() it first"));
}

static bool needs_copies(const Mapping *self) {
    return self->host->host_copy != self->target->memory;
}

static bool open_mapping(Mapping *self) {
    Manager *manager = self->child.manager;
    Memory *tensor = IS(self->owner, Tensor) ? (Memory *)self->owner : NULL;
    Array *target = self->target = tensor ? array_of_tensor(tensor) : (Array *)NEW_REF(self->owner);
    if (!target || !check_mappable(self))
        return false;
    if (self->writes && !array_admits_write(target))
        return FAIL(raise_value("the Array is read-only: map it with mode 'read'"));
    self->host = tensor && tensor->host_copy
                     ? (Memory *)NEW_REF(tensor)
                     : memory_new(manager, target->dtype, target->size, MEMORY_HOST, NULL, NULL);
    if (!self->host || !(self->dense = array_dense(target)) || !check_mappable(self))
        return false;
    self->host->viewed = true;
    kc_memory *host = self->host->host_copy;
    if (!self->discards && needs_copies(self) && !array_exchange(self->dense, host, false))
        return false;
    if (!wait_for_memory(manager, host) || !check_mappable(self) ||
        !wait_for_memory(manager, target->memory) || !check_mappable(self))
        return false;
    // Nothing may read mapped memory, so its pending readers come first.
    kc_access whole = {target->memory, 0, target->memory->size, true};
    if (!settle(&(Stream){.manager = manager}, &whole, 1) || !check_mappable(self))
        return false;
    self->flagged[0] = kc_memory_retain(target->memory);
    self->flagged[1] = kc_memory_retain(host);
    set_flags(self, true);
    return true;
}

PyObject *map_method(Child *owner, ARGUMENTS) {
    PARSE(given, "map", 0, 2, {"mode", "after"});
    Manager *manager = owner->manager;
    kc_moment after = {0};
    Mapping *self = child_new(state.Mapping, manager, let_go);
    if (!self)
        return NULL;
    self->owner = (Child *)NEW_REF(owner);
    if (choose_mode(self, given[0]) && (!self->writes || warn_of_lost_write((PyObject *)owner)) &&
        merge_events(manager, given[1], &after) && refuse_in_capture(manager, "map memory") &&
        wait_until(manager, &after, FOREVER) == KC_DONE && open_mapping(self))
        return (PyObject *)self;
    DROP(self);
    return NULL;
}

static PyObject *live_view(const Mapping *self) {
    return self->view ? PyObject_CallNoArgs(self->view) : NONE;
}

static PyObject *get_array(Mapping *self, void *Py_UNUSED(unused)) {
    if (!self->flagged[0])
        return manager_device(self->child.manager) ? raise_error("the Mapping was unmapped") : NULL;
    PyObject *view = child_check(&self->child) ? live_view(self) : NULL;
    if (view != Py_None)
        return view;
    DROP(view);
    const Array *target = self->target;
    view = wrap_host_memory(self->host->host_copy->host, target->dtype, target->ndim, target->shape,
                            (PyObject *)self);
    PyObject *weak = view ? PyWeakref_NewRef(view, NULL) : NULL;
    if (!weak) {
        DROP(view);
        return NULL;
    }
    DROP(self->view);
    self->view = weak;
    if (!self->writes)
        PyArray_CLEARFLAGS((PyArrayObject *)view, NPY_ARRAY_WRITEABLE);
    return view;
}

static bool write_back(Mapping *self) {
    if (!child_check(self->owner) || !refuse_in_capture(self->child.manager, "unmap memory"))
        return false;
    return !needs_copies(self) ||
           (array_exchange(self->dense, self->host->host_copy, true) &&
            (self->dense == self->target || array_assign(self->target, self->dense)));
}

static PyObject *unmap(Mapping *self, PyObject *Py_UNUSED(unused)) {
    if (self->event)
        return NEW_REF(self->event);
    set_flags(self, false);
    if (self->writes && self->child.link && !write_back(self)) {
        // Still mapped, so that nothing is lost and unmap() can be tried again.
        set_flags(self, self->owner->link != NULL);
        return NULL;
    }
    let_go(&self->child);
    self->writes = false;
    // A write from now on would race with the upload, or be lost.
    PyObject *view = live_view(self);
    if (view && view != Py_None)
        PyArray_CLEARFLAGS((PyArrayObject *)view, NPY_ARRAY_WRITEABLE);
    PyObject *event = discard(view) ? manager_flush(self->child.manager, NULL) : NULL;
    if (event && !self->event)
        self->event = NEW_REF(event);
    return event;
}

static PyObject *enter(Mapping *self, PyObject *Py_UNUSED(unused)) {
    return get_array(self, NULL);
}

// A signal cut the write-back short, and nothing will call unmap() again, so it is repeated here.
// If a second signal stops that too, the writes are given up.
static void unmap_after_signal(Mapping *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (!discard(unmap(self, NULL))) {
        PyErr_Clear();
        self->writes = false;
        discard(unmap(self, NULL));
    }
    PyErr_Restore(type, value, traceback);
}

static PyObject *leave(Mapping *self, ARGUMENTS) {
    PARSE(given, "__exit__", 3, 3, {"kind", "error", "traceback"});
    // A discarded view that an exception left half written must not replace the old values.
    if (is_given(given[0]) && self->discards)
        self->writes = false;
    if (discard(unmap(self, NULL)))
        return NONE;
    if (self->flagged[0] && !is_own_error())
        unmap_after_signal(self);
    return NULL;
}

// A Mapping dropped while mapped still writes back, as a file that is dropped is flushed.
static void finalize(Mapping *self) {
    if (!self->flagged[0] || !self->writes || !self->owner->link || kc_forked())
        return;
    // Ctrl-C can drop it between map() and __enter__, when a discarded view holds only garbage.
    if (self->discards && !self->view)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    set_flags(self, false);
    if (!write_back(self))
        PyErr_WriteUnraisable((PyObject *)self->owner);
    PyErr_Restore(type, value, traceback);
}

static int traverse(Mapping *self, visitproc visit, void *arg) {
    Py_VISIT(self->owner);
    Py_VISIT(self->target);
    Py_VISIT(self->dense);
    Py_VISIT(self->host);
    Py_VISIT(self->event);
    return child_traverse(&self->child, visit, arg);
}

static void dealloc(Mapping *self) {
    PyObject_GC_UnTrack(self);
    finalize(self);
    child_begin_dealloc(&self->child);
    DROP(self->owner);
    DROP(self->target);
    DROP(self->dense);
    DROP(self->host);
    DROP(self->view);
    DROP(self->event);
    child_end_dealloc(&self->child);
}

static PyMethodDef methods[] = {
    METHOD_0("unmap", unmap, "Starts the write-back, and returns its Event."),
    METHOD_0("__enter__", enter, ""),
    METHOD("__exit__", leave, "($self, kind, error, traceback, /)\n--\n\n"),
    {0},
};

static PyGetSetDef getters[] = {GETTER("array", get_array, "The host view."), {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A host view of a Tensor or Array, made by its map()."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec mapping_spec = {"kompute_c.Mapping", sizeof(Mapping), 0, MADE_BY_MANAGER, slots};
