// Narrows a double to a float whose last bit records that something was lost, so that rounding it
// again to float16 gives what rounding once would have. Devices round twice.
#pragma once

float kc_round_to_odd(double x) {
    precise float nearest = float(x);
    uint bits = floatBitsToUint(nearest);
    if (isnan(x) || double(nearest) == x) return nearest;
    return uintBitsToFloat((abs(double(nearest)) > abs(x) ? bits - 1u : bits) | 1u);
}
