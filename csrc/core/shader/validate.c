#include "core/shader/validate.h"

// Debian 12's header defines this variable in every file that includes it, and spirv.c does too.
#define kDefaultMaxIdBound kc_default_max_id_bound
#include <spirv-tools/libspirv.h>
#include <stdio.h>
#include <string.h>

#include "core/shader/spirv.h"

// Drivers recurse over nested control flow.
#define MAX_CONTROL_FLOW_DEPTH 256
#define CAPABILITY_HEAD (2 << SpvWordCountShift | SpvOpCapability)

// If the module is invalid, `diagnostic` may say why. Either way it is for spvDiagnosticDestroy.
static bool run_validator(const uint32_t *words, size_t count, spv_diagnostic *diagnostic) {
    spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_3);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetScalarBlockLayout(options, true);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options, true);
    spvValidatorOptionsSetAllowLocalSizeId(options, true);
    spvValidatorOptionsSetFriendlyNames(options, false);
    spvValidatorOptionsSetUniversalLimit(
        options, spv_validator_limit_max_control_flow_nesting_depth, MAX_CONTROL_FLOW_DEPTH);
    spv_const_binary_t binary = {words, count};
    bool valid = spvValidateWithOptions(context, options, &binary, diagnostic) == SPV_SUCCESS;
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    return valid;
}

bool kc_spirv_is_valid(const uint32_t *words, size_t count) {
    return run_validator(words, count, NULL);
}

// Where the instruction that the validator objects to starts, if that is a capability; else 0.
static size_t refused_capability(const uint32_t *words, size_t count, spv_diagnostic diagnostic) {
    // Capabilities come first in a module, and the validator counts instructions from 1.
    size_t number = 1;
    for (size_t at = KC_SPIRV_HEADER_WORDS; at + 2 <= count && words[at] == CAPABILITY_HEAD;
         at += 2)
        if (diagnostic && diagnostic->position.index == number++)
            return at;
    return 0;
}

bool kc_spirv_validate(uint32_t *words, size_t *count) {
    char removed[128] = "";
    for (int attempt = 0;; attempt++) {
        spv_diagnostic diagnostic = NULL;
        bool valid = run_validator(words, *count, &diagnostic);
        size_t at = valid || attempt == KC_MAX_UNUSED_DECLARATIONS
                        ? 0
                        : refused_capability(words, *count, diagnostic);
        const char *reason = diagnostic ? diagnostic->error : "the validator gave no reason";
        if (at) {
            size_t used = strlen(removed);
            (void)snprintf(removed + used, sizeof removed - used, "%s%u", used ? " or " : "",
                           words[at + 1]);
            *count -= 2;
            memmove(words + at, words + at + 2, (*count - at) * sizeof *words);
        } else if (!valid && attempt) {
            kc_set_error(KC_ERROR_SHADER,
                         "the SPIR-V is invalid, or uses capability %s, which this build of "
                         "kompute_c does not support: %s",
                         removed, reason);
        } else if (!valid) {
            kc_set_error(KC_ERROR_SHADER, "the SPIR-V is invalid or truncated: %s", reason);
        }
        spvDiagnosticDestroy(diagnostic);
        if (!at)
            return valid;
    }
}
