// Manager.__init__: from its arguments to an open device.
#include "python/runtime/arguments.h"
#include "python/runtime/blocking.h"
#include "python/runtime/manager.h"

typedef struct {
    kc_device_options options;
    PyObject *settings, *families, *extensions; // these own the options' strings
} Request;

static const char *to_text(PyObject *object, const char *what) {
    if (!PyUnicode_Check(object))
        return raise_expected(what, "a str", object);
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    return !text || strlen(text) == (size_t)size
               ? text
               : raise_value("%s must not contain a null character", what);
}

static bool choose_device(PyObject *device, kc_device_options *options) {
    options->index = -1;
    options->name = "";
    if (PyUnicode_Check(device))
        return (options->name = to_text(device, "device")) != NULL;
    if (device != Py_None && (!PyIndex_Check(device) || PyBool_Check(device)))
        return FAIL(raise_expected("device", "an index, part of a name or None", device));
    return device == Py_None || to_count(device, "the device index", &options->index);
}

static bool read_lists(Request *request, PyObject *families, PyObject *extensions) {
    kc_device_options *options = &request->options;
    request->families =
        is_given(families) ? to_tuple(families, "family_queue_indices") : PyTuple_New(0);
    if (!request->families)
        return false;
    request->extensions =
        is_given(extensions) ? to_tuple(extensions, "desired_extensions") : PyTuple_New(0);
    if (!request->extensions)
        return false;
    options->family_count = (size_t)PyTuple_Size(request->families);
    options->extension_count = (size_t)PyTuple_Size(request->extensions);
    int64_t *indices = PyMem_Calloc(options->family_count + 1, sizeof *indices);
    const char **names = (const char **)PyMem_Calloc(options->extension_count + 1, sizeof *names);
    options->families = indices;
    options->extensions = names;
    if (!indices || !names)
        return FAIL(PyErr_NoMemory());
    for (size_t i = 0; i < options->family_count; i++)
        if (!to_int64(PyTuple_GetItem(request->families, (Py_ssize_t)i), "a queue family index",
                      &indices[i]))
            return false;
    for (size_t i = 0; i < options->extension_count; i++)
        if (!(names[i] = to_text(PyTuple_GetItem(request->extensions, (Py_ssize_t)i),
                                 "an extension's name")))
            return false;
    return true;
}

static bool read_request(Request *request, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"device",
                            "family_queue_indices",
                            "desired_extensions",
                            "validation",
                            "printf",
                            "memory_limit",
                            "boost",
                            NULL};
    kc_device_options *options = &request->options;
    PyObject *device = Py_None, *families = NULL, *extensions = NULL, *validation = Py_None,
             *memory_limit = NULL;
    int prints = 0, validates = 0, boosts = 0;
    int64_t limit = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|OOO$OpOp:Manager", names, &device, &families,
                                     &extensions, &validation, &prints, &memory_limit, &boosts) ||
        (is_given(memory_limit) && !to_count(memory_limit, "memory_limit", &limit)))
        return false;
    if (is_given(memory_limit) && !limit)
        return FAIL(raise_value("memory_limit must be above 0, or None"));
    request->settings =
        call_up(UP_SETTINGS, "manager_settings", "(OOi)", device, validation, boosts);
    if (!request->settings || !PyArg_ParseTuple(request->settings, "Oppy", &device, &validates,
                                                &boosts, &options->cache_directory))
        return false;
    options->layers = (validates ? KC_LAYER_VALIDATION : 0u) | (prints ? KC_LAYER_PRINTF : 0u);
    options->boost = boosts;
    options->memory_limit = (uint64_t)limit;
    return choose_device(device, options) && read_lists(request, families, extensions);
}

int manager_init(Manager *self, PyObject *args, PyObject *kwargs) {
    if (self->initialized) {
        raise_error("the Manager is already initialized; make a new one");
        return -1;
    }
    self->initialized = true;
    Request request = {0};
    kc_device *device = NULL;
    if (read_request(&request, args, kwargs)) {
        WITHOUT_GIL(device = kc_device_open(&request.options));
        core(device != NULL);
    }
    self->device = device;
    self->initialized = device != NULL;
    PyMem_Free((void *)request.options.families);
    PyMem_Free((void *)request.options.extensions);
    DROP(request.settings);
    DROP(request.families);
    DROP(request.extensions);
    return device && log_driver_messages() ? 0 : -1;
}
