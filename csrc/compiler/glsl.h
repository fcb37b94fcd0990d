// glslang, for one thread. What a call returns is valid until the next call.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The exit status with which a call ends the process when memory runs out. On Windows, abort()
// has 3.
#define KC_EXIT_OUT_OF_MEMORY 4

typedef struct {
    const char *preamble, *source;
    const char *const *headers; // `#include "2"` gets headers[2]
    size_t header_count;
} kc_glsl_input;

typedef struct {
    bool succeeded;
    const void *bytes; // the result, or else glslang's log; a null follows text
    size_t size;
} kc_glsl_output;

// The source with its macros expanded. It is fit to measure but not to compile,
// since glslang prints strings without their escapes and pragmas without their spaces.
kc_glsl_output kc_glsl_preprocess(const kc_glsl_input *input);
kc_glsl_output kc_glsl_compile(const kc_glsl_input *input);

#ifdef __cplusplus
}
#endif
