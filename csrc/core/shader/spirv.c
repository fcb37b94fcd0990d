#include "core/shader/spirv.h"

#include <spirv-tools/libspirv.h>
#include <stdio.h>
#include <string.h>

#include "core/base/os.h"
#include "core/shader/strip.h"
#include "core/shader/validate.h"

#define OP_COOPERATIVE_MATRIX_LOAD 4457
#define OP_COOPERATIVE_MATRIX_LOAD_TENSOR 5367
// Most GPUs take about this many times as long over a double as over a float.
#define DOUBLE_COST 32

// A function's mention of a global variable, or its call of another function.
typedef struct {
    uint32_t function, target;
    uint32_t members; // one past the member reached, or UINT32_MAX for the whole
    bool writes;
} mention;

typedef struct {
    kc_spirv *spirv;
    const char *entry_point;
    size_t position;
    uint32_t function;
    bool variable_pointers;
    mention *mentions; // grouped by function
    size_t mention_count, mention_capacity;
    bool loaded;
    kc_error error;
} loader;

static bool check_header(const void *bytes, size_t size) {
    uint32_t magic = 0;
    if (!size)
        return kc_fail(KC_ERROR_SHADER, "the SPIR-V is empty");
    if (size > KC_MAX_SPIRV_BYTES)
        return kc_fail(KC_ERROR_SHADER, "the SPIR-V has %zu bytes, past the limit of %d MiB", size,
                       (int)(KC_MAX_SPIRV_BYTES / KC_MIB));
    memcpy(&magic, bytes, kc_min(size, sizeof magic));
    if (magic == __builtin_bswap32(SpvMagicNumber))
        return kc_fail(KC_ERROR_SHADER, "the SPIR-V is byte-swapped: its words must be in this "
                                        "machine's byte order");
    if (magic != SpvMagicNumber)
        return kc_fail(KC_ERROR_SHADER, "these bytes lack SPIR-V's magic number; pass GLSL as a "
                                        "str, or a file as a pathlib.Path");
    if (size % 4 || size <= KC_SPIRV_HEADER_WORDS * sizeof(uint32_t))
        return kc_fail(KC_ERROR_SHADER, "the SPIR-V is truncated: it has %zu bytes", size);
    return true;
}

static bool passes_pointer_on(uint32_t opcode) {
    return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain ||
           opcode == SpvOpPtrAccessChain || opcode == SpvOpCopyObject;
}

static bool only_reads(uint32_t opcode) {
    return passes_pointer_on(opcode) || opcode == SpvOpLoad || opcode == SpvOpArrayLength ||
           opcode == SpvOpAtomicLoad || opcode == SpvOpImageRead || opcode == SpvOpImageQuerySize ||
           opcode == OP_COOPERATIVE_MATRIX_LOAD || opcode == OP_COOPERATIVE_MATRIX_LOAD_TENSOR;
}

static uint32_t members_reached(const kc_spirv *spirv, const spv_parsed_instruction_t *parsed) {
    if (parsed->opcode != SpvOpAccessChain || parsed->num_words < 5)
        return UINT32_MAX;
    const uint32_t *index = kc_spirv_definition(spirv, parsed->words[4]);
    return kc_opcode(index) == SpvOpConstant && index[3] < UINT32_MAX ? index[3] + 1 : UINT32_MAX;
}

static bool add_mention(loader *load, mention added) {
    if (!KC_RESERVE(load->mentions, load->mention_capacity, load->mention_count + 1))
        return false;
    added.function = load->function;
    load->mentions[load->mention_count++] = added;
    return true;
}

static bool trace_operands(loader *load, const spv_parsed_instruction_t *parsed) {
    kc_spirv *spirv = load->spirv;
    if (parsed->opcode == SpvOpFunctionCall &&
        !add_mention(load, (mention){.target = parsed->words[3]}))
        return false;
    for (uint16_t i = 0; i < parsed->num_operands; i++) {
        uint32_t id = parsed->words[parsed->operands[i].offset];
        uint32_t root = parsed->operands[i].type == SPV_OPERAND_TYPE_ID ? spirv->ids[id].root : 0;
        if (!root)
            continue;
        spirv->ids[root].measured |= parsed->opcode == SpvOpArrayLength;
        bool loads_image = parsed->opcode == SpvOpLoad &&
                           kc_opcode(kc_spirv_definition(spirv, parsed->type_id)) == SpvOpTypeImage;
        if (passes_pointer_on(parsed->opcode) || loads_image)
            spirv->ids[parsed->result_id].root = root;
        // A variable pointer can carry a binding anywhere, so then nothing is provably unwritten.
        mention added = {.target = root,
                         .members = id == root ? members_reached(spirv, parsed) : 0,
                         .writes = !only_reads(parsed->opcode) || load->variable_pointers};
        if (!add_mention(load, added))
            return false;
    }
    return true;
}

