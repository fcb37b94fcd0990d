// The program that runs glslang for kompute_c/_shader/glslang.py, which describes the messages.
// glslang cannot be stopped or given a budget, but a process can.
#include <stdio.h>
#include <string.h>

#include "compiler/glsl.h"
#include "compiler/source_limits.h"
#include "core/base/os.h"

enum { MEASURE, COMPILE };

typedef struct {
    uint32_t action, milliseconds, mebibytes;
    uint32_t text_count, size;
} request_header;

static kc_glsl_output run(uint32_t action, const kc_glsl_input *input) {
    if (action == COMPILE)
        return kc_glsl_compile(input);
    kc_glsl_output expanded = kc_glsl_preprocess(input);
    if (!expanded.succeeded)
        return expanded;
    bool fits = kc_source_fits(expanded.bytes);
    const char *message = fits ? "" : kc_last_error()->message;
    return (kc_glsl_output){fits, message, strlen(message)};
}

static bool reply(FILE *replies, kc_glsl_output output) {
    uint32_t header[] = {output.succeeded, (uint32_t)output.size};
    return fwrite(header, sizeof header, 1, replies) == 1 &&
           fwrite(output.bytes, 1, output.size, replies) == output.size && fflush(replies) == 0;
}

static bool answer(FILE *replies, const request_header *request) {
    char *body = kc_alloc((size_t)request->size + 1, 1);
    const char **texts = kc_alloc(request->text_count, sizeof *texts);
    bool answered = false;
    if (body && texts && request->text_count >= 2 &&
        fread(body, 1, request->size, stdin) == request->size) {
        for (size_t i = 0, at = 0; i < request->text_count; i++) {
            texts[i] = body + at;
            at = kc_min(at + strlen(texts[i]) + 1, request->size);
        }
        kc_glsl_input input = {texts[0], texts[1], texts + 2, request->text_count - 2};
        kc_limit_process(request->milliseconds, request->mebibytes * KC_MIB);
        answered = reply(replies, run(request->action, &input));
    }
    kc_free(texts);
    kc_free(body);
    return answered;
}

static void *serve(void *replies) {
    request_header request;
    while (fread(&request, sizeof request, 1, stdin) == 1 && answer(replies, &request))
        continue;
    return NULL;
}

int main(void) {
    FILE *replies = kc_become_worker();
    return !replies || !kc_call_on_deep_stack(serve, replies);
}
