// Copies where the source is dense along rows and the target along columns. A group passes one
// tile through shared memory, so that neighbouring invocations touch neighbours on both sides.
// The walk is over the remaining axes, which number the matrices.
#version 450
#include "units.glsl"
#include "walk.glsl"

layout(local_size_x = GROUP_SIZE) in;

layout(push_constant, scalar) uniform Parameters {
    Target target;
    Source source;
    int64_t starts[OPERANDS];
    uint count;  // of tiles
    uint rows, columns;  // of the source
    int row_stride;  // in the source
    int column_stride;  // in the target
    WALK_AXES;
};

DEFINE_LOCATE

#define ITEMS (TILE_ROWS * TILE_COLUMNS / GROUP_SIZE)
#define BANKS 32u

shared Held tile[TILE_ROWS * TILE_COLUMNS];

// The exclusive-or spreads a column over all memory banks, with no padding.
uint slot(uint row, uint column) {
    uint index = row * TILE_COLUMNS + column;
    return index ^ (index / max(TILE_COLUMNS, BANKS) % BANKS);
}

// (line, place in it) of this invocation's i-th item, in a tile cut into lines of `extent`. Both
// `extent` and GROUP_SIZE are powers of two, so the two terms never carry.
uvec2 item(uint i, uint extent) {
    uint lane = gl_LocalInvocationID.x, skipped = i * GROUP_SIZE;
    return uvec2(lane / extent, lane % extent) + uvec2(skipped / extent, skipped % extent);
}

void main() {
    uint index = GROUP_INDEX;
    if (index >= count) return;
    uint tiles_down = (rows + TILE_ROWS - 1) / TILE_ROWS;
    uint tiles_across = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
    uint top = index % tiles_down * TILE_ROWS;
    index /= tiles_down;
    uint left = index % tiles_across * TILE_COLUMNS;
    int matrix[OPERANDS];
    locate(index / tiles_across, matrix);

    Held values[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        ivec2 at = ivec2(min(uvec2(top, left) + item(i, TILE_COLUMNS), uvec2(rows, columns) - 1u));
        values[i] = Held(ELEMENT(Source, source, 1, matrix[1] + at.y * UNIT + at.x * row_stride));
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uvec2 at = item(i, TILE_COLUMNS);
        tile[slot(at.x, at.y)] = values[i];
    }
    barrier();

    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uvec2 at = item(i, TILE_ROWS);
        Stored value = Stored(tile[slot(at.y, at.x)]);
        uint row = top + at.y, column = left + at.x;
        int to = matrix[0] + int(row) * UNIT + int(column) * column_stride;
        if (row < rows && column < columns) ELEMENT(Target, target, 0, to) = value;
    }
}
