#include "core/shader/bindings.h"
#include "python/runtime/shader.h"

static PyObject *string_at(const kc_shader *shader, uint32_t word) {
    const char *text = kc_spirv_string(&shader->spirv, word);
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *scalar_code(kc_scalar scalar) {
    return PyUnicode_FromFormat("%c%d", scalar.kind, scalar.size);
}

static bool append(PyObject *list, PyObject *item) {
    bool appended = item && PyList_Append(list, item) == 0;
    DROP(item);
    return appended;
}

static PyObject *describe_struct(const kc_shader *shader, const uint32_t *op) {
    const kc_spirv_id *id = &shader->spirv.ids[op[1]];
    PyObject *members = PyList_New(0);
    for (uint32_t i = 0; members && i < kc_word_count(op) - 2; i++) {
        const kc_spirv_member *member = &shader->spirv.members[id->first_member + i];
        if (!append(members, Py_BuildValue("NIIIii", string_at(shader, member->name), op[2 + i],
                                           member->offset, member->matrix_stride, member->row_major,
                                           member->non_writable)))
            Py_CLEAR(members);
    }
    return members ? Py_BuildValue("IsNN", op[1], "struct", string_at(shader, id->name), members)
                   : NULL;
}

// (id, kind, details...), or None for an instruction that is no such type.
static PyObject *describe_type(const kc_shader *shader, const uint32_t *op) {
    const kc_spirv_id *ids = shader->spirv.ids;
    switch (kc_opcode(op)) {
    case SpvOpTypeBool:
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        return Py_BuildValue("IsN", op[1], "scalar", scalar_code(kc_shader_scalar(shader, op[1])));
    case SpvOpTypeVector:
        return Py_BuildValue("IsII", op[1], "vector", op[2], op[3]);
    case SpvOpTypeMatrix:
        return Py_BuildValue("IsII", op[1], "matrix", op[2], op[3]);
    case SpvOpTypeArray:
        return Py_BuildValue("IsIKII", op[1], "array", op[2],
                             (unsigned long long)shader->defaults.values[op[3]],
                             ids[op[1]].array_stride, op[3]);
    case SpvOpTypeRuntimeArray:
        return Py_BuildValue("IsIOII", op[1], "array", op[2], Py_None, ids[op[1]].array_stride, 0);
    case SpvOpTypePointer:
        return Py_BuildValue("IsI", op[1], "pointer", op[3]);
    case SpvOpTypeImage:
        return Py_BuildValue("Is", op[1], "image");
    case SpvOpTypeStruct:
        return describe_struct(shader, op);
    default:
        return NONE;
    }
}

static bool describe_declarations(const kc_shader *shader, PyObject *types, PyObject *variables) {
    KC_FOR_DECLARATIONS(&shader->spirv, op) {
        uint32_t type;
        const kc_binding *binding = kc_binding_of(shader, op, &type);
        if (binding) {
            const kc_spirv_id *id = &shader->spirv.ids[op[2]];
            if (!append(variables, Py_BuildValue("nNI", (Py_ssize_t)(binding - shader->bindings),
                                                 string_at(shader, id->name), type)))
                return false;
        }
        PyObject *described = describe_type(shader, op);
        if (described == Py_None)
            DROP(described);
        else if (!append(types, described))
            return false;
    }
    return true;
}

PyObject *shader_describe(const kc_shader *shader) {
    PyObject *types = PyList_New(0), *variables = PyList_New(0), *bindings = PyList_New(0),
             *specs = PyList_New(0);
    bool whole =
        types && variables && bindings && specs && describe_declarations(shader, types, variables);
    for (uint32_t i = 0; whole && i < shader->binding_count; i++) {
        const kc_binding *binding = &shader->bindings[i];
        whole = append(bindings,
                       Py_BuildValue("IIiiiCis", binding->declared_set, binding->declared_index,
                                     (int)binding->kind, binding->writable, binding->used,
                                     binding->image_kind, binding->image_dims,
                                     kc_format_name(binding->image_format)));
    }
    for (size_t i = 0; whole && i < shader->spec_count; i++) {
        const kc_spec_constant *spec = &shader->specs[i];
        whole =
            append(specs, Py_BuildValue("INNK", spec->id,
                                        string_at(shader, shader->spirv.ids[spec->result].name),
                                        scalar_code(spec->type),
                                        (unsigned long long)shader->defaults.values[spec->result]));
    }
    const uint64_t *size = shader->defaults.local_size;
    PyObject *result = whole
                           ? Py_BuildValue("{sNsOsOsOsOsIs(KKK)}", "entry_point",
                                           PyUnicode_FromFormat("%s", shader->spirv.entry_name),
                                           "types", types, "variables", variables, "bindings",
                                           bindings, "specs", specs, "push_type", shader->push_type,
                                           "local_size", (unsigned long long)size[0],
                                           (unsigned long long)size[1], (unsigned long long)size[2])
                           : NULL;
    DROP(types);
    DROP(variables);
    DROP(bindings);
    DROP(specs);
    return result;
}
