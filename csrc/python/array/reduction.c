#include "python/array/reduction.h"

#include "python/array/cache.h"
#include "python/array/output.h"
#include "python/array/ufunc.h"

// Each reduction takes some of these, in an order of its own. A ufunc's `reduce` calls its first
// one `array`, and reduces axis 0 by default.
enum { VALUES, ARRAY, AXIS, DTYPE, OUT, KEEPDIMS, INITIAL, WHERE, DDOF, CORRECTION, MEAN };
#define PARAMETERS (MEAN + 1)
static const char *const NAMES[PARAMETERS] = {"a",    "array",      "axis",    "dtype",
                                              "out",  "keepdims",   "initial", "where",
                                              "ddof", "correction", "mean"};

// A LoopRequest's options; as in kompute_c/_planners/reduce.py.
enum { MASKED = 1, HAS_INITIAL = 2, LONG_AXES = 4 };

typedef struct {
    PyObject_HEAD
    uint64_t serial;
    PyObject *rule, *name;
    Signature signature;
    int parameters[PARAMETERS]; // what each of the signature's names is
    int inputs;                 // 0 for one array, else the length of a tuple of operands
    bool has_positions;         // so it takes one axis
    bool needs_elements;
    PyObject *warning; // for when there is nothing to divide by, or None if it never divides
    PyObject *dict;
} Reduction;

typedef struct {
    const Reduction *self;
    PyObject *given[PARAMETERS];
    Operands operands;
    Py_ssize_t inputs;
    Array *out;
    PyArray_Descr *dtype;
    bool keepdims;
    double ddof;
} Call;

static PyObject *given_options(const Call *call) {
    PyObject *options = PyDict_New();
    for (int i = AXIS; options && i < PARAMETERS; i++)
        if (call->given[i] && PyDict_SetItemString(options, NAMES[i], call->given[i]) < 0)
            Py_CLEAR(options);
    return options;
}

static PyObject *record(const Call *call, PyObject *symbolic) {
    return PyObject_CallMethod(symbolic, "_reduce", "OON", call->self->rule, call->given[VALUES],
                               given_options(call));
}

static PyObject *input(const Call *call, Py_ssize_t index) {
    return call->self->inputs ? PyTuple_GetItem(call->given[VALUES], index) : call->given[VALUES];
}

static bool survey(Call *call) {
    bool surveyed = true;
    for (Py_ssize_t i = 0; surveyed && i < call->inputs; i++)
        surveyed = input(call, i) && operands_survey(&call->operands, input(call, i));
    return surveyed && operands_survey(&call->operands, call->given[WHERE]) &&
           (call->operands.symbolic || (to_out(call->given[OUT], &call->out) &&
                                        operands_survey(&call->operands, (PyObject *)call->out)));
}

static bool to_double(PyObject *object, double *value) {
    *value = is_given(object) ? PyFloat_AsDouble(object) : 0;
    return *value != -1 || !PyErr_Occurred();
}

static bool read_options(Call *call) {
    PyObject **given = call->given;
    if (!to_truth(given[KEEPDIMS], &call->keepdims) || !to_double(given[DDOF], &call->ddof))
        return false;
    if (is_given(given[CORRECTION]) && call->ddof != 0)
        return FAIL(value_error("expected ddof or correction, got both (%S and %S)", given[DDOF],
                                given[CORRECTION]));
    return (!is_given(given[CORRECTION]) || to_double(given[CORRECTION], &call->ddof)) &&
           to_optional_dtype(given[DTYPE], &call->dtype);
}

// Takes over `number`, which may be NULL after a failure.
static bool add_number(Operands *operands, PyObject *number) {
    bool added = number && operands_add(operands, number, false);
    DROP(number);
    return added;
}

// The operands are the inputs, the mask, the initial value, the divisor and ddof.
static bool add_given_operands(Call *call) {
    Operands *operands = &call->operands;
    PyObject *mask = call->given[WHERE], *initial = call->given[INITIAL];
    for (Py_ssize_t i = 0; i < call->inputs; i++)
        if (!operands_add(operands, input(call, i), !call->self->inputs))
            return false;
    return operands_add(operands, mask ? mask : Py_True, false) &&
           add_number(operands, !initial            ? NEW_REF(Py_False)
                                : is_array(initial) ? array_numpy((Array *)initial, NULL, 0, NULL)
                                                    : NEW_REF(initial));
}

