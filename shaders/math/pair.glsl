// Numbers of nearly twice F's precision, as the unevaluated sum x + y. Part of float.glsl.
// Vulkan allows fma() to round twice, so exact products come from short factors.

F_PAIR kc_exact_sum(F a, F b) {
    precise F sum = a + b;
    precise F b_part = sum - a;
    precise F error = (a - (sum - b_part)) + (b - b_part);
    return F_PAIR(sum, error);
}

// The product of two numbers of this many bits is exact.
#define F_SHORT_BITS ((F_FRACTION_BITS + 1) / 2)

F kc_leading(F a, int bits) {
    return F_FROM_WORD(F_TO_WORD(a) & (~F_WORD(0) << (F_FRACTION_BITS + 1 - bits)));
}

F_PAIR kc_split(F a) {
    F high = kc_leading(a, F_SHORT_BITS);
    precise F low = a - high;
    return F_PAIR(high, low);
}

F_PAIR kc_exact_product(F a, F b) {
    F_PAIR u = kc_split(a), v = kc_split(b);
    precise F product = a * b;
    precise F error = u.x * v.x - product + u.x * v.y + u.y * v.x + u.y * v.y;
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

// The same for pairs whose first parts are short.
F_PAIR kc_short_multiply(F_PAIR a, F_PAIR b) {
    precise F high = a.x * b.x, low = fma(a.x, b.y, a.y * (b.x + b.y));
    return F_PAIR(high, low);
}

F kc_pair_round(F_PAIR a) {
    precise F sum = a.x + a.y;
    return sum;
}