static uint32_t operations_of(const kc_spirv *spirv, const spv_parsed_instruction_t *parsed) {
    // Conversions, arithmetic, comparisons and the operations on bits are numbered in one run.
    bool computes = parsed->opcode >= SpvOpConvertFToU && parsed->opcode <= SpvOpBitCount;
    if (!parsed->type_id || !(computes || parsed->opcode == SpvOpExtInst))
        return 0;
    const uint32_t *type = kc_spirv_definition(spirv, parsed->type_id);
    uint32_t components = 1;
    if (kc_opcode(type) == SpvOpTypeVector) {
        components = type[3];
        type = kc_spirv_definition(spirv, type[2]);
    }
    return components * (kc_opcode(type) == SpvOpTypeFloat && type[2] == 64 ? DOUBLE_COST : 1);
}

static spv_result_t index_instruction(void *argument, const spv_parsed_instruction_t *parsed) {
    loader *load = argument;
    kc_spirv *spirv = load->spirv;
    kc_spirv_id *id = &spirv->ids[parsed->result_id];
    if (parsed->result_id)
        id->definition = (uint32_t)load->position;
    if (parsed->opcode == SpvOpFunction) {
        spirv->functions_start = kc_min(spirv->functions_start, load->position);
        load->function = parsed->result_id;
        id->first_member = (uint32_t)load->mention_count;
    } else if (load->function) {
        spirv->ids[load->function].inlined_words += parsed->num_words;
        spirv->ids[load->function].operations += operations_of(spirv, parsed);
        if (!trace_operands(load, parsed))
            return SPV_ERROR_OUT_OF_MEMORY;
    } else if (parsed->opcode == SpvOpVariable) {
        id->root = parsed->result_id;
    } else if (parsed->opcode == SpvOpTypeStruct) {
        id->first_member = (uint32_t)spirv->member_count;
        spirv->member_count += parsed->num_words - 2u;
    } else if (parsed->opcode == SpvOpCapability) {
        load->variable_pointers |= parsed->words[1] == SpvCapabilityVariablePointers ||
                                   parsed->words[1] == SpvCapabilityVariablePointersStorageBuffer;
    }
    load->position += parsed->num_words;
    return SPV_SUCCESS;
}

static void decorate_id(kc_spirv_id *id, uint32_t decoration, uint32_t value) {
    if (decoration == SpvDecorationBinding)
        id->binding = value;
    if (decoration == SpvDecorationDescriptorSet)
        id->set = value;
    if (decoration == SpvDecorationArrayStride)
        id->array_stride = value;
    if (decoration == SpvDecorationSpecId)
        id->spec_id = value;
    id->has_spec_id |= decoration == SpvDecorationSpecId;
    id->non_writable |= decoration == SpvDecorationNonWritable;
    id->buffer_block |= decoration == SpvDecorationBufferBlock;
    id->is_workgroup_size |= decoration == SpvDecorationBuiltIn && value == SpvBuiltInWorkgroupSize;
}

static void decorate_member(kc_spirv_member *member, uint32_t decoration, uint32_t value) {
    if (decoration == SpvDecorationOffset)
        member->offset = value;
    if (decoration == SpvDecorationMatrixStride)
        member->matrix_stride = value;
    member->row_major |= decoration == SpvDecorationRowMajor;
    member->non_writable |= decoration == SpvDecorationNonWritable;
}

static bool apply_decorations(kc_spirv *spirv) {
    spirv->members = kc_alloc(spirv->member_count, sizeof *spirv->members);
    if (!spirv->members)
        return false;
    KC_FOR_DECLARATIONS(spirv, op) {
        uint32_t at = (uint32_t)(op - spirv->words), last = op[kc_word_count(op) - 1];
        switch (kc_opcode(op)) {
        case SpvOpName:
            spirv->ids[op[1]].name = at + 2;
            break;
        case SpvOpMemberName:
            spirv->members[spirv->ids[op[1]].first_member + op[2]].name = at + 3;
            break;
        case SpvOpDecorate:
            decorate_id(&spirv->ids[op[1]], op[2], last);
            break;
        case SpvOpMemberDecorate:
            decorate_member(&spirv->members[spirv->ids[op[1]].first_member + op[2]], op[3], last);
            break;
        case SpvOpDecorationGroup:
            return kc_fail(KC_ERROR_SHADER, "decoration groups are not supported; remove them "
                                            "with `spirv-opt --flatten-decorations`");
        default:
            break;
        }
    }
    return true;
}

