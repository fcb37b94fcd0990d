// The whole Jacobi iteration for square matrices that fit shared memory.
// Two-sided, J A J^H becomes diagonal, and the values are its eigenvalues, rising.
// One-sided, the rows of J A become orthogonal, and the values are their lengths, falling.
// The vectors are the columns of J^H in that order.
#version 450
#include "generated"
#include "linalg/teams.glsl"
// An odd order is padded with zeros, which no rotation touches.
#define ORDER (P.order + P.order % 2)
#include "rotations.glsl"

// These take the place of the rotations before and after the iteration.
#define VALUE(row) NOTE(row)
#define ROW_OF_RANK(rank) MATRIX(rank, ORDER)
#define UNSETTLED NOTE(ORDER)

// One more than the last sweep in which any team of the group rotated.
shared uint busy_sweeps;

T load_element(uint row, uint column) {
    if (row >= P.order || column >= P.order) return T(0);
    bool mirrors = ONE_SIDED == 0 && (P.upper != 0 ? row > column : row < column);
    uint index = mirrors ? column * P.order + row : row * P.order + column;
    T value = kc_load_a(ELEMENT(P.a, P.order * P.order, index));
    if (ONE_SIDED == 0 && row == column) return kc_from_real(kc_real(value));
    return mirrors ? kc_conj(value) : value;
}

// Negative if the row is not finite.
R largest_in_row(uint row) {
    R largest = R(0);
    bool is_finite = true;
    for (uint column = 0; column < P.order; column++) {
        T value = MATRIX(row, column);
        is_finite = is_finite && kc_all_finite(value);
        largest = max(largest, largest_part(value));
    }
    return is_finite ? largest : R(-1);
}

// Loads the matrix over its scale. One that is not finite becomes zeros, and has the scale zero.
R load_scaled() {
    EACH(i, ORDER * ORDER) {
        MATRIX(i / ORDER, i % ORDER) = load_element(i / ORDER, i % ORDER);
        DEVIATION(i / ORDER, i % ORDER) = T(0);
    }
    barrier();
    EACH(row, P.order) VALUE(row) = kc_from_real(largest_in_row(row));
    barrier();
    R largest = R(0), least = R(0);
    for (uint row = 0; row < P.order; row++) {
        largest = max(largest, kc_real(VALUE(row)));
        least = min(least, kc_real(VALUE(row)));
    }
    R scale = scale_of(largest), inverse = kc_divide(R(1), scale);
    EACH(i, ORDER * ORDER) {
        MATRIX(i / ORDER, i % ORDER) = least < R(0) ? T(0) : MATRIX(i / ORDER, i % ORDER) * inverse;
    }
    barrier();
    return least < R(0) ? R(0) : scale;
}

#if ONE_SIDED
bool choose_rotations(uint round_number) {
    bool rotated = false;
    EACH(table, PAIRS) {
        uvec2 pair = pair_at(table, round_number, ORDER);
        R a = R(0), b = R(0), shift;
        T g = T(0);
        for (uint column = 0; column < ORDER; column += 2) {
            [[unroll]] for (uint i = 0; i < 2; i++) {
                T p = MATRIX(pair.x, column + i), q = MATRIX(pair.y, column + i);
                a += kc_squared_magnitude(p);
                b += kc_squared_magnitude(q);
                g += kc_times(p, kc_conj(q));
            }
        }
        if (choose_rotation(table, a, b, g, shift)) rotated = true;
    }
    return rotated;
}

void apply_rotations(uint round_number) {
    EACH(i, PAIRS * ORDER) {
        uint table = i / ORDER, column = i % ORDER;
        uvec2 pair = pair_at(table, round_number, ORDER);
        T p = MATRIX(pair.x, column), q = MATRIX(pair.y, column);
        rotate(p, q, SINE(table), kc_real(VERSINE(table)));
        MATRIX(pair.x, column) = p;
        MATRIX(pair.y, column) = q;
    }
}

R value_of(uint row) {
    R scale = scale_of(largest_in_row(row)), inverse = kc_divide(R(1), scale), squares = R(0);
    for (uint column = 0; column < P.order; column++)
        squares += kc_squared_magnitude(MATRIX(row, column) * inverse);
    return kc_sqrt(squares) * scale;
}
#else
#define choose_rotations rotate_diagonal
#define apply_rotations rotate_off_diagonal
R value_of(uint row) { return kc_real(MATRIX(row, row)); }
#endif

// Whether this invocation still chose a rotation in the last sweep.
bool iterate() {
    bool rotated = false;
    for (uint sweep = 0; sweep < P.sweeps; sweep++) {
        rotated = false;
        for (uint round_number = 0; round_number < ORDER - 1; round_number++) {
            if (choose_rotations(round_number)) rotated = true;
            barrier();
            apply_rotations(round_number);
            if (P.vectors != 0) accumulate_rotations(round_number);
            barrier();
        }
        if (rotated) atomicMax(busy_sweeps, sweep + 1);
        barrier();
        if (busy_sweeps <= sweep) break;
    }
    return rotated;
}

void sort_values() {
    EACH(row, P.order) VALUE(row) = kc_from_real(value_of(row));
    barrier();
    EACH(row, P.order) {
        R value = kc_real(VALUE(row));
        uint rank = 0;
        for (uint other = 0; other < P.order; other++) {
            R rival = kc_real(VALUE(other));
            if (rival == value ? other < row : (rival > value) == (ONE_SIDED != 0)) rank++;
        }
        ROW_OF_RANK(rank) = kc_from_real(R(row));
    }
    barrier();
}

uint row_of_rank(uint rank) { return uint(kc_real(ROW_OF_RANK(rank))); }

void main() {
    join_team();
    if (gl_LocalInvocationID.x == 0) busy_sweeps = 0;
    if (member == 0) UNSETTLED = T(0);
    R scale = load_scaled();
    if (iterate()) UNSETTLED = T_ONE;
    sort_values();
    if (is_surplus) return;

    bool failed = scale == R(0) || UNSETTLED != T(0);
    if (member == 0) kc_store_failed(P.failed + matrix, failed);
    EACH(rank, P.order) {
        R value = failed ? R_NAN : kc_real(VALUE(row_of_rank(rank))) * scale;
        kc_store_values(P.values + (matrix * P.order + rank) * R_BYTES, value);
    }
    uint size = P.order * P.order;
    EACH(i, P.vectors != 0 ? size : 0) {
        uint down = i / P.order, across = i % P.order, row = row_of_rank(across);
        T value = kc_conj(DEVIATION(row, down)) + (row == down ? T_ONE : T(0));
        kc_store_vectors(ELEMENT(P.vectors, size, i), failed ? T(R_NAN) : value);
#if ONE_SIDED
        kc_store_rows(ELEMENT(P.rows, size, i), MATRIX(row_of_rank(down), across) * scale);
#endif
    }
}
