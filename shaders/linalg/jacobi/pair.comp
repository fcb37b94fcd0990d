// One sweep of rotations within a pair of blocks, whose product update.comp then applies.
// Two-sided, it works on the pair's square on the diagonal, and writes that back. One-sided, it
// works on the pair's Gram matrix.
#version 450
#include "generated"
#include "blocks.glsl"

layout(local_size_x = GROUP) in;

shared T pool[(2 * WIDTH + 1) * (WIDTH + 1)];
shared uint has_work;
const uint room = 0;
#define ORDER WIDTH
#define EACH(index, count) for (uint index = gl_LocalInvocationID.x; index < (count); index += GROUP)
#include "rotations.glsl"

// Each invocation has a column of the square, and every GROUP / WIDTH-th row.
#define OWN (WIDTH * WIDTH / GROUP)
#define EACH_OWN [[unroll]] for (uint i = 0; i < OWN; i++)
#define ROW (gl_LocalInvocationID.x / WIDTH + i * (GROUP / WIDTH))
#define COLUMN (gl_LocalInvocationID.x % WIDTH)
#define PLACE uvec2(line_of(blocks, ROW), line_of(blocks, COLUMN))

void load_square(uint matrix, uvec2 blocks) {
    T own[OWN];
    EACH_OWN own[i] = T(0);
    if (P.one_sided != 0) {
        for (uint part = GROUP_INDEX * P.parts; part < (GROUP_INDEX + 1) * P.parts; part++) {
            EACH_OWN own[i] += kc_load_grams(in_square(P.grams, part, ROW, COLUMN));
        }
    } else {
        EACH_OWN if (is_inside(PLACE)) own[i] = kc_load_a(address_of(P.a, matrix, PLACE));
    }
    EACH_OWN {
        if (ROW >= COLUMN) set_with_mirror(ROW, COLUMN, own[i]);
        DEVIATION(ROW, COLUMN) = T(0);
    }
}

bool any_is_coupled() {
    if (gl_LocalInvocationID.x == 0) has_work = 0;
    barrier();
    for (uint i = 0; i < OWN; i++) {
        R a = kc_real(MATRIX(ROW, ROW)), b = kc_real(MATRIX(COLUMN, COLUMN));
        if (ROW > COLUMN && is_coupled(a, b, MATRIX(ROW, COLUMN))) atomicOr(has_work, 1);
    }
    barrier();
    return has_work != 0;
}

void main() {
    uint matrix = GROUP_INDEX / P.tables;
    if (matrix >= P.matrices || !kc_load_was_busy(P.was_busy + matrix)) return;
    uvec2 blocks = blocks_at(GROUP_INDEX % P.tables);
    load_square(matrix, blocks);
    bool rotates = any_is_coupled();
    if (gl_LocalInvocationID.x == 0) {
        kc_store_rotated(P.rotated + GROUP_INDEX, rotates);
        if (rotates) kc_store_is_busy(P.is_busy + matrix, true);
    }
    if (!rotates) return;
    for (uint round_number = 0; round_number < WIDTH - 1; round_number++) {
        rotate_diagonal(round_number);
        barrier();
        rotate_off_diagonal(round_number);
        accumulate_rotations(round_number);
        barrier();
    }
    EACH_OWN {
        uint64_t address = in_square(P.deviations, GROUP_INDEX, ROW, COLUMN);
        kc_store_deviations(address, DEVIATION(ROW, COLUMN));
        if (P.one_sided == 0 && is_inside(PLACE))
            kc_store_a(address_of(P.a, matrix, PLACE), MATRIX(ROW, COLUMN));
    }
}
