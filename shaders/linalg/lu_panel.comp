// LU with partial pivoting of the WIDTH columns from `start`, by one group for each matrix. Each
// invocation keeps ROWS rows in registers. Rows do not move until they are stored: an exchange only
// changes their positions. `moves` tells substitute.comp how to do the same to the other columns.
#version 450
#include "generated"
#if SUBGROUP_MAX
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#include "divisor.glsl"
#include "working.glsl"

layout(local_size_x = THREADS) in;

// A panel too tall for registers is left to the compiler's own spilling.
#if IN_REGISTERS
#define EACH_ROW [[unroll]] for (uint r = 0; r < ROWS; r++)
#else
#define EACH_ROW [[dont_unroll]] for (uint r = 0; r < ROWS; r++)
#endif
#define EACH_PACK [[unroll]] for (uint c = 0; c < WIDTH; c += PACK)

// A bid for the pivot is a rank, then THREAD_BITS that name the bidder, so that one maximum of
// integers finds it. The rank holds the leading bits of a magnitude.
const uint NO_ROW = 0, ZERO = 1, LAST_THREAD = (1 << THREAD_BITS) - 1;

uint rank_of(T x) {
    R size = kc_rough_magnitude(x);
#if R_BYTES == 8
    uint bits = min(unpackDouble2x32(size).y, 0x7ff80000u);
#else
    uint bits = min(floatBitsToUint(size), 0x7fc00000u);
#endif
    return size == R(0) ? ZERO : ZERO + 1 + (bits >> (THREAD_BITS - 1));
}

shared uint best_bids[WIDTH], pivot_position;
shared T pivot_row[WIDTH];
shared Divisor pivot_divisor;

// Each step rotates the rows by one column, so that every index is a constant although the steps
// are not unrolled.
T rows[ROWS][WIDTH];
// Counted from `start`. The rows above a step's own, and absent ones, take no part in it.
int positions[ROWS];

void main() {
    uint matrix = GROUP_INDEX, self = gl_LocalInvocationID.x;
    if (matrix >= P.count) return;
    uint height = P.order - P.start, width = min(WIDTH, height);
    EACH_ROW {
        uint row = self + r * THREADS;
        positions[r] = row < height ? int(row) : -1;
        uint64_t from = P.source + offset_of(matrix, P.start + min(row, height - 1), P.start);
        EACH_PACK {
            T pack[PACK];
            kc_load_pack_source(from + (c < width ? c : 0) * T_BYTES, pack);
            [[unroll]] for (uint i = 0; i < PACK; i++) rows[r][c + i] = pack[i];
        }
    }
    if (self < WIDTH) best_bids[self] = 0;
    barrier();

    bool singular = false;
    [[dont_unroll]] for (int k = 0; k < WIDTH; k++) {
        uint rank = NO_ROW;
        int candidate = -1;
        EACH_ROW {
            uint own = positions[r] >= k ? rank_of(rows[r][0]) : NO_ROW;
            if (own > rank) rank = own, candidate = positions[r];
        }
        uint bid = rank << THREAD_BITS | (LAST_THREAD - self);
#if SUBGROUP_MAX
        if (bid == subgroupMax(bid))
#endif
        atomicMax(best_bids[k], bid);
        barrier();

        uint best = best_bids[k];
        singular = singular || best >> THREAD_BITS == ZERO;
        if (bid == best && rank != NO_ROW) {
            [[unroll]] for (int c = 0; c < WIDTH; c++) {
                // With a branch for each row instead, float64 panels take twice as long on NVIDIA.
                T chosen = T(0);
                EACH_ROW {
                    T own = rows[r][c];
                    bool is_pivot_row = positions[r] == candidate;
                    chosen = is_pivot_row ? own : chosen;
                }
                // Columns that have come round again hold multipliers, which must stay as they are.
                pivot_row[c] = c + k < WIDTH ? chosen : T(0);
            }
            T pivot = pivot_row[0];
            pivot_divisor = divisor_of(pivot);
            pivot_position = candidate;
            uint64_t at = (uint64_t(matrix) * P.order + P.start + k) * T_BYTES;
            if (P.pivots != 0) kc_store_pivots(P.pivots + at, candidate == k ? pivot : -pivot);
        }
        barrier();

        int found = k < width ? int(pivot_position) : k;
        Divisor divisor = pivot_divisor;
        T factors[ROWS], firsts[ROWS];
        EACH_ROW {
            positions[r] = positions[r] == found ? k : positions[r] == k ? found : positions[r];
            factors[r] = positions[r] > k ? quotient(rows[r][0], divisor) : T(0);
            firsts[r] = positions[r] > k ? factors[r] : rows[r][0];
        }
        [[unroll]] for (uint c = 1; c < WIDTH; c++) {
            T top = pivot_row[c];
            EACH_ROW rows[r][c - 1] = rows[r][c] - kc_times(factors[r], top);
        }
        EACH_ROW rows[r][WIDTH - 1] = firsts[r];
    }

    // Another invocation loaded the row that each of these replaces.
    memoryBarrierBuffer();
    barrier();
    EACH_ROW if (positions[r] >= 0) {
        uint row = self + r * THREADS, position = positions[r];
        uint64_t to = P.working + offset_of(matrix, P.start + position, P.start);
        EACH_PACK if (c < width) {
            T pack[PACK];
            [[unroll]] for (uint i = 0; i < PACK; i++) pack[i] = rows[r][c + i];
            kc_store_pack_working(to + c * T_BYTES, pack);
        }
        if (position < width) kc_store_moves(ORIGIN_OF(matrix, position), row);
        if (row < width) kc_store_moves(DESTINATION_OF(matrix, row), position);
    }
    if (self == 0 && P.failed != 0 && (singular || P.start == 0))
        kc_store_failed(P.failed + matrix, singular);
}
