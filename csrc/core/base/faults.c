#include "core/base/faults.h"

atomic_int kc_armed_fault;
static atomic_int_fast64_t remaining;
static atomic_bool fired;

bool kc_fault_arm(kc_fault fault, int64_t countdown) {
    atomic_store(&remaining, countdown);
    atomic_store(&kc_armed_fault, countdown > 0 ? (int)fault : (int)KC_FAULT_NONE);
    return atomic_exchange(&fired, false);
}

bool kc_fault_count_down(void) {
    if (atomic_fetch_sub(&remaining, 1) != 1)
        return false;
    atomic_store(&kc_armed_fault, KC_FAULT_NONE);
    atomic_store(&fired, true);
    return true;
}
