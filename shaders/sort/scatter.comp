// One stable pass of a radix sort. A group orders its tile by the digit in shared memory, so that
// elements with the same digit leave together, for the place that the counts give them.
//
// `counts` is by row, tile and digit, and if SCANNED summed over the tiles so far; it is null for
// one tile a row. With INDEXED, each element's first position moves with it, from `origins` (null
// in the first pass) to `new_origins`. In the last pass, those and `result` are null, and it goes
// to `order`.
#version 460
#include "generated"
#define TOTAL uint
#define TOTAL_BYTES 4
#define FLOATING 0
#define IDENTITY 0u
#define kc_combine(a, b) ((a) + (b))
#include "keys.glsl"
#include "scan/subgroup.glsl"

READER(WordsIn, uint, 4);
WRITER(WordsOut, uint, 4);

// Loads of counts that are in flight at once.
#define BURST 16

#define TILE (THREADS * ITEMS)
#define TILE_WORDS (BYTES == 8 ? 2 * TILE : TILE)
#define TALLY_WORDS (SUBGROUPS * DIGITS)
#define OWN_DIGITS ((DIGITS + THREADS - 1) / THREADS)

// Unrolling many would take a driver seconds.
#if OWN_DIGITS == 1
#define EACH_OWN_DIGIT(i) [[unroll]] for (uint i = 0; i < 1; i++)
#else
#define EACH_OWN_DIGIT(i) [[dont_unroll]] for (uint i = 0; i < OWN_DIGITS; i++)
#endif

// First each subgroup's tally of digits, later the ordered tile.
shared uint scratch[TILE_WORDS > TALLY_WORDS ? TILE_WORDS : TALLY_WORDS];
// From a place in the ordered tile to the place in the row, by digit.
shared uint displacements[DIGITS];
shared uvec2 subgroup_sums[SUBGROUPS];

#if LANES > 32
#define Lanes uvec2
uint count_lanes(Lanes lanes) { return bitCount(lanes.x) + bitCount(lanes.y); }
#define LOWER_LANES gl_SubgroupLtMask.xy
#else
#define Lanes uint
uint count_lanes(Lanes lanes) { return bitCount(lanes); }
#define LOWER_LANES ((1u << LANE) - 1)
#endif

// How many elements with this digit the subgroup has met before this one.
uint rank_in_subgroup(uint digit) {
    uint slot = SUBGROUP * DIGITS + digit;
    Lanes alike = Lanes(lanes_ballot(true));
    [[unroll]] for (uint bit = 1; bit < DIGITS; bit *= 2) {
        bool set = (digit & bit) != 0;
        Lanes votes = Lanes(lanes_ballot(set));
        alike &= set ? votes : ~votes;
    }
    uint met = scratch[slot], lower = count_lanes(alike & LOWER_LANES);
    lanes_barrier();
    if (lower == 0) scratch[slot] = met + count_lanes(alike);
    lanes_barrier();
    return met + lower;
}

// How often a digit occurs in the row, and in its tiles before `tile`.
uint count_in_row(WordsIn counts, uint digit, uint tile, out uint earlier) {
#if SCANNED
    earlier = tile > 0 ? counts.at[(tile - 1) * DIGITS + digit] : 0;
    return counts.at[(P.row_tiles - 1) * DIGITS + digit];
#else
    uint total = earlier = 0;
    for (uint first = 0; first < P.row_tiles; first += BURST) {
        [[unroll]] for (uint i = 0; i < BURST; i++) {
            uint count = counts.at[min(first + i, P.row_tiles - 1) * DIGITS + digit];
            total += first + i < P.row_tiles ? count : 0;
            earlier += first + i < tile ? count : 0;
        }
    }
    return total;
#endif
}

