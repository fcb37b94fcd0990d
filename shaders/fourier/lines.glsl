// How a pass reads and writes its lines, each of which is one forward transform of LENGTH points.
// _planners/fourier/passes.py describes the MODES and the parameters. Offsets count real numbers.
#pragma once
#include "fourier/roots.glsl"

#define HAS(modes) ((MODES & (modes)) != 0)
#define COLUMNS (HAS(SPLIT) ? P.columns : 1u)
#define EARLIER (HAS(CONTINUES) ? P.earlier : 1u)
#define AT(pointer, offset) ((pointer) + uint64_t(int64_t(offset) * REAL_BYTES))

// Point j of a line is element column + j * COLUMNS of the source's axis, and point k of its
// transform is element first + k * EARLIER of the target's.
struct Line {
    OFFSET source, target;
    uint column, first;
    uint phase; // the frequency that the earlier passes have given it, below EARLIER
    bool exists;
};

// A line past the last reads what the last does, and writes nothing.
Line line_at(uint number) {
    Line line;
    line.exists = number < P.lines;
    number = min(number, P.lines - 1);
    uint rest = number / P.inner, inner = number - rest * P.inner, outer = rest / COLUMNS;
    line.column = rest - outer * COLUMNS;
    line.phase = line.column % EARLIER;
    line.first = (line.column - line.phase) * LENGTH + line.phase;
    line.source = OFFSET(outer) * P.outer_stride + OFFSET(inner) * P.inner_stride;
    line.target = OFFSET(outer) * OFFSET(P.target_count) * OFFSET(P.inner) + OFFSET(inner);
    return line;
}

COMPLEX source_at(OFFSET offset) {
#if INLINED == 1
    return COMPLEX(kc_evaluate(kc_load(kc_locate(INDEX(offset)))).v0, 0);
#elif INLINED == 2
    return kc_evaluate(kc_load(kc_locate(INDEX(offset >> 1)))).v0;
#else
    if (HAS(LOADS_REAL | LOADS_PAIRS)) return COMPLEX(kc_load_source(AT(P.source, offset)), 0);
    REAL parts[2];
    kc_load_pack_source(AT(P.source, offset), parts);
    return COMPLEX(parts[0], parts[1]);
#endif
}

// Padding loads the last element and drops it: with no branch, all loads are in flight together.
COMPLEX element(Line line, uint index) {
    uint present = HAS(PADS) ? min(index, P.source_count - 1) : index;
    COMPLEX value = source_at(line.source + OFFSET(present) * P.stride);
    return present == index ? COMPLEX(value.x, value.y * REAL(P.source_sign)) : COMPLEX(0);
}

// A real transform of 2n points is a complex one of n, with the odd points as imaginary parts.
// Element k of either spectrum is the sum or the difference of these two terms, which come from
// elements k and n - k of the other.
void mirror(uint k, COMPLEX near, COMPLEX far, out COMPLEX even, out COMPLEX odd) {
    even = near + conjugate(far);
    odd = times_i(times(near - conjugate(far), root(k, 2 * P.points, P.mirror_unit)));
}

COMPLEX load(Line line, uint j) {
    uint index = line.column + j * COLUMNS;
    uint k = HAS(CHIRP_BEFORE) ? min(index, P.points - 1) : index;
    uint near = k, far = P.points - k;
    if (HAS(LOADS_PAIRS)) near = 2 * k, far = 2 * k + 1;
    if (HAS(LOADS_HERMITIAN)) near = min(k, far);
    if (HAS(LOADS_UNPACKED) && (k == 0 || far == 0)) near = far = 0;

    COMPLEX value = element(line, near), other = COMPLEX(0);
    if (HAS(LOADS_PAIRS | LOADS_PACKED | LOADS_UNPACKED)) other = element(line, far);
    if (HAS(LOADS_PAIRS)) value.y = other.x;
    if (HAS(LOADS_HERMITIAN) && near != k) value.y = -value.y;
    if (HAS(LOADS_HERMITIAN | LOADS_PACKED) && k == 0) value.y = other.y = REAL(0);
    if (HAS(LOADS_PACKED | LOADS_UNPACKED)) {
        COMPLEX even, odd;
        mirror(k, value, other, even, odd);
        value = HAS(LOADS_PACKED) ? even + odd : even - odd;
    }
    if (!HAS(CHIRP_BEFORE)) return value;
    value = times(value, kc_load_chirp(AT(P.chirp, 2 * k)));
    return k == index ? value : COMPLEX(0);
}

// Conjugates turn the second forward transform of a convolution into an inverse one.
COMPLEX filtered(COMPLEX value, uint index) {
    return times(conjugate(value), kc_load_response(AT(P.response, 2 * index)));
}

void store_element(Line line, uint index, COMPLEX value) {
    if (HAS(STORES_HALF) && index == 0) value.y = REAL(0);
    value *= P.scale;
    // A conjugate gives a zero a sign, which would turn the angle of -1 into -pi.
    if (value.y == 0) value.y = abs(value.y);
    OFFSET offset = line.target + OFFSET(HAS(STORES_PAIRS) ? 2 * index : index) * OFFSET(P.inner);
    if (HAS(STORES_REAL | STORES_PAIRS)) kc_store_target(AT(P.target, offset), value.x);
    else kc_store_pack_target(AT(P.target, 2 * offset), REAL[](value.x, value.y));
    if (HAS(STORES_PAIRS)) kc_store_target(AT(P.target, offset + OFFSET(P.inner)), value.y);
}

// The line must exist.
void store(Line line, uint k, COMPLEX value) {
    uint index = line.first + k * EARLIER;
    if (HAS(CHIRP_AFTER | STORES_HALF) && (HAS(STORES_PAIRS) ? 2 * index : index) >= P.target_count)
        return;
    if (HAS(FILTER_AFTER)) value = filtered(value, index);
    if (HAS(CHIRP_AFTER)) value = times(conjugate(value), kc_load_chirp(AT(P.chirp, 2 * index)));
    store_element(line, index, value);
}

// Stores elements k and LENGTH - k of a real transform, given those of the complex one.
void store_unpacked(Line line, uint k, COMPLEX near, COMPLEX far) {
    COMPLEX even, odd;
    mirror(k, near, far, even, odd);
    store_element(line, k, even - odd);
    if (2 * k != LENGTH) store_element(line, LENGTH - k, conjugate(even + odd));
}
