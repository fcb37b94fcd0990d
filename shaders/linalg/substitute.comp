// Solves with the triangle of `height` rows on the diagonal at `start`: the unit lower one, or the
// upper one if `backward`. Each invocation takes one column of those rows, from `first` to `last`.
// With `moves`, it first repeats a panel's exchanges. The panel's own columns are then skipped, and
// those before it or from `solved_last` on are only exchanged.
#version 450
#include "generated"
#include "working.glsl"

layout(local_size_x = THREADS) in;

// So many loads are in flight before the stores that might alias them.
#define RUN 8

// Each column from the diagonal on, in the order of solving.
shared T triangle[STRIP][STRIP];
shared uint origins[STRIP], destinations[STRIP];

uint in_order(uint k) { return P.backward != 0 ? P.height - 1 - k : k; }

void main() {
    uint matrix = GROUP_INDEX / P.chunks, self = gl_LocalInvocationID.x;
    if (matrix >= P.count) return;
    [[unroll]] for (uint turn = 0; turn < STRIP * STRIP / THREADS; turn++) {
        uint at = turn * THREADS + self, k = at % STRIP, row = at / STRIP;
        uint64_t from = offset_of(matrix, P.start + in_order(min(row, P.height - 1)),
                                  P.start + in_order(min(k, P.height - 1)));
        T element = kc_load_working(P.working + from);
        triangle[k][(row - k) % STRIP] = k <= row && row < P.height ? element : T(0);
    }
    if (self < STRIP) {
        uint row = min(self, P.height - 1), origin = in_order(row), destination = 0;
        if (P.moves != 0) {
            origin = kc_load_moves(ORIGIN_OF(matrix, row));
            destination = kc_load_moves(DESTINATION_OF(matrix, row));
        }
        origins[self] = origin;
        destinations[self] = self < P.height ? destination : 0;
    }
    barrier();

    uint column = P.first + GROUP_INDEX % P.chunks * THREADS + self;
    if (column >= P.last || (column >= P.start && column < P.start + P.height)) return;
    uint64_t top = P.working + offset_of(matrix, P.start, column);
    uint64_t pitch = uint64_t(P.pitch) * T_BYTES;
    T x[STRIP];
    [[unroll]] for (uint i = 0; i < STRIP; i++) x[i] = kc_load_working(top + origins[i] * pitch);
    if (P.moves != 0) [[dont_unroll]] for (uint run = 0; run < P.height; run += RUN) {
        T displaced[RUN];
        [[unroll]] for (uint i = 0; i < RUN; i++)
            displaced[i] = kc_load_working(top + min(run + i, P.height - 1) * pitch);
        [[unroll]] for (uint i = 0; i < RUN; i++)
            if (destinations[run + i] >= P.height)
                kc_store_working(top + destinations[run + i] * pitch, displaced[i]);
    }

    // Each step shifts x by one, so that its indices are constants.
    bool solves = column > P.start && column < P.solved_last;
    [[dont_unroll]] for (uint k = 0; k < P.height; k++) {
        T solved = P.backward != 0 ? kc_over(x[0], triangle[k][0]) : x[0];
        kc_store_working(top + in_order(k) * pitch, solved);
        T factor = solves ? solved : T(0);
        [[unroll]] for (uint i = 1; i < STRIP; i++)
            x[i - 1] = x[i] - kc_times(triangle[k][i], factor);
    }
}
