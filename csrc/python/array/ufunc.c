#include "python/array/ufunc.h"

#include "python/array/cache.h"
#include "python/array/output.h"
#include "python/array/reduction.h"
#include "python/runtime/capture.h"

// In a LoopRequest's options, above the casting rule; as in kompute_c/_planners/map.py.
#define MASKED 8

typedef struct {
    PyObject *const *inputs;
    PyObject *outs[KC_MAX_OPERANDS]; // each may be NULL
    PyObject *mask;                  // or NULL
    PyArray_Descr *dtype;            // or NULL
    PyObject *spelling;              // as in a LoopRequest
    NPY_CASTING casting;
} Call;

static PyObject *tuple_of(PyObject *const *items, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, items[i] ? NEW_REF(items[i]) : NONE);
    return tuple;
}

static PyObject *record(const Ufunc *self, const Call *call, PyObject *symbolic) {
    return PyObject_CallMethod(symbolic, "_record", "ONNOsO", self->rule,
                               tuple_of(call->inputs, self->nin), tuple_of(call->outs, self->nout),
                               call->dtype ? (PyObject *)call->dtype : Py_None,
                               casting_name(call->casting), call->mask ? call->mask : Py_None);
}

// Takes over `array`, which may be NULL, and gives the result of one of its methods.
static PyObject *then(PyObject *array, const char *method, PyObject *argument) {
    PyObject *result = !array     ? NULL
                       : argument ? PyObject_CallMethod(array, method, "(O)", argument)
                                  : PyObject_CallMethod(array, method, NULL);
    DROP(array);
    return result;
}

// numpy refuses negative integer exponents. Seeing those on the device means waiting for them,
// which a capture cannot do.
static bool check_exponents(Manager *manager, PyObject *given, PyObject *mask) {
    if (capture_of(manager) && (is_array(given) || (mask && is_array(mask))))
        return true;
    PyObject *zero = PyLong_FromLong(0);
    PyObject *exponents = is_array(given) ? NEW_REF(given) : PyArray_FROM_O(given);
    PyObject *negative = zero && exponents ? PyObject_RichCompare(exponents, zero, Py_LT) : NULL;
    PyObject *found = then(mask ? then(negative, "__and__", mask) : negative, "any", NULL);
    bool any = false, checked = found && to_truth(found, &any);
    DROP(found);
    DROP(exponents);
    DROP(zero);
    return checked &&
           (!any ||
            FAIL(value_error("expected integer exponents of at least 0, got a negative one")));
}

static bool survey(const Ufunc *self, const Call *call, Operands *operands) {
    bool surveyed = operands_survey(operands, call->mask);
    for (int i = 0; surveyed && i < self->nin + self->nout; i++)
        surveyed =
            operands_survey(operands, i < self->nin ? call->inputs[i] : call->outs[i - self->nin]);
    return surveyed;
}

// After the inputs come the mask and the outputs, whose values stay where the mask is false.
static bool add_operands(const Ufunc *self, const Call *call, Operands *operands) {
    for (int i = 0; i < self->nout; i++)
        if (call->outs[i] && !to_writable(call->outs[i], "out"))
            return false;
    for (int i = 0; i < self->nin; i++)
        if (!operands_add(operands, call->inputs[i], false))
            return false;
    bool added = operands_add(operands, call->mask ? call->mask : Py_True, false);
    for (int i = 0; added && call->mask && i < self->nout; i++)
        added = !call->outs[i] || operands_add(operands, call->outs[i], false);
    return added;
}

static PyObject *compute(const Ufunc *self, const Call *call, Operands *operands) {
    LoopRequest request = {.serial = self->serial,
                           .resolver = "map_loop",
                           .rule = self->rule,
                           .out_count = self->nout,
                           .outs = (Array *const *)call->outs,
                           .dtype = call->dtype,
                           .spelling = call->spelling,
                           .options = (uint8_t)(kc_min(call->casting, NPY_UNSAFE_CASTING) |
                                                (call->mask ? MASKED : 0))};
    const Loop *loop;
    PyObject *entry = find_loop(&request, operands, &loop), *results = NULL;
    if (entry && (loop->exponents < 0 ||
                  check_exponents(operands->manager, call->inputs[loop->exponents], call->mask)))
        results = run_map(loop, operands, request.outs);
    DROP(entry);
    return results;
}

