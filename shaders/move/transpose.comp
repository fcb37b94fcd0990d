// Copies where the source is dense along rows and the target along columns. A group passes one
// tile through shared memory, so that neighbouring invocations touch neighbours on both sides.
// The walk is over the remaining axes, which number the matrices.
#version 450
#include "generated"

layout(local_size_x = GROUP) in;

// Rows and columns are the source's. It steps between rows, and the target between columns.
#define TILES uint(FIELD(0))
#define ROWS UNSIGNED_INDEX(FIELD(1))
#define COLUMNS UNSIGNED_INDEX(FIELD(2))
#define ROW_STRIDE FIELD(3)
#define COLUMN_STRIDE FIELD(4)

#define ITEMS (TILE_ROWS * TILE_COLUMNS / GROUP)
#define BANKS 32u

shared UNIT tile[TILE_ROWS * TILE_COLUMNS];

// The exclusive-or spreads a column over all memory banks, with no padding.
uint slot(uint row, uint column) {
    uint index = row * TILE_COLUMNS + column;
    return index ^ (index / max(TILE_COLUMNS, BANKS) % BANKS);
}

// (line, place in it) of this invocation's i-th item, in a tile cut into lines of `extent`. Both
// `extent` and GROUP are powers of two, so the two terms never carry.
uvec2 item(uint i, uint extent) {
    uint lane = gl_LocalInvocationID.x, skipped = i * GROUP;
    return uvec2(lane / extent, lane % extent) + uvec2(skipped / extent, skipped % extent);
}

void main() {
    uint index = GROUP_INDEX;
    if (index >= TILES) return;
    uint tiles_down = uint((ROWS + TILE_ROWS - 1) / TILE_ROWS);
    uint tiles_across = uint((COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS);
    UNSIGNED_INDEX top = UNSIGNED_INDEX(index % tiles_down) * TILE_ROWS;
    index /= tiles_down;
    UNSIGNED_INDEX left = UNSIGNED_INDEX(index % tiles_across) * TILE_COLUMNS;
    kc_Place matrix = kc_locate(INDEX(index / tiles_across));

    UNIT values[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uvec2 at = item(i, TILE_COLUMNS);
        INDEX row = INDEX(min(top + at.x, ROWS - 1)), column = INDEX(min(left + at.y, COLUMNS - 1));
        INDEX from = matrix.offsets[0] + column * UNIT_BYTES + row * ROW_STRIDE;
        values[i] = kc_load_source(ADDRESS(P.source, from));
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uvec2 at = item(i, TILE_COLUMNS);
        tile[slot(at.x, at.y)] = values[i];
    }
    barrier();

    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uvec2 at = item(i, TILE_ROWS);
        UNIT value = tile[slot(at.y, at.x)];
        UNSIGNED_INDEX row = top + at.y, column = left + at.x;
        INDEX to = matrix.offsets[1] + INDEX(row) * UNIT_BYTES + INDEX(column) * COLUMN_STRIDE;
        if (row < ROWS && column < COLUMNS) kc_store_target(ADDRESS(P.target, to), value);
    }
}
