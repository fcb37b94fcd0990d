// The portable matmul, for operands that are contiguous along one of their two axes.
#version 450
#include "generated"
#include "problem.glsl"
#include "tile.glsl"

Part tile;

T4 fetch(uint64_t origin, int64_t stride, uint along, uint length, uint across, uint lines,
         bool edge, bool aligned) {
    int count = !edge ? 4 : across < lines ? int(length - along) : 0;
    return load_quad(origin + uint64_t(stride) * across + along * T_BYTES, count, aligned);
}

T4 fetch_a(uint row, uint depth, bool edge) {
    return A_ALONG_K != 0
        ? fetch(tile.a, P.a_outer, depth, tile.terms, row, tile.rows, edge, A_ALIGNED != 0)
        : fetch(tile.a, P.a_depth, row, tile.rows, depth, tile.terms, edge, A_ALIGNED != 0);
}

T4 fetch_b(uint column, uint depth, bool edge) {
    return B_ALONG_K != 0
        ? fetch(tile.b, P.b_outer, depth, tile.terms, column, tile.columns, edge, B_ALIGNED != 0)
        : fetch(tile.b, P.b_depth, column, tile.columns, depth, tile.terms, edge, B_ALIGNED != 0);
}

void store(uint row, uint column, SUM4 quad) {
    int count = row < tile.rows ? int(tile.columns - column) : 0;
    store_quad(tile.c + (uint64_t(row) * P.n + column) * OUT_BYTES, count, C_ALIGNED != 0, quad);
}

void main() {
    if (find_tile(tile)) multiply_tile(tile.terms, tile.rows >= BM && tile.columns >= BN);
}
