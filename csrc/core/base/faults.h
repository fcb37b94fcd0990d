// Fault injection for tests. Disarmed, a check is one load and one predicted branch.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    KC_FAULT_NONE,
    KC_FAULT_HOST,     // a host allocation fails
    KC_FAULT_VULKAN,   // a Vulkan call reports that memory ran out
    KC_FAULT_LOSS,     // a Vulkan call reports device loss
    KC_FAULT_BARRIERS, // the recorder leaves automatic barriers out, until disarmed
} kc_fault;

extern atomic_int kc_armed_fault;

// Arms `fault` for its `countdown`-th chance. Returns whether the one armed before has fired.
bool kc_fault_arm(kc_fault fault, int64_t countdown);
bool kc_fault_count_down(void);

static inline bool kc_fault_armed(kc_fault fault) {
    int armed = atomic_load_explicit(&kc_armed_fault, memory_order_relaxed);
    return __builtin_expect(armed == (int)fault, 0);
}

static inline bool kc_fault_due(kc_fault fault) {
    return kc_fault_armed(fault) && kc_fault_count_down();
}
