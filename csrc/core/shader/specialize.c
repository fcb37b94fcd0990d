#include "core/shader/specialize.h"

#include <inttypes.h>

#define HUGE_SIZE ((uint64_t)1 << 62)

static uint64_t saturated_product(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? HUGE_SIZE : kc_min(product, HUGE_SIZE);
}

static uint64_t saturated_sum(uint64_t a, uint64_t b) {
    return kc_min(kc_min(a, HUGE_SIZE) + kc_min(b, HUGE_SIZE), HUGE_SIZE);
}

static uint32_t bits_of_type(const kc_spirv *spirv, uint32_t type) {
    const uint32_t *op = kc_spirv_definition(spirv, type);
    return kc_opcode(op) == SpvOpTypeInt && op[2] >= 1 && op[2] < 64 ? op[2] : 64;
}

static int64_t signed_value(const kc_spirv *spirv, const uint64_t *values, uint32_t id) {
    const uint32_t *op = kc_spirv_definition(spirv, id);
    uint32_t type = kc_word_count(op) > 2 && op[1] < spirv->bound ? op[1] : 0;
    uint32_t spare = 64 - bits_of_type(spirv, type);
    return (int64_t)(values[id] << spare) >> spare;
}

static uint64_t signed_division(uint32_t opcode, int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return opcode == SpvOpSDiv && b ? 0 - (uint64_t)a : 0;
    if (opcode == SpvOpSDiv)
        return (uint64_t)(a / b);
    int64_t rest = a % b;
    return (uint64_t)(opcode == SpvOpSMod && rest && (rest < 0) != (b < 0) ? rest + b : rest);
}

static uint64_t extract(const kc_spirv *spirv, const uint64_t *values, uint32_t composite,
                        uint32_t index) {
    const uint32_t *op = kc_spirv_definition(spirv, composite);
    bool listed =
        kc_opcode(op) == SpvOpConstantComposite || kc_opcode(op) == SpvOpSpecConstantComposite;
    return listed && index < kc_word_count(op) - 3 ? values[op[3 + index]] : 1;
}

// An operation not known here gives 1, which passes every check and leaves it to the driver.
static uint64_t operate(const kc_spirv *spirv, const uint64_t *values, const uint32_t *op) {
    uint32_t ids[3] = {0};
    for (uint32_t i = 0; i < 3 && 4 + i < kc_word_count(op); i++)
        ids[i] = op[4 + i] < spirv->bound ? op[4 + i] : 0;
    uint64_t a = values[ids[0]], b = values[ids[1]];
    int64_t sa = signed_value(spirv, values, ids[0]), sb = signed_value(spirv, values, ids[1]);
    // clang-format off
    switch (op[3]) {
    case SpvOpUConvert: return a;
    case SpvOpSConvert: return (uint64_t)sa;
    case SpvOpSNegate: return 0 - a;
    case SpvOpNot: return ~a;
    case SpvOpIAdd: return a + b;
    case SpvOpISub: return a - b;
    case SpvOpIMul: return a * b;
    case SpvOpUDiv: return b ? a / b : 0;
    case SpvOpUMod: return b ? a % b : 0;
    case SpvOpSDiv: case SpvOpSRem: case SpvOpSMod: return signed_division(op[3], sa, sb);
    case SpvOpShiftLeftLogical: return a << (b & 63);
    case SpvOpShiftRightLogical: return a >> (b & 63);
    case SpvOpShiftRightArithmetic: return (uint64_t)(sa >> (b & 63));
    case SpvOpBitwiseOr: case SpvOpLogicalOr: return a | b;
    case SpvOpBitwiseAnd: case SpvOpLogicalAnd: return a & b;
    case SpvOpBitwiseXor: return a ^ b;
    case SpvOpLogicalNot: return !a;
    case SpvOpSelect: return a ? b : values[ids[2]];
    case SpvOpIEqual: case SpvOpLogicalEqual: return a == b;
    case SpvOpINotEqual: case SpvOpLogicalNotEqual: return a != b;
    case SpvOpULessThan: return a < b;
    case SpvOpSLessThan: return sa < sb;
    case SpvOpUGreaterThan: return a > b;
    case SpvOpSGreaterThan: return sa > sb;
    case SpvOpULessThanEqual: return a <= b;
    case SpvOpSLessThanEqual: return sa <= sb;
    case SpvOpUGreaterThanEqual: return a >= b;
    case SpvOpSGreaterThanEqual: return sa >= sb;
    case SpvOpCompositeExtract: return kc_word_count(op) == 6 ? extract(spirv, values, ids[0], op[5]) : 1;
    default: return 1;
    }
    // clang-format on
}

