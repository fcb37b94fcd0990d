// SPIR-V reflection and specialization, on arbitrary modules.
#include <string.h>

#include "check.h"
#include "core/shader/shader.h"

#define MAX_WORDS 4096

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static uint32_t *random_instruction(uint32_t *words, size_t word_count) {
    uint32_t *chosen = NULL, seen = 0;
    for (size_t at = KC_SPIRV_HEADER_WORDS; at < word_count; at += kc_word_count(words + at)) {
        if (!kc_word_count(words + at) || at + kc_word_count(words + at) > word_count)
            break;
        if (random_below(++seen) == 0)
            chosen = words + at;
    }
    return chosen;
}

static uint32_t random_operand(uint32_t old, uint32_t bound) {
    uint32_t power = 1u << random_below(32);
    uint32_t choices[] = {
        random_below(bound), random_below(16), old + 1, old - 1, power, 0 - power};
    return choices[random_below(KC_COUNT(choices))];
}

// Byte mutations almost never pass the validator, so most of these keep the instructions whole.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    uint32_t words[MAX_WORDS];
    size_t count = kc_min(size / 4, MAX_WORDS);
    memcpy(words, data, count * 4);
    seed_random(seed);
    uint32_t *op = random_instruction(words, count), kind = random_below(10);
    if (!op || kind == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t length = kc_word_count(op), rest = count - (size_t)(op - words);
    if (kind == 1) {
        memmove(op, op + length, (rest - length) * 4);
        count -= length;
    } else if (kind == 2 && count + length <= kc_min(max_size / 4, MAX_WORDS)) {
        memmove(op + length, op, rest * 4);
        count += length;
    } else if (kind == 3 || length == 1) {
        op[0] = (op[0] & ~SpvOpCodeMask) | kc_opcode(random_instruction(words, count));
    } else {
        uint32_t *operand = op + 1 + random_below((uint32_t)length - 1);
        *operand = random_operand(*operand, words[3]);
    }
    memcpy(data, words, count * 4);
    return count * 4;
}

static void check_interface(const kc_shader *shader) {
    CHECK(shader->binding_count <= KC_MAX_BINDINGS && shader->push_bytes % 4 == 0);
    CHECK(strlen(shader->spirv.entry_name) < shader->spirv.word_count * 4);
    for (uint32_t i = 0; i < shader->binding_count; i++) {
        const kc_binding *binding = &shader->bindings[i];
        CHECK(i == 0 || binding[-1].index < binding->index);
        CHECK(!binding->writable || (binding->used && binding->kind != KC_UNIFORM_BUFFER));
    }
    for (size_t i = 1; i < shader->spec_count; i++)
        CHECK(shader->specs[i - 1].id <= shader->specs[i].id);
}

static void specialize(const kc_shader *shader) {
    kc_spec_value given[8];
    size_t count = kc_min(shader->spec_count, KC_COUNT(given));
    for (size_t i = 0; i < count; i++)
        given[i] = (kc_spec_value){.id = shader->specs[i].id,
                                   .size = shader->specs[i].type.size,
                                   .bits = random_operand(0, 100)};
    kc_specialized result;
    if (kc_specialize(&shader->spirv, given, count, &result))
        kc_free(result.values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    kc_last_error()->message[0] = '\0';
    kc_shader *shader = kc_shader_create(data, size, NULL);
    CHECK(shader || kc_last_error()->message[0]);
    if (shader) {
        seed_random(kc_hash(data, size));
        check_interface(shader);
        specialize(shader);
    }
    kc_shader_destroy(shader);
    CHECK(kc_live_allocations() == 0);
    return 0;
}
