// Gaussian elimination with partial pivoting, on matrices of up to CAPACITY rows in shared memory.
// A team has an invocation for each column of a matrix, which also takes one right-hand side. More
// sides than that go to further teams, which eliminate the matrix again.
// Without `sides` they are the identity, and without `solutions` only the pivots are wanted.
#version 450
#include "generated"
#include "divisor.glsl"

layout(local_size_x = THREADS) in;

// An invocation writes only its own column of each, and no other reads its column of b.
shared T a[CAPACITY][THREADS], b[CAPACITY][THREADS];

uint self;

uint find_pivot(uint k, uint owner) {
    uint found = k;
    R largest = R(0);
    for (uint i = k; i < P.order; i++) {
        R size = kc_rough_magnitude(a[i][owner]);
        if (size > largest || isnan(size)) found = i, largest = size;
    }
    return found;
}

// The whole team reads the pivot's column in this step, so that one stays as it is, unexchanged.
void eliminate(uint k, uint owner, uint found, T pivot) {
    Divisor divisor = divisor_of(pivot);
    bool is_right = self > owner;
    T a_top = a[found][self], b_top = b[found][self];
    for (uint i = k + 1; i < P.order; i++) {
        uint from = i == found ? k : i;
        T below = a[from][owner];
        // Equal rows must cancel exactly, which a product with a reciprocal does not promise.
        T factor = below == pivot ? T_ONE : quotient(below, divisor);
        // Fused, this would leave a rounding error as the last pivot of [[1, 2], [3, 6]].
        precise T rest = a[from][self] - kc_times(factor, a_top);
        if (is_right) a[i][self] = rest;
        b[i][self] = b[from][self] - kc_times(factor, b_top);
    }
    if (is_right) a[k][self] = a_top;
    b[k][self] = b_top;
}

void main() {
    self = gl_LocalInvocationID.x;
    uint n = P.order, teams = THREADS / n, column = self % n, leader = self - column;
    uint64_t task = uint64_t(GROUP_INDEX) * teams + self / n;
    uint64_t matrix = P.chunks == 1 ? task : task / P.chunks;
    uint64_t side = (task - matrix * P.chunks) * n + column;
    bool works = self / n < teams && matrix < P.count, solves = works && side < P.side_count;
    uint64_t a_at = (matrix * n * n + column) * T_BYTES;
    uint64_t b_at = (matrix * n * P.side_count + side) * T_BYTES, b_pitch = P.side_count * T_BYTES;

    if (works) for (uint i = 0; i < n; i++) {
        T given = i == column ? T_ONE : T(0);
        if (solves && P.sides != 0) given = kc_load_sides(P.sides + b_at + i * b_pitch);
        a[i][self] = kc_load_matrices(P.matrices + a_at + i * n * T_BYTES);
        b[i][self] = given;
    }

    T own_pivot = T(0);
    bool exchanged = false, singular = false;
    for (uint k = 0; k < n; k++) {
        barrier();
        if (works) {
            uint found = find_pivot(k, leader + k);
            T pivot = a[found][leader + k];
            singular = singular || pivot == T(0);
            if (k == column) own_pivot = pivot, exchanged = found != k;
            eliminate(k, leader + k, found, pivot);
        }
    }
    barrier();
    if (works) a[column][self] = own_pivot;
    barrier();

    if (works && side == 0 && P.failed != 0) kc_store_failed(P.failed + matrix, singular);
    if (exchanged) own_pivot = -own_pivot;
    if (works && P.pivots != 0)
        kc_store_pivots(P.pivots + (matrix * n + column) * T_BYTES, own_pivot);
    if (solves) for (uint i = n; i-- > 0;) {
        T rest = b[i][self];
        for (uint j = i + 1; j < n; j++) rest -= kc_times(a[i][leader + j], b[j][self]);
        rest = kc_over(rest, a[i][leader + i]);
        b[i][self] = rest;
        kc_store_solutions(P.solutions + b_at + i * b_pitch, rest);
    }
}
