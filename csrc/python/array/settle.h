// Computing pending results before something needs them, or would change what they read.
//
// It can compile, wait and so run Python code, during which other threads change the graph. So each
// kernel is chosen anew until one is added with kc_pending_epoch unchanged.
#pragma once

#include "array/pending.h"
#include "python/runtime/capture.h"

// Where commands go: a capture, or with none, the Manager's open batch. Streams do not wait for
// each other, since a replay first settles the eager one.
typedef struct {
    Manager *manager;
    Sequence *capture;
    bool saves_memory; // by fusing even what is new
} Stream;

static inline kc_pending **pending_of(const Stream *stream) {
    return stream->capture ? &stream->capture->pending : &stream->manager->pending;
}

// Computes what must come before the accesses, whose memory the caller keeps alive unless the
// Manager goes; with NULL, every held result. No Python code runs after the last look at the graph.
bool settle(const Stream *stream, const kc_access *accesses, size_t count);

static inline bool settle_eager(Manager *manager) {
    return settle(&(Stream){.manager = manager}, NULL, 0);
}

// A capture will read `memory` later, even if its Array is gone before another stream computes it.
static inline void keep_for_replay(const Stream *stream, const kc_memory *memory) {
    kc_node *producer = memory->producer;
    if (stream->capture && producer && producer->pending != stream->capture->pending)
        producer->kept = true;
}
