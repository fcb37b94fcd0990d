#version 460
// Running sums along contiguous rows, a tile to a group, reading and writing each element once.
// A tile that cannot get the sums before it in time puts itself on the list `postponed`. A later
// dispatch, with RESUMING, finishes those: by then the tree is whole, so the sums are the same.
#include "scan_tree.glsl"

READER(Source, SOURCE, SOURCE_BYTES);
WRITER(Result, RESULT, RESULT_BYTES);
READER(SourcePacks, SOURCE_PACK, SOURCE_PACK_ALIGNMENT);
WRITER(ResultPacks, RESULT_PACK, RESULT_PACK_ALIGNMENT);
WRITER(List, uint, 4);

layout(push_constant, scalar) uniform Parameters {
    Source source;
    Result result;
    Tree trees;
    List postponed; // a count, then that many tiles
    uint64_t row_length;
    uint tiles, row_tiles, row_nodes, levels, patience;
};

// An invocation takes PACK neighbours in each of ROUNDS rounds.
#define TILE (THREADS * ROUNDS * PACK)
#define MAX_LEVELS 8

shared TOTAL subgroup_sums[SUBGROUPS];
shared TOTAL level_sums[MAX_LEVELS];
shared bool level_known[MAX_LEVELS];

// Each level has a subgroup of its own, so that no node waits for more than its children.
void look_back(Tree leaves, uint tile) {
    for (uint level = SUBGROUP; level < levels; level += SUBGROUPS) {
        uint node = tile >> (level * FAN_BITS), earlier = node % FAN;
        uint span = FAN << (level * FAN_BITS);
        bool closes = RESUMING == 0 && level + 1 < levels && ((tile + 1) & (span - 1)) == 0;
        Tree first = node_at(level_at(leaves, row_tiles, level), node - earlier);
        TOTAL whole, before;
        bool known = add_children(first, closes ? FAN : earlier, earlier, patience, whole, before);
        if (LANE == 0) {
            if (closes)
                publish(node_at(level_at(leaves, row_tiles, level + 1), node / FAN), whole, known);
            level_sums[level] = before;
            level_known[level] = known;
        }
    }
}

void scan_tile(uint number) {
    uint row = number / row_tiles, tile = number % row_tiles;
    uint64_t start = uint64_t(tile) * TILE;
    uint count = row_length - start < TILE ? uint(row_length - start) : TILE;
    start += row * row_length;
    Source from = ADVANCE(Source, source, start * SOURCE_BYTES);
    Result to = ADVANCE(Result, result, start * RESULT_BYTES);
    uint first_pack = SUBGROUP * (LANES * ROUNDS) + LANE;

    TOTAL_PACK packs[ROUNDS];
    if (count == TILE && uint(uint64_t(from)) % SOURCE_PACK_ALIGNMENT == 0) {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++)
            packs[i] = TOTAL_PACK(SourcePacks(from).at[first_pack + i * LANES]);
    } else {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
            [[unroll]] for (uint j = 0; j < PACK; j++)
                packs[i][j] = TOTAL(from.at[min((first_pack + i * LANES) * PACK + j, count - 1)]);
        }
    }

    // What was read beyond the row's end spoils only sums that nothing uses.
    TOTAL running = NOTHING;
    [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
        [[unroll]] for (uint j = 1; j < PACK; j++) packs[i][j] += packs[i][j - 1];
        TOTAL whole;
        packs[i] += running + lanes_before(packs[i][PACK - 1], whole);
        running += whole;
    }
    if (LANE == 0) subgroup_sums[SUBGROUP] = running;
    barrier();

    TOTAL before = NOTHING, tile_sum = NOTHING;
    [[unroll]] for (uint i = 0; i < SUBGROUPS; i++) {
        if (i == SUBGROUP) before = tile_sum;
        tile_sum += subgroup_sums[i];
    }
#if CHAINED
    Tree leaves = node_at(trees, uint64_t(row) * row_nodes);
    if (RESUMING == 0 && THREAD == 0) publish(node_at(leaves, tile), tile_sum, true);
    look_back(leaves, tile);
    barrier();
    bool known = true;
    for (uint level = 0; level < levels; level++) {
        known = known && level_known[level];
        before += level_sums[level];
    }
    if (!known) {
        if (THREAD == 0) postponed.at[1 + atomicAdd(postponed.at[0], 1u)] = number;
        return;
    }
#endif

    if (count == TILE && uint(uint64_t(to)) % RESULT_PACK_ALIGNMENT == 0) {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++)
            ResultPacks(to).at[first_pack + i * LANES] = RESULT_PACK(before + packs[i]);
    } else {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
            [[unroll]] for (uint j = 0; j < PACK; j++) {
                uint index = (first_pack + i * LANES) * PACK + j;
                if (index < count) to.at[index] = RESULT(before + packs[i][j]);
            }
        }
    }
}

void main() {
#if RESUMING
    uint count = postponed.at[0], groups = gl_NumWorkGroups.x * gl_NumWorkGroups.y;
    for (uint i = GROUP_INDEX; i < count; i += groups) scan_tile(postponed.at[1 + i]);
#else
    if (GROUP_INDEX < tiles) scan_tile(GROUP_INDEX);
#endif
}
