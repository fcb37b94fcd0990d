#include "array/reduce.h"

#include <string.h>

#define GROUP 256
// Elements in a vector load.
#define WIDTH 4
// Loads that an invocation has in flight.
#define BATCH 4
// About as many invocations as the largest GPUs hold at once.
#define INVOCATIONS_WANTED (1 << 18)
// Loads for one invocation: enough to pay for its set-up, and few enough for accuracy.
#define FEWEST_LOADS 8
#define MOST_LOADS 64
// An invocation makes up to this many loads if that saves a pass.
#define LOADS_TO_SAVE_A_PASS 16
// Neighbouring invocations that should read neighbouring memory.
#define NEIGHBOURS_ALONG 8
#define NEIGHBOURS_ACROSS 32
// A shorter axis shrinks the data too little to be worth a pass, if a longer one is at hand.
#define SHORT_AXIS 32
// A second pass costs as much as reading tens of megabytes, so large groups take whole columns
// where there are enough of them to fill a GPU. They have few registers for each invocation.
#define LARGE_GROUP 1024
#define LARGE_BATCH 8
#define LARGE_MOST_LOADS 256
#define LARGE_MOST_LOAD_BYTES 16
#define LARGE_FEWEST_GROUPS 64

// `tiles` groups cover the outputs for one part, each with `lanes` invocations an output.
typedef struct {
    int64_t group, batch, lanes, part_length, tiles;
} tiling;

// What a tiling is chosen for.
typedef struct {
    int64_t length, outputs;
    int64_t row; // outputs along their fastest axis
    int64_t width;
    bool across;
} problem;

void kc_reduction_start(kc_reduction *reduction, const kc_view *views, int count, int ndim,
                        const int64_t *shape, uint64_t axes, const kc_view *target) {
    reduction->from_states = false;
    reduction->operands = count;
    for (int i = 0; i < count; i++) {
        reduction->itemsizes[i] = views[i].itemsize;
        reduction->offsets[i] = views[i].offset;
    }
    kc_walk *kept = &reduction->kept, *reduced = &reduction->reduced;
    kc_walk_start(kept, count + 2);
    kc_walk_start(reduced, count + 2);
    for (int axis = 0, own = 0; axis < ndim; axis++) {
        bool is_reduced = axes >> axis & 1;
        kc_axis *added = kc_walk_add(is_reduced ? reduced : kept, shape[axis]);
        for (int i = 0; i < count; i++)
            added->strides[i] = kc_broadcast_stride(&views[i], ndim, axis);
        if (!is_reduced)
            added->strides[count] = target->strides[target->ndim == ndim ? axis : own++];
    }
    int64_t position = 1;
    for (int axis = reduced->rank - 1; axis >= 0; axis--) {
        kc_walk_axis(reduced, axis)->strides[count + 1] = reduction->has_positions ? position : 0;
        position *= kc_walk_axis(reduced, axis)->extent;
    }
    if (!position) {
        reduced->rank = 0;
        kc_walk_add(reduced, 0);
    }
}

// How many elements a step along `axis` moves in the operand where it moves furthest.
static int64_t pace(const kc_reduction *reduction, const kc_axis *axis) {
    int64_t furthest = 0;
    for (int i = 0; i < reduction->operands; i++)
        furthest = kc_most(furthest, kc_abs(axis->strides[i]) / reduction->itemsizes[i]);
    return furthest;
}

// Axes before `first` stay where they are.
static void sort_by_pace(const kc_reduction *reduction, kc_walk *walk, int first) {
    int64_t keys[KC_MAX_RANK];
    if (walk->rank - first < 2)
        return;
    for (int axis = 0; axis < walk->rank; axis++)
        keys[axis] = axis < first ? INT64_MAX : pace(reduction, kc_walk_axis(walk, axis));
    kc_walk_sort(walk, keys);
}

