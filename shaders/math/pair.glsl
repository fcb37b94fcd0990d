// Numbers of nearly twice F's precision, as the unevaluated sum x + y. Part of float.glsl.
// Nothing here uses fma(), which Vulkan allows to round twice.

F_PAIR kc_exact_sum(F a, F b) {
    precise F sum = a + b;
    precise F b_part = sum - a;
    precise F error = (a - (sum - b_part)) + (b - b_part);
    return F_PAIR(sum, error);
}

F_PAIR kc_exact_product(F a, F b) {
    const F_WORD upper_half = ~F_WORD(0) << (F_FRACTION_BITS / 2 + 1);
    F a_high = F_FROM_WORD(F_TO_WORD(a) & upper_half);
    F b_high = F_FROM_WORD(F_TO_WORD(b) & upper_half);
    precise F a_low = a - a_high, b_low = b - b_high, product = a * b;
    precise F error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    return F_PAIR(product, error);
}

F_PAIR kc_pair_add(F_PAIR a, F_PAIR b) {
    F_PAIR sum = kc_exact_sum(a.x, b.x);
    return kc_exact_sum(sum.x, sum.y + (a.y + b.y));
}

F_PAIR kc_pair_multiply(F_PAIR a, F_PAIR b) {
    F_PAIR product = kc_exact_product(a.x, b.x);
    return F_PAIR(product.x, product.y + (a.x * b.y + a.y * b.x));
}

F kc_pair_round(F_PAIR a) {
    precise F sum = a.x + a.y;
    return sum;
}