static PyObject *apply(const Ufunc *self, const Call *call) {
    PyObject *last = self->shortcuts == Py_None ? NULL : call->inputs[self->nin - 1];
    if (last && (PyFloat_Check(last) || PyLong_Check(last))) {
        const Ufunc *shortcut = (Ufunc *)PyDict_GetItemWithError(self->shortcuts, last);
        if (!shortcut && PyErr_Occurred())
            return NULL;
        self = shortcut ? shortcut : self;
    }
    Operands operands;
    PyObject *results = NULL;
    if (operands_start(&operands, self->nin + 1 + self->nout) && survey(self, call, &operands)) {
        if (operands.symbolic)
            results = record(self, call, operands.symbolic);
        else if (add_operands(self, call, &operands))
            results = compute(self, call, &operands);
    }
    operands_end(&operands);
    return results;
}

static bool start_call(const Ufunc *self, Call *call, PyObject *const *inputs, PyObject *out) {
    call->inputs = inputs;
    call->mask = NULL;
    call->dtype = NULL;
    call->spelling = NULL;
    call->casting = NPY_SAME_KIND_CASTING;
    return unpack_outs(out, self->nout, call->outs);
}

PyObject *ufunc_apply(PyObject *ufunc, PyObject *const *inputs, PyObject *out) {
    Call call;
    return ufunc && start_call((Ufunc *)ufunc, &call, inputs, out) ? apply((Ufunc *)ufunc, &call)
                                                                   : NULL;
}

// `mask` may be NULL.
static PyObject *apply_masked(const Ufunc *self, Call *call, PyObject *mask) {
    if (mask && mask != Py_True && !(call->mask = to_mask(mask)))
        return NULL;
    PyObject *results = apply(self, call);
    DROP(call->mask);
    return results;
}

PyObject *ufunc_apply_where(PyObject *ufunc, PyObject *const *inputs, PyObject *out,
                            PyObject *mask) {
    Call call;
    return ufunc && start_call((Ufunc *)ufunc, &call, inputs, out)
               ? apply_masked((Ufunc *)ufunc, &call, mask)
               : NULL;
}

static PyObject *vector_call(PyObject *object, ARGUMENTS) {
    const Ufunc *self = (Ufunc *)object;
    const Signature keywords = {
        self->label, 0, 1, {"out", "where", "dtype", "casting", "order", "subok"}};
    Py_ssize_t extra = nargs - self->nin;
    if (extra < 0 || extra > self->nout)
        return forward_up(UP_METHODS, "ufunc_call_with_other_count", object, args, nargs, kwnames);
    // Several outputs may come one by one, after the inputs.
    bool spread = self->nout > 1 && extra > 0;
    PyObject *given[KC_COUNT(keywords.names)];
    Call call;
    if (!parse_arguments(&keywords, args + nargs - (spread ? 0 : extra), spread ? 0 : extra,
                         kwnames, given) ||
        !start_call(self, &call, args, given[0]))
        return NULL;
    if (given[4])
        return forward_up(UP_METHODS, "ufunc_call_in_order", object, args, nargs, kwnames);
    if (spread && given[0])
        return type_error("expected outputs either by position or as out, got both");
    for (Py_ssize_t i = 0; spread && i < extra; i++)
        call.outs[i] = is_given(args[self->nin + i]) ? args[self->nin + i] : NULL;
    for (int i = 0; i < self->nout; i++)
        if (!warn_of_lost_write(call.outs[i]))
            return NULL;
    if (!to_casting(given[3], &call.casting) || !to_optional_dtype(given[2], &call.dtype))
        return NULL;
    call.spelling = given[2];
    PyObject *results = apply_masked(self, &call, given[1]);
    DROP(call.dtype);
    return results;
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs) {
    return call_as_vector(vector_call, self, args, kwargs);
}

static PyObject *reduce(Ufunc *self, ARGUMENTS) {
    if (self->reduction != Py_None)
        return reduction_call(self->reduction, NULL, args, nargs, kwnames);
    return forward_up(UP_METHODS, "ufunc_reduce", (PyObject *)self, args, nargs, kwnames);
}

static PyObject *accumulate(PyObject *self, ARGUMENTS) {
    return forward_up(UP_METHODS, "ufunc_accumulate", self, args, nargs, kwnames);
}

static PyObject *reduceat(PyObject *self, ARGUMENTS) {
    return forward_up(UP_METHODS, "ufunc_reduceat", self, args, nargs, kwnames);
}

static PyObject *outer(PyObject *self, ARGUMENTS) {
    return forward_up(UP_METHODS, "ufunc_outer", self, args, nargs, kwnames);
}

static PyObject *at(PyObject *self, ARGUMENTS) {
    return forward_up(UP_METHODS, "ufunc_at", self, args, nargs, kwnames);
}

