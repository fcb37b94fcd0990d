// Shows exported memory to CUDA, and holds its contexts. The CUDA driver is loaded on first use.
// Thread-safe.
#pragma once

#include "core/memory/memory.h"

typedef struct {
    int ordinal;
    uint64_t address; // of the memory's first byte
    void *imported;
} kc_cuda_view;

// CUDA's number for this device, found by its UUID.
bool kc_cuda_find(const kc_adapter *adapter, int *ordinal);
// Keeps the device's primary context alive, without making it current, until kc_cuda_let_go.
bool kc_cuda_hold(const kc_adapter *adapter, int *handle);
void kc_cuda_let_go(int handle);
// `memory` is from KC_POOL_EXPORTED, and must outlive the view.
bool kc_cuda_import(const kc_memory *memory, kc_cuda_view *view);
// Copies from a CUDA address to the view's start, on the legacy default stream, and waits.
bool kc_cuda_write(const kc_cuda_view *view, uint64_t source, size_t size);
// Waits for CUDA's work first, since that may still use the view.
void kc_cuda_release(kc_cuda_view *view);
