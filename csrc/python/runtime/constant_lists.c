// Constants given by position, as an Algorithm takes them, or by id.
#include <math.h>

#include "python/runtime/arguments.h"
#include "python/runtime/constants.h"

// The bits of every integer up to 700 million, read as a float32, are below this.
#define DISGUISE_LIMIT 1e-10

// Either bytes to pass bit for bit, or a tuple of values to convert.
typedef struct {
    PyObject *bits, *values;
    char plain_kind; // of the array of 4-byte numbers that `bits` came from, or 0
} Listed;

static bool read_array(PyArrayObject *array, Listed *listed) {
    bool structured = PyDataType_HASFIELDS(PyArray_DESCR(array));
    if (!structured && !(PyArray_ISNUMBER(array) && PyArray_ITEMSIZE(array) == 4)) {
        PyObject *flat = PyArray_Ravel(array, NPY_CORDER);
        listed->values = flat ? PySequence_Tuple(flat) : NULL;
        DROP(flat);
        return listed->values != NULL;
    }
    PyArray_Descr *native = to_device_dtype((PyObject *)PyArray_DESCR(array));
    PyObject *packed = native ? PyArray_FromArray(array, native, NPY_ARRAY_C_CONTIGUOUS) : NULL;
    if (packed)
        listed->bits = PyBytes_FromStringAndSize(PyArray_DATA((PyArrayObject *)packed),
                                                 PyArray_NBYTES((PyArrayObject *)packed));
    DROP(packed);
    listed->plain_kind = (char)(structured ? 0 : PyArray_DESCR(array)->kind);
    return listed->bits != NULL;
}

static bool read_listed(PyObject *constants, const char *what, Listed *listed) {
    *listed = (Listed){0};
    if (!is_given(constants))
        return (listed->values = PyTuple_New(0)) != NULL;
    if (PyBytes_Check(constants) || PyByteArray_Check(constants) || PyMemoryView_Check(constants))
        return (listed->bits = PyBytes_FromObject(constants)) != NULL;
    if (!PyArray_Check(constants) && !PyArray_IsScalar(constants, Generic)) {
        if (PyDict_Check(constants) || PyAnySet_Check(constants))
            return FAIL(raise_expected(what, "a list, an array or bytes", constants));
        return (listed->values = to_tuple(constants, what)) != NULL;
    }
    PyObject *array = PyArray_FromAny(constants, NULL, 0, 0, NPY_ARRAY_ENSUREARRAY, NULL);
    bool read = array && read_array((PyArrayObject *)array, listed);
    DROP(array);
    return read;
}

static bool is_empty(const Listed *listed) {
    return (listed->bits ? PyBytes_Size(listed->bits) : PyTuple_Size(listed->values)) == 0;
}

static bool matches(const Listed *listed, kc_scalar type) {
    return type.size == 4 &&
           (type.kind == listed->plain_kind || (type.kind == 'b' && listed->plain_kind != 'f'));
}

static bool warn_of_dtype(const Listed *listed, const char *what) {
    const char *dtype = listed->plain_kind == 'f'   ? "float32"
                        : listed->plain_kind == 'i' ? "int32"
                                                    : "uint32";
    return !listed->plain_kind ||
           log_warning("%s is a %s array, which passes bit for bit, but the shader declares no %s "
                       "constant; pass a list to convert by value",
                       what, dtype, dtype);
}

// kp makes a list into floats, so its users pass an integer as the float that has its bits.
static bool pack_listed(PyObject *value, kc_scalar type, const Name *name, void *destination) {
    bool is_float = type.kind != 'f' && (PyFloat_Check(value) || PyArray_IsScalar(value, Floating));
    double real = is_float ? PyFloat_AsDouble(value) : 0;
    if (real == -1 && PyErr_Occurred())
        return false;
    uint32_t bits = 0;
    if (fabs(real) < DISGUISE_LIMIT)
        memcpy(&bits, &(float){(float)real}, sizeof bits);
    if (!(bits & INT32_MAX))
        return pack_scalar(value, type, name, destination);
    PyObject *whole =
        PyLong_FromLongLong(type.kind == 'i' ? (int64_t)(int32_t)bits : (int64_t)bits);
    bool packed = whole && pack_scalar(whole, type, name, destination);
    DROP(whole);
    return packed;
}

Py_ssize_t fields_needed(const Shader *shader) {
    return (Py_ssize_t)kc_min(shader->core->spirv.push_members_used, (uint64_t)shader->field_count);
}

static bool raise_missing(const Field *field, Py_ssize_t given, const char *unit) {
    return FAIL(raise_value("push constant %R is missing: push_consts has only %zd %s", field->name,
                            given, unit));
}

static bool push_bits(const Shader *shader, const Listed *listed, char *push) {
    Py_ssize_t size = PyBytes_Size(listed->bits);
    bool declared = !shader->slot_count;
    for (Py_ssize_t f = 0; f < shader->field_count; f++) {
        const Field *field = &shader->fields[f];
        for (const Slot *slot = field->slots; slot < field->slots + field->slot_count; slot++) {
            declared |= matches(listed, slot->type);
            if (f < fields_needed(shader) && slot->offset + slot->type.size > size)
                return raise_missing(field, size, "bytes");
        }
    }
    memcpy(push, PyBytes_AsString(listed->bits), kc_min((uint64_t)size, shader->core->push_bytes));
    return declared || warn_of_dtype(listed, "push_consts");
}

