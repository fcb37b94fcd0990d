// A validated SPIR-V module with an index of its ids. Read-only once loaded.
#pragma once

#include <spirv/unified1/spirv.h>

#include "core/base/base.h"

#define KC_MAX_SPIRV_BYTES (16 * KC_MIB)

typedef struct {
    uint32_t definition, name; // word offsets; 0 if absent
    uint32_t binding, set, spec_id, array_stride;
    uint32_t first_member;  // of a struct in kc_spirv.members; of a function, its first mention
    uint32_t root;          // the global variable that this pointer or image comes from
    uint32_t inlined_words; // of a function, with its calls once it is reached; saturates
    uint32_t operations;    // likewise: its arithmetic, as float32 operations, with loops run once
    bool has_spec_id, non_writable, buffer_block, is_workgroup_size;
    bool measured;      // by OpArrayLength, in any function
    bool used, written; // by the chosen entry point; `used` covers functions too
} kc_spirv_id;

typedef struct {
    uint32_t name, offset, matrix_stride;
    bool row_major, non_writable;
} kc_spirv_member;

typedef struct {
    uint32_t *words; // as given, less what strip.h and validate.h remove
    size_t word_count;
    size_t functions_start; // the declarations lie before this word
    bool lost_capability;   // validation removed one that is not used
    uint32_t bound;
    kc_spirv_id *ids;
    kc_spirv_member *members;
    size_t member_count;
    uint32_t entry; // the chosen entry point's function
    const char *entry_name;
    uint32_t entry_count;
    uint32_t push_members_used; // one past the last push constant that the entry point reads
} kc_spirv;

// `entry_point` may be NULL. On success and on failure, end with kc_spirv_destroy.
bool kc_spirv_load(kc_spirv *spirv, const void *bytes, size_t size, const char *entry_point);
void kc_spirv_destroy(kc_spirv *spirv);
const char *kc_spirv_tools_version(void);

static inline uint32_t kc_opcode(const uint32_t *instruction) {
    return instruction[0] & SpvOpCodeMask;
}

static inline uint32_t kc_word_count(const uint32_t *instruction) {
    return instruction[0] >> SpvWordCountShift;
}

static inline const uint32_t *kc_spirv_definition(const kc_spirv *spirv, uint32_t id) {
    return spirv->words + spirv->ids[id].definition;
}

static inline const char *kc_spirv_string(const kc_spirv *spirv, uint32_t word) {
    return word ? (const char *)(spirv->words + word) : "";
}

#define KC_SPIRV_HEADER_WORDS 5
#define KC_SPIRV_BOUND_WORD 3
#define KC_FOR_DECLARATIONS(spirv, op)                                                             \
    for (const uint32_t *(op) = (spirv)->words + KC_SPIRV_HEADER_WORDS;                            \
         (op) < (spirv)->words + (spirv)->functions_start; (op) += kc_word_count(op))
