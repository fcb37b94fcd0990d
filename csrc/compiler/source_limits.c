#include "compiler/source_limits.h"

#include <string.h>

#define MAX_EXPANDED_BYTES (16 * KC_MIB)
#define MAX_BRACKET_DEPTH 256
#define MAX_OPERATORS_PER_EXPRESSION 20000

bool kc_source_fits(const char *code) {
    if (strlen(code) > MAX_EXPANDED_BYTES)
        return kc_fail(KC_ERROR_COMPILE, "the shader's macros expand past the limit of %d MiB",
                       (int)(MAX_EXPANDED_BYTES / KC_MIB));
    // A comma at some depth starts the count again from what the enclosing expression had.
    int depth = 0, operators = 0, enclosing[MAX_BRACKET_DEPTH + 1] = {0};
    for (const char *at = code; *at; at++) {
        const char *string_end = *at == '"' ? strchr(at + 1, '"') : NULL;
        if (string_end) {
            at = string_end;
        } else if (strchr("([{", *at)) {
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
