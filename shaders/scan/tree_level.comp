// Fills one level of every row's tree from the level below, a node to a subgroup, for the tiles
// that rows.comp postponed.
#version 460
#include "generated"
#include "tree.glsl"

READER(List, uint, 4);

void main() {
    uint width = P.row_tiles >> (P.level * FAN_BITS), number = GROUP_INDEX * SUBGROUPS + SUBGROUP;
    uint row = number / width, node = number % width;
    if (row >= P.rows || List(P.postponed).at[0] == 0) return;
    Tree leaves = node_at(Tree(P.trees), uint64_t(row) * P.row_nodes);
    Tree first = node_at(level_at(leaves, P.row_tiles, P.level - 1), node * FAN);
    TOTAL whole, unused;
    combine_children(first, FAN, 0, 1, whole, unused);
    if (LANE == 0) publish(node_at(level_at(leaves, P.row_tiles, P.level), node), whole, true);
}