// The operands of a fused reduction are all read, so this needs no loop.
static bool find_shape(const Call *call, Shape *shape) {
    const Operand *items = call->operands.items;
    shape->ndim = 0;
    for (Py_ssize_t i = 0; i < call->inputs; i++)
        if (items[i].array && !kc_broadcast_shape(&shape->ndim, shape->dims, items[i].array->ndim,
                                                  items[i].array->shape))
            return FAIL(value_error("operands could not be broadcast together"));
    const Array *mask = items[call->inputs].array;
    kc_view view = mask ? array_view(mask) : (kc_view){0};
    return kc_view_broadcasts_to(&view, shape->ndim, shape->dims) || raise_unbroadcast(mask, shape);
}

static bool find_axes(const Call *call, int ndim, uint64_t *mask) {
    const Reduction *self = call->self;
    PyObject *axis = call->given[AXIS];
    Shape axes;
    bool is_several = is_given(axis) && (PyTuple_Check(axis) || PyList_Check(axis));
    if (is_several && self->has_positions)
        return FAIL(type_error("%S expected one axis or None, got %S", self->name, axis));
    // numpy lets most reductions name an axis of a 0-d array.
    bool lenient = !ndim && !is_several && self->warning == Py_None;
    bool found = to_axes(axis, lenient ? 1 : ndim, &axes, mask);
    *mask = lenient ? 0 : *mask;
    return found;
}

// Sets the result's shape, and gives the number of elements behind each of its own.
static int64_t reduce_shape(const Call *call, const Shape *shape, uint64_t axes, Shape *result) {
    int64_t count = 1;
    result->ndim = 0;
    for (int axis = 0; axis < shape->ndim; axis++) {
        bool is_reduced = axes >> axis & 1;
        count *= is_reduced ? shape->dims[axis] : 1;
        if (!is_reduced || call->keepdims)
            result->dims[result->ndim++] = is_reduced ? 1 : shape->dims[axis];
    }
    return count;
}

static bool raise_empty(const Call *call, const Shape *shape) {
    PyObject *dims = from_dims(shape->dims, shape->ndim);
    if (dims)
        value_error("%S of an empty sequence: axis %S of shape %S", call->self->name,
                    call->given[AXIS] ? call->given[AXIS] : Py_None, dims);
    DROP(dims);
    return false;
}

