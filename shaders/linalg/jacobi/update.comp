// Applies a round's rotations, a tile to each group: to the rows of the accumulated rotations, and
// to the rows of the matrix, or to both its sides. There, a tile below the diagonal also gives its
// mirror image, and pair.comp has done those on the diagonal.
#version 450
#include "generated"
#include "tile.glsl"

shared T deviation[WIDTH][WIDTH + 1];

void rotate_rows(uint pair) {
    EACH_OWN {
        tile[ROW][COLUMN] = own[i][j];
        deviation[ROW][COLUMN] = kc_load_deviations(in_square(P.deviations, pair, ROW, COLUMN));
    }
    barrier();
    ADD_PRODUCT(deviation[ROW][k], tile[k][COLUMN])
    barrier();
}

void take_adjoint() {
    EACH_OWN tile[COLUMN][ROW] = kc_conj(own[i][j]);
    barrier();
    EACH_OWN own[i][j] = tile[ROW][COLUMN];
    barrier();
}

#define PLACE uvec2(line_of(rows, ROW), line_of(columns, COLUMN))

void main() {
    uint across = GROUP_INDEX % P.tables, down = GROUP_INDEX / P.tables % P.tables;
    uint target = GROUP_INDEX / P.tables / P.tables, targets = P.rotations != 0 ? 2 : 1;
    uint matrix = target / targets;
    if (matrix >= P.matrices || !kc_load_was_busy(P.was_busy + matrix)) return;
    uint64_t stack = target % targets == 0 ? P.a : P.rotations;
    bool two_sided = P.one_sided == 0 && target % targets == 0;
    if (two_sided && across >= down) return;
    uvec2 pairs = matrix * P.tables + uvec2(down, across);
    bool on_left = kc_load_rotated(P.rotated + pairs.x);
    bool on_right = two_sided && kc_load_rotated(P.rotated + pairs.y);
    if (!on_left && !on_right) return;

    uvec2 rows = blocks_at(down);
    uvec2 columns = two_sided ? blocks_at(across) : 2 * across + uvec2(0, 1);
    EACH_OWN own[i][j] = is_inside(PLACE) ? kc_load_a(address_of(stack, matrix, PLACE)) : T(0);
    // Two-sided, the steps are: rotate the rows, rotate and store the adjoint, and store the tile.
    for (uint stage = 0; stage < (two_sided ? 3 : 1); stage++) {
        if (stage > 0) {
            take_adjoint();
            uvec2 others = rows;
            rows = columns;
            columns = others;
        }
        if (stage == 0 ? on_left : stage == 1 && on_right) rotate_rows(pairs[stage]);
        if (stage > 0 || !two_sided) {
            EACH_OWN if (is_inside(PLACE)) kc_store_a(address_of(stack, matrix, PLACE), own[i][j]);
        }
    }
}