// Moves the fastest reduced axis that is not short, or else the longest, to the start of `walk`.
static void choose_axis(kc_reduction *reduction, kc_walk *walk) {
    kc_walk *reduced = &reduction->reduced;
    kc_walk_start(walk, reduced->tracks);
    if (!reduced->rank)
        kc_walk_add(reduced, 1);
    int best = 0;
    for (int axis = 1; axis < reduced->rank; axis++)
        if (kc_least(kc_walk_axis(reduced, axis)->extent, SHORT_AXIS) >=
            kc_least(kc_walk_axis(reduced, best)->extent, SHORT_AXIS))
            best = axis;
    kc_walk_add_copy(walk, kc_walk_axis(reduced, best));
    kc_walk_remove(reduced, best);
}

static void list_outputs(const kc_reduction *reduction, kc_walk *walk) {
    const kc_walk *parts[] = {&reduction->reduced, &reduction->kept};
    walk->rank = 1;
    for (size_t i = 0; i < KC_COUNT(parts); i++)
        for (int axis = 0; axis < parts[i]->rank; axis++)
            kc_walk_add_copy(walk, kc_walk_axis(parts[i], axis));
    sort_by_pace(reduction, walk, 1);
}

// Which operands are read as vectors. The rest must then be constant along the vector.
static int64_t find_packed(const kc_reduction *reduction, const kc_walk *walk, bool across) {
    int inner = across ? walk->rank - 1 : 0;
    const kc_axis *axis = kc_walk_axis(walk, inner);
    bool states_fit = reduction->state_bytes * WIDTH * GROUP <= reduction->traits->shared_bytes;
    bool is_ragged = axis->extent % WIDTH && (across || axis->extent <= KC_LONGEST_ROW);
    if (reduction->from_states || is_ragged || (across && !states_fit))
        return 0;
    uint64_t packed = 0;
    for (int i = 0; i < reduction->operands; i++) {
        if (kc_walk_packs(walk, inner, i, reduction->itemsizes[i], reduction->offsets[i], WIDTH))
            packed |= (uint64_t)1 << i;
        else if (axis->strides[i])
            return 0;
    }
    return (int64_t)packed;
}

static tiling ordinary_tiling(const problem *p) {
    int64_t owned = p->across ? p->width : 1, run = p->width / owned;
    int64_t slots = p->outputs / owned, steps = kc_parts(p->length, run);
    int64_t fewest_lanes = 1, most_lanes = GROUP;
    if (p->across)
        most_lanes /= kc_least(NEIGHBOURS_ACROSS, kc_power_of_two(p->row / owned));
    else
        fewest_lanes = kc_least(NEIGHBOURS_ALONG, kc_power_of_two(kc_parts(steps, BATCH)));
    int64_t loads = kc_power_of_two(slots * steps / INVOCATIONS_WANTED);
    // With few rows in flight, the rows kernel finds them in the cache when it reads them again.
    bool is_row = !p->across && p->length <= KC_LONGEST_ROW;
    loads = kc_least(kc_most(loads, FEWEST_LOADS), is_row ? FEWEST_LOADS : MOST_LOADS);
    int64_t lanes =
        kc_least(kc_most(kc_power_of_two(kc_parts(steps, loads)), fewest_lanes), most_lanes);
    if (steps <= lanes * LOADS_TO_SAVE_A_PASS)
        loads = kc_most(loads, LOADS_TO_SAVE_A_PASS);
    return (tiling){GROUP, BATCH, lanes, lanes * loads * run, kc_parts(slots, GROUP / lanes)};
}

kc_row_tiling kc_tile_row(int64_t length) {
    problem p = {.length = length, .outputs = 1, .width = length % WIDTH ? 1 : WIDTH};
    int64_t lanes = ordinary_tiling(&p).lanes;
    return (kc_row_tiling){p.width, lanes, GROUP / lanes};
}

