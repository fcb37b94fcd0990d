// TensorRegion, and the checks of the ops that take regions.
#include "python/kompute/op.h"

typedef struct {
    PyObject_HEAD
    Memory *tensor;
    int64_t src_index, dst_index, count;
} TensorRegion;

static bool check_bounds(const char *which, int64_t index, int64_t count, const Memory *tensor) {
    return (index >= 0 && count <= tensor->size && index <= tensor->size - count) ||
           FAIL(raise_value("a region's %s range is out of bounds: %lld elements from index %lld, "
                            "in a tensor of %zd",
                            which, (long long)count, (long long)index, tensor->size));
}

static bool convert(const TensorRegion *given, Memory *source, Region *region) {
    Memory *target = given->tensor;
    if (given->count < 1)
        return FAIL(raise_value("a region's count must be at least 1, but is %lld",
                                (long long)given->count));
    if (!PyArray_EquivTypes(source->dtype, target->dtype))
        return FAIL(raise_type(
            "a region copy needs equal dtypes, but the source is %S and the destination %S",
            source->dtype, target->dtype));
    if (!check_bounds("source", given->src_index, given->count, source) ||
        !check_bounds("destination", given->dst_index, given->count, target))
        return false;
    int64_t itemsize = target->itemsize;
    *region =
        (Region){source,
                 target,
                 {(uint64_t)(given->src_index * itemsize), (uint64_t)(given->dst_index * itemsize),
                  (uint64_t)(given->count * itemsize)}};
    return true;
}

static int by_destination(const void *left, const void *right) {
    const Region *a = left, *b = right;
    uintptr_t first = (uintptr_t)a->target, second = (uintptr_t)b->target;
    if (first != second)
        return first < second ? -1 : 1;
    return (a->bytes.dstOffset > b->bytes.dstOffset) - (a->bytes.dstOffset < b->bytes.dstOffset);
}

static bool raise_overlap(const char *with, const Region *region, uint64_t offset) {
    return FAIL(raise_value("a region's writes overlap %s, at index %llu", with,
                            (unsigned long long)(offset / (uint64_t)region->target->itemsize)));
}

// Whether a write among the sorted `regions` lands in what `reader` reads from the same memory.
static bool check_read(const Region *regions, size_t count, const Region *reader) {
    Region end = {.target = reader->source,
                  .bytes.dstOffset = reader->bytes.srcOffset + reader->bytes.size};
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_destination(&regions[middle], &end) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const Region *before = low ? &regions[low - 1] : NULL;
    if (!before || before->target != reader->source ||
        before->bytes.dstOffset + before->bytes.size <= reader->bytes.srcOffset)
        return true;
    return raise_overlap("the source", before,
                         kc_max(before->bytes.dstOffset, reader->bytes.srcOffset));
}

static bool shares_memory(const Op *op, const Region *region) {
    return op->kind == OP_COPY_REGION || region->target->type == MEMORY_HOST ||
           region->target->type == MEMORY_DEVICE_AND_HOST;
}

static bool check_overlaps(Op *op) {
    Region *regions = op->regions;
    qsort(regions, op->region_count, sizeof *regions, by_destination);
    size_t kept = 0;
    for (size_t i = 0; i < op->region_count; i++) {
        const VkBufferCopy *bytes = &regions[i].bytes;
        if (i + 1 < op->region_count && regions[i + 1].target == regions[i].target &&
            regions[i + 1].bytes.dstOffset < bytes->dstOffset + bytes->size)
            return raise_overlap("another region's", &regions[i], regions[i + 1].bytes.dstOffset);
        // Syncing part of a tensor with one copy onto itself moves nothing.
        if (op->kind == OP_COPY_REGION || !shares_memory(op, &regions[i]) ||
            bytes->srcOffset != bytes->dstOffset)
            regions[kept++] = regions[i];
    }
    op->region_count = kept;
    for (size_t i = 0; i < kept; i++)
        if (shares_memory(op, &regions[i]) && !check_read(regions, kept, &regions[i]))
            return false;
    return true;
}

static bool read_regions(Op *op, Memory *source, PyObject *items) {
    Py_ssize_t count = PyTuple_Size(items);
    if (!count)
        return FAIL(raise_value("there are no regions: the list is empty"));
    op->regions = PyMem_Calloc((size_t)count, sizeof *op->regions);
    op->members = op->regions ? PyTuple_New(count + (source != NULL)) : PyErr_NoMemory();
    if (!op->members)
        return false;
    if (source)
        PyTuple_SetItem(op->members, count, NEW_REF(source));
    for (Py_ssize_t i = 0; i < count; i++) {
        TensorRegion *given = (TensorRegion *)PyTuple_GetItem(items, i);
        if (!IS(given, TensorRegion))
            return FAIL(
                raise_expected("each item of regions", "a TensorRegion", (PyObject *)given));
        PyTuple_SetItem(op->members, i, NEW_REF(given->tensor));
        if (!convert(given, source ? source : given->tensor, &op->regions[op->region_count++]))
            return false;
    }
    return true;
}

bool op_set_regions(Op *op, PyObject *source, PyObject *regions) {
    if (source && !IS(source, Tensor))
        return FAIL(raise_expected("source", "a Tensor", source));
    PyObject *items = to_tuple(regions, "regions");
    bool set = items && read_regions(op, (Memory *)source, items) && check_overlaps(op);
    DROP(items);
    return set;
}

static PyObject *region_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"tensor", "src_index", "dst_index", "count", NULL};
    PyObject *tensor, *src_index, *dst_index, *count;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OOOO:TensorRegion", names, &tensor, &src_index,
                                     &dst_index, &count))
        return NULL;
    if (!IS(tensor, Tensor))
        return raise_expected("tensor", "a Tensor", tensor);
    TensorRegion *self = (TensorRegion *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->tensor = (Memory *)NEW_REF(tensor);
    if (!to_int64(src_index, "src_index", &self->src_index) ||
        !to_int64(dst_index, "dst_index", &self->dst_index) ||
        !to_int64(count, "count", &self->count))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(TensorRegion *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->tensor);
    return 0;
}

static void dealloc(TensorRegion *self) {
    PyObject_GC_UnTrack(self);
    DROP(self->tensor);
    free_instance(self);
}

static PyMemberDef members[] = {
    {"tensor", T_OBJECT_EX, offsetof(TensorRegion, tensor), READONLY,
     "The tensor that is written."},
    {"src_index", T_LONGLONG, offsetof(TensorRegion, src_index), READONLY,
     "The first element read."},
    {"dst_index", T_LONGLONG, offsetof(TensorRegion, dst_index), READONLY,
     "The first element written."},
    {"count", T_LONGLONG, offsetof(TensorRegion, count), READONLY, "How many elements."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "TensorRegion(tensor, src_index, dst_index, count)\n--\n\nA part of a tensor, "
                "counted in elements."},
    {Py_tp_new, region_new},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_members, members},
    {0},
};

PyType_Spec tensor_region_spec = {"kompute_c.TensorRegion", sizeof(TensorRegion), 0, SEALED, slots};