static void evaluate_constant(const kc_spirv *spirv, const uint32_t *op, const kc_spec_value *given,
                              size_t given_count, uint64_t *values) {
    uint32_t opcode = kc_opcode(op);
    uint64_t value = opcode == SpvOpConstantTrue || opcode == SpvOpSpecConstantTrue;
    if (opcode == SpvOpConstant || opcode == SpvOpSpecConstant)
        value = op[3] | (kc_word_count(op) > 4 ? (uint64_t)op[4] << 32 : 0);
    if (opcode == SpvOpSpecConstantOp)
        value = operate(spirv, values, op);
    const kc_spirv_id *id = &spirv->ids[op[2]];
    for (size_t i = 0; id->has_spec_id && i < given_count; i++)
        if (given[i].id == id->spec_id)
            value = given[i].bits;
    values[op[2]] = value & (UINT64_MAX >> (64 - bits_of_type(spirv, op[1])));
}

static bool measure_type(const kc_spirv *spirv, const uint32_t *op, uint64_t *values) {
    uint64_t size = 0;
    switch (kc_opcode(op)) {
    case SpvOpTypeBool:
        size = 4;
        break;
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        size = op[2] / 8;
        break;
    case SpvOpTypePointer:
        size = 8;
        break;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
        size = saturated_product(values[op[2]], op[3]);
        break;
    case SpvOpTypeArray:
        if (signed_value(spirv, values, op[3]) < 1 && values[op[3]] - 1 >= UINT16_MAX)
            return kc_fail(KC_ERROR_SHADER,
                           "with these specialization constants an array has length %" PRId64,
                           signed_value(spirv, values, op[3]));
        size = saturated_product(values[op[2]], values[op[3]]);
        break;
    case SpvOpTypeStruct:
        for (uint32_t i = 2; i < kc_word_count(op); i++)
            size = saturated_sum(size, values[op[i]]);
        break;
    default:
        return true;
    }
    values[op[1]] = size;
    return true;
}

static void find_local_size(const kc_spirv *spirv, kc_specialized *result) {
    // In this order the built-in, which is declared after the modes, overrides them as it must.
    KC_FOR_DECLARATIONS(spirv, op) {
        uint32_t opcode = kc_opcode(op);
        bool is_mode = (opcode == SpvOpExecutionMode || opcode == SpvOpExecutionModeId) &&
                       op[1] == spirv->entry;
        bool literal = is_mode && op[2] == SpvExecutionModeLocalSize;
        bool by_id = is_mode && op[2] == SpvExecutionModeLocalSizeId;
        bool built_in =
            (opcode == SpvOpConstantComposite || opcode == SpvOpSpecConstantComposite) &&
            spirv->ids[op[2]].is_workgroup_size;
        result->uses_local_size_id |= by_id;
        for (int axis = 0; axis < 3 && kc_word_count(op) == 6; axis++)
            if (literal || by_id || built_in)
                result->local_size[axis] = literal ? op[3 + axis] : result->values[op[3 + axis]];
    }
}

static void measure_variables(const kc_spirv *spirv, kc_specialized *result) {
    bool reached = true;
    uint64_t largest_load = 0;
    const uint32_t *end = spirv->words + spirv->word_count;
    for (const uint32_t *op = spirv->words + KC_SPIRV_HEADER_WORDS; op < end;
         op += kc_word_count(op)) {
        if (kc_opcode(op) == SpvOpFunction)
            reached = spirv->ids[op[2]].used;
        // Drivers unroll the load of a whole array, which needs as much room as a variable.
        if (kc_opcode(op) == SpvOpLoad && reached)
            largest_load = kc_max(largest_load, result->values[op[1]]);
        if (kc_opcode(op) != SpvOpVariable)
            continue;
        uint64_t size = result->values[kc_spirv_definition(spirv, op[1])[3]];
        bool used = op[3] == SpvStorageClassFunction ? reached : spirv->ids[op[2]].used;
        if (used && op[3] == SpvStorageClassWorkgroup)
            result->shared_bytes = saturated_sum(result->shared_bytes, size);
        if (used && (op[3] == SpvStorageClassFunction || op[3] == SpvStorageClassPrivate))
            result->private_bytes = saturated_sum(result->private_bytes, size);
    }
    result->private_bytes = kc_max(result->private_bytes, largest_load);
}

bool kc_specialize(const kc_spirv *spirv, const kc_spec_value *given, size_t given_count,
                   kc_specialized *result) {
    *result = (kc_specialized){.values = kc_alloc(spirv->bound, sizeof(uint64_t))};
    if (!result->values)
        return false;
    KC_FOR_DECLARATIONS(spirv, op) {
        if (kc_opcode(op) >= SpvOpConstantTrue && kc_opcode(op) <= SpvOpSpecConstantOp) {
            evaluate_constant(spirv, op, given, given_count, result->values);
        } else if (!measure_type(spirv, op, result->values)) {
            kc_free(result->values);
            result->values = NULL;
            return false;
        }
    }
    find_local_size(spirv, result);
    measure_variables(spirv, result);
    return true;
}
