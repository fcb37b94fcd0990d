// For one-sided block Jacobi: the products of a pair of blocks' rows with each other. The columns
// are shared out among P.parts groups, whose sums pair.comp adds.
#version 450
#include "generated"
#include "tile.glsl"

void main() {
    uint part = GROUP_INDEX % P.parts, pair = GROUP_INDEX / P.parts, matrix = pair / P.tables;
    if (matrix >= P.matrices || !kc_load_was_busy(P.was_busy + matrix)) return;
    uvec2 blocks = blocks_at(pair % P.tables);
    EACH_OWN own[i][j] = T(0);
    for (uint first = part * WIDTH; first < P.order; first += P.parts * WIDTH) {
        EACH_OWN {
            uvec2 place = uvec2(line_of(blocks, ROW), first + COLUMN);
            tile[ROW][COLUMN] = is_inside(place) ? kc_load_a(address_of(P.a, matrix, place)) : T(0);
        }
        barrier();
        ADD_PRODUCT(tile[ROW][k], kc_conj(tile[COLUMN][k]))
        barrier();
    }
    EACH_OWN kc_store_grams(in_square(P.grams, GROUP_INDEX, ROW, COLUMN), own[i][j]);
}
