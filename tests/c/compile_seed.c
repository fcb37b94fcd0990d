// Compiles the GLSL file named first into the SPIR-V file named second, for the fuzzer to start
// from.
#include <string.h>

#include "check.h"
#include "compiler/glsl.h"
#include "core/base/os.h"

int main(int argc, char **argv) {
    static char source[64 * KC_KIB];
    CHECK(argc == 3);
    size_t size = 0;
    char *text = kc_file_read(argv[1], sizeof source - 1, &size);
    CHECK(text != NULL);
    memcpy(source, text, size);
    kc_glsl_output spirv = kc_glsl_compile(&(kc_glsl_input){.preamble = "", .source = source});
    CHECK(spirv.succeeded && kc_file_replace(argv[2], spirv.bytes, spirv.size, "", 0));
    kc_free(text);
    return 0;
}
