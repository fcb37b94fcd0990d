// How the core fails: a function returns false or NULL, and the calling thread keeps the reason.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// To MinGW, `printf` names Microsoft's formats, which are not those of its own vsnprintf.
#ifdef __MINGW32__
#define KC_PRINTF_FORMAT __MINGW_PRINTF_FORMAT
#else
#define KC_PRINTF_FORMAT printf
#endif

typedef enum {
    KC_ERROR_OTHER,
    KC_ERROR_VALUE,   // a bad argument
    KC_ERROR_SHADER,  // a module that is invalid, or that this device cannot run
    KC_ERROR_COMPILE, // the message is glslang's log
    KC_ERROR_NO_DEVICE,
    KC_ERROR_NO_SUCH_DEVICE, // there are devices, but not the one asked for
    KC_ERROR_DEVICE_LOST,
    KC_ERROR_OUT_OF_MEMORY,
} kc_error_kind;

typedef struct {
    kc_error_kind kind;
    char message[2048];
} kc_error;

// Always false, so that a caller can `return kc_fail(...)`.
#define kc_fail(...) kc_failed(kc_set_error(__VA_ARGS__))

kc_error *kc_set_error(kc_error_kind kind, const char *format, ...)
    __attribute__((format(KC_PRINTF_FORMAT, 2, 3), cold));
kc_error *kc_last_error(void);

static inline bool kc_failed(const kc_error *error) {
    (void)error;
    return false;
}
