#include "core/submit/hazards.h"

void kc_hazards_clear(kc_hazards *hazards) {
    hazards->read_count = hazards->write_count = 0;
}

static bool intersects(const kc_span *spans, size_t count, kc_span span) {
    size_t index = kc_spans_search(spans, count, span.start);
    return span.start < span.end && index < count && spans[index].start < span.end;
}

static bool conflicts(const kc_hazards *hazards, kc_touch touch) {
    return intersects(hazards->writes, hazards->write_count, touch.span) ||
           (touch.writes && intersects(hazards->reads, hazards->read_count, touch.span));
}

bool kc_hazards_add(kc_hazards *hazards, const kc_touch *touches, size_t count) {
    bool barrier = kc_max(hazards->read_count, hazards->write_count) + count > KC_HAZARD_SPANS;
    for (size_t i = 0; i < count && !barrier; i++)
        barrier = conflicts(hazards, touches[i]);
    if (barrier)
        kc_hazards_clear(hazards);
    for (size_t i = 0; i < count; i++) {
        if (touches[i].span.start == touches[i].span.end)
            continue;
        if (touches[i].writes)
            kc_spans_insert(hazards->writes, &hazards->write_count, touches[i].span);
        else
            kc_spans_insert(hazards->reads, &hazards->read_count, touches[i].span);
    }
    return barrier;
}
