// The module: its types and its functions.
#define KC_IMPORTS_NUMPY
#include "python/runtime/binding.h"

#include "core/base/disk_cache.h"
#include "core/base/toolchain.h"
#include "python/array/dlpack_import.h"
#include "python/array/engine.h"
#include "python/runtime/blocking.h"
#include "python/runtime/devices.h"
#include "python/runtime/event.h"
#include "python/runtime/kernel.h"
#include "python/runtime/manager.h"
#include "python/runtime/mapping.h"
#include "python/kompute/op.h"
#include "python/kompute/sampler.h"
#include "python/runtime/sequence.h"
#include "python/runtime/with_blocks.h"

State state;

static bool find_errors(void) {
    static const char *const NAMES[] = {
        [KC_ERROR_OTHER] = "Error",
        [KC_ERROR_VALUE] = "ArgumentValueError",
        [KC_ERROR_SHADER] = "ShaderError",
        [KC_ERROR_COMPILE] = "CompileError",
        [KC_ERROR_NO_DEVICE] = "NoDeviceError",
        [KC_ERROR_NO_SUCH_DEVICE] = "NoSuchDeviceError",
        [KC_ERROR_DEVICE_LOST] = "DeviceLostError",
        [KC_ERROR_OUT_OF_MEMORY] = "OutOfMemoryError",
    };
    // Those of an earlier import are kept alive, since its objects may still be about.
    for (size_t kind = 0; kind < KC_COUNT(NAMES); kind++)
        if (!(state.errors[kind] = upper_attribute(UP_ERRORS, NAMES[kind])))
            return false;
    return (state.ArgumentTypeError = upper_attribute(UP_ERRORS, "ArgumentTypeError")) != NULL;
}

static PyObject *build_info(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    bool matrix = false, matrix2 = false, bfloat16 = false;
#ifdef VK_KHR_cooperative_matrix
    matrix = KC_GLSL_HAS_COOPERATIVE_MATRIX;
#endif
#ifdef VK_NV_cooperative_matrix2
    matrix2 = KC_GLSL_HAS_COOPERATIVE_MATRIX2;
#endif
#ifdef VK_KHR_shader_bfloat16
    bfloat16 = KC_GLSL_HAS_BFLOAT16;
#endif
    return Py_BuildValue("{sNsssNsNsNsN}", "glslang",
                         PyUnicode_FromFormat("%d.%d.%d", GLSLANG_VERSION_MAJOR,
                                              GLSLANG_VERSION_MINOR, GLSLANG_VERSION_PATCH),
                         "spirv_tools", kc_spirv_tools_version(), "vulkan_headers",
                         PyUnicode_FromFormat("1.%u.%d",
                                              VK_API_VERSION_MINOR(VK_HEADER_VERSION_COMPLETE),
                                              VK_HEADER_VERSION),
                         "cooperative_matrix", PyBool_FromLong(matrix), "cooperative_matrix2",
                         PyBool_FromLong(matrix2), "bfloat16", PyBool_FromLong(bfloat16));
}

// Takes over `memory`.
static PyObject *to_bytes(void *memory, size_t size) {
    PyObject *bytes = PyBytes_FromStringAndSize(memory, (Py_ssize_t)size);
    kc_free(memory);
    return bytes;
}

static PyObject *cache_load(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *directory, *name;
    if (!PyArg_ParseTuple(args, "ys", &directory, &name))
        return NULL;
    size_t size = 0;
    void *payload;
    WITHOUT_GIL(payload = kc_disk_cache_load(directory, name, &size));
    return payload ? to_bytes(payload, size) : NONE;
}

static PyObject *cache_store(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *directory, *name, *payload;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "ysy#", &directory, &name, &payload, &size))
        return NULL;
    WITHOUT_GIL(kc_disk_cache_store(directory, name, payload, (size_t)size));
    return NONE;
}

static PyObject *inject_fault(PyObject *Py_UNUSED(module), PyObject *args) {
    static const char *const KINDS[] = {[KC_FAULT_HOST] = "host",
                                        [KC_FAULT_VULKAN] = "vulkan",
                                        [KC_FAULT_LOSS] = "loss",
                                        [KC_FAULT_BARRIERS] = "barriers"};
    const char *kind;
    long long countdown;
    if (!PyArg_ParseTuple(args, "sL", &kind, &countdown))
        return NULL;
    for (int fault = KC_FAULT_HOST; fault <= KC_FAULT_BARRIERS; fault++)
        if (strcmp(kind, KINDS[fault]) == 0)
            return PyBool_FromLong(kc_fault_arm((kc_fault)fault, countdown));
    return raise_value("unknown kind of fault '%s'", kind);
}

