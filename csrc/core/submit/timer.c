#include "core/submit/timer.h"

bool kc_timer_restart(kc_logical *logical, kc_timer *timer, size_t count) {
    timer->count = 0;
    if (count <= timer->capacity)
        return true;
    kc_timer_destroy(logical, timer);
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = (uint32_t)count};
    if (!KC_CREATE(logical, CreateQueryPool, &info, &timer->pool))
        return false;
    timer->capacity = info.queryCount;
    return true;
}

void kc_timer_mark(kc_logical *logical, kc_timer *timer, VkCommandBuffer buffer) {
    logical->vk.CmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timer->pool,
                                  timer->count++);
}

void kc_timer_rearm(kc_logical *logical, const kc_timer *timer) {
    // From the host, because a transfer queue cannot reset queries.
    if (timer->count)
        logical->vk.ResetQueryPool(logical->handle, timer->pool, 0, timer->count);
}

uint64_t *kc_timer_read(kc_logical *logical, const kc_timer *timer) {
    uint64_t *ticks = kc_alloc(timer->count, sizeof *ticks);
    if (!ticks || !timer->count ||
        KC_CALL(logical, GetQueryPoolResults, logical->handle, timer->pool, 0, timer->count,
                timer->count * sizeof *ticks, ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT))
        return ticks;
    kc_free(ticks);
    return NULL;
}

void kc_timer_destroy(kc_logical *logical, kc_timer *timer) {
    if (timer->pool)
        logical->vk.DestroyQueryPool(logical->handle, timer->pool, NULL);
    *timer = (kc_timer){0};
}
