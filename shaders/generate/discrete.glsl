// Samplers of counts, and of mixtures over counts. Those of a mean from 10 on are Hoermann's
// transformed rejections PTRS and BTRS (1993), which reject under a third of their tries.
#pragma once
#include "generate/continuous.glsl"

// The largest double that int64 holds.
#define KC_MOST_COUNTED 9223372036854774784.0LF

// Inversion, for a mean below 10. From k to k + 1 the probability changes by the factor
// (top - k * slope) / (k + 1).
int64_t kc_count_up(double probability, double top, double slope) {
    double u = kc_uniform();
    int k = 0;
    // What rounding leaves of u must not walk on into the far tail.
    for (; k < KC_TURNS && u > probability && probability > 1e-17LF; k++) {
        u -= probability;
        probability *= kc_divide(top - k * slope, k + 1.0LF);
    }
    return k;
}

// log(gamma(z)) less Stirling's formula for it, for a whole z from 1 on.
double kc_stirling_error(double z) {
    const double first[] = double[](
        0.08106146679532726LF, 0.0413406959554093LF, 0.02767792568499834LF,
        0.020790672103765093LF, 0.016644691189821193LF, 0.013876128823070748LF,
        0.01189670994589177LF, 0.010411265261972096LF, 0.009255462182712733LF);
    double inverse = kc_divide(1.0LF, z), square = inverse * inverse;
    double rest = 1.0LF / 360 - square * (1.0LF / 1260 - square * (1.0LF / 1680));
    double listed = first[int(clamp(z, 1.0LF, 9.0LF)) - 1];
    return z < 10.0LF ? listed : inverse * (1.0LF / 12 - square * rest);
}

// The logarithm of Poisson's probability of k, which is `mean` + `excess`. No term is much larger
// than the excess, so the digits last for any mean.
double kc_log_poisson(double k, double mean, double excess) {
    precise double z = k + 1.0LF, gap = excess + 1.0LF;
    precise double deviance = k * kc_log1p(kc_divide(gap, mean)) - gap;
    return -deviance - 0.5LF * kc_log(6.283185307179586LF * z) - kc_stirling_error(z);
}

// A try of transformed rejection: a distance from the centre, and the logarithm of a uniform
// height below the hat there.
dvec2 kc_try(double a, double b, double height) {
    dvec2 u = kc_uniforms();
    double offset = u.x - 0.5LF, inverse = kc_divide(1.0LF, 0.5LF - abs(offset));
    return dvec2((2.0LF * a * inverse + b) * offset,
                 kc_log(kc_divide(u.y * height, a * inverse * inverse + b)));
}

int64_t kc_poisson(double mean) {
    if (!(mean >= 10.0LF)) return kc_count_up(kc_exp(-mean), mean, 0.0LF);
    // Counts are steps from `whole`, since doubles beyond 2^53 would skip some.
    precise double whole = floor(min(mean, 9.223372006484771e18LF)), part = mean - floor(mean);
    double b = 0.931LF + 2.53LF * kc_sqrt(whole + part), a = 0.02483LF * b - 0.059LF;
    double height = 1.1239LF + kc_divide(1.1328LF, b - 3.4LF);
    for (int turn = 0; turn < KC_TURNS; turn++) {
        dvec2 point = kc_try(a, b, height);
        precise double steps = floor(point.x + part + 0.43LF), k = whole + steps;
        if (k >= 0.0LF && point.y <= kc_log_poisson(k, whole + part, steps - part))
            return int64_t(whole) + int64_t(steps);
    }
    return int64_t(whole);
}

// For p up to one half.
int64_t kc_rare_successes(double n, double p) {
    precise double mean = n * p, q = 1.0LF - p, whole = floor(mean), part = mean - whole;
    if (!(mean >= 10.0LF)) {
        double odds = kc_divide(p, q);
        return kc_count_up(kc_exp(n * kc_log1p(-p)), n * odds, odds);
    }
    double spread = kc_sqrt(mean * q), b = 1.15LF + 2.53LF * spread;
    double a = 0.0248LF * b - 0.0873LF + 0.01LF * p;
    double height = (2.83LF + kc_divide(5.1LF, b)) * spread, peak;
    // The probability is in proportion to Poisson's of the successes times that of the failures.
    // The first turn only measures it at the mode.
    for (int turn = 0; turn < KC_TURNS; turn++) {
        dvec2 point = kc_try(a, b, height);
        precise double steps = floor(part + (turn == 0 ? p : point.x + 0.5LF)), k = whole + steps;
        double level = kc_log_poisson(k, mean, steps - part) +
                       kc_log_poisson(n - k, n - mean, part - steps);
        if (turn == 0) peak = level;
        else if (k >= 0.0LF && k <= n && point.y <= level - peak)
            return int64_t(whole) + int64_t(steps);
    }
    return int64_t(whole);
}

int64_t kc_binomial(int64_t n, double p) {
    int64_t rare = min(kc_rare_successes(double(n), p > 0.5LF ? 1.0LF - p : p), n);
    return p > 0.5LF ? n - rare : rare;
}

int64_t kc_geometric(double p) {
    double failures = floor(kc_divide(kc_exponential(), -kc_log1p(-p)));
    return failures <= KC_MOST_COUNTED ? int64_t(failures) + 1l : 0x7FFFFFFFFFFFFFFFl;
}

// A mixture of geometric counts (Kemp, 1981).
int64_t kc_logseries(double p) { return kc_geometric(kc_exp(kc_uniform() * kc_log1p(-p))); }

// Devroye's rejection (1986) from a Pareto variate, which is cut off below `end`.
int64_t kc_zipf(double a, double end) {
    double power = a - 1.0LF, share = -kc_expm1(-power * kc_log(end));
    double at_one = -kc_expm1(-power * 0.6931471805599453LF);
    for (int turn = 0; turn < KC_TURNS; turn++) {
        dvec2 u = kc_uniforms();
        double k = floor(kc_exp(kc_divide(-kc_log1p(-u.x * share), power)));
        double at_k = -k * kc_expm1(-power * kc_log1p(kc_divide(1.0LF, k)));
        if (k < end && u.y * at_k <= at_one) return int64_t(k);
    }
    return 1l;
}

// A noncentral chi-squared variate is a central one with a Poisson count of more freedom.
double kc_more_freedom(double freedom, double shift) {
    // Beyond 2^30 the count is as good as normal, and it need not fit an integer.
    double mean = 0.5LF * shift;
    return freedom + 2.0LF * (mean < 1073741824.0LF ? double(kc_poisson(mean))
                                                    : mean + kc_sqrt(mean) * kc_normal());
}

double kc_noncentral_f(double above, double below, double shift) {
    double freedom = kc_more_freedom(above, shift);
    return kc_f(freedom, below) * kc_divide(freedom, above);
}
