#include "python/array/loop.h"

#include "python/array/cache.h"

static void loop_free(Loop *loop) {
    for (int i = 0; i < loop->output_count; i++)
        DROP(loop->outputs[i]);
    DROP(loop->program);
    DROP(loop->body);
    PyMem_Free(loop);
}

static void capsule_free(PyObject *capsule) {
    loop_free(PyCapsule_GetPointer(capsule, NULL));
}

static bool read_numbers(Loop *loop, PyObject *numbers) {
    for (; loop->number_count < PyTuple_Size(numbers); loop->number_count++) {
        Number *number = &loop->numbers[loop->number_count];
        PyArray_Descr *dtype;
        int conversion;
        if (!PyArg_ParseTuple(PyTuple_GetItem(numbers, loop->number_count), "nO!i",
                              &number->operand, &PyArrayDescr_Type, &dtype, &conversion))
            return false;
        number->type = type_code(dtype);
        number->conversion = (Conversion)conversion;
        size_t size = number_bytes(number->type, number->conversion);
        number->offset = kc_align(loop->value_bytes, number->type.kind == 'c' ? size / 2 : size);
        loop->value_bytes = number->offset + size;
    }
    return true;
}

static bool read_arrays(Loop *loop, PyObject *inputs, PyObject *outputs) {
    Py_ssize_t count = PyTuple_Size(inputs) + PyTuple_Size(outputs);
    if (count > KC_MAX_OPERANDS)
        return FAIL(
            value_error("one kernel takes at most %d arrays, inputs and outputs together, got %zd",
                        KC_MAX_OPERANDS, count));
    for (; loop->input_count < PyTuple_Size(inputs); loop->input_count++)
        loop->inputs[loop->input_count] =
            PyLong_AsSsize_t(PyTuple_GetItem(inputs, loop->input_count));
    for (; loop->output_count < PyTuple_Size(outputs); loop->output_count++)
        loop->outputs[loop->output_count] =
            (PyArray_Descr *)NEW_REF(PyTuple_GetItem(outputs, loop->output_count));
    return !PyErr_Occurred();
}

PyObject *loop_new(PyObject *description) {
    PyObject *program, *inputs, *outputs, *numbers, *body, *capsule = NULL;
    int heavy, loops, weight, float_bits, waits, is_urgent, discards;
    Py_ssize_t exponents, state_bytes;
    Loop *loop = NULL;
    if (description &&
        PyArg_ParseTuple(description, "OO!O!O!ppnnOiippp", &program, &PyTuple_Type, &inputs,
                         &PyTuple_Type, &outputs, &PyTuple_Type, &numbers, &heavy, &loops,
                         &exponents, &state_bytes, &body, &weight, &float_bits, &waits, &is_urgent,
                         &discards) &&
        !(loop = PyMem_Calloc(1, sizeof *loop + (size_t)PyTuple_Size(numbers) * sizeof(Number))))
        PyErr_NoMemory();
    if (loop) {
        loop->serial = new_serial();
        loop->program = NEW_REF(program);
        loop->body = NEW_REF(body);
        loop->weight = weight;
        loop->waits = waits;
        loop->is_urgent = is_urgent;
        loop->discards = discards;
        loop->float_bits = float_bits;
        loop->cost = (kc_map_cost){heavy, loops};
        loop->exponents = exponents;
        loop->state_bytes = state_bytes;
        if (!read_arrays(loop, inputs, outputs) || !read_numbers(loop, numbers) ||
            !(capsule = PyCapsule_New(loop, NULL, capsule_free)))
            loop_free(loop);
        else
            loop->entry = capsule;
    }
    DROP(description);
    return capsule;
}

// Python's own types stand for the device's defaults, which may be narrower than their dtypes.
static bool asks_for_default(const LoopRequest *request) {
    const PyTypeObject *type = (PyTypeObject *)request->spelling;
    return type == &PyLong_Type || type == &PyFloat_Type || type == &PyComplex_Type;
}

