#include "core/shader/glsl.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <limits.h>
#include <string.h>

#include "core/base/os.h"

// glslang recurses over brackets and operators. These keep it far inside its stack, and quick.
#define MAX_EXPANDED_BYTES (16 * KC_MIB)
#define MAX_BRACKET_DEPTH 256
#define MAX_OPERATORS_PER_EXPRESSION 20000

typedef struct {
    const char *source, *preamble;
    uint32_t *words;
    size_t word_count;
    kc_error error;
} compile_job;

static bool within_limits(const char *code) {
    if (strlen(code) > MAX_EXPANDED_BYTES)
        return kc_fail(KC_ERROR_COMPILE, "the shader's macros expand past the limit of %d MiB",
                       (int)(MAX_EXPANDED_BYTES / KC_MIB));
    // A comma at some depth starts the count again from what the enclosing expression had.
    int depth = 0, operators = 0, enclosing[MAX_BRACKET_DEPTH + 1] = {0};
    for (const char *at = code; *at; at++) {
        if (strchr("([{", *at)) {
            if (++depth > MAX_BRACKET_DEPTH)
                return kc_fail(KC_ERROR_COMPILE, "brackets are nested past the limit of %d deep",
                               MAX_BRACKET_DEPTH);
            enclosing[depth] = operators;
        } else if (strchr(")]}", *at) && depth > 0) {
            operators = enclosing[depth--];
        } else if (*at == ';' || *at == ',') {
            operators = enclosing[depth];
        } else if (strchr("+-*/%&|^!~?<>=", *at) && ++operators > MAX_OPERATORS_PER_EXPRESSION) {
            return kc_fail(KC_ERROR_COMPILE, "an expression is past the limit of %d operators",
                           MAX_OPERATORS_PER_EXPRESSION);
        }
    }
    return true;
}

// The device's own limits are checked later, against the specialized module.
static glslang_resource_t generous_limits(void) {
    glslang_resource_t limits = *glslang_default_resource();
    limits.max_compute_work_group_size_x = limits.max_compute_work_group_size_y =
        limits.max_compute_work_group_size_z = INT_MAX;
    limits.max_compute_work_group_count_x = limits.max_compute_work_group_count_y =
        limits.max_compute_work_group_count_z = INT_MAX;
    return limits;
}

static bool translate(compile_job *job, const glslang_input_t *input, glslang_shader_t *shader,
                      glslang_program_t *program) {
    glslang_shader_set_preamble(shader, job->preamble);
    if (!glslang_shader_preprocess(shader, input))
        return kc_fail(KC_ERROR_COMPILE, "%s", glslang_shader_get_info_log(shader));
    if (!within_limits(glslang_shader_get_preprocessed_code(shader)))
        return false;
    if (!glslang_shader_parse(shader, input))
        return kc_fail(KC_ERROR_COMPILE, "%s", glslang_shader_get_info_log(shader));
    glslang_program_add_shader(program, shader);
    if (!glslang_program_link(program, (int)input->messages))
        return kc_fail(KC_ERROR_COMPILE, "%s", glslang_program_get_info_log(program));
    glslang_program_SPIRV_generate_with_options(
        program, GLSLANG_STAGE_COMPUTE, &(glslang_spv_options_t){.disable_optimizer = true});
    job->word_count = glslang_program_SPIRV_get_size(program);
    job->words = kc_duplicate(glslang_program_SPIRV_get_ptr(program), job->word_count * 4);
    return job->words != NULL;
}

static void *compile(void *argument) {
    compile_job *job = argument;
    glslang_resource_t limits = generous_limits();
    // The one extension that cannot be had at Vulkan 1.2, the least that a device may have.
    bool newer = strstr(job->source, "GL_NV_cooperative_matrix2");
    glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = newer ? GLSLANG_TARGET_VULKAN_1_3 : GLSLANG_TARGET_VULKAN_1_2,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = newer ? GLSLANG_TARGET_SPV_1_6 : GLSLANG_TARGET_SPV_1_5,
        .code = job->source,
        .default_version = 450,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = &limits,
    };
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_program_t *program = glslang_program_create();
    if (!translate(job, &input, shader, program))
        job->error = *kc_last_error();
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return NULL;
}

uint32_t *kc_glsl_compile(const char *source, const char *preamble, size_t *word_count) {
    static kc_mutex lock = KC_MUTEX_INIT;
    static atomic_bool initialized;
    if (!atomic_load(&initialized)) {
        kc_lock(&lock);
        if (!atomic_load(&initialized))
            atomic_store(&initialized, glslang_initialize_process());
        kc_unlock(&lock);
    }
    compile_job job = {.source = source, .preamble = preamble};
    if (!kc_call_on_deep_stack(compile, &job))
        return NULL;
    if (!job.words)
        *kc_last_error() = job.error;
    *word_count = job.word_count;
    return job.words;
}
