#include "core/vulkan/instance.h"

#include <string.h>

#include "core/base/messages.h"
#include "core/base/os.h"

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"
#ifdef _WIN32
#define INSTALL_HINT "install the current graphics driver from your GPU's maker, which has Vulkan"
#define LAYER_HINT "install LunarG's Vulkan SDK"
#else
#define INSTALL_HINT                                                                               \
    "install your GPU's Vulkan driver, or on Debian and Ubuntu run `sudo apt install libvulkan1 "  \
    "mesa-vulkan-drivers`, which also gives a CPU device"
#define LAYER_HINT "on Debian and Ubuntu run `sudo apt install vulkan-validationlayers`"
#endif

static kc_mutex lock = KC_MUTEX_INIT;
static kc_instance instances[KC_LAYER_SETS];
static PFN_vkGetInstanceProcAddr lookup;

#define GLOBAL(name) ((PFN_vk##name)lookup(NULL, "vk" #name))

bool kc_fail_forked(void) {
    return kc_fail(KC_ERROR_OTHER, "Vulkan cannot be used in a process forked after its first use; "
                                   "use multiprocessing's 'spawn' start method");
}

// The layer's notices about its own settings, and its advice against what blocks.c does on purpose.
static bool is_no_fault(const char *id) {
    static const char *const PARTS[] = {
        "VALIDATION-SETTINGS",  "Setting-Limit-Adjusted",
        "WARNING-DEBUG-PRINTF", "CreateInstance-status-message",
        "Loader Message",       "UNASSIGNED-vkAllocateMemory-maxMemoryAllocationSize"};
    for (size_t i = 0; i < KC_COUNT(PARTS); i++)
        if (strstr(id, PARTS[i]))
            return true;
    return false;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL receive(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                              VkDebugUtilsMessageTypeFlagsEXT type,
                                              const VkDebugUtilsMessengerCallbackDataEXT *data,
                                              void *unused) {
    (void)type, (void)unused;
    const char *id = data->pMessageIdName ? data->pMessageIdName : "";
    const char *text = data->pMessage ? data->pMessage : id;
    if (severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT) {
        if (strstr(id, "DEBUG-PRINTF"))
            kc_message_post(KC_MESSAGE_PRINTF, text);
    } else if (!is_no_fault(id) || strstr(text, "message was truncated")) {
        bool error = severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
        kc_message_post(error ? KC_MESSAGE_ERROR : KC_MESSAGE_WARNING, text);
    }
    return VK_FALSE;
}

static VkDebugUtilsMessengerCreateInfoEXT describe_messenger(unsigned layers) {
    return (VkDebugUtilsMessengerCreateInfoEXT){
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT |
            (layers & KC_LAYER_PRINTF ? VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT : 0),
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = receive,
    };
}

static bool listen(kc_instance *instance, unsigned layers) {
    VkDebugUtilsMessengerEXT messenger;
    VkDebugUtilsMessengerCreateInfoEXT info = describe_messenger(layers);
    return kc_vulkan_check(
        instance->vk.CreateDebugUtilsMessengerEXT(instance->handle, &info, NULL, &messenger),
        "CreateDebugUtilsMessengerEXT");
}

static bool offers_portability(void) {
    VkExtensionProperties offered[64];
    uint32_t count = KC_COUNT(offered);
    if (GLOBAL(EnumerateInstanceExtensionProperties)(NULL, &count, offered) < VK_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(offered[i].extensionName, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME) == 0)
            return true;
    return false;
}

// These settings exist only in the environment.
static void prepare_layer(void) {
    kc_note_validation_layer();
    kc_environment_default("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true");
    // The default of 1 KiB holds about 20 lines a dispatch.
    kc_environment_default("VK_LAYER_PRINTF_BUFFER_SIZE", "65536");
}

static bool create_handle(kc_instance *instance, unsigned layers) {
    const char *extensions[3];
    VkValidationFeatureEnableEXT checks[2];
    // With no messenger during creation, the layer prints to stdout.
    VkDebugUtilsMessengerCreateInfoEXT messenger = describe_messenger(layers);
    VkValidationFeaturesEXT validation = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                          .pNext = &messenger,
                                          .pEnabledValidationFeatures = checks};
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pEngineName = "kompute_c",
                                                 .apiVersion = instance->api_version},
        .ppEnabledLayerNames = (const char *[]){VALIDATION_LAYER},
        .ppEnabledExtensionNames = extensions,
    };
    if (offers_portability()) {
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    }
    if (layers) {
        prepare_layer();
        info.pNext = &validation;
        info.enabledLayerCount = 1;
        extensions[info.enabledExtensionCount++] = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
        extensions[info.enabledExtensionCount++] = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
    }
    if (layers & KC_LAYER_VALIDATION)
        checks[validation.enabledValidationFeatureCount++] =
            VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    if (layers & KC_LAYER_PRINTF)
        checks[validation.enabledValidationFeatureCount++] =
            VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT;

    VkResult result = KC_FALLIBLE(GLOBAL(CreateInstance)(&info, NULL, &instance->handle));
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return kc_fail(KC_ERROR_NO_DEVICE, "no Vulkan driver was found: " INSTALL_HINT);
    if (layers &&
        (result == VK_ERROR_LAYER_NOT_PRESENT || result == VK_ERROR_EXTENSION_NOT_PRESENT))
        return kc_fail(KC_ERROR_OTHER,
                       "validation and printf need the layer " VALIDATION_LAYER ": " LAYER_HINT);
    return kc_vulkan_check(result, "CreateInstance");
}

static bool find_adapters(kc_instance *instance) {
    instance->adapter_count = KC_MAX_ADAPTERS;
    VkResult result = KC_FALLIBLE(instance->vk.EnumeratePhysicalDevices(
        instance->handle, &instance->adapter_count, instance->adapters));
    if (result == VK_ERROR_INITIALIZATION_FAILED || !instance->adapter_count)
        return kc_fail(KC_ERROR_NO_DEVICE, "no Vulkan device was found: " INSTALL_HINT);
    return kc_vulkan_check(result, "EnumeratePhysicalDevices");
}

static bool create(kc_instance *result, unsigned layers) {
    if (!lookup) {
        void *loader = kc_open_vulkan_loader();
        void *entry = loader ? kc_library_symbol(loader, "vkGetInstanceProcAddr") : NULL;
        if (!entry)
            return kc_fail(KC_ERROR_NO_DEVICE, "the Vulkan loader was not found: " INSTALL_HINT);
        lookup = (PFN_vkGetInstanceProcAddr)entry;
    }
    kc_instance instance = {.lookup = lookup, .api_version = VK_API_VERSION_1_3};
    if (!create_handle(&instance, layers))
        return false;
#define LOAD(name) instance.vk.name = (PFN_vk##name)lookup(instance.handle, "vk" #name);
    KC_INSTANCE_FUNCTIONS(LOAD)
    if (!find_adapters(&instance) || (layers && !listen(&instance, layers))) {
        instance.vk.DestroyInstance(instance.handle, NULL);
        return false;
    }
    *result = instance;
    return true;
}

const kc_instance *kc_instance_get(unsigned layers) {
    if (kc_forked()) {
        kc_fail_forked();
        return NULL;
    }
    kc_watch_forks();
    kc_instance *instance = &instances[layers % KC_LAYER_SETS];
    kc_lock(&lock);
    bool ready = instance->handle || create(instance, layers);
    kc_unlock(&lock);
    return ready ? instance : NULL;
}
