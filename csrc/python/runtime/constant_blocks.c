// Nested Python values into a block of constants, as a Layout of kompute_c/_shader/layouts.py says.
#include "python/runtime/arguments.h"
#include "python/runtime/constants.h"

// The fields of those named tuples, which their lengths tell apart.
enum { GLSL };
enum { STRUCT_MEMBERS = 1, STRUCT_FIELDS };
enum { SCALAR_DTYPE = 1, SCALAR_TARGET, SCALAR_FIELDS };
enum { REPEAT_ITEM = 1, REPEAT_LENGTH, REPEAT_STRIDE, REPEAT_LENGTH_ID };
enum { MEMBER_NAME, MEMBER_OFFSET, MEMBER_LAYOUT };

static uint64_t number_at(PyObject *tuple, Py_ssize_t field) {
    PyObject *number = PyTuple_GetItem(tuple, field);
    return number == Py_None ? 0 : PyLong_AsUnsignedLongLong(number);
}

static bool is_number(PyObject *value) {
    return PyFloat_CheckExact(value) || PyLong_Check(value) || PyArray_IsScalar(value, Number);
}

static bool is_record(PyObject *value) {
    return PyArray_IsScalar(value, Void);
}

static bool is_mapping(PyObject *value) {
    return PyDict_Check(value) ||
           (!PyTuple_Check(value) && !PyList_Check(value) && !PyArray_Check(value) &&
            !is_number(value) && !is_record(value) && PyObject_HasAttrString(value, "keys"));
}

// How many items a value has, or -1 if it is no sequence. Never raises.
static Py_ssize_t count_of(PyObject *value) {
    if (PyTuple_CheckExact(value))
        return PyTuple_Size(value);
    if (PyArray_CheckExact(value))
        return PyArray_NDIM((PyArrayObject *)value) ? PyArray_DIM((PyArrayObject *)value, 0) : -1;
    if (is_number(value) || PyUnicode_Check(value) || PyBytes_Check(value) ||
        PyAnySet_Check(value) || is_mapping(value))
        return -1;
    Py_ssize_t count = PyObject_Size(value);
    if (count < 0)
        PyErr_Clear();
    return count;
}

static bool pack_number(const Block *block, PyObject *layout, uint64_t offset, PyObject *value,
                        const Name *name) {
    PyArray_Descr *dtype = (PyArray_Descr *)PyTuple_GetItem(layout, SCALAR_DTYPE);
    kc_scalar type = {dtype->kind, (uint8_t)PyDataType_ELSIZE(dtype)};
    if (offset + type.size > block->size)
        return refuse_constant(state.errors[KC_ERROR_SHADER], name, "lies outside its block");
    if (!is_number(value) && (count_of(value) >= 0 || is_mapping(value)))
        return refuse_constant(state.ArgumentTypeError, name, "is one %U, but got %R",
                               PyTuple_GetItem(layout, GLSL), value);
    return pack_scalar(value, type, name, block->bytes + offset);
}

// A tuple of the value's `count` items, which converting one of them cannot change.
static PyObject *to_items(PyObject *layout, uint64_t count, PyObject *value, const Name *name) {
    PyObject *glsl = PyTuple_GetItem(layout, GLSL), *items = NULL;
    Py_ssize_t got = count_of(value);
    if (got < 0) {
        bool is_struct = PyTuple_Size(layout) == STRUCT_FIELDS;
        refuse_constant(state.ArgumentTypeError, name, "is a %U and needs %s, not %R", glsl,
                        is_struct ? "a dict, a tuple or a record" : "a sequence", value);
        return NULL;
    }
    if ((uint64_t)got == count) {
        // Python's numbers are quicker to come by than numpy's rows and scalars.
        bool is_numeric = PyArray_Check(value) && PyArray_ISNUMBER((PyArrayObject *)value);
        PyObject *listed = is_numeric ? PyArray_ToList((PyArrayObject *)value) : NEW_REF(value);
        items = listed ? PySequence_Tuple(listed) : NULL;
        DROP(listed);
        if (!items || (uint64_t)(got = PyTuple_Size(items)) == count)
            return items;
    }
    DROP(items);
    refuse_constant(state.errors[KC_ERROR_VALUE], name, "is a %U of %llu items, but got %zd", glsl,
                    (unsigned long long)count, got);
    return NULL;
}

static bool pack_repeat(const Block *block, PyObject *layout, uint64_t offset, PyObject *value,
                        const Name *name) {
    uint64_t id = block->constants ? number_at(layout, REPEAT_LENGTH_ID) : 0;
    uint64_t length = id ? block->constants[id] : number_at(layout, REPEAT_LENGTH);
    uint64_t stride = number_at(layout, REPEAT_STRIDE);
    PyObject *item = PyTuple_GetItem(layout, REPEAT_ITEM);
    PyObject *items = to_items(layout, length, value, name);
    bool packed = items != NULL;
    for (uint64_t i = 0; packed && i < length; i++)
        packed = pack_value(block, item, offset + i * stride, PyTuple_GetItem(items, (Py_ssize_t)i),
                            name);
    DROP(items);
    return packed;
}

static PyObject *name_at(PyObject *members, Py_ssize_t index) {
    return PyTuple_GetItem(PyTuple_GetItem(members, index), MEMBER_NAME);
}

