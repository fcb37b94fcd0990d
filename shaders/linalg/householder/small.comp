// The whole QR factorization of matrices that fit shared memory. Each column belongs to one
// invocation, so a reflection needs one barrier, and forming Q needs none.
#version 450
#include "generated"
#include "linalg/teams.glsl"
#include "reflector.glsl"

// Q lies to the right of A, and below both is what is known of each column.
#define PITCH (P.columns + P.q_columns)
#define AT(row, column) pool[room + (row) * PITCH + (column)]
#define NOTE(kind, column) pool[room + P.rows * PITCH + (kind) * P.columns + (column)]
#define SCALE(column) NOTE(0, column)
#define TAU(column) NOTE(1, column)
#define GAIN(column) NOTE(2, column)
#define BETA(column) NOTE(3, column)

// Subtracts tau v v^H times `column` from it. Column `pivot` keeps x as it was, without the gain.
void reflect_column(uint column, uint pivot, T tau, T gain) {
    T sum = T(0);
    for (uint row = pivot + 1; row < P.rows; row++)
        sum += kc_times(kc_conj(AT(row, pivot)), AT(row, column));
    T amount = kc_times(tau, AT(pivot, column) + kc_times(kc_conj(gain), sum));
    AT(pivot, column) -= amount;
    amount = kc_times(amount, gain);
    for (uint row = pivot + 1; row < P.rows; row++)
        AT(row, column) -= kc_times(AT(row, pivot), amount);
}

void scale_column(uint column) {
    R largest = R(0);
    for (uint row = 0; row < P.rows; row++) largest = max(largest, largest_part(AT(row, column)));
    R scale = scale_of(largest), inverse = kc_divide(R(1), scale);
    for (uint row = 0; row < P.rows; row++) AT(row, column) *= inverse;
    SCALE(column) = kc_from_real(scale);
}

void eliminate(uint pivot) {
    R squares = R(0);
    for (uint row = pivot + 1; row < P.rows; row++) squares += kc_squared_magnitude(AT(row, pivot));
    Reflector h = find_reflector(AT(pivot, pivot), squares);
    if (member == 0) {
        TAU(pivot) = h.tau;
        GAIN(pivot) = h.gain;
        BETA(pivot) = kc_from_real(h.beta);
    }
    EACH(later, P.columns - pivot - 1) {
        reflect_column(pivot + 1 + later, pivot, kc_conj(h.tau), h.gain);
    }
}

T element_of_r(uint row, uint column) {
    if (row > column) return P.tau != 0 ? kc_times(AT(row, column), GAIN(column)) : T(0);
    return (row == column ? BETA(row) : AT(row, column)) * kc_real(SCALE(column));
}

void main() {
    join_team();
    uint size = P.rows * P.columns, reflectors = min(P.rows, P.columns);
    EACH(i, size) AT(i / P.columns, i % P.columns) = kc_load_a(ELEMENT(P.a, size, i));
    barrier();
    EACH(column, P.columns) scale_column(column);
    barrier();
    for (uint pivot = 0; pivot < reflectors; pivot++) {
        eliminate(pivot);
        barrier();
    }
    EACH(column, P.q_columns) {
        for (uint row = 0; row < P.rows; row++)
            AT(row, P.columns + column) = row == column ? T_ONE : T(0);
        for (uint pivot = min(column + 1, reflectors); pivot-- > 0;)
            reflect_column(P.columns + column, pivot, TAU(pivot), GAIN(pivot));
    }
    barrier();
    if (is_surplus) return;
    uint r_size = P.r_rows * P.columns, q_size = P.rows * P.q_columns;
    EACH(i, r_size) kc_store_r(ELEMENT(P.r, r_size, i), element_of_r(i / P.columns, i % P.columns));
    EACH(i, q_size) {
        kc_store_q(ELEMENT(P.q, q_size, i), AT(i / P.q_columns, P.columns + i % P.q_columns));
    }
    EACH(i, P.tau != 0 ? reflectors : 0) kc_store_tau(ELEMENT(P.tau, reflectors, i), TAU(i));
}