static PyObject *host_allocations(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromLongLong(kc_live_allocations());
}

static PyObject *default_manager(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return call_up(UP_MANAGER, "default_manager", "()");
}

static PyMethodDef functions[] = {
    {"default_manager", default_manager, METH_NOARGS, "default_manager()\n--\n\n"},
    {"list_devices", list_devices, METH_NOARGS,
     "list_devices()\n--\n\nEach Vulkan device's properties, in Vulkan's order."},
    {"build_info", build_info, METH_NOARGS, "build_info()\n--\n\n"},
    {"cache_load", cache_load, METH_VARARGS, "cache_load(directory, name, /)\n--\n\n"},
    {"cache_store", cache_store, METH_VARARGS, "cache_store(directory, name, payload, /)\n--\n\n"},
    {"inject_fault", inject_fault, METH_VARARGS, "inject_fault(kind, countdown, /)\n--\n\n"},
    {"host_allocations", host_allocations, METH_NOARGS, "host_allocations()\n--\n\n"},
    DLPACK_IMPORT_FUNCTIONS,
    {0},
};

static int execute(PyObject *module) {
    static PyInterpreterState *owner;
    if (owner && owner != PyInterpreterState_Get()) {
        PyErr_SetString(PyExc_ImportError, "kompute_c supports one interpreter in a process");
        return -1;
    }
    if (PyArray_ImportNumPyAPI() < 0)
        return -1;
    if (!owner)
        (void)Py_AtExit(finish_at_exit);
    owner = PyInterpreterState_Get();
    forget_uppers();
    if (!find_errors() || !(state.known_shaders = PyDict_New()) ||
        PyModule_AddObjectRef(module, "known_shaders", state.known_shaders) < 0)
        return -1;
    const struct {
        PyTypeObject **type;
        PyType_Spec *spec;
        PyTypeObject **base;
    } types[] = {
        {&state.ManagerBase, &manager_spec, NULL},
        {&state.Memory, &memory_spec, NULL},
        {&state.Tensor, &tensor_spec, &state.Memory},
        {&state.Image, &image_spec, &state.Memory},
        {&state.Sampler, &sampler_spec, NULL},
        {&state.SampledImage, &sampled_image_spec, NULL},
        {&state.Algorithm, &algorithm_spec, NULL},
        {&state.Sequence, &sequence_spec, NULL},
        {&state.Capture, &capture_spec, NULL},
        {&state.ProfileBase, &profile_spec, NULL},
        {&state.Event, &event_spec, NULL},
        {&state.Mapping, &mapping_spec, NULL},
        {&state.TensorRegion, &tensor_region_spec, NULL},
        {&state.OpBase, &op_base_spec, NULL},
        {&state.KernelBase, &kernel_spec, NULL},
        {&state.Shader, &shader_spec, NULL},
    };
    // A second import reuses the types, so that objects of the first stay usable.
    for (size_t i = 0; i < KC_COUNT(types); i++) {
        PyTypeObject **type = types[i].type;
        if (!*type)
            *type = (PyTypeObject *)PyType_FromSpecWithBases(
                types[i].spec, types[i].base ? (PyObject *)*types[i].base : NULL);
        if (!*type || PyModule_AddType(module, *type) < 0)
            return -1;
    }
    for (int kind = 0; kind < OP_KIND_COUNT; kind++)
        if ((!state.ops[kind] && !(state.ops[kind] = op_type_new((OpKind)kind))) ||
            PyModule_AddType(module, state.ops[kind]) < 0)
            return -1;
    if (!engine_add_to(module))
        return -1;
    state.over = PyUnicode_InternFromString("over");
    state.groups = PyUnicode_InternFromString("groups");
    state.push = PyUnicode_InternFromString("push");
    return state.over && state.groups && state.push ? 0 : -1;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "kompute_c._core",
    .m_methods = functions,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void) { // NOLINT(bugprone-reserved-identifier)
    return PyModuleDef_Init(&definition);
}
