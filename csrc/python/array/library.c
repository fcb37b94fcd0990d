#include "python/array/library.h"

#define AS_ROW(slot, name) {UP_NUMPY, #name},

static const struct {
    Upper module;
    const char *name;
} SOURCES[LIBRARY_COUNT] = {
    LIBRARY_NAMES(AS_ROW){UP_PLANNERS, "CAST"},
    {UP_DISPATCH, "IMPLEMENTATIONS"},
};

PyObject *library(LibraryName which) {
    static PyObject *fetched[LIBRARY_COUNT];
    if (fetched[which])
        return fetched[which];
    PyObject *object = upper_attribute(SOURCES[which].module, SOURCES[which].name);
    bool is_reduction = which >= LIBRARY_sum && which <= LIBRARY_all;
    // A user's patch of the namespace must not be taken for one of these.
    if (object && Py_TYPE(object) != (which == LIBRARY_IMPLEMENTATIONS ? &PyDict_Type
                                      : is_reduction                   ? state.Reduction
                                                                       : state.Ufunc)) {
        DROP(object);
        return raise_error("kompute_c.numpy.%s has been replaced", SOURCES[which].name);
    }
    return fetched[which] = object;
}

const char *library_name(LibraryName which) {
    return SOURCES[which].name;
}
