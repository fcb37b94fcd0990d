// Jacobi's rotations on a matrix of even ORDER in shared memory. The includer gives `pool`, `room`
// and EACH, as teams.glsl does.
//
// The product J of the rotations is kept as J - I, and a cosine as 1 - cosine. Cosines that round
// to one would otherwise lengthen the vectors a little at every rotation.
#pragma once
#include "pairs.glsl"

#define PAIRS (ORDER / 2)
#define MATRIX(row, column) pool[room + (row) * (ORDER + 1) + (column)]
#define DEVIATION(row, column) MATRIX(ORDER + (row), column)
#define NOTE(index) MATRIX(2 * ORDER, index)
#define SINE(table) NOTE(table)
#define VERSINE(table) NOTE(PAIRS + (table))

// Whether the element g of a Hermitian matrix matters beside a and b on the diagonal. For a
// one-sided method that is the Gram matrix, whose error the longer row magnifies.
bool is_coupled(R a, R b, T g) {
    R longer = sqrt(max(abs(a), abs(b))), shorter = sqrt(min(abs(a), abs(b)));
    R least = P.one_sided != 0 ? P.negligible * max(longer, P.negligible) : P.negligible;
    return kc_rough_magnitude(g) > max(P.tolerance * longer * shorter, least);
}

// Notes the smaller rotation that zeroes g, or none. `shift` is what it moves from a to b.
bool choose_rotation(uint table, R a, R b, T g, out R shift) {
    T sine = T(0);
    R versine = R(0);
    shift = R(0);
    bool rotates = is_coupled(a, b, g);
    if (rotates) {
        // In units of the larger, so that no square that matters underflows.
        R gap = R(0.5) * (b - a), unit = R(1) / max(abs(gap), kc_rough_magnitude(g));
        T coupling = g * unit;
        gap *= unit;
        R root = sqrt(gap * gap + kc_squared_magnitude(coupling));
        T tangent = kc_over_real(coupling, gap < R(0) ? gap - root : gap + root);
        R cosine = kc_divide(R(1), kc_sqrt(R(1) + kc_squared_magnitude(tangent)));
        sine = tangent * cosine;
        versine = kc_squared_magnitude(sine) / (R(1) + cosine);
        shift = kc_real(kc_times(kc_conj(tangent), g));
    }
    SINE(table) = sine;
    VERSINE(table) = kc_from_real(versine);
    return rotates;
}

// What the rotation adds to p and to q.
T change_of_first(T p, T q, T sine, R versine) { return -(kc_times(sine, q) + versine * p); }
T change_of_second(T p, T q, T sine, R versine) { return kc_times(kc_conj(sine), p) - versine * q; }

void rotate(inout T p, inout T q, T sine, R versine) {
    T change = change_of_first(p, q, sine, versine);
    q += change_of_second(p, q, sine, versine);
    p += change;
}

void accumulate_rotations(uint round_number) {
    EACH(i, PAIRS * ORDER) {
        uint table = i / ORDER, column = i % ORDER;
        uvec2 pair = pair_at(table, round_number, ORDER);
        T p = DEVIATION(pair.x, column), q = DEVIATION(pair.y, column), sine = SINE(table);
        T whole_p = column == pair.x ? p + T_ONE : p, whole_q = column == pair.y ? q + T_ONE : q;
        R versine = kc_real(VERSINE(table));
        DEVIATION(pair.x, column) = p + change_of_first(whole_p, whole_q, sine, versine);
        DEVIATION(pair.y, column) = q + change_of_second(whole_p, whole_q, sine, versine);
    }
}

// The first half of a two-sided round, which also finishes the 2 x 2 blocks on the diagonal.
// It says whether this invocation chose any rotation.
bool rotate_diagonal(uint round_number) {
    bool rotated = false;
    EACH(table, PAIRS) {
        uvec2 pair = pair_at(table, round_number, ORDER);
        R a = kc_real(MATRIX(pair.x, pair.x)), b = kc_real(MATRIX(pair.y, pair.y)), shift;
        if (choose_rotation(table, a, b, MATRIX(pair.x, pair.y), shift)) {
            MATRIX(pair.x, pair.x) = kc_from_real(a - shift);
            MATRIX(pair.y, pair.y) = kc_from_real(b + shift);
            MATRIX(pair.x, pair.y) = T(0);
            MATRIX(pair.y, pair.x) = T(0);
            rotated = true;
        }
    }
    return rotated;
}

void set_with_mirror(uint row, uint column, T value) {
    MATRIX(row, column) = value;
    MATRIX(column, row) = kc_conj(value);
}

// The second half, after a barrier. Each block is computed once, so the matrix stays Hermitian.
void rotate_off_diagonal(uint round_number) {
    EACH(i, PAIRS * PAIRS) {
        uint left = i / PAIRS, right = i % PAIRS;
        if (right >= left) continue;
        uvec2 rows = pair_at(left, round_number, ORDER);
        uvec2 columns = pair_at(right, round_number, ORDER);
        T a = MATRIX(rows.x, columns.x), b = MATRIX(rows.x, columns.y);
        T c = MATRIX(rows.y, columns.x), d = MATRIX(rows.y, columns.y);
        T sine = SINE(left);
        R versine = kc_real(VERSINE(left));
        rotate(a, c, sine, versine);
        rotate(b, d, sine, versine);
        sine = kc_conj(SINE(right));
        versine = kc_real(VERSINE(right));
        rotate(a, b, sine, versine);
        rotate(c, d, sine, versine);
        set_with_mirror(rows.x, columns.x, a);
        set_with_mirror(rows.x, columns.y, b);
        set_with_mirror(rows.y, columns.x, c);
        set_with_mirror(rows.y, columns.y, d);
    }
}