static bool are_shortcuts(PyObject *shortcuts, int nin, int nout) {
    PyObject *value, *ufunc;
    bool fit = PyDict_Check(shortcuts) && nin > 0;
    for (Py_ssize_t position = 0; fit && PyDict_Next(shortcuts, &position, &value, &ufunc);)
        fit = IS(ufunc, Ufunc) && ((Ufunc *)ufunc)->nin == nin && ((Ufunc *)ufunc)->nout == nout;
    return fit;
}

static bool take_label(Ufunc *self) {
    PyObject *name = PyObject_GetAttrString(self->rule, "name");
    PyObject *text = name ? PyUnicode_AsEncodedString(name, "ascii", "replace") : NULL;
    if (text)
        PyOS_snprintf(self->label, sizeof self->label, "%s", PyBytes_AsString(text));
    DROP(name);
    DROP(text);
    return text != NULL;
}

static PyObject *ufunc_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"rule", "nin", "nout", "reduction", "shortcuts", NULL};
    PyObject *rule, *reduction = Py_None, *shortcuts = Py_None;
    int nin, nout;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "Oii|OO:Ufunc", names, &rule, &nin, &nout,
                                     &reduction, &shortcuts))
        return NULL;
    if (nin < 0 || nout < 1 || nout > KC_MAX_OPERANDS)
        return value_error("one kernel writes 1 to %d arrays, got %d", KC_MAX_OPERANDS, nout);
    if ((reduction != Py_None && !IS(reduction, Reduction)) ||
        (shortcuts != Py_None && !are_shortcuts(shortcuts, nin, nout)))
        return type_error("expected a Reduction, and a dict of Ufuncs like this one");
    Ufunc *self = (Ufunc *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->serial = new_serial();
    self->rule = NEW_REF(rule);
    self->nin = nin;
    self->nout = nout;
    self->reduction = NEW_REF(reduction);
    if (!(self->shortcuts = shortcuts == Py_None ? NONE : PyDict_Copy(shortcuts)) ||
        !take_label(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(Ufunc *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->rule);
    Py_VISIT(self->reduction);
    Py_VISIT(self->shortcuts);
    Py_VISIT(self->dict);
    return 0;
}

static void dealloc(Ufunc *self) {
    PyObject_GC_UnTrack(self);
    if (self->weak_references)
        PyObject_ClearWeakRefs((PyObject *)self);
    DROP(self->rule);
    DROP(self->reduction);
    DROP(self->shortcuts);
    DROP(self->dict);
    free_instance(self);
}

PyObject *named_reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyObject_GetAttrString(self, "__name__");
}

PyObject *named_repr(PyObject *self) {
    PyObject *name = named_reduce(self, NULL);
    PyObject *text = name ? PyUnicode_FromFormat("<kompute_c %s %R>",
                                                 IS(self, Ufunc) ? "ufunc" : "function", name)
                          : NULL;
    DROP(name);
    return text;
}

static PyMethodDef methods[] = {
    METHOD("reduce", reduce,
           "($self, /, array, axis=0, dtype=None, out=None, keepdims=False, initial=None, "
           "where=True)\n--\n\nApplies the function between the elements along `axis`."),
    METHOD("accumulate", accumulate,
           "($self, /, array, axis=0, dtype=None, out=None)\n--\n\n"
           "As `reduce`, but keeps the result after each element."),
    METHOD("reduceat", reduceat,
           "($self, /, array, indices, axis=0, dtype=None, out=None)\n--\n\n"
           "Reduces each stretch along `axis` from one of `indices` to the next."),
    METHOD("outer", outer,
           "($self, A, B, /, **options)\n--\n\n"
           "Applies the function to each pair of an element of `A` and one of `B`."),
    METHOD("at", at,
           "($self, a, indices, b=None, /)\n--\n\n"
           "Applies the function to `a[indices]` in place, as often as each element is chosen."),
    METHOD_0("__reduce__", named_reduce, ""),
    {0},
};

static PyMemberDef members[] = {
    {"nin", T_INT, offsetof(Ufunc, nin), READONLY, "The number of inputs."},
    {"nout", T_INT, offsetof(Ufunc, nout), READONLY, "The number of outputs."},
    {"_rule", T_OBJECT_EX, offsetof(Ufunc, rule), READONLY, NULL},
    {"_reduction", T_OBJECT_EX, offsetof(Ufunc, reduction), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(Ufunc, dict), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Ufunc, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Ufunc(rule, nin, nout, reduction=None, shortcuts=None)\n--\n\n"},
    {Py_tp_new, ufunc_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_call, call},
    {Py_tp_repr, named_repr},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec ufunc_spec = {"kompute_c._core.Ufunc", sizeof(Ufunc), 0, SEALED, slots};