static bool choose_entry_point(kc_spirv *spirv, const char *wanted) {
    char names[512] = "";
    uint32_t compute_count = 0;
    KC_FOR_DECLARATIONS(spirv, op) {
        if (kc_opcode(op) != SpvOpEntryPoint)
            continue;
        spirv->entry_count++;
        if (op[1] != SpvExecutionModelGLCompute)
            continue;
        const char *name = (const char *)(op + 3);
        size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s'%.60s'", compute_count++ ? ", " : "",
                       name);
        if (!wanted || strcmp(name, wanted) == 0) {
            spirv->entry = op[2];
            spirv->entry_name = name;
        }
    }
    if (!compute_count)
        return kc_fail(KC_ERROR_SHADER, "the SPIR-V is not a compute shader: it has no compute "
                                        "entry point");
    if (!wanted && compute_count > 1)
        return kc_fail(KC_ERROR_SHADER,
                       "the SPIR-V has several compute entry points: give "
                       "entry_point= as one of %s",
                       names);
    return spirv->entry || kc_fail(KC_ERROR_SHADER,
                                   "the shader has no compute entry point "
                                   "'%.60s'; it has %s",
                                   wanted, names);
}

static void add_saturating(uint32_t *total, uint32_t added) {
    *total = (uint32_t)kc_min((uint64_t)*total + added, UINT32_MAX);
}

// Validation rules out recursion and bounds the rest, and this runs on the deep stack.
static void mark_reached(const loader *load, uint32_t function) { // NOLINT(misc-no-recursion)
    kc_spirv *spirv = load->spirv;
    spirv->ids[function].used = true;
    for (size_t i = spirv->ids[function].first_member;
         i < load->mention_count && load->mentions[i].function == function; i++) {
        const mention *found = &load->mentions[i];
        kc_spirv_id *target = &spirv->ids[found->target];
        const uint32_t *definition = kc_spirv_definition(spirv, found->target);
        if (kc_opcode(definition) == SpvOpFunction && !target->used)
            mark_reached(load, found->target);
        if (kc_opcode(definition) == SpvOpVariable && definition[3] == SpvStorageClassPushConstant)
            spirv->push_members_used = (uint32_t)kc_max(spirv->push_members_used, found->members);
        add_saturating(&spirv->ids[function].inlined_words, target->inlined_words);
        add_saturating(&spirv->ids[function].operations, target->operations);
        target->used = true;
        target->written |= found->writes;
    }
}

static bool analyse(loader *load, spv_context context) {
    kc_spirv *spirv = load->spirv;
    if (!kc_strip_debug_info(spirv->words, &spirv->word_count))
        return false;
    size_t unvalidated_count = spirv->word_count;
    if (!kc_spirv_validate(spirv->words, &spirv->word_count))
        return false;
    spirv->lost_capability = spirv->word_count < unvalidated_count;
    spirv->functions_start = spirv->word_count;
    spirv->bound = spirv->words[KC_SPIRV_BOUND_WORD];
    spirv->ids = kc_alloc(spirv->bound, sizeof *spirv->ids);
    if (!spirv->ids ||
        spvBinaryParse(context, load, spirv->words, spirv->word_count, NULL, index_instruction,
                       NULL) != SPV_SUCCESS ||
        !apply_decorations(spirv) || !choose_entry_point(spirv, load->entry_point))
        return false;
    mark_reached(load, spirv->entry);
    return spirv->ids[spirv->entry].inlined_words <= KC_MAX_SPIRV_BYTES / 4 ||
           kc_fail(KC_ERROR_SHADER,
                   "with its calls inlined, as drivers do, the shader is past the limit of %d MiB "
                   "of SPIR-V",
                   (int)(KC_MAX_SPIRV_BYTES / KC_MIB));
}

static void *load_module(void *argument) {
    loader *load = argument;
    spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_3);
    load->loaded = analyse(load, context);
    if (!load->loaded)
        load->error = *kc_last_error();
    spvContextDestroy(context);
    return NULL;
}

bool kc_spirv_load(kc_spirv *spirv, const void *bytes, size_t size, const char *entry_point) {
    *spirv = (kc_spirv){.word_count = size / 4};
    if (!check_header(bytes, size))
        return false;
    spirv->words = kc_duplicate(bytes, size);
    loader load = {.spirv = spirv, .entry_point = entry_point, .position = KC_SPIRV_HEADER_WORDS};
    if (!spirv->words || !kc_call_on_deep_stack(load_module, &load))
        return false;
    kc_free(load.mentions);
    if (!load.loaded)
        *kc_last_error() = load.error;
    return load.loaded;
}

void kc_spirv_destroy(kc_spirv *spirv) {
    kc_free(spirv->words);
    kc_free(spirv->ids);
    kc_free(spirv->members);
    *spirv = (kc_spirv){0};
}

const char *kc_spirv_tools_version(void) {
    return spvSoftwareVersionString();
}
