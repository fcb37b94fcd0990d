// This is C++ because glslang's C interface can parse only what its preprocessor has printed.
#include "compiler/glsl.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <climits>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <vector>

namespace {

constexpr int DEFAULT_VERSION = 450;
constexpr auto RULES = EShMessages(EShMsgSpvRules | EShMsgVulkanRules);
constexpr size_t MAX_INCLUDE_DEPTH = 32;
constexpr size_t MAX_INCLUDES = 10000;
constexpr size_t MAX_SOURCE_MIB = 4;

class NumberedIncluder : public glslang::TShader::Includer {
  public:
    explicit NumberedIncluder(const kc_glsl_input &input)
        : input(input), bytes(strlen(input.source)) {
    }

    IncludeResult *includeLocal(const char *name, const char *, size_t depth) override {
        char *end;
        size_t number = strtoul(name, &end, 10);
        if (*end || number >= input.header_count)
            return nullptr;
        const char *text = input.headers[number];
        size_t length = strlen(text);
        bytes += length;
        // A refusal stands for all later includes, so that a cycle that branches ends at once.
        if (refusal.empty())
            refusal = limit_passed(depth, ++count);
        return refusal.empty() ? new IncludeResult(name, text, length, nullptr)
                               : new IncludeResult("", refusal.data(), refusal.size(), nullptr);
    }

    // glslang asks here next when a local include has failed, and reports only this answer.
    IncludeResult *includeSystem(const char *name, const char *includer, size_t depth) override {
        return includeLocal(name, includer, depth);
    }

    void releaseInclude(IncludeResult *result) override {
        delete result;
    }

  private:
    std::string limit_passed(size_t depth, size_t includes) const {
        if (depth > MAX_INCLUDE_DEPTH)
            return "includes form a cycle, or are nested past the limit of " +
                   std::to_string(MAX_INCLUDE_DEPTH) + " deep";
        if (includes > MAX_INCLUDES)
            return "the shader is past the limit of " + std::to_string(MAX_INCLUDES) + " includes";
        if (bytes > MAX_SOURCE_MIB << 20)
            return "the shader with its includes is past the limit of " +
                   std::to_string(MAX_SOURCE_MIB) + " MiB";
        return "";
    }

    const kc_glsl_input &input;
    size_t bytes, count = 0;
    std::string refusal;
};

// Lets a shader ask for any work group, which is checked later against the device. It is not the
// first choice, because a shader can read these limits and size its arrays by them.
TBuiltInResource any_group_size() {
    TBuiltInResource limits = *GetDefaultResources();
    limits.maxComputeWorkGroupSizeX = limits.maxComputeWorkGroupSizeY =
        limits.maxComputeWorkGroupSizeZ = INT_MAX;
    return limits;
}

void initialize() {
    static bool initialized;
    if (initialized)
        return;
    std::set_new_handler([] { _Exit(KC_EXIT_OUT_OF_MEMORY); });
    initialized = glslang::InitializeProcess();
}

bool mentions(const kc_glsl_input &input, const char *word) {
    bool found = strstr(input.source, word);
    for (size_t i = 0; i < input.header_count; i++)
        found = found || strstr(input.headers[i], word);
    return found;
}

void configure(glslang::TShader &shader, const kc_glsl_input &input) {
    using namespace glslang;
    // The one extension that cannot be had at Vulkan 1.2, the least that a device may have.
    bool newer = mentions(input, "GL_NV_cooperative_matrix2");
    shader.setStrings(&input.source, 1);
    shader.setPreamble(input.preamble);
    // 100 is the version of GL_KHR_vulkan_glsl, and the value of the macro VULKAN.
    shader.setEnvInput(EShSourceGlsl, EShLangCompute, EShClientVulkan, 100);
    shader.setEnvClient(EShClientVulkan, newer ? EShTargetVulkan_1_3 : EShTargetVulkan_1_2);
    shader.setEnvTarget(EShTargetSpv, newer ? EShTargetSpv_1_6 : EShTargetSpv_1_5);
}

kc_glsl_output failure(const char *message) {
    static std::string log;
    log = message;
    return {false, log.data(), log.size()};
}

kc_glsl_output compile(const kc_glsl_input &input, const TBuiltInResource &limits) {
    static std::vector<unsigned> words;
    words.clear();
    glslang::TShader shader(EShLangCompute);
    configure(shader, input);
    NumberedIncluder includer(input);
    if (!shader.parse(&limits, DEFAULT_VERSION, false, RULES, includer))
        return failure(shader.getInfoLog());
    glslang::TProgram program;
    program.addShader(&shader);
    if (!program.link(RULES))
        return failure(program.getInfoLog());
    glslang::SpvOptions options;
    options.disableOptimizer = true;
    spv::SpvBuildLogger logger;
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words, &logger, &options);
    return {true, words.data(), words.size() * sizeof words[0]};
}

} // namespace

kc_glsl_output kc_glsl_preprocess(const kc_glsl_input *input) {
    static std::string text;
    text.clear();
    initialize();
    glslang::TShader shader(EShLangCompute);
    configure(shader, *input);
    NumberedIncluder includer(*input);
    if (!shader.preprocess(GetDefaultResources(), DEFAULT_VERSION, ENoProfile, false, false, RULES,
                           &text, includer))
        return failure(shader.getInfoLog());
    return {true, text.data(), text.size()};
}

kc_glsl_output kc_glsl_compile(const kc_glsl_input *input) {
    initialize();
    kc_glsl_output output = compile(*input, *GetDefaultResources());
    bool group_too_large = !output.succeeded && strstr(static_cast<const char *>(output.bytes),
                                                       "see gl_MaxComputeWorkGroupSize");
    return group_too_large ? compile(*input, any_group_size()) : output;
}
