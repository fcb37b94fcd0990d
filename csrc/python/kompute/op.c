// The op types, and the checks of their arguments.
#include "python/kompute/op.h"

#include "python/runtime/constants.h"

// clang-format off
#define OP(name, format, signature, doc, ...) \
    {"kompute_c." name, name, format ":" name, name "(" signature ")\n--\n\n" doc, {__VA_ARGS__, NULL}}

static struct {
    const char *qualified_name, *name, *format, *doc;
    char *parameters[3];
} OPS[OP_KIND_COUNT] = {
    [OP_SYNC_DEVICE] = OP("OpSyncDevice", "O", "tensors", "Copies host copies to the device.", "tensors"),
    [OP_SYNC_LOCAL] = OP("OpSyncLocal", "O", "tensors", "Copies device copies to the host.", "tensors"),
    [OP_COPY] = OP("OpCopy", "O", "tensors", "Copies the first tensor or image into the others.", "tensors"),
    [OP_BARRIER] = OP("OpMemoryBarrier", "O", "tensors", "Orders work on buffers that are reached by raw address.", "tensors"),
    [OP_DISPATCH] = OP("OpAlgoDispatch", "O|O", "algorithm, push_consts=()", "Runs an algorithm.", "algorithm", "push_consts"),
    [OP_MULT] = OP("OpMult", "OO", "tensors, algorithm", "Rebuilds an algorithm as out = a * b, and runs it.", "tensors", "algorithm"),
    [OP_COPY_REGION] = OP("OpTensorCopyRegion", "OO", "source, regions", "Copies parts of a tensor on the device.", "source", "regions"),
    [OP_SYNC_REGION_DEVICE] = OP("OpTensorSyncRegionDevice", "O", "regions", "Copies parts of host copies to the device.", "regions"),
    [OP_SYNC_REGION_LOCAL] = OP("OpTensorSyncRegionLocal", "O", "regions", "Copies parts of device copies to the host.", "regions"),
};
// clang-format on

static Memory *member(const Op *op, Py_ssize_t index) {
    return (Memory *)PyTuple_GetItem(op->members, index);
}

bool op_check(const Op *op, const Manager *manager) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(op->members); i++)
        if (!child_check_in(&member(op, i)->child, manager))
            return false;
    return !op->algorithm || algorithm_check(op->algorithm);
}

static bool set_tensors(Op *op, PyObject *tensors, Py_ssize_t least) {
    op->members = to_tuple(tensors, "tensors");
    if (!op->members)
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_Size(op->members); i++) {
        PyObject *tensor = (PyObject *)member(op, i);
        bool is_buffer_op = op->kind == OP_MULT;
        if (!(is_buffer_op ? IS(tensor, Tensor) : IS(tensor, Memory)) &&
            !(op->kind == OP_BARRIER && IS(tensor, Array)))
            return FAIL(raise_expected("each item of tensors",
                                       is_buffer_op ? "a Tensor" : "a Tensor or Image", tensor));
    }
    if (!PyTuple_Size(op->members))
        return FAIL(
            raise_value("%s got an empty list; it needs at least %zd", OPS[op->kind].name, least));
    return PyTuple_Size(op->members) >= least ||
           FAIL(raise_value("%s needs at least %zd tensors, but got %zd", OPS[op->kind].name, least,
                            PyTuple_Size(op->members)));
}

static bool check_alike(const Op *op) {
    const Memory *first = member(op, 0);
    const char *name = OPS[op->kind].name;
    for (Py_ssize_t i = 1; i < PyTuple_Size(op->members); i++) {
        const Memory *other = member(op, i);
        if (!PyArray_EquivTypes(first->dtype, other->dtype))
            return FAIL(raise_type("%s needs equal dtypes, but got %S and %S", name, first->dtype,
                                   other->dtype));
        if (first->size != other->size)
            return FAIL(raise_value("%s needs equal sizes, but got %zd and %zd", name, first->size,
                                    other->size));
        if (op->kind == OP_COPY && other == first)
            return FAIL(
                raise_value("OpCopy's source is also among its targets, which would overlap it"));
    }
    return true;
}