static bool push_values(const Shader *shader, PyObject *values, char *push) {
    Py_ssize_t count = PyTuple_Size(values), words = shader->core->push_bytes / 4;
    bool by_word = count >= words;
    for (Py_ssize_t i = 0; i < shader->slot_count; i++)
        by_word &= shader->slots[i].offset % 4 == 0;
    for (Py_ssize_t f = 0; f < shader->field_count; f++) {
        const Field *field = &shader->fields[f];
        for (const Slot *slot = field->slots; slot < field->slots + field->slot_count; slot++) {
            Py_ssize_t index = by_word ? slot->offset / 4 : slot - shader->slots;
            if (index >= count)
                return f >= fields_needed(shader) || raise_missing(field, count, "values");
            if (!pack_listed(PyTuple_GetItem(values, index), slot->type,
                             &(Name){.text = field->name}, push + slot->offset))
                return false;
        }
    }
    return true;
}

PyObject *pack_push_list(const Shader *shader, PyObject *constants) {
    Listed listed;
    if (!read_listed(constants, "push_consts", &listed))
        return NULL;
    uint32_t size = shader->core->push_bytes;
    PyObject *packed = is_empty(&listed) || !size ? NONE : PyBytes_FromStringAndSize(NULL, size);
    if (packed && packed != Py_None) {
        char *push = memset(PyBytes_AsString(packed), 0, size);
        if (!(listed.bits ? push_bits(shader, &listed, push)
                          : push_values(shader, listed.values, push)))
            Py_CLEAR(packed);
    }
    DROP(listed.bits);
    DROP(listed.values);
    return packed;
}

// The next entry of `packed`, for `spec`; NULL if an earlier declaration has that id too.
static kc_spec_value *add_spec(SpecValues *packed, const kc_spec_constant *spec) {
    if (packed->count && packed->values[packed->count - 1].id == spec->id)
        return NULL;
    kc_spec_value *value = &packed->values[packed->count++];
    *value = (kc_spec_value){.id = spec->id, .size = spec->type.size};
    return value;
}

static bool spec_value(const Shader *shader, const kc_spec_constant *spec, PyObject *object,
                       bool listed, SpecValues *packed) {
    kc_spec_value *value = add_spec(packed, spec);
    if (!value)
        return true;
    const char *text =
        kc_spirv_string(&shader->core->spirv, shader->core->spirv.ids[spec->result].name);
    PyObject *name =
        *text ? PyUnicode_FromFormat("%s", text) : PyUnicode_FromFormat("constant_id %u", spec->id);
    bool converted = name && (listed ? pack_listed : pack_scalar)(
                                 object, spec->type, &(Name){.text = name}, &value->bits);
    DROP(name);
    return converted;
}

// Constants lie end to end in order of id, and an id that is not declared takes 4 bytes.
static bool spec_bits(const kc_shader *shader, const Listed *listed, SpecValues *packed) {
    int64_t excess = 0, size = PyBytes_Size(listed->bits);
    bool declared = false;
    for (const kc_spec_constant *spec = shader->specs; spec < shader->specs + shader->spec_count;
         spec++) {
        int64_t offset = (int64_t)spec->id * 4 + excess;
        if (offset >= size)
            break;
        if (spec->type.size != 4 && (listed->plain_kind || offset + spec->type.size > size))
            return FAIL(
                raise_type("constant_id %u has %d bytes, so spec_consts cannot set it bit for bit; "
                           "pass a list",
                           spec->id, spec->type.size));
        if (offset + spec->type.size > size)
            return FAIL(raise_value("spec_consts ends in the middle of constant_id %u", spec->id));
        kc_spec_value *value = add_spec(packed, spec);
        if (!value)
            continue;
        memcpy(&value->bits, PyBytes_AsString(listed->bits) + offset, value->size);
        if (spec->type.kind == 'b')
            value->bits = value->bits != 0;
        excess += spec->type.size - 4;
        declared |= matches(listed, spec->type);
    }
    return declared || !packed->count || warn_of_dtype(listed, "spec_consts");
}

static bool begin_specs(const Shader *shader, SpecValues *packed) {
    *packed =
        (SpecValues){.values = PyMem_Calloc(shader->core->spec_count + 1, sizeof *packed->values)};
    return packed->values || FAIL(PyErr_NoMemory());
}

bool pack_spec_list(const Shader *shader, PyObject *constants, SpecValues *packed) {
    const kc_shader *module = shader->core;
    Listed listed;
    if (!begin_specs(shader, packed) || !read_listed(constants, "spec_consts", &listed))
        return false;
    bool whole = !listed.bits || !module->spec_count || spec_bits(module, &listed, packed);
    for (size_t i = 0; whole && listed.values && i < module->spec_count; i++)
        if (module->specs[i].id < PyTuple_Size(listed.values))
            whole = spec_value(shader, &module->specs[i],
                               PyTuple_GetItem(listed.values, module->specs[i].id), true, packed);
    DROP(listed.bits);
    DROP(listed.values);
    return whole;
}

bool pack_spec_dict(const Shader *shader, PyObject *constants, SpecValues *packed) {
    bool whole = begin_specs(shader, packed);
    for (size_t i = 0; whole && i < shader->core->spec_count; i++) {
        PyObject *id = PyLong_FromUnsignedLong(shader->core->specs[i].id);
        PyObject *value = id ? Py_XNewRef(PyDict_GetItemWithError(constants, id)) : NULL;
        whole = value ? spec_value(shader, &shader->core->specs[i], value, false, packed)
                      : !PyErr_Occurred();
        DROP(value);
        DROP(id);
    }
    return whole;
}