// Turns the tallies into each subgroup's first place for each digit, and sets `displacements`.
void place_digits(uint row, uint tile) {
    bool owner = THREAD * OWN_DIGITS < DIGITS;
    WordsIn row_counts = ADVANCE(WordsIn, P.counts, uint64_t(row) * P.row_tiles * (DIGITS * 4));
    uvec2 sizes[OWN_DIGITS], own = uvec2(0); // in the tile, in the row
    uint in_earlier_tiles[OWN_DIGITS];
    if (owner) {
        EACH_OWN_DIGIT(i) {
            uint digit = THREAD * OWN_DIGITS + i, in_tile = 0;
            [[unroll]] for (uint s = 0; s < SUBGROUPS; s++) in_tile += scratch[s * DIGITS + digit];
            sizes[i] = uvec2(in_tile);
            in_earlier_tiles[i] = 0;
            if (P.row_tiles > 1)
                sizes[i].y = count_in_row(row_counts, digit, tile, in_earlier_tiles[i]);
            own += sizes[i];
        }
    }
    uvec2 whole;
    uvec2 before = uvec2(lanes_before(own.x, whole.x), lanes_before(own.y, whole.y));
    if (LANE == 0) subgroup_sums[SUBGROUP] = whole;
    barrier();
    if (owner) {
        for (uint s = 0; s < SUBGROUP; s++) before += subgroup_sums[s];
        EACH_OWN_DIGIT(i) {
            uint digit = THREAD * OWN_DIGITS + i, place = before.x;
            displacements[digit] = before.y + in_earlier_tiles[i] - place;
            [[unroll]] for (uint s = 0; s < SUBGROUPS; s++) {
                uint tally = scratch[s * DIGITS + digit];
                scratch[s * DIGITS + digit] = place;
                place += tally;
            }
            before += sizes[i];
        }
    }
}

void put(uint place, Bits bits) {
    scratch[place] = uint(bits);
#if BYTES == 8
    scratch[TILE + place] = uint(bits >> 32);
#endif
}

Bits get(uint place) {
#if BYTES == 8
    return packUint2x32(uvec2(scratch[place], scratch[TILE + place]));
#else
    return scratch[place];
#endif
}

void main() {
    if (GROUP_INDEX >= P.tiles) return;
    uint row = GROUP_INDEX / P.row_tiles, tile = GROUP_INDEX % P.row_tiles;
    uint count = min(P.row_length - tile * TILE, TILE), first = SUBGROUP * (LANES * ITEMS) + LANE;
    uint64_t row_start = uint64_t(row) * P.row_length, start = row_start + tile * TILE;

    // A short tile is filled up with elements that stay at its end.
    Source from = ADVANCE(Source, P.source, (start + first) * BYTES);
    Bits elements[ITEMS];
    if (count == TILE) {
        [[unroll]] for (uint i = 0; i < ITEMS; i++) elements[i] = Bits(from.at[i * LANES]);
    } else {
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            elements[i] = first + i * LANES < count ? Bits(from.at[i * LANES]) : LAST_BITS;
    }
    for (uint i = 0; i < TALLY_WORDS; i += THREADS) scratch[i + THREAD] = 0;
    barrier();

    uint places[ITEMS]; // until the digits are placed: the rank, then the digit in the low byte
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint digit = digit_of(elements[i], P.shift);
        places[i] = rank_in_subgroup(digit) * DIGITS + digit;
    }
    barrier();
    place_digits(row, tile);
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        places[i] = places[i] / DIGITS + scratch[SUBGROUP * DIGITS + places[i] % DIGITS];
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++) put(places[i], elements[i]);
    barrier();

    bool keeps_elements = INDEXED == 0 || P.result != 0;
    Result to = ADVANCE(Result, P.result, row_start * BYTES);
    uint targets[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint place = i * THREADS + THREAD;
        Bits bits = get(place);
        targets[i] = place + displacements[digit_of(bits, P.shift)];
        if (keeps_elements && place < count)
            ADVANCE(Result, to, uint64_t(targets[i]) * BYTES).at[0] = STORED(bits);
    }

#if INDEXED
    WordsIn own_origins = ADVANCE(WordsIn, P.origins, (start + first) * 4);
    uint moved[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint index = first + i * LANES;
        bool stored = P.origins != 0 && index < count;
        moved[i] = stored ? own_origins.at[i * LANES] : tile * TILE + index;
    }
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++) scratch[places[i]] = moved[i];
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint place = i * THREADS + THREAD;
        uint64_t target = row_start + targets[i];
        if (place < count) {
            if (keeps_elements) ADVANCE(WordsOut, P.new_origins, target * 4).at[0] = scratch[place];
            else ADVANCE(Order, P.order, target * 8).at[0] = int64_t(scratch[place]);
        }
    }
#endif
}