static bool warn_of_storage(const Op *op) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(op->members); i++)
        if (member(op, i)->type == MEMORY_STORAGE)
            return log_warning(
                "%s got a storage tensor, which has no host copy and so nothing to sync",
                OPS[op->kind].name);
    return true;
}

static bool set_dispatch(Op *op, PyObject *object, PyObject *push_consts) {
    if (!IS(object, Algorithm))
        return FAIL(raise_expected("algorithm", "an Algorithm", object));
    op->algorithm = (Algorithm *)NEW_REF(object);
    op->members = PyTuple_Pack(1, object);
    PyObject *shader = Py_XNewRef((PyObject *)op->algorithm->shader);
    if (op->members)
        op->push = shader && push_consts ? pack_push_list((Shader *)shader, push_consts) : NONE;
    DROP(shader);
    return op->push != NULL;
}

static bool set_mult(Op *op, PyObject *tensors, PyObject *model) {
    if (!IS(model, Algorithm))
        return FAIL(raise_expected("algorithm", "an Algorithm", model));
    if (!set_tensors(op, tensors, 3) || !check_alike(op) ||
        !op_check(op, ((Child *)model)->manager))
        return false;
    if (PyTuple_Size(op->members) != 3)
        return FAIL(raise_value("OpMult needs 3 tensors, but got %zd", PyTuple_Size(op->members)));
    // The op keeps an Algorithm of its own, since another OpMult may rebuild the model again.
    op->algorithm = algorithm_multiply((Algorithm *)model, op->members);
    op->push = NONE;
    Py_CLEAR(op->members);
    return op->algorithm && (op->members = PyTuple_Pack(1, model));
}

static bool set_up(Op *op, PyObject *first, PyObject *second) {
    switch (op->kind) {
    case OP_SYNC_DEVICE:
    case OP_SYNC_LOCAL:
        return set_tensors(op, first, 1) && warn_of_storage(op);
    case OP_COPY:
        return set_tensors(op, first, 2) && check_alike(op);
    case OP_BARRIER:
        return set_tensors(op, first, 1);
    case OP_DISPATCH:
        return set_dispatch(op, first, second);
    case OP_MULT:
        return set_mult(op, first, second);
    case OP_COPY_REGION:
        return op_set_regions(op, first, second);
    default:
        return op_set_regions(op, NULL, first) && warn_of_storage(op);
    }
}

static PyObject *op_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    int kind = 0;
    while (state.ops[kind] != type)
        kind++;
    PyObject *first = NULL, *second = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, OPS[kind].format, OPS[kind].parameters, &first,
                                     &second))
        return NULL;
    Op *op = (Op *)PyType_GenericAlloc(type, 0);
    if (!op)
        return NULL;
    op->kind = (OpKind)kind;
    if (!set_up(op, first, second) || !op_check(op, member(op, 0)->child.manager))
        Py_CLEAR(op);
    return (PyObject *)op;
}

static int traverse(Op *op, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)op));
    Py_VISIT(op->members);
    Py_VISIT(op->algorithm);
    return 0;
}

static void dealloc(Op *op) {
    PyObject_GC_UnTrack(op);
    DROP(op->members);
    DROP(op->algorithm);
    DROP(op->push);
    PyMem_Free(op->regions);
    free_instance(op);
}

PyTypeObject *op_type_new(OpKind kind) {
    PyType_Slot slots[] = {{Py_tp_doc, (void *)OPS[kind].doc},
                           {Py_tp_new, op_new},
                           {Py_tp_dealloc, dealloc},
                           {Py_tp_traverse, traverse},
                           {0}};
    PyType_Spec spec = {OPS[kind].qualified_name, sizeof(Op), 0, SEALED, slots};
    return (PyTypeObject *)PyType_FromSpecWithBases(&spec, (PyObject *)state.OpBase);
}

static PyType_Slot base_slots[] = {
    {Py_tp_doc, "The base of everything that a Sequence records."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {0},
};

PyType_Spec op_base_spec = {"kompute_c.OpBase", sizeof(Op), 0,
                            MADE_BY_MANAGER | Py_TPFLAGS_BASETYPE, base_slots};
