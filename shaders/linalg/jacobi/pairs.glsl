// The round-robin order: in players - 1 rounds, each of an even number of players meets every other.
#pragma once

// The players at one of the players / 2 tables, the lower first.
uvec2 pair_at(uint table, uint round_number, uint players) {
    uint last = players - 1, ahead = round_number + table, behind = round_number + last - table;
    if (ahead >= last) ahead -= last;
    if (behind >= last && table > 0) behind -= last;
    if (table == 0) behind = last;
    return uvec2(min(ahead, behind), max(ahead, behind));
}
