#include "core/base/ranges.h"

#include <string.h>

size_t kc_spans_search(const kc_span *spans, size_t count, uint64_t position) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans[middle].end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void kc_spans_insert(kc_span *spans, size_t *count, kc_span span) {
    size_t first = span.start ? kc_spans_search(spans, *count, span.start - 1) : 0, last = first;
    for (; last < *count && spans[last].start <= span.end; last++) {
        span.start = kc_min(span.start, spans[last].start);
        span.end = kc_max(span.end, spans[last].end);
    }
    if (last != first + 1)
        memmove(&spans[first + 1], &spans[last], (*count - last) * sizeof *spans);
    spans[first] = span;
    *count = *count + 1 - (last - first);
}

bool kc_ranges_init(kc_ranges *ranges, uint64_t size) {
    *ranges = (kc_ranges){.largest = size};
    if (!kc_ranges_prepare(ranges))
        return false;
    ranges->free[ranges->count++] = (kc_span){0, size};
    return true;
}

void kc_ranges_destroy(kc_ranges *ranges) {
    kc_free(ranges->free);
    *ranges = (kc_ranges){0};
}

bool kc_ranges_prepare(kc_ranges *ranges) {
    // n taken ranges leave at most n + 1 gaps, and one more is about to be taken.
    return KC_RESERVE(ranges->free, ranges->capacity, ranges->taken + 2);
}

static void cut(kc_ranges *ranges, size_t index, kc_span piece) {
    kc_span whole = ranges->free[index], *at = &ranges->free[index];
    size_t remains = (size_t)(piece.start > whole.start) + (size_t)(piece.end < whole.end);
    if (remains != 1)
        memmove(at + remains, at + 1, (ranges->count - index - 1) * sizeof *at);
    ranges->count = ranges->count + remains - 1;
    if (piece.start > whole.start)
        *at++ = (kc_span){whole.start, piece.start};
    if (piece.end < whole.end)
        *at = (kc_span){piece.end, whole.end};
}

bool kc_ranges_take(kc_ranges *ranges, uint64_t size, uint64_t alignment, uint64_t *offset) {
    if (size > ranges->largest)
        return false;
    uint64_t largest = 0;
    // Next fit, so that a run of requests does not search the same small holes again and again.
    for (size_t step = 0; step < ranges->count; step++) {
        size_t index = (ranges->cursor + step) % ranges->count;
        kc_span span = ranges->free[index];
        uint64_t start = kc_align(span.start, alignment);
        if (start <= span.end && span.end - start >= size) {
            cut(ranges, index, (kc_span){start, start + size});
            ranges->cursor = index;
            ranges->taken++;
            *offset = start;
            return true;
        }
        largest = kc_max(largest, span.end - span.start);
    }
    ranges->largest = largest;
    return false;
}

void kc_ranges_give(kc_ranges *ranges, uint64_t offset, uint64_t size) {
    kc_spans_insert(ranges->free, &ranges->count, (kc_span){offset, offset + size});
    ranges->taken--;
    size_t index = kc_spans_search(ranges->free, ranges->count, offset);
    // Memory just freed is the likeliest to be in cache and already paged in.
    ranges->cursor = index;
    ranges->largest = kc_max(ranges->largest, ranges->free[index].end - ranges->free[index].start);
}