static PyObject *loop_key(const LoopRequest *request, const Operands *operands) {
    size_t size = (2 + (size_t)request->out_count + (size_t)operands->count) * sizeof(TypeCode);
    TypeCode few[2 * FEW_OPERANDS], *codes = size <= sizeof few ? few : PyMem_Malloc(size);
    if (!codes)
        return PyErr_NoMemory();
    TypeCode *code = codes;
    *code++ = (TypeCode){.kind = (char)asks_for_default(request), .size = request->options};
    *code++ = type_code(request->dtype);
    for (int i = 0; i < request->out_count; i++)
        *code++ = type_code(request->outs[i] ? request->outs[i]->dtype : NULL);
    for (Py_ssize_t i = 0; i < operands->count; i++, code++) {
        *code = operands->items[i].code;
        // Kinds are letters, so the top bit is free.
        code->kind = (char)(code->kind | (operands->items[i].array ? 0x80 : 0));
    }
    PyObject *key = key_from(request->serial, codes, size);
    if (codes != few)
        PyMem_Free(codes);
    return key;
}

static PyObject *resolve(const LoopRequest *request, const Operands *operands) {
    PyObject *outs = PyTuple_New(request->out_count);
    for (int i = 0; outs && i < request->out_count; i++)
        PyTuple_SetItem(outs, i, request->outs[i] ? NEW_REF(request->outs[i]->dtype) : NONE);
    PyObject *kinds = outs ? operands_describe(operands) : NULL;
    PyObject *dtype = asks_for_default(request) ? request->spelling : (PyObject *)request->dtype;
    return call_up(UP_PLANNERS, request->resolver, "(OONNOi)", operands->manager, request->rule,
                   kinds, outs, dtype ? dtype : Py_None, request->options);
}

static bool warn_of_discarding(void) {
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *category = module ? PyObject_GetAttrString(module, "ComplexWarning") : NULL;
    bool warned =
        category &&
        !PyErr_WarnEx(category, "Casting complex values to real discards the imaginary part", 1);
    DROP(category);
    DROP(module);
    return warned;
}

PyObject *find_loop(const LoopRequest *request, const Operands *operands, const Loop **loop) {
    PyObject *key = loop_key(request, operands);
    PyObject *entry = key ? cache_find(operands->manager, key) : NULL;
    if (!entry && !PyErr_Occurred())
        entry = cache_store(operands->manager, key, loop_new(resolve(request, operands)));
    DROP(key);
    *loop = entry ? PyCapsule_GetPointer(entry, NULL) : NULL;
    if (entry && (*loop)->discards && !warn_of_discarding())
        Py_CLEAR(entry);
    return entry;
}

bool values_pack(Values *values, const Loop *loop, const Operands *operands) {
    memset(values->few, 0, sizeof values->few);
    values->bytes = loop->value_bytes <= sizeof values->few ? (char *)values->few
                                                            : PyMem_Calloc(1, loop->value_bytes);
    if (!values->bytes)
        return FAIL(PyErr_NoMemory());
    for (const Number *number = loop->numbers; number < loop->numbers + loop->number_count;
         number++)
        if (!convert_number(operands->items[number->operand].number, number->type,
                            number->conversion, values->bytes + number->offset))
            return false;
    return true;
}

void values_end(Values *values) {
    if (values->bytes != (char *)values->few)
        PyMem_Free(values->bytes);
}

static bool raise_mismatch(Array *const *arrays, int count) {
    PyObject *text = PyUnicode_FromString("operands could not be broadcast together with shapes");
    for (int i = 0; text && i < count; i++) {
        PyObject *shape = from_dims(arrays[i]->shape, arrays[i]->ndim), *before = text;
        text = shape ? PyUnicode_FromFormat("%U %S", before, shape) : NULL;
        DROP(shape);
        DROP(before);
    }
    if (text)
        PyErr_SetObject(PyExc_ValueError, text);
    DROP(text);
    return false;
}

bool broadcast_inputs(const Loop *loop, const Operands *operands, Array *const *outs,
                      Shape *shape) {
    Array *arrays[KC_MAX_OPERANDS];
    int listed = 0;
    for (int i = 0; i < loop->input_count; i++)
        arrays[listed++] = operands->items[loop->inputs[i]].array;
    for (int i = 0; i < loop->output_count; i++)
        if (outs[i])
            arrays[listed++] = outs[i];
    shape->ndim = 0;
    for (int i = 0; i < listed; i++)
        if (!kc_broadcast_shape(&shape->ndim, shape->dims, arrays[i]->ndim, arrays[i]->shape))
            return raise_mismatch(arrays, listed);
    return true;
}

bool copy_operand(Operand *operand) {
    Array *original = operand->array, *copy = array_copy(original);
    if (!copy)
        return false;
    operand->array = copy;
    DROP(original);
    return true;
}
