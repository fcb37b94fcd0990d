// The totals that the tiles of a row share: a tree whose leaves are the tiles' totals and whose
// other nodes each combine FAN children. It is stored level after level, and starts as zeros.
//
// Each word of a node lies beside its complement. A pair that agrees is right even if only half
// of it has arrived, so relaxed 32-bit atomics are enough, with no flag and no fence.
#pragma once
#extension GL_KHR_memory_scope_semantics : require
#include "subgroup.glsl"

WRITER(Tree, uint, 4);

#define FAN (1u << FAN_BITS)
#define TOTAL_WORDS (TOTAL_BYTES / 4)
#define RELAXED gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed
// Twice in a pair, this says that the node will not come during this dispatch.
#define ABANDONED 1u

Tree node_at(Tree tree, uint64_t node) { return ADVANCE(Tree, tree, node * (2 * TOTAL_BYTES)); }

// Only nodes with all their children exist: no tile comes after the others.
Tree level_at(Tree leaves, uint tiles, uint level) {
    uint below = 0;
    for (uint i = 0; i < level; i++) below += tiles >> (i * FAN_BITS);
    return node_at(leaves, below);
}

void publish(Tree node, TOTAL value, bool known) {
    AllWords words = AllWords(words_of(value));
    [[unroll]] for (uint i = 0; i < TOTAL_WORDS; i++) {
        atomicStore(node.at[2 * i], known ? words[i] : ABANDONED, RELAXED);
        atomicStore(node.at[2 * i + 1], known ? ~words[i] : ABANDONED, RELAXED);
    }
}

// Looks at most `spin_limit` times, because the group that writes the node may not be running.
bool await_node(Tree node, uint spin_limit, out TOTAL value) {
    AllWords words = AllWords(0), checks = AllWords(0);
    bool known = false;
    for (uint look = 0; look < spin_limit; look++) {
        [[unroll]] for (uint i = 0; i < TOTAL_WORDS; i++) {
            words[i] = atomicLoad(node.at[2 * i], RELAXED);
            checks[i] = atomicLoad(node.at[2 * i + 1], RELAXED);
        }
        known = Words(words) == ~Words(checks);
        if (known || (words.x == ABANDONED && checks.x == ABANDONED)) break;
    }
    value = total_of(Words(words));
    return known;
}

// A subgroup combines the first `count` children of a node, and apart from that the first `earlier`.
bool combine_children(Tree first, uint count, uint earlier, uint spin_limit, out TOTAL whole,
                      out TOTAL before) {
    bool known = true;
    whole = IDENTITY;
    before = IDENTITY;
    for (uint child = LANE; child < count; child += LANES) {
        TOTAL value;
        if (!await_node(node_at(first, child), spin_limit, value)) known = false;
        whole = kc_combine(whole, value);
        if (child < earlier) before = kc_combine(before, value);
    }
    whole = lanes_total(whole);
    before = lanes_total(before);
    return lanes_ballot(!known).xy == uvec2(0);
}