// Switches to large groups that need one pass, where that is the faster.
static void try_whole_columns(const kc_reduction *reduction, const problem *p, tiling *chosen) {
    int64_t element_bytes = 0;
    for (int i = 0; i < reduction->operands; i++)
        element_bytes += reduction->itemsizes[i];
    // Vectors are aligned, so half as many of them still read whole cache lines.
    int64_t neighbours = NEIGHBOURS_ACROSS / (p->width > 1 ? 2 : 1);
    int64_t lanes = LARGE_GROUP / neighbours, tiles = kc_parts(p->outputs, p->width * neighbours);
    if (reduction->traits->max_invocations >= LARGE_GROUP && p->length >= lanes * LARGE_BATCH &&
        p->length <= lanes * LARGE_MOST_LOADS && tiles >= LARGE_FEWEST_GROUPS &&
        p->row >= p->width * neighbours &&
        p->width * kc_most(element_bytes, reduction->state_bytes) <= LARGE_MOST_LOAD_BYTES)
        *chosen = (tiling){LARGE_GROUP, LARGE_BATCH, lanes, p->length, tiles};
}

// Gives `walk` the target strides of dense states from `stride` on, and returns the next one.
static int64_t store_densely(kc_walk *walk, int target, int64_t stride) {
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        kc_walk_axis(walk, axis)->strides[target] = stride;
        stride *= kc_walk_axis(walk, axis)->extent;
    }
    return stride;
}

// Rewrites `walk` for the next pass, which reads what this one wrote to the track `target`.
static void read_states(kc_walk *walk, int target, const int64_t *final_strides) {
    int64_t extents[KC_MAX_RANK], strides[KC_MAX_RANK];
    int rank = walk->rank;
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = kc_walk_axis(walk, axis)->extent;
        strides[axis] = kc_walk_axis(walk, axis)->strides[target];
    }
    kc_walk_start(walk, 3);
    for (int axis = 0; axis < rank; axis++) {
        kc_axis *added = kc_walk_add(walk, extents[axis]);
        added->strides[0] = strides[axis];
        added->strides[1] = final_strides ? final_strides[axis] : 0;
    }
}

static void leave_states(kc_reduction *reduction, kc_reduce_pass *pass, int64_t parts) {
    kc_walk *kept = &reduction->kept, *reduced = &reduction->reduced;
    int target = reduction->operands;
    int64_t final_strides[KC_MAX_RANK] = {0}, bytes = reduction->state_bytes;
    for (int axis = 0; axis < kept->rank; axis++)
        final_strides[axis] = kc_walk_axis(kept, axis)->strides[target];
    // The order of the states lets neighbouring invocations write neighbouring ones.
    const kc_axis *between_parts = kc_walk_add(reduced, parts);
    bytes = store_densely(pass->variant.across ? kept : reduced, target, bytes);
    bytes = store_densely(pass->variant.across ? reduced : kept, target, bytes);
    pass->states = bytes / reduction->state_bytes;
    kc_walk_axis(&pass->walk, 0)->strides[target] = between_parts->strides[target];
    reduced->rank--;
    list_outputs(reduction, &pass->walk);
    reduced->rank++;

    read_states(kept, target, final_strides);
    read_states(reduced, target, NULL);
    reduction->from_states = true;
    reduction->operands = 1;
    reduction->itemsizes[0] = reduction->state_bytes;
}

