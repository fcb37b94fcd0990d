// Block Jacobi cuts the rows into blocks of WIDTH / 2. In each round, P.tables pairs of blocks are
// rotated at once. Rows and columns past the matrix's edge count as zeros.
#pragma once
#include "pairs.glsl"

// The two blocks at a table.
uvec2 blocks_at(uint table) { return pair_at(table, P.round_number, 2 * P.tables); }

// Where the i-th row of two blocks lies in the matrix.
uint line_of(uvec2 blocks, uint i) {
    return (i < WIDTH / 2 ? blocks.x : blocks.y) * (WIDTH / 2) + i % (WIDTH / 2);
}

bool is_inside(uvec2 place) { return place.x < P.order && place.y < P.order; }

uint64_t address_of(uint64_t stack, uint matrix, uvec2 place) {
    return stack + ((uint64_t(matrix) * P.order + place.x) * P.order + place.y) * T_BYTES;
}

// An element in scratch memory that holds squares of WIDTH.
uint64_t in_square(uint64_t squares, uint square, uint row, uint column) {
    return squares + (uint64_t(square) * (WIDTH * WIDTH) + (row * WIDTH + column)) * T_BYTES;
}
