// The stack that a blocked factorization works in: P.count matrices of P.order rows, which begin
// P.pitch elements apart. _planners/linalg/working.py describes it.
#pragma once

uint64_t offset_of(uint matrix, uint row, uint column) {
    return ((uint64_t(matrix) * P.order + row) * P.pitch + column) * T_BYTES;
}

// A panel's exchanges, as a permutation: where each of its top rows came from, and where each row
// that was at the top went. Both count from the panel's first row.
#define ORIGIN_OF(matrix, row) (P.moves + (uint64_t(matrix) * (2 * STRIP) + (row)) * 4)
#define DESTINATION_OF(matrix, row) ORIGIN_OF(matrix, STRIP + (row))