void kc_reduction_next(kc_reduction *reduction, kc_reduce_pass *pass) {
    kc_walk *walk = &pass->walk;
    sort_by_pace(reduction, &reduction->kept, 0);
    kc_walk_collapse(&reduction->kept);
    sort_by_pace(reduction, &reduction->reduced, 0);
    kc_walk_collapse(&reduction->reduced);
    choose_axis(reduction, walk);
    list_outputs(reduction, walk);

    const kc_axis *along = kc_walk_axis(walk, 0), *row = kc_walk_fastest(walk);
    bool across = pace(reduction, row) < pace(reduction, along), more = reduction->reduced.rank > 0;
    int64_t packed = find_packed(reduction, walk, across);
    problem p = {along->extent, kc_walk_count(walk, 1), row->extent, packed ? WIDTH : 1, across};
    tiling chosen = ordinary_tiling(&p);
    if (across && !more && p.length > chosen.part_length)
        try_whole_columns(reduction, &p, &chosen);
    int64_t parts = kc_most(kc_parts(p.length, chosen.part_length), 1);
    pass->variant = (kc_reduce_variant){.from_states = reduction->from_states,
                                        .to_states = more || parts > 1,
                                        .across = across,
                                        .packed = packed,
                                        .batch = chosen.batch,
                                        .group = chosen.group};
    pass->groups = chosen.tiles * parts;
    pass->lanes = chosen.lanes;
    pass->elements = p.length * p.outputs;
    pass->states = 0;
    if (pass->variant.to_states)
        leave_states(reduction, pass, parts);
    if (walk->rank == 1)
        kc_walk_add(walk, 1);
    pass->variant.rank = walk->rank;

    // The target steps along the reduced axis once for each part, not for each element.
    int target = walk->tracks - 2;
    int64_t part_stride = along->strides[target];
    kc_walk_axis(walk, 0)->strides[target] = 0;
    pass->variant.wide = kc_walk_is_wide(walk, reduction->traits) ||
                         pass->states * reduction->state_bytes >= reduction->traits->narrow_limit;
    const int64_t fields[] = {parts,        chosen.part_length,
                              part_stride,  p.outputs,
                              chosen.tiles, __builtin_ctzll((uint64_t)chosen.lanes)};
    for (size_t i = 0; i < KC_COUNT(fields); i++)
        kc_walk_add_field(walk, fields[i]);
}

bool kc_reduce_inline(const kc_traits *traits, const kc_reduce_pass *pass, int64_t itemsize,
                      const kc_view *views, int count, kc_reduce_pass *inlined) {
    const kc_walk *outer = &pass->walk;
    kc_walk inner, *walk = &inlined->walk;
    kc_walk_views(&inner, views->ndim, views->shape, views, count);
    kc_walk_collapse(&inner);
    if (!inner.rank)
        kc_walk_add(&inner, 1);
    if (pass->variant.wide || kc_walk_is_wide(&inner, traits) ||
        outer->rank + inner.rank > KC_MAX_RANK || count + outer->tracks > KC_MAX_TRACKS)
        return false;
    memcpy(inlined, pass, offsetof(kc_reduce_pass, walk));
    kc_walk_start(walk, count + outer->tracks);
    bool straddles = inner.rank > 1 && kc_walk_fastest(&inner)->extent % WIDTH;
    for (int axis = 0; axis < outer->rank; axis++) {
        const kc_axis *old = kc_walk_axis(outer, axis);
        int64_t *strides = kc_walk_add(walk, old->extent)->strides + count;
        memcpy(strides, old->strides, (size_t)outer->tracks * sizeof *strides);
        // The operand's own track now counts elements.
        strides[0] /= itemsize;
        straddles |= axis != (pass->variant.across ? outer->rank - 1 : 0) && strides[0] % WIDTH;
    }
    for (int axis = 0; axis < inner.rank; axis++) {
        const kc_axis *old = kc_walk_axis(&inner, axis);
        memcpy(kc_walk_add(walk, old->extent)->strides, old->strides,
               (size_t)count * sizeof *old->strides);
    }
    for (int i = 0; i < outer->fields; i++)
        kc_walk_add_field(walk, outer->words[kc_walk_words(outer) - outer->fields + i]);
    inlined->variant.inner_rank = inner.rank;
    inlined->variant.straddles = pass->variant.packed && straddles;
    if (pass->variant.packed && !straddles)
        inlined->variant.inner_packed = kc_walk_packed(&inner, views, WIDTH);
    return true;
}
