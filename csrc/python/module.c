// The module: its types, its functions, and its link to the package's glue.
#define KC_IMPORTS_NUMPY
#include "python/binding.h"

#include "core/disk_cache.h"
#include "core/glsl.h"
#include "python/array.h"
#include "python/blocking.h"
#include "python/devices.h"
#include "python/event.h"
#include "python/kernel.h"
#include "python/manager.h"
#include "python/mapping.h"
#include "python/op.h"
#include "python/sequence.h"

State state;

static bool is_subclass(PyObject *object, PyTypeObject *base) {
    return PyType_Check(object) && PyType_IsSubtype((PyTypeObject *)object, base);
}

static PyObject *install(PyObject *Py_UNUSED(module), PyObject *glue) {
    State filled = state;
    const struct {
        const char *name;
        PyObject **slot;
    } wanted[] = {
        {"Array", &filled.Array},
        {"Kernel", &filled.Kernel},
        {"known_shaders", &filled.known_shaders},
        {"ArgumentTypeError", &filled.ArgumentTypeError},
        {"Error", &filled.errors[KC_ERROR_OTHER]},
        {"ArgumentValueError", &filled.errors[KC_ERROR_VALUE]},
        {"ShaderError", &filled.errors[KC_ERROR_SHADER]},
        {"CompileError", &filled.errors[KC_ERROR_COMPILE]},
        {"NoDeviceError", &filled.errors[KC_ERROR_NO_DEVICE]},
        {"NoSuchDeviceError", &filled.errors[KC_ERROR_NO_SUCH_DEVICE]},
        {"DeviceLostError", &filled.errors[KC_ERROR_DEVICE_LOST]},
        {"OutOfMemoryError", &filled.errors[KC_ERROR_OUT_OF_MEMORY]},
    };
    // What an earlier import installed is kept alive, since its objects may still be about.
    for (size_t i = 0; i < KC_COUNT(wanted); i++)
        if (!(*wanted[i].slot = PyObject_GetAttrString(glue, wanted[i].name)))
            return NULL;
    if (!is_subclass(filled.Array, state.ArrayBase) ||
        !is_subclass(filled.Kernel, state.KernelBase) || !PyDict_Check(filled.known_shaders))
        return raise_kind(PyExc_TypeError, "this is not kompute_c's glue module");
    filled.glue = NEW_REF(glue);
    state = filled;
    return NONE;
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

static PyObject *compile_glsl(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *source, *preamble;
    if (!PyArg_ParseTuple(args, "yy", &source, &preamble))
        return NULL;
    size_t count = 0;
    uint32_t *words;
    WITHOUT_GIL(words = kc_glsl_compile(source, preamble, &count));
    return words ? to_bytes(words, count * sizeof *words) : raise_core();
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

static PyMethodDef functions[] = {
    {"install", install, METH_O, "install(glue, /)\n--\n\n"},
    {"list_devices", list_devices, METH_NOARGS,
     "list_devices()\n--\n\nEach Vulkan device's properties, in Vulkan's order."},
    {"build_info", build_info, METH_NOARGS, "build_info()\n--\n\n"},
    {"compile_glsl", compile_glsl, METH_VARARGS, "compile_glsl(source, preamble, /)\n--\n\n"},
    {"cache_load", cache_load, METH_VARARGS, "cache_load(directory, name, /)\n--\n\n"},
    {"cache_store", cache_store, METH_VARARGS, "cache_store(directory, name, payload, /)\n--\n\n"},
    {"inject_fault", inject_fault, METH_VARARGS, "inject_fault(kind, countdown, /)\n--\n\n"},
    {"host_allocations", host_allocations, METH_NOARGS, "host_allocations()\n--\n\n"},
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
    const struct {
        PyTypeObject **type;
        PyType_Spec *spec;
        PyTypeObject **base;
    } types[] = {
        {&state.ManagerBase, &manager_spec, NULL},
        {&state.Memory, &memory_spec, NULL},
        {&state.Tensor, &tensor_spec, &state.Memory},
        {&state.Image, &image_spec, &state.Memory},
        {&state.Algorithm, &algorithm_spec, NULL},
        {&state.Sequence, &sequence_spec, NULL},
        {&state.Event, &event_spec, NULL},
        {&state.Mapping, &mapping_spec, NULL},
        {&state.TensorRegion, &tensor_region_spec, NULL},
        {&state.OpBase, &op_base_spec, NULL},
        {&state.ArrayBase, &array_spec, NULL},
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
