#include "python/array/engine.h"

#include "python/array/assign.h"
#include "python/array/gather.h"
#include "python/array/jit.h"
#include "python/array/join.h"
#include "python/array/launch.h"
#include "python/array/matmul.h"
#include "python/array/output.h"
#include "python/array/plan.h"
#include "python/array/reduction.h"
#include "python/array/ufunc.h"
#include "python/array/views.h"

static PyType_Slot symbolic_slots[] = {
    {Py_tp_doc, "An operand that stands for an array, and takes over the calls it is passed to."},
    {0},
};

static PyType_Spec symbolic_spec = {
    "kompute_c._core.Symbolic", sizeof(PyObject), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_BASETYPE, symbolic_slots};

#define POSITIONAL(name, function, signature)                                                      \
    {name, function, METH_VARARGS, name signature "\n--\n\n"}

static PyMethodDef functions[] = {
    METHOD("copy", library_copy,
           "(a, order='C', subok=False)\n--\n\nA new array with the values of `a`."),
    METHOD(
        "copyto", library_copyto,
        "(dst, src, casting='same_kind', where=True)\n--\n\n"
        "Writes `src`, broadcast and cast, into `dst` where the mask holds. The two may overlap."),
    METHOD("astype", library_astype,
           "(x, dtype, copy=True, *, casting='unsafe', order=None, subok=True, device=None)\n--\n\n"
           "`x` cast to `dtype`; `x` itself if `copy` is false and nothing needs to change."),
    METHOD(
        "matmul", library_matmul,
        "(a, b, /, out=None)\n--\n\n"
        "The matrix product over the last two axes; the others broadcast, and a vector has none."),
    METHOD("dot", library_dot,
           "(a, b, out=None)\n--\n\n"
           "Sums over the last axis of `a` and the last but one of `b`; a scalar just multiplies."),
    METHOD("concatenate", library_concatenate,
           "(arrays, /, axis=0, out=None, *, dtype=None, casting='same_kind')\n--\n\n"
           "The arrays one after another along `axis`; None flattens them first."),
    METHOD("stack", library_stack,
           "(arrays, axis=0, out=None, *, dtype=None, casting='same_kind')\n--\n\n"
           "Arrays of one shape, side by side along a new axis."),
    METHOD("output", library_output,
           "(manager, shape, dtype, out=None, *, source=None, alignment=0)\n--\n\n"),
    METHOD("deliver", library_deliver, "(result, out, casting='same_kind')\n--\n\n"),
    METHOD("run_plan", run_plan,
           "(planner, operands, options=None, numbers=b'', *, inlines=False)\n--\n\n"),
    METHOD_1("call_watching_writes", call_watching_writes, "(function, /)\n--\n\n"),
    POSITIONAL("check_writable", library_check_writable, "(array, name, /)"),
    POSITIONAL("gather", library_gather,
               "(table, axis, indices, shape, mode, by_lines, checks, /)"),
    POSITIONAL("library_kernel", library_kernel,
               "(manager, shader, label, subgroup_size, spills, /)"),
    POSITIONAL("walk", library_walk, "(manager, shape, strides, itemsize, alignment, /)"),
    POSITIONAL("choose_tiling", library_choose_tiling, "(manager, tiles, m, n, k, /)"),
    {0},
};

bool engine_add_to(PyObject *module) {
    const struct {
        PyTypeObject **type;
        PyType_Spec *spec;
    } types[] = {
        {&state.Array, &array_spec},         {&state.Ufunc, &ufunc_spec},
        {&state.Reduction, &reduction_spec}, {&state.Symbolic, &symbolic_spec},
        {&state.JitBase, &jit_spec},
    };
    for (size_t i = 0; i < KC_COUNT(types); i++) {
        if (!*types[i].type)
            *types[i].type = (PyTypeObject *)PyType_FromSpec(types[i].spec);
        if (!*types[i].type || PyModule_AddType(module, *types[i].type) < 0)
            return false;
    }
    // Pickles of release 0.1.0 have this name for Array.
    return PyModule_AddObjectRef(module, "ArrayBase", (PyObject *)state.Array) == 0 &&
           PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddFunctions(module, view_functions) == 0;
}