// Takes over `value`, which may be NULL after a failure.
static bool pack_member(const Block *block, PyObject *member, uint64_t offset, PyObject *value,
                        const Name *outer) {
    bool packed = value && pack_value(block, PyTuple_GetItem(member, MEMBER_LAYOUT),
                                      offset + number_at(member, MEMBER_OFFSET), value,
                                      &(Name){PyTuple_GetItem(member, MEMBER_NAME), outer});
    DROP(value);
    return packed;
}

// Whether a dict has exactly the members' names as its keys. False too after an error.
static bool names_members(PyObject *dict, PyObject *members) {
    Py_ssize_t count = PyTuple_Size(members);
    bool named = PyDict_Size(dict) == count;
    for (Py_ssize_t i = 0; named && i < count; i++)
        named = PyDict_GetItemWithError(dict, name_at(members, i)) != NULL;
    return named;
}

static bool refuse_names(PyObject *members, PyObject *dict, const Name *name) {
    PyObject *names = PyList_New(0);
    for (Py_ssize_t i = 0; names && i < PyTuple_Size(members); i++)
        append_new(&names, NEW_REF(name_at(members, i)));
    PyObject *keys = names ? PyDict_Keys(dict) : NULL;
    if (keys)
        refuse_constant(state.errors[KC_ERROR_VALUE], name, "has the members %R, but got %R", names,
                        keys);
    DROP(names);
    DROP(keys);
    return false;
}

// A record's fields as a dict of (dtype, offset), or NULL if `value` has none. Borrowed.
static PyObject *fields_of(PyObject *value) {
    PyArray_Descr *dtype = is_record(value) ? PyArray_DescrFromScalar(value) : NULL;
    PyObject *fields = dtype && PyDataType_HASFIELDS(dtype) ? PyDataType_FIELDS(dtype) : NULL;
    DROP(dtype);
    return fields;
}

// Subscripting a record takes longer than all the rest of a call.
static PyObject *read_field(PyObject *record, PyObject *name) {
    PyObject *field = PyDict_GetItem(fields_of(record), name);
    if (!field)
        return PyObject_GetItem(record, name);
    PyArray_Descr *dtype = (PyArray_Descr *)PyTuple_GetItem(field, 0);
    char *bytes;
    PyArray_ScalarAsCtype(record, (void *)&bytes);
    bytes += number_at(field, 1);
    if (PyDataType_ISNUMBER(dtype) && PyDataType_ISNOTSWAPPED(dtype))
        return PyArray_Scalar(bytes, dtype, NULL);
    return PyDataType_HASSUBARRAY(dtype) ? wrap_host_memory(bytes, dtype, 0, NULL, record)
                                         : PyObject_GetItem(record, name);
}

static bool pack_members(const Block *block, PyObject *layout, uint64_t offset, PyObject *value,
                         const Name *name) {
    PyObject *members = PyTuple_GetItem(layout, STRUCT_MEMBERS);
    Py_ssize_t count = PyTuple_Size(members);
    bool is_dict = PyDict_Check(value);
    PyObject *names = is_dict ? value : fields_of(value);
    bool by_name = names && names_members(names, members);
    if (names && !by_name && PyErr_Occurred())
        return false;
    // Slang and HLSL wrap a value in a struct of its own, which the caller should not have to.
    if (count == 1 && !by_name && count_of(value) != 1)
        return pack_member(block, PyTuple_GetItem(members, 0), offset, NEW_REF(value), name);
    if (is_dict && !by_name)
        return refuse_names(members, value, name);
    PyObject *items = by_name ? NULL : to_items(layout, (uint64_t)count, value, name);
    bool packed = by_name || items;
    for (Py_ssize_t i = 0; packed && i < count; i++) {
        PyObject *item = items     ? NEW_REF(PyTuple_GetItem(items, i))
                         : is_dict ? PyObject_GetItem(value, name_at(members, i))
                                   : read_field(value, name_at(members, i));
        packed = pack_member(block, PyTuple_GetItem(members, i), offset, item, name);
    }
    DROP(items);
    return packed;
}

// Makes any mapping a dict, and an array of one record that record.
static PyObject *simplify(PyObject *value) {
    PyArrayObject *array = PyArray_Check(value) ? (PyArrayObject *)value : NULL;
    if (array && PyDataType_HASFIELDS(PyArray_DESCR(array)) && PyArray_SIZE(array) == 1)
        return PyArray_Scalar(PyArray_DATA(array), PyArray_DESCR(array), value);
    if (PyDict_Check(value) || !is_mapping(value))
        return NEW_REF(value);
    PyObject *dict = PyDict_New();
    if (dict && PyDict_Update(dict, value) < 0)
        Py_CLEAR(dict);
    return dict;
}

bool pack_value(const Block *block, PyObject *layout, uint64_t offset, PyObject *value,
                const Name *name) {
    Py_ssize_t fields = PyTuple_Size(layout);
    if (fields == SCALAR_FIELDS)
        return pack_number(block, layout, offset, value, name);
    if (fields != STRUCT_FIELDS)
        return pack_repeat(block, layout, offset, value, name);
    PyObject *simple = simplify(value);
    bool packed = simple && pack_members(block, layout, offset, simple, name);
    DROP(simple);
    return packed;
}

bool pack_field(const Shader *shader, const Field *field, PyObject *value, char *push) {
    Name name = {.text = field->name};
    if (field->slot_count == 1 && is_number(value))
        return pack_scalar(value, field->slots->type, &name, push + field->slots->offset);
    return pack_value(&(Block){.bytes = push, .size = shader->core->push_bytes}, field->layout,
                      field->offset, value, &name);
}
