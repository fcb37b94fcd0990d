#include "core/memory/ordering.h"

void kc_moment_merge(kc_moment *moment, const kc_moment *other) {
    for (uint32_t queue = 0; queue < KC_MAX_QUEUES; queue++)
        moment->at[queue] = kc_max(moment->at[queue], other->at[queue]);
}

void kc_usage_require(const kc_usage *usage, bool writes, uint32_t queue_count, kc_moment *waits) {
    if (!writes) {
        waits->at[usage->writer] = kc_max(waits->at[usage->writer], usage->written);
        return;
    }
    for (uint32_t queue = 0; queue < queue_count; queue++)
        waits->at[queue] = kc_max(waits->at[queue], usage->accessed.at[queue]);
}

void kc_usage_note(kc_usage *usage, bool writes, uint32_t queue_count, uint32_t queue,
                   uint64_t value) {
    if (writes) {
        for (uint32_t other = 0; other < queue_count; other++)
            usage->accessed.at[other] = 0;
        usage->writer = queue;
        usage->written = value;
    }
    usage->accessed.at[queue] = value;
}
