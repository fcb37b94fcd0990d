// Scans rows, a tile to a group, reading and writing each element once. A tile that cannot get the
// totals before it in time puts itself on the list `postponed`. A later dispatch, with RESUMING,
// finishes those: by then the tree is whole, so the results are the same.
#version 460
#include "generated"
#include "elements.glsl"
#include "tree.glsl"

// A count, then that many tiles.
WRITER(List, uint, 4);

// An invocation takes PACK neighbours in each of ROUNDS rounds.
#define TILE (THREADS * ROUNDS * PACK)
#define MAX_LEVELS 8

shared TOTAL subgroup_totals[SUBGROUPS];
shared TOTAL level_totals[MAX_LEVELS];
shared bool level_known[MAX_LEVELS];

// Each level has a subgroup of its own, so that no node waits for more than its children.
void look_back(Tree leaves, uint tile) {
    for (uint level = SUBGROUP; level < P.levels; level += SUBGROUPS) {
        uint node = tile >> (level * FAN_BITS), earlier = node % FAN;
        uint span = FAN << (level * FAN_BITS);
        bool closes = RESUMING == 0 && level + 1 < P.levels && ((tile + 1) & (span - 1)) == 0;
        Tree first = node_at(level_at(leaves, P.row_tiles, level), node - earlier);
        TOTAL whole, before;
        bool known =
            combine_children(first, closes ? FAN : earlier, earlier, P.spin_limit, whole, before);
        if (LANE == 0) {
            if (closes)
                publish(node_at(level_at(leaves, P.row_tiles, level + 1), node / FAN), whole, known);
            level_totals[level] = before;
            level_known[level] = known;
        }
    }
}

void scan_tile(uint number) {
    uint row = number / P.row_tiles, tile = number % P.row_tiles;
    uint64_t start = uint64_t(tile) * TILE;
    uint count = P.row_length - start < TILE ? uint(P.row_length - start) : TILE;
    start += row * P.row_length;
    uint first_pack = SUBGROUP * (LANES * ROUNDS) + LANE;

    TOTAL packs[ROUNDS][PACK];
    if (count == TILE && has_packs(start)) {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++)
            read_pack(start, first_pack * PACK, i * (LANES * PACK), packs[i]);
    } else {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
            [[unroll]] for (uint j = 0; j < PACK; j++)
                packs[i][j] = read(start, min((first_pack + i * LANES) * PACK + j, count - 1));
        }
    }

    // What was read beyond the row's end spoils only totals that nothing uses.
    TOTAL running = IDENTITY;
    [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
        [[unroll]] for (uint j = 1; j < PACK; j++)
            packs[i][j] = kc_combine(packs[i][j - 1], packs[i][j]);
        TOTAL whole, earlier = kc_combine(running, lanes_before(packs[i][PACK - 1], whole));
        [[unroll]] for (uint j = 0; j < PACK; j++) packs[i][j] = kc_combine(earlier, packs[i][j]);
        running = kc_combine(running, whole);
    }
    if (LANE == 0) subgroup_totals[SUBGROUP] = running;
    barrier();

    TOTAL before = IDENTITY, tile_total = IDENTITY;
    [[unroll]] for (uint i = 0; i < SUBGROUPS; i++) {
        if (i == SUBGROUP) before = tile_total;
        tile_total = kc_combine(tile_total, subgroup_totals[i]);
    }
#if CHAINED
    Tree leaves = node_at(Tree(P.trees), uint64_t(row) * P.row_nodes);
    if (RESUMING == 0 && THREAD == 0) publish(node_at(leaves, tile), tile_total, true);
    look_back(leaves, tile);
    barrier();
    bool known = true;
    for (uint level = 0; level < P.levels; level++) {
        known = known && level_known[level];
        before = kc_combine(level_totals[level], before);
    }
    if (!known) {
        List postponed = List(P.postponed);
        if (THREAD == 0) postponed.at[1 + atomicAdd(postponed.at[0], 1u)] = number;
        return;
    }
#endif

    if (count == TILE && IS_ALIGNED(result_address(start, 0), RESULT_BYTES)) {
        uint64_t to = result_address(start, first_pack * PACK);
        [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
            RESULT values[PACK];
            [[unroll]] for (uint j = 0; j < PACK; j++)
                values[j] = kc_result_of(kc_combine(before, packs[i][j]));
            kc_store_pack_result(to + i * (LANES * PACK * RESULT_BYTES), values);
        }
    } else {
        [[unroll]] for (uint i = 0; i < ROUNDS; i++) {
            [[unroll]] for (uint j = 0; j < PACK; j++) {
                uint index = (first_pack + i * LANES) * PACK + j;
                if (index < count) write(start, index, kc_combine(before, packs[i][j]));
            }
        }
    }
}

void main() {
#if RESUMING
    List postponed = List(P.postponed);
    uint count = postponed.at[0], groups = gl_NumWorkGroups.x * gl_NumWorkGroups.y;
    for (uint i = GROUP_INDEX; i < count; i += groups) scan_tile(postponed.at[1 + i]);
#else
    if (GROUP_INDEX < P.tiles) scan_tile(GROUP_INDEX);
#endif
}
