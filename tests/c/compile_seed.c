// Compiles the GLSL file named first into the SPIR-V file named second, for the fuzzer to start
// from.
#include <string.h>

#include "check.h"
#include "core/shader/glsl.h"
#include "core/base/os.h"

int main(int argc, char **argv) {
    static char source[64 * KC_KIB];
    CHECK(argc == 3);
    size_t size = 0, word_count = 0;
    char *text = kc_file_read(argv[1], sizeof source - 1, &size);
    CHECK(text != NULL);
    memcpy(source, text, size);
    uint32_t *words = kc_glsl_compile(source, "", &word_count);
    CHECK(words && kc_file_replace(argv[2], words, word_count * sizeof *words, "", 0));
    kc_free(words);
    kc_free(text);
    return 0;
}
