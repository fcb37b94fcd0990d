#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local kc_error last_error;

kc_error *kc_set_error(kc_error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error.message, sizeof last_error.message, format, arguments);
    va_end(arguments);
    last_error.kind = kind;
    return &last_error;
}

kc_error *kc_last_error(void) {
    return &last_error;
}
