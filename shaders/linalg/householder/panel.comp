// Factors a panel of up to WIDTH columns in place, and gives its reflectors as I - V T V^H.
//
// One pass over the panel applies a reflector and also multiplies the next column with every
// column. Those products give the next reflector, its effect on the columns to its right, and its
// overlaps with the reflectors to its left, from which T is made. Groups that share a panel's rows
// exchange them between dispatches; a group that has all the rows makes every pass in one dispatch.
// An element in memory is only ever touched by one invocation of a dispatch.
#version 450
#include "generated"
#include "reflector.glsl"

layout(local_size_x = GROUP) in;

// For the rows in hand: the column being eliminated, and the next one after its update.
shared T current[GROUP / MIN_LANES * UNROLL], following[GROUP / MIN_LANES * UNROLL];
shared T partial_sums[GROUP];
// The products of the pivot column with each column, below the pivot row; and that row.
shared T products[WIDTH], pivot_row[WIDTH];
// T on and above the diagonal, and the overlaps below it.
shared T triangle[WIDTH][WIDTH + 1];

// The group is `levels` rows of P.lanes invocations, one for each column.
uint column, level, levels, part, first_row, end_row;
uint64_t matrix;
bool has_column;

uint64_t in_panel(uint row) {
    return P.panel + matrix * P.matrix_stride + row * P.row_stride + column * T_BYTES;
}

// The address of this invocation's column in a stack of matrices that are as wide as the panel.
uint64_t in_stack(uint64_t stack, uint rows, uint row) {
    return stack + ((matrix * rows + row) * P.width + column) * T_BYTES;
}

// Adds `sum` over the levels, into `products`.
void add_levels(T sum) {
    partial_sums[gl_LocalInvocationID.x] = sum;
    barrier();
    if (level == 0) {
        for (uint other = 1; other < levels; other++) sum += partial_sums[other * P.lanes + column];
        products[column] = sum;
    }
    barrier();
}

// The exchange has a row of products from each part, and then the pivot row.
void receive() {
    T sum = T(0);
    for (uint first = level; first < P.parts; first += UNROLL * levels) {
        [[unroll]] for (uint i = 0; i < UNROLL; i++) {
            uint other = first + i * levels;
            if (has_column && other < P.parts)
                sum += kc_load_received(in_stack(P.received, P.parts + 1, other));
        }
    }
    if (has_column && level == 0)
        pivot_row[column] = kc_load_received(in_stack(P.received, P.parts + 1, P.parts));
    add_levels(sum);
}

void send() {
    if (!has_column || level != 0) return;
    kc_store_sent(in_stack(P.sent, P.parts + 1, part), products[column]);
    if (part == 0) kc_store_sent(in_stack(P.sent, P.parts + 1, P.parts), pivot_row[column]);
}

// Applies the reflector of column `next` - 1, if there is one, and prepares that of `next`.
void make_pass(uint next) {
    bool reflects = next > 0;
    uint pivot = next - 1;
    Reflector h = Reflector(T(0), T(0), R(0));
    T amount = T(0);
    if (reflects && has_column) {
        h = find_reflector(pivot_row[pivot], kc_real(products[pivot]));
        T overlap = pivot_row[column] + kc_times(kc_conj(h.gain), products[column]);
        amount = kc_times(kc_conj(h.tau), overlap);
        if (part == 0 && level == 0 && column <= pivot)
            kc_store_t(in_stack(P.t, P.width, pivot), column == pivot ? h.tau : kc_conj(overlap));
    }
    T sum = T(0);
    for (uint top = first_row; top < end_row; top += UNROLL * levels) {
        T values[UNROLL];
        [[unroll]] for (uint i = 0; i < UNROLL; i++) {
            uint row = top + i * levels + level;
            values[i] = has_column && row < end_row ? kc_load_panel(in_panel(row)) : T(0);
        }
        [[unroll]] for (uint i = 0; i < UNROLL; i++) {
            if (column == pivot) current[i * levels + level] = values[i];
        }
        barrier();
        [[unroll]] for (uint i = 0; i < UNROLL; i++) {
            uint row = top + i * levels + level;
            if (reflects && has_column && column >= pivot && row >= pivot && row < end_row) {
                T v = row == pivot ? T_ONE : kc_times(current[i * levels + level], h.gain);
                if (column > pivot) values[i] -= kc_times(v, amount);
                else values[i] = row == pivot ? kc_from_real(h.beta) : v;
                kc_store_panel(in_panel(row), values[i]);
            }
            if (column == next) following[i * levels + level] = values[i];
        }
        barrier();
        [[unroll]] for (uint i = 0; i < UNROLL; i++) {
            uint row = top + i * levels + level;
            if (!has_column || row >= end_row) continue;
            if (next == P.width) {
                T v = row > column ? values[i] : row == column ? T_ONE : T(0);
                kc_store_v(in_stack(P.v, P.rows, row), v);
            } else if (row > next) {
                sum += kc_times(kc_conj(following[i * levels + level]), values[i]);
            } else if (row == next) {
                pivot_row[column] = values[i];
            }
        }
    }
    add_levels(sum);
}

// T[:k, k] = -tau[k] T[:k, :k] V[:, :k]^H v[k], in which each row of T depends only on itself.
void finish_triangle() {
    uint count = has_column && level == 0 ? P.width : 0;
    for (uint row = column; row < count; row++)
        triangle[row][column] = kc_load_t(in_stack(P.t, P.width, row));
    barrier();
    for (uint k = column + 1; k < count; k++) {
        T sum = T(0);
        for (uint i = column; i < k; i++) sum += kc_times(triangle[column][i], triangle[k][i]);
        triangle[column][k] = -kc_times(triangle[k][k], sum);
    }
    barrier();
    for (uint row = 0; row < count; row++)
        kc_store_t(in_stack(P.t, P.width, row), row <= column ? triangle[row][column] : T(0));
}

void main() {
    matrix = GROUP_INDEX / P.parts;
    if (matrix >= P.matrices) return;
    part = GROUP_INDEX % P.parts;
    column = gl_LocalInvocationID.x % P.lanes;
    level = gl_LocalInvocationID.x / P.lanes;
    levels = GROUP / P.lanes;
    has_column = column < P.width;
    // A part has at least WIDTH rows, so every pivot row is in the first.
    first_row = part * P.part_rows;
    end_row = min(first_row + P.part_rows, P.rows);

    if (P.first_pass > 0) receive();
    for (uint next = P.first_pass; next < P.end_pass; next++) make_pass(next);
    if (P.end_pass <= P.width) send();
    else if (part == 0) finish_triangle();
}
