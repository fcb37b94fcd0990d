// Notices writes to arrays that are older than a call, which a trace of that call cannot repeat.
#include "python/array/array.h"

static uint64_t births;
static _Thread_local uint64_t oldest_written = UINT64_MAX;

uint64_t new_birth(void) {
    return ++births;
}

bool array_admits_write(const Array *array) {
    oldest_written = kc_min(oldest_written, array->birth);
    return array->writable;
}

PyObject *call_watching_writes(PyObject *Py_UNUSED(module), PyObject *function) {
    uint64_t start = new_birth(), before = oldest_written;
    oldest_written = UINT64_MAX;
    PyObject *result = PyObject_CallNoArgs(function);
    bool wrote_older = oldest_written < start;
    // This call may itself be watched.
    oldest_written = kc_min(oldest_written, before);
    return Py_BuildValue("NO", result, wrote_older ? Py_True : Py_False);
}