static PyObject *find_reduce_loop(Call *call, int64_t count, const Loop **loop) {
    const Reduction *self = call->self;
    double divisor = (double)count > call->ddof ? (double)count - call->ddof : 0;
    kc_traits traits;
    if (!add_number(&call->operands, PyFloat_FromDouble(divisor)) ||
        !add_number(&call->operands, PyFloat_FromDouble(call->ddof)) ||
        !find_traits(call->operands.manager, &traits))
        return NULL;
    LoopRequest request = {.serial = self->serial,
                           .resolver = "reduce_loop",
                           .rule = self->rule,
                           .out_count = 1,
                           .outs = &call->out,
                           .dtype = call->dtype,
                           .spelling = call->given[DTYPE],
                           .options = (call->given[WHERE] ? MASKED : 0) |
                                      (call->given[INITIAL] ? HAS_INITIAL : 0) |
                                      (count >= traits.narrow_limit ? LONG_AXES : 0)};
    PyObject *entry = find_loop(&request, &call->operands, loop);
    if (entry && divisor == 0 && self->warning != Py_None &&
        PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%S", self->warning) < 0)
        Py_CLEAR(entry);
    return entry;
}

static PyObject *compute(Call *call) {
    Shape shape, reduced;
    uint64_t axes;
    if (!read_options(call) || !add_given_operands(call) || !find_shape(call, &shape) ||
        !count_items(&shape, 1, &(Py_ssize_t){0}) || !find_axes(call, shape.ndim, &axes))
        return NULL;
    int64_t count = reduce_shape(call, &shape, axes, &reduced);
    if (!count && call->self->needs_elements && !call->given[INITIAL] && !raise_empty(call, &shape))
        return NULL;
    const Loop *loop;
    PyObject *entry = find_reduce_loop(call, count, &loop);
    if (!entry)
        return NULL;
    Array *inputs[KC_MAX_OPERANDS];
    for (int i = 0; i < loop->input_count; i++)
        inputs[i] = call->operands.items[loop->inputs[i]].array;
    Array *target = output_for(call->operands.manager, call->out, loop->outputs[0], &reduced,
                               &(OutputNeeds){.inputs = inputs, .input_count = loop->input_count});
    bool has_positions = call->self->has_positions;
    // Without keepdims, `[:, None]` gives the same view of the result.
    bool may_wait = (call->keepdims || shape.ndim > 1) && !call->out && !has_positions;
    Reducing how = {&shape, axes, has_positions, may_wait};
    if (target && !run_reduce(loop, &call->operands, &how, target))
        Py_CLEAR(target);
    DROP(entry);
    return deliver(target, call->out, NPY_UNSAFE_CASTING);
}

static bool read_arguments(Call *call, PyObject *first, ARGUMENTS) {
    const Reduction *self = call->self;
    PyObject *parsed[KC_COUNT(self->signature.names)], **given = call->given;
    if (!parse_method_arguments(&self->signature, first, args, nargs, kwnames, parsed))
        return false;
    for (int i = 0; self->signature.names[i]; i++)
        given[self->parameters[i]] = parsed[i];
    if (given[ARRAY]) {
        static PyObject *zero;
        if (!zero && !(zero = PyLong_FromLong(0)))
            return false;
        given[VALUES] = given[ARRAY];
        given[AXIS] = given[AXIS] ? given[AXIS] : zero;
    }
    given[WHERE] = given[WHERE] == Py_True ? NULL : given[WHERE];
    given[INITIAL] = is_given(given[INITIAL]) ? given[INITIAL] : NULL;
    given[MEAN] = is_given(given[MEAN]) ? given[MEAN] : NULL;
    return true;
}

PyObject *reduction_call(PyObject *self, PyObject *first, ARGUMENTS) {
    Call call = {.self = (Reduction *)self};
    if (!self || !read_arguments(&call, first, args, nargs, kwnames))
        return NULL;
    if (call.given[MEAN])
        return call_up(UP_METHODS, "spread_about_mean", "(OON)", self, call.given[VALUES],
                       given_options(&call));
    if (call.given[WHERE] && !(call.given[WHERE] = to_mask(call.given[WHERE])))
        return NULL;
    call.inputs = call.self->inputs ? call.self->inputs : 1;
    PyObject *result = NULL;
    if (operands_start(&call.operands, call.inputs + 4) && survey(&call))
        result = call.operands.symbolic ? record(&call, call.operands.symbolic) : compute(&call);
    operands_end(&call.operands);
    DROP(call.dtype);
    DROP(call.given[WHERE]);
    return result;
}

static PyObject *vector_call(PyObject *self, ARGUMENTS) {
    return reduction_call(self, NULL, args, nargs, kwnames);
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs) {
    return call_as_vector(vector_call, self, args, kwargs);
}

static bool read_signature(Reduction *self, PyObject *names) {
    Py_ssize_t count = PyTuple_Size(names);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *name = PyTuple_GetItem(names, i);
        int which = 0;
        while (which < PARAMETERS &&
               (!PyUnicode_Check(name) || PyUnicode_CompareWithASCIIString(name, NAMES[which])))
            which++;
        if (which == PARAMETERS || (which <= ARRAY) != (i == 0) ||
            count >= (Py_ssize_t)KC_COUNT(self->signature.names))
            return FAIL(value_error("a reduction cannot have the parameters %R", names));
        self->signature.names[i] = NAMES[which];
        self->parameters[i] = which;
    }
    self->signature.required = 1;
    self->signature.function = PyUnicode_AsUTF8AndSize(self->name, NULL);
    return self->signature.function &&
           ((self->signature.positional > 0 && self->signature.positional <= count) ||
            FAIL(value_error("a reduction takes its array by position")));
}

static PyObject *reduction_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"rule",       "name",          "parameters",
                               "positional", "has_positions", "needs_elements",
                               "warning",    "inputs",        NULL};
    PyObject *rule, *name, *names, *warning;
    int positional, has_positions, needs_elements, inputs;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OUO!ippOi:Reduction", keywords, &rule, &name,
                                     &PyTuple_Type, &names, &positional, &has_positions,
                                     &needs_elements, &warning, &inputs))
        return NULL;
    Reduction *self = (Reduction *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->serial = new_serial();
    self->rule = NEW_REF(rule);
    self->name = NEW_REF(name);
    self->warning = NEW_REF(warning);
    self->signature.positional = positional;
    self->inputs = (int)kc_most(inputs, 0);
    self->has_positions = has_positions;
    self->needs_elements = needs_elements;
    if (!read_signature(self, names))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(Reduction *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->rule);
    Py_VISIT(self->dict);
    return 0;
}

static void dealloc(Reduction *self) {
    PyObject_GC_UnTrack(self);
    DROP(self->rule);
    DROP(self->name);
    DROP(self->warning);
    DROP(self->dict);
    free_instance(self);
}

static PyMethodDef methods[] = {METHOD_0("__reduce__", named_reduce, ""), {0}};

static PyMemberDef members[] = {
    {"_rule", T_OBJECT_EX, offsetof(Reduction, rule), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(Reduction, dict), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Reduction(rule, name, parameters, positional, has_positions, needs_elements, "
                "warning, inputs)\n--\n\n"},
    {Py_tp_new, reduction_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_call, call},
    {Py_tp_repr, named_repr},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec reduction_spec = {"kompute_c._core.Reduction", sizeof(Reduction), 0, SEALED, slots};
