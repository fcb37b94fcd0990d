// The `height` rows from `start` of the upper Cholesky factor, with an invocation for each column.
// A team's first `height` invocations take the block on the diagonal, and the rest take columns to
// its right. Every team factorizes that block for itself, so no group waits for another. A small
// matrix is one such block, and a group then holds many teams.
#version 450
#include "generated"
#include "divisor.glsl"

layout(local_size_x = THREADS) in;

// The row of each step, on alternate sides, so that a step needs one barrier. Reads past a team's
// block only reach elements of x that are beyond its height.
shared T published[2][THREADS + CAPACITY];

uint64_t element(uint64_t matrix, uvec2 strides, uint row, uint column) {
    uint64_t size = uint64_t(P.order) * max(strides.x, strides.y);
    return (matrix * size + uint64_t(row) * strides.x + uint64_t(column) * strides.y) * T_BYTES;
}

void main() {
    uint self = gl_LocalInvocationID.x, teams = THREADS / P.team, member = self % P.team;
    uint leader = min(self / P.team, teams - 1) * P.team;
    uint64_t task = uint64_t(GROUP_INDEX) * teams + self / P.team;
    uint64_t matrix = P.chunks == 1 ? task : task / P.chunks;
    uint chunk = uint(task - matrix * P.chunks);
    bool is_right = member >= P.height;
    uint column = P.start + member + (is_right ? chunk * (P.team - P.height) : 0);
    bool works = self / P.team < teams && matrix < P.count && column < P.order;

    T x[CAPACITY];
    [[unroll]] for (uint i = 0; i < CAPACITY; i++) {
        uint64_t from = P.source + element(matrix, P.source_strides, P.start + i, column);
        x[i] = T(0);
        if (works && i < P.height && i <= member) x[i] = kc_load_source(from);
    }
    if (self < CAPACITY) published[0][THREADS + self] = published[1][THREADS + self] = T(0);

    // Each step shifts x by one, so that its indices are constants.
    bool indefinite = false;
    [[dont_unroll]] for (uint k = 0; k < P.height; k++) {
        published[k % 2][self] = x[0];
        barrier();
        R square = kc_real(published[k % 2][leader + k]), root = kc_sqrt(square);
        indefinite = indefinite || square <= R(0);
        T factor = quotient(x[0], divisor_of(kc_from_real(square)));
        T value = member > k ? kc_over_real(x[0], root) : member == k ? kc_from_real(root) : T(0);
        [[unroll]] for (uint i = 1; i < CAPACITY; i++)
            x[i - 1] = x[i] - kc_times(kc_conj(published[k % 2][leader + k + i]), factor);

        uint row = P.start + k;
        if (works && (is_right || chunk == 0))
            kc_store_result(P.result + element(matrix, P.result_strides, row, column), value);
        // The two factors of the update that follows.
        if (works && is_right) {
            kc_store_working(P.working + element(matrix, P.source_strides, row, column), value);
            value = kc_conj(value);
            kc_store_working(P.working + element(matrix, P.source_strides, column, row), value);
        }
    }
    if (works && member == 0 && chunk == 0 && (indefinite || P.start == 0))
        kc_store_failed(P.failed + matrix, indefinite);
}
