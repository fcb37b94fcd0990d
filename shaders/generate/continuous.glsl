// Samplers of real numbers, in double. Without KC_FLOAT64, _planners/kernels.py makes that float.
#pragma once
#include "generate/element.glsl"
#include "math/float.glsl"

// Two odd multiples of 2^-53, so neither they nor their distances from 1 are ever 0.
dvec2 kc_uniforms() {
    uvec4 bits = kc_next_bits();
#if !KC_FLOAT64
    return vec2(bits.yw >> 8 | 1u) * (1.0 / 16777216.0);
#else
    dvec2 odd = dvec2(bits.yw) * 2097152.0LF + dvec2(bits.xz >> 11 | 1u);
    return odd * (1.0LF / 9007199254740992.0LF);
#endif
}

double kc_uniform() { return kc_uniforms().x; }
double kc_exponential() { return -kc_log(kc_uniform()); }

// The sine and cosine of a uniform angle. Three bits choose the eighth of the turn.
dvec2 kc_direction(double fraction) {
    precise double eighths = 8.0LF * fraction, whole = floor(eighths), part = eighths - whole;
    dvec2 both = kc_sin_cos_series(part * 0.7853981633974483LF);
    int bits = int(whole);
    both *= dvec2((bits & 1) * 2 - 1, (bits & 2) - 1);
    return bits < 4 ? both : both.yx;
}

double kc_normal() {
    dvec2 u = kc_uniforms();
    return kc_sqrt(-2.0LF * kc_log(u.x)) * kc_direction(u.y).x;
}

double kc_cauchy() {
    dvec2 direction = kc_direction(kc_uniform());
    return kc_divide(direction.x, direction.y);
}

double kc_laplace() {
    dvec2 u = kc_uniforms();
    return kc_copysign(kc_log(u.x), u.y - 0.5LF);
}

double kc_logistic() {
    double u = kc_uniform();
    return kc_log(kc_divide(u, 1.0LF - u));
}

double kc_triangular(double left, double mode, double right) {
    double u = kc_uniform(), width = right - left;
    bool rises = u * width < mode - left;
    double share = kc_divide(rises ? u * (mode - left) : (1.0LF - u) * (right - mode), width);
    double distance = width * kc_sqrt(share);
    double value = rises ? left + distance : right - distance;
    // Unlike clamp(), this keeps NaN.
    return value < left ? left : value > right ? right : value;
}

// A gamma variate as x * e^y, since that of a small shape often underflows.
// The method is Marsaglia and Tsang's (2000), which rejects at most 5% of its tries.
dvec2 kc_gamma_parts(double shape) {
    precise double d = (shape < 1.0LF ? shape + 1.0LF : shape) - 1.0LF / 3.0LF;
    double c = kc_divide(1.0LF / 3.0LF, kc_sqrt(d)), y;
    dvec2 u;
    for (int turn = 0; turn < KC_TURNS; turn++) {
        double x = kc_normal();
        y = c * x;
        u = kc_uniforms();
        // 1 - v + log(v) for v = (1 + y)^3, in terms that keep their digits for a large shape.
        precise double curve = 3.0LF * (kc_log1p(y) - y) - y * y * (3.0LF + y);
        double slack = 0.5LF * x * x + d * curve - kc_log(u.x);
        if (!kc_isfinite(c * d) || (y > -1.0LF && slack > 0.0LF)) break;
    }
    double root = 1.0LF + y, shrinking = shape < 1.0LF ? kc_divide(kc_log(u.y), shape) : 0.0LF;
    return dvec2(d * root * root * root, shrinking);
}

double kc_gamma(double shape) {
    dvec2 parts = kc_gamma_parts(shape);
    return parts.x * kc_exp(parts.y);
}

double kc_log_of_gamma(double shape) {
    dvec2 parts = kc_gamma_parts(shape);
    return kc_log(parts.x) + parts.y;
}

// A gamma variate over another, as a numerator and a denominator of which only one can underflow.
dvec2 kc_gamma_ratio(double first, double second) {
    dvec2 x = kc_gamma_parts(first), y = kc_gamma_parts(second);
    double factor = kc_exp(-abs(x.y - y.y));
    return x.y < y.y ? dvec2(x.x * factor, y.x) : dvec2(x.x, y.x * factor);
}

double kc_beta(double a, double b) {
    dvec2 ratio = kc_gamma_ratio(a, b);
    return kc_divide(ratio.x, ratio.x + ratio.y);
}

double kc_f(double above, double below) {
    dvec2 ratio = kc_gamma_ratio(0.5LF * above, 0.5LF * below);
    return kc_divide(kc_divide(ratio.x, above), kc_divide(ratio.y, below));
}

double kc_student(double freedom) {
    dvec2 parts = kc_gamma_parts(0.5LF * freedom);
    return kc_normal() * kc_sqrt(kc_divide(0.5LF * freedom, parts.x)) * kc_exp(-0.5LF * parts.y);
}

// Michael, Schucany and Haas (1976): one of two values whose product is the square of the mean.
double kc_wald(double mean, double scale) {
    double x = kc_normal(), t = kc_divide(0.5LF * x * x * mean, scale);
    double ratio = 1.0LF + t + kc_sqrt(t) * kc_sqrt(t + 2.0LF);
    return kc_uniform() * (1.0LF + ratio) < 1.0LF ? mean * ratio : kc_divide(mean, ratio);
}

// Best and Fisher's rejection (1979), which refuses at most 35% of its tries. It works on the
// tangent of half the angle, which keeps its digits for a large kappa.
double kc_vonmises(double mu, double kappa) {
    const double turn_angle = 6.283185307179586LF;
    double narrowing = kc_divide(1.0LF, 2.0LF * kappa + kc_hypot(1.0LF, 2.0LF * kappa)), t;
    for (int turn = 0; turn < KC_TURNS; turn++) {
        t = kc_cauchy() * kc_sqrt(narrowing);
        double y = 0.5LF * (1.0LF + narrowing) + kc_divide(2.0LF * kappa * t * t, 1.0LF + t * t);
        if (!kc_isfinite(kappa) || kc_log(kc_divide(y, kc_uniform())) + 1.0LF >= y) break;
    }
    precise double angle = mu + 2.0LF * kc_arctan(t);
    return angle - turn_angle * floor(kc_divide(angle, turn_angle) + 0.5LF);
}
