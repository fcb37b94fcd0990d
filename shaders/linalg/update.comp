// Subtracts a product from a block of the working stack, on matmul's tiles. The block's corners are
// `first` and `last`, as (column, row). The factors lie in its rows and in its columns, and span
// `terms` columns and rows from `start`. If `upper`, tiles below the diagonal are left out.
// T is real. A complex element is PARTS columns of it, and (x + iy) b is x b + y (i b).
#version 450
#include "generated"
#include "working.glsl"
#define A_ALONG_K true
#define B_ALONG_K false
#include "product/tile.glsl"

uint matrix, depth;
uvec2 corner, ends;

// Past the block's edge, its last row or quad repeats, which only changes sums that are dropped.
uint row_at(uint row) { return min(corner.y + row, ends.y - 1); }
uint column_at(uint column) { return min(corner.x + column, (ends.x - 1) / 4 * 4); }

T[4] load_at(uint row, uint column) {
    return load_quad(P.working + offset_of(matrix, row, column), 4, true);
}

// A quad that passes the last term reads the zeros that pad the matrix.
void fetch_step(uint start) {
    const T[4] zeros = T[4](T(0), T(0), T(0), T(0));
    EACH_QUAD(BM) {
        uvec2 place = place_of_quad(BM, true, turn) + uvec2(0, start);
        a_quads[turn] = zeros;
        if (place.y < depth) a_quads[turn] = load_at(row_at(place.x), P.start * PARTS + place.y);
    }
    EACH_QUAD(BN) {
        uvec2 place = place_of_quad(BN, false, turn) + uvec2(0, start);
        T b[4] = zeros;
        if (place.y < depth) b = load_at(P.start + place.y / PARTS, column_at(place.x));
        if (place.y % PARTS == 1) b = T[4](-b[1], b[0], -b[3], b[2]);
        b_quads[turn] = b;
    }
}

void main() {
    uint tile = GROUP_INDEX % (P.tiles.x * P.tiles.y);
    matrix = GROUP_INDEX / (P.tiles.x * P.tiles.y);
    depth = P.terms * PARTS;
    ends = P.last * uvec2(PARTS, 1);
    corner = P.first * uvec2(PARTS, 1) + uvec2(tile % P.tiles.x * BN, tile / P.tiles.x * BM);
    if (matrix >= P.count || (P.upper != 0 && corner.x + BN <= corner.y * PARTS)) return;
    multiply_tile(depth);

    // All loads come before any store, since each would otherwise wait for the one before it.
    EACH_SUM(
        T old[4] = load_at(row_at(row), column_at(column));
        [[unroll]] for (uint part = 0; part < 4; part++) sums[i][j + part] = old[part] - quad[part]
    )
    EACH_SUM(
        uvec2 at = corner + uvec2(column, row);
        if (all(lessThan(at, ends)))
            store_quad(P.working + offset_of(matrix, at.y, at.x), 4, true, quad)
    )
}
