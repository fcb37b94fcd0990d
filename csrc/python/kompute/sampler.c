#include "python/kompute/sampler.h"

#include "python/runtime/arguments.h"

static const char *const FILTERS[KC_FILTERS] = {[KC_LINEAR] = "linear", [KC_NEAREST] = "nearest"};
static const char *const ADDRESS_MODES[KC_ADDRESS_MODES] = {
    [KC_CLAMP] = "clamp", [KC_REPEAT] = "repeat", [KC_MIRROR] = "mirror", [KC_BORDER] = "border"};

// The number of the name that was `given`, 0 if none was, or -1 with an error.
static int choose(PyObject *given, const char *what, const char *const *names, int count,
                  const char *listed) {
    if (given && !PyUnicode_Check(given)) {
        raise_expected(what, "a str", given);
        return -1;
    }
    for (int i = 0; i < count; i++)
        if (!given || PyUnicode_CompareWithASCIIString(given, names[i]) == 0)
            return i;
    raise_value("%s must be %s, not %R", what, listed, given);
    return -1;
}

static PyObject *sampler_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"filter", "address", NULL};
    PyObject *given[2] = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|OO:Sampler", names, &given[0], &given[1]))
        return NULL;
    int filter = choose(given[0], "filter", FILTERS, KC_FILTERS, "'linear' or 'nearest'");
    int address = filter < 0 ? -1
                             : choose(given[1], "address", ADDRESS_MODES, KC_ADDRESS_MODES,
                                      "'clamp', 'repeat', 'mirror' or 'border'");
    Sampler *self = address < 0 ? NULL : (Sampler *)PyType_GenericAlloc(type, 0);
    if (self)
        self->value = (kc_sampler){.filter = (unsigned)filter, .address = (unsigned)address};
    return (PyObject *)self;
}

static Py_hash_t hash(Sampler *self) {
    return self->value.filter * KC_ADDRESS_MODES + self->value.address;
}

static PyObject *compare(Sampler *self, PyObject *other, int operation) {
    if (!IS(other, Sampler) || (operation != Py_EQ && operation != Py_NE))
        return NEW_REF(Py_NotImplemented);
    return PyBool_FromLong((hash(self) == hash((Sampler *)other)) == (operation == Py_EQ));
}

static PyObject *sampler_repr(Sampler *self) {
    return PyUnicode_FromFormat("Sampler(filter='%s', address='%s')", FILTERS[self->value.filter],
                                ADDRESS_MODES[self->value.address]);
}

static PyObject *reduce(Sampler *self, PyObject *Py_UNUSED(unused)) {
    return Py_BuildValue("O(ss)", state.Sampler, FILTERS[self->value.filter],
                         ADDRESS_MODES[self->value.address]);
}

static PyObject *get_filter(Sampler *self, void *Py_UNUSED(unused)) {
    return PyUnicode_FromString(FILTERS[self->value.filter]);
}

static PyObject *get_address(Sampler *self, void *Py_UNUSED(unused)) {
    return PyUnicode_FromString(ADDRESS_MODES[self->value.address]);
}

static PyMethodDef methods[] = {METHOD_0("__reduce__", reduce, ""), {0}};

static PyGetSetDef getters[] = {
    GETTER("filter", get_filter, "'linear' or 'nearest'."),
    GETTER("address", get_address, "'clamp', 'repeat', 'mirror' or 'border'."),
    {0},
};

static PyType_Slot sampler_slots[] = {
    {Py_tp_doc, "Sampler(filter='linear', address='clamp')\n--\n\n"
                "How a shader reads between an Image's texels, and beyond its edges."},
    {Py_tp_new, sampler_new},
    {Py_tp_hash, hash},
    {Py_tp_richcompare, compare},
    {Py_tp_repr, sampler_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {0},
};

PyType_Spec sampler_spec = {"kompute_c.Sampler", sizeof(Sampler), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, sampler_slots};

PyObject *image_sampled(PyObject *image, ARGUMENTS) {
    PARSE(given, "sampled", 1, 1, {"sampler"});
    if (!IS(given[0], Sampler))
        return raise_expected("sampler", "a Sampler", given[0]);
    SampledImage *self = (SampledImage *)PyType_GenericAlloc(state.SampledImage, 0);
    if (self) {
        self->image = NEW_REF(image);
        self->sampler = (Sampler *)NEW_REF(given[0]);
    }
    return (PyObject *)self;
}

static PyObject *pair_repr(SampledImage *self) {
    return PyUnicode_FromFormat("%R.sampled(%R)", self->image, self->sampler);
}

static int traverse(SampledImage *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->image);
    return 0;
}

static void dealloc(SampledImage *self) {
    PyObject_GC_UnTrack(self);
    DROP(self->image);
    DROP(self->sampler);
    free_instance(self);
}

static PyMemberDef members[] = {
    {"image", T_OBJECT_EX, offsetof(SampledImage, image), READONLY, "The Image."},
    {"sampler", T_OBJECT_EX, offsetof(SampledImage, sampler), READONLY, "The Sampler."},
    {0},
};

static PyType_Slot pair_slots[] = {
    {Py_tp_doc, "An Image with a Sampler, for a combined binding, made by Image.sampled()."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, pair_repr},
    {Py_tp_members, members},
    {0},
};

PyType_Spec sampled_image_spec = {"kompute_c.SampledImage", sizeof(SampledImage), 0,
                                  MADE_BY_MANAGER, pair_slots};
