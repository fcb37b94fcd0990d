#version 460
// Fills one level of every row's tree from the level below, a node to a subgroup, for the tiles
// that scan_rows.comp postponed.
#include "scan_tree.glsl"

READER(List, uint, 4);

layout(push_constant, scalar) uniform Parameters {
    Tree trees;
    List postponed;
    uint rows, row_tiles, row_nodes, level;
};

void main() {
    uint width = row_tiles >> (level * FAN_BITS), number = GROUP_INDEX * SUBGROUPS + SUBGROUP;
    uint row = number / width, node = number % width;
    if (row >= rows || postponed.at[0] == 0) return;
    Tree leaves = node_at(trees, uint64_t(row) * row_nodes);
    Tree first = node_at(level_at(leaves, row_tiles, level - 1), node * FAN);
    TOTAL whole, unused;
    add_children(first, FAN, 0, 1, whole, unused);
    if (LANE == 0) publish(node_at(level_at(leaves, row_tiles, level), node), whole, true);
}
