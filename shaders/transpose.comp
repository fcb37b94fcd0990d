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

#define ITEMS (TILE * TILE / GROUP_SIZE)
#define LINES_AT_ONCE (GROUP_SIZE / TILE)

shared Held tile[TILE * TILE];

// The exclusive-or spreads a column over all memory banks, with no padding.
uint slot(uint row, uint column) { return row * TILE + (column ^ row); }

void main() {
    uint index = GROUP_INDEX;
    if (index >= count) return;
    uint tiles_down = (rows + TILE - 1) / TILE, tiles_across = (columns + TILE - 1) / TILE;
    uint top = index % tiles_down * TILE;
    index /= tiles_down;
    uint left = index % tiles_across * TILE;
    int matrix[OPERANDS];
    locate(index / tiles_across, matrix);
    uint lane = gl_LocalInvocationID.x % TILE, line = gl_LocalInvocationID.x / TILE;

    Held values[ITEMS];
    int from = matrix[1] + int(min(left + lane, columns - 1)) * UNIT;
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        int row = int(min(top + line + i * LINES_AT_ONCE, rows - 1));
        values[i] = Held(ELEMENT(Source, source, 1, from + row * row_stride));
    }
    [[unroll]] for (int i = 0; i < ITEMS; i++)
        tile[slot(line + i * LINES_AT_ONCE, lane)] = values[i];
    barrier();

    int to = matrix[0] + int(top + lane) * UNIT;
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        uint column = line + i * LINES_AT_ONCE;
        Stored value = Stored(tile[slot(lane, column)]);
        if (top + lane < rows && left + column < columns)
            ELEMENT(Target, target, 0, to + int(left + column) * column_stride) = value;
    }
}
