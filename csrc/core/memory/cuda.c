#include "core/memory/cuda.h"

#include <string.h>

// The parts of the CUDA driver's ABI that are used, so that building needs no CUDA.
#define HANDLE_TYPE_OPAQUE_FD 1
#define STREAM_LEGACY 1

typedef struct {
    int type;
    union {
        int descriptor;
        void *widest[2];
    } handle;
    unsigned long long size;
    unsigned flags, reserved[16];
} memory_handle_description;

typedef struct {
    unsigned long long offset, size;
    unsigned flags, reserved[16];
} buffer_description;

static struct {
    int (*cuInit)(unsigned flags);
    int (*cuDeviceGetCount)(int *count);
    int (*cuDeviceGet)(int *device, int ordinal);
    int (*cuDeviceGetUuid_v2)(uint8_t uuid[16], int device);
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuDevicePrimaryCtxRelease_v2)(int device);
    int (*cuCtxPushCurrent_v2)(void *context);
    int (*cuCtxPopCurrent_v2)(void **context);
    int (*cuCtxSynchronize)(void);
    int (*cuImportExternalMemory)(void **imported, const memory_handle_description *description);
    int (*cuExternalMemoryGetMappedBuffer)(uint64_t *address, void *imported,
                                           const buffer_description *description);
    int (*cuDestroyExternalMemory)(void *imported);
    int (*cuMemFree_v2)(uint64_t address);
    int (*cuMemcpyDtoDAsync_v2)(uint64_t target, uint64_t source, size_t size, uintptr_t stream);
    int (*cuStreamSynchronize)(uintptr_t stream);
} cuda;

static bool succeeded(int status, const char *name) {
    return !status ||
           kc_fail(KC_ERROR_OTHER, "the CUDA driver failed in %s, with error %d", name, status);
}

#define CUDA(name, ...) succeeded(cuda.name(__VA_ARGS__), #name)

static bool find_symbol(void *library, const char *name, void *slot) {
    void *symbol = library ? kc_library_symbol(library, name) : NULL;
    memcpy(slot, (void *)&symbol, sizeof symbol);
    return symbol || kc_fail(KC_ERROR_OTHER, "using CUDA needs an NVIDIA driver's %s, with %s",
                             KC_ON_WINDOWS ? "nvcuda.dll" : "libcuda", name);
}

static bool load_driver(void) {
    static kc_mutex lock = KC_MUTEX_INIT;
    static bool loaded;
    kc_lock(&lock);
    void *library = loaded ? NULL : kc_open_cuda_driver();
#define FIND(name) find_symbol(library, #name, (void *)&cuda.name)
    loaded = loaded || (FIND(cuInit) && FIND(cuDeviceGetCount) && FIND(cuDeviceGet) &&
                        FIND(cuDeviceGetUuid_v2) && FIND(cuDevicePrimaryCtxRetain) &&
                        FIND(cuDevicePrimaryCtxRelease_v2) && FIND(cuCtxPushCurrent_v2) &&
                        FIND(cuCtxPopCurrent_v2) && FIND(cuCtxSynchronize) &&
                        FIND(cuImportExternalMemory) && FIND(cuExternalMemoryGetMappedBuffer) &&
                        FIND(cuDestroyExternalMemory) && FIND(cuMemFree_v2) &&
                        FIND(cuMemcpyDtoDAsync_v2) && FIND(cuStreamSynchronize) && CUDA(cuInit, 0));
    bool ready = loaded;
    kc_unlock(&lock);
    return ready;
}

bool kc_cuda_find(const kc_adapter *adapter, int *ordinal) {
    int count = 0, handle = 0;
    if (!load_driver() || !CUDA(cuDeviceGetCount, &count))
        return false;
    for (*ordinal = 0; *ordinal < count; ++*ordinal) {
        uint8_t uuid[VK_UUID_SIZE];
        if (!CUDA(cuDeviceGet, &handle, *ordinal) || !CUDA(cuDeviceGetUuid_v2, uuid, handle))
            return false;
        if (memcmp(uuid, adapter->v11.deviceUUID, sizeof uuid) == 0)
            return true;
    }
    return kc_fail(KC_ERROR_OTHER, "CUDA does not see %s; check CUDA_VISIBLE_DEVICES",
                   adapter->properties.deviceName);
}

// Takes a hold on the device's primary context, which frameworks share.
static bool retain(int ordinal, int *handle, void **context) {
    return CUDA(cuDeviceGet, handle, ordinal) && CUDA(cuDevicePrimaryCtxRetain, context, *handle);
}

bool kc_cuda_hold(const kc_adapter *adapter, int *handle) {
    int ordinal = 0;
    void *context = NULL;
    return kc_cuda_find(adapter, &ordinal) && retain(ordinal, handle, &context);
}

void kc_cuda_let_go(int handle) {
    if (!kc_forked())
        cuda.cuDevicePrimaryCtxRelease_v2(handle);
}

// Retains that context, and makes it current.
static bool enter(int ordinal, int *handle) {
    void *context = NULL;
    if (!retain(ordinal, handle, &context))
        return false;
    if (CUDA(cuCtxPushCurrent_v2, context))
        return true;
    cuda.cuDevicePrimaryCtxRelease_v2(*handle);
    return false;
}

static void leave(int handle, int holds_to_drop) {
    void *context;
    cuda.cuCtxPopCurrent_v2(&context);
    while (holds_to_drop--)
        cuda.cuDevicePrimaryCtxRelease_v2(handle);
}

static bool map(const kc_memory *memory, kc_cuda_view *view) {
    kc_logical *logical = memory->memories->logical;
    const kc_block *block = memory->range.block;
    memory_handle_description handle = {.type = HANDLE_TYPE_OPAQUE_FD, .size = block->allocated};
    VkMemoryGetFdInfoKHR info = {.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                 .memory = block->memory,
                                 .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    if (!KC_CALL(logical, GetMemoryFdKHR, logical->handle, &info, &handle.handle.descriptor))
        return false;
    // CUDA owns the descriptor only once the import has succeeded.
    if (!CUDA(cuImportExternalMemory, &view->imported, &handle)) {
        kc_close_descriptor(handle.handle.descriptor);
        return false;
    }
    buffer_description range = {.offset = memory->range.offset, .size = memory->range.size};
    if (CUDA(cuExternalMemoryGetMappedBuffer, &view->address, view->imported, &range))
        return true;
    cuda.cuDestroyExternalMemory(view->imported);
    return false;
}

bool kc_cuda_import(const kc_memory *memory, kc_cuda_view *view) {
    int handle = 0;
    if (!kc_cuda_find(memory->memories->logical->adapter, &view->ordinal) ||
        !enter(view->ordinal, &handle))
        return false;
    bool mapped = map(memory, view);
    // A view keeps its hold on the context until it is released.
    leave(handle, mapped ? 0 : 1);
    return mapped;
}

bool kc_cuda_write(const kc_cuda_view *view, uint64_t source, size_t size) {
    int handle = 0;
    if (!enter(view->ordinal, &handle))
        return false;
    bool written = CUDA(cuMemcpyDtoDAsync_v2, view->address, source, size, STREAM_LEGACY) &&
                   CUDA(cuStreamSynchronize, STREAM_LEGACY);
    leave(handle, 1);
    return written;
}

void kc_cuda_release(kc_cuda_view *view) {
    int handle = 0;
    if (kc_forked() || !enter(view->ordinal, &handle))
        return;
    cuda.cuCtxSynchronize();
    cuda.cuMemFree_v2(view->address);
    cuda.cuDestroyExternalMemory(view->imported);
    leave(handle, 2);
}
