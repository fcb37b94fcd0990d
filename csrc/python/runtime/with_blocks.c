#include "python/runtime/with_blocks.h"

#include "python/array/settle.h"
#include "python/runtime/arguments.h"

typedef struct {
    PyObject_HEAD
    Manager *manager;
    PyObject *result; // a capture's Sequence while it is open; a profile's rows once it has ended
    bool profiling;
} Block;

static PyObject *block_new(PyTypeObject *type, Manager *manager) {
    Block *self = (Block *)PyType_GenericAlloc(type, 0);
    if (self)
        self->manager = (Manager *)NEW_REF(manager);
    return (PyObject *)self;
}

static int traverse(Block *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->manager);
    Py_VISIT(self->result);
    return 0;
}

PyObject *manager_capture(Manager *self, PyObject *Py_UNUSED(unused)) {
    return block_new(state.Capture, self);
}

static PyObject *enter_capture(Block *self, PyObject *Py_UNUSED(unused)) {
    if (self->result)
        return raise_error("this capture() is already open; captures do not nest");
    self->result = manager_begin_capture(self->manager, NULL);
    return Py_XNewRef(self->result);
}

static bool end_capture(Block *self, bool complete) {
    Sequence *sequence = (Sequence *)self->result;
    if (!sequence)
        return true;
    self->result = NULL;
    bool settled = !complete || settle(&(Stream){self->manager, sequence, false}, NULL, 0);
    capture_end(sequence);
    // Replaying half of the calls would give a wrong answer in silence.
    if (!settled)
        child_destroy(&sequence->child);
    bool ended = settled &&
                 (complete || discard(PyObject_CallMethod((PyObject *)sequence, "destroy", NULL)));
    DROP(sequence);
    return ended;
}

static PyObject *leave_capture(Block *self, ARGUMENTS) {
    PARSE(given, "__exit__", 3, 3, {"kind", "error", "traceback"});
    return NONE_IF(end_capture(self, !is_given(given[0])));
}

static PyObject *profile_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"manager", NULL};
    Manager *manager;
    return PyArg_ParseTupleAndKeywords(args, kwargs, "O!", names, state.ManagerBase, &manager)
               ? block_new(type, manager)
               : NULL;
}

static PyObject *enter_profile(Block *self, PyObject *Py_UNUSED(unused)) {
    kc_device *device = settle_eager(self->manager) ? manager_device(self->manager) : NULL;
    if (!device || !core(kc_profile_begin(device)))
        return NULL;
    self->profiling = true;
    Py_CLEAR(self->result);
    return NEW_REF(self);
}

static PyObject *leave_profile(Block *self, ARGUMENTS) {
    PARSE(given, "__exit__", 3, 3, {"kind", "error", "traceback"});
    if (!self->profiling)
        return NONE;
    self->profiling = false;
    PyObject *rows = profile_end(self->manager);
    DROP(self->result);
    self->result = rows;
    if (rows)
        return NONE;
    // A lost device fails here too, and the block's own exception is the one to report.
    if (!is_given(given[0]) || !is_own_error())
        return NULL;
    PyErr_Clear();
    return NONE;
}

static void dealloc(Block *self) {
    PyObject_GC_UnTrack(self);
    if (self->profiling && self->manager->device && !kc_forked())
        kc_free(kc_profile_end(self->manager->device).entries);
    if (self->result && IS(self, Capture)) {
        capture_end((Sequence *)self->result);
        child_destroy((Child *)self->result);
    }
    DROP(self->result);
    DROP(self->manager);
    free_instance(self);
}

#define EXIT_SIGNATURE "($self, kind, error, traceback, /)\n--\n\n"

static PyMethodDef capture_methods[] = {
    METHOD_0("__enter__", enter_capture, ""),
    METHOD("__exit__", leave_capture, EXIT_SIGNATURE),
    {0},
};

static PyType_Slot capture_slots[] = {
    {Py_tp_doc, "What Manager.capture() returns. Entering it gives the Sequence."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_methods, capture_methods},
    {0},
};

PyType_Spec capture_spec = {"kompute_c._core.Capture", sizeof(Block), 0, MADE_BY_MANAGER,
                            capture_slots};

static PyMethodDef profile_methods[] = {
    METHOD_0("__enter__", enter_profile, ""),
    METHOD("__exit__", leave_profile, EXIT_SIGNATURE),
    {0},
};

static PyMemberDef profile_members[] = {{"_rows", T_OBJECT, offsetof(Block, result), 0, NULL}, {0}};

static PyType_Slot profile_slots[] = {
    {Py_tp_doc, "ProfileBase(manager)\n--\n\n"},
    {Py_tp_new, profile_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_methods, profile_methods},
    {Py_tp_members, profile_members},
    {0},
};

PyType_Spec profile_spec = {"kompute_c._core.ProfileBase", sizeof(Block), 0,
                            SEALED | Py_TPFLAGS_BASETYPE, profile_slots};
