// Follows the passes of a reduction as shaders/reduce/reduce.comp does. A state here is a sum of
// hashes, so an element that is missed, repeated or given another position changes the answer.
#include "array/reduce.h"
#include "views.h"

#define MOST_INPUTS 3
#define WIDTH 4
// Accuracy, and lavapipe's limit on loops, need each invocation's share to be short.
#define LONGEST_RUN 1024

typedef struct {
    uint64_t sum;
    bool written;
} State;

// The bytes that a pass writes, with a State for each `itemsize` of them.
typedef struct {
    State *states;
    int64_t count, itemsize, offset;
} Memory;

typedef struct {
    kc_traits traits;
    kc_strided shape, target, inputs[MOST_INPUTS];
    int64_t itemsizes[MOST_INPUTS];
    int count;
    uint64_t axes;
} Problem;

static kc_reduction reduction;
static kc_reduce_pass pass;
static int passes_of_states, packed_passes, large_groups;

static State *state_at(const Memory *memory, int64_t offset) {
    offset += memory->offset;
    CHECK(offset >= 0 && offset % memory->itemsize == 0);
    CHECK(offset / memory->itemsize < memory->count);
    return &memory->states[offset / memory->itemsize];
}

static int64_t reach(int track, int64_t output, int64_t along) {
    int64_t offset =
        walked(&pass.walk, 1, track, output) + along * kc_walk_axis(&pass.walk, 0)->strides[track];
    CHECK(pass.variant.wide || kc_abs(offset) < reduction.traits->narrow_limit);
    return offset;
}

static uint64_t read_element(const Problem *problem, int64_t output, int64_t along) {
    // A vector load starts at a pack's first element, and other operands are read only there.
    int64_t within = !pass.variant.packed ? 0 : (pass.variant.across ? output : along) % WIDTH;
    uint64_t hash = 0;
    for (int i = 0; i < problem->count; i++) {
        const kc_view view = kc_view_of(&problem->inputs[i], problem->itemsizes[i]);
        int64_t place = view.offset + (pass.variant.across ? reach(i, output - within, along)
                                                           : reach(i, output, along - within));
        if (pass.variant.packed >> i & 1) {
            CHECK(place % kc_least(WIDTH * view.itemsize, KC_VECTOR_BYTES) == 0);
            place += within * view.itemsize;
        }
        hash = mixed(hash, place);
    }
    return mixed(hash, reach(problem->count + 1, output, along));
}

// Each state is read once, which this notes by taking it.
static uint64_t take(State *state) {
    CHECK(state->written);
    state->written = false;
    return state->sum;
}

static void check_tiling(void) {
    const kc_walk *walk = &pass.walk;
    const kc_reduce_variant *variant = &pass.variant;
    int64_t parts = field(walk, 0), part_length = field(walk, 1), outputs = field(walk, 3);
    int64_t tiles = field(walk, 4), lanes = (int64_t)1 << field(walk, 5);
    int64_t owned = variant->packed && variant->across ? WIDTH : 1;
    CHECK(variant->rank == walk->rank && walk->rank >= 2 && outputs == kc_walk_count(walk, 1));
    CHECK(lanes <= variant->group && variant->group <= reduction.traits->max_invocations);
    CHECK(pass.groups == parts * tiles && outputs % owned == 0);
    CHECK(tiles == kc_parts(outputs, variant->group / lanes * owned));
    CHECK(parts == kc_most(kc_parts(kc_walk_axis(walk, 0)->extent, part_length), 1));
    CHECK(part_length / lanes <= LONGEST_RUN);
    CHECK(!variant->packed || variant->across || part_length % WIDTH == 0);
    CHECK(owned * variant->group * reduction.state_bytes <= reduction.traits->shared_bytes);
    CHECK(variant->to_states == (pass.states > 0));
    CHECK(pass.states ? pass.states == parts * outputs : parts == 1);
    passes_of_states += variant->from_states && variant->to_states;
    packed_passes += variant->packed != 0;
    large_groups += variant->group > 256;
}

static void follow_pass(const Problem *problem, const Memory *source, const Memory *target) {
    const kc_walk *walk = &pass.walk;
    int64_t length = kc_walk_axis(walk, 0)->extent, part_length = field(walk, 1);
    CHECK(pass.variant.from_states == (source->states != NULL));
    for (int64_t output = 0; output < field(walk, 3); output++) {
        for (int64_t part = 0; part < field(walk, 0); part++) {
            State *state =
                state_at(target, reach(walk->tracks - 2, output, 0) + part * field(walk, 2));
            CHECK(!state->written);
            state->written = true;
            for (int64_t i = part * part_length; i < kc_least(length, (part + 1) * part_length);
                 i++)
                state->sum += source->states ? take(state_at(source, reach(0, output, i)))
                                             : read_element(problem, output, i);
        }
    }
    for (int64_t i = 0; i < source->count; i++)
        CHECK(!source->states[i].written);
}

// Takes every element's hash out of the answer that it belongs to, which must leave nothing.
static void check_answers(const Problem *problem, const Memory *answers) {
    const kc_strided *shape = &problem->shape;
    for (int64_t i = 0; i < size_of(shape); i++) {
        int64_t indices[2] = {0}, scales[] = {1, 1}, rest = i; // among outputs, and within one
        for (int axis = shape->ndim - 1; axis >= 0; rest /= shape->shape[axis--]) {
            uint64_t is_reduced = problem->axes >> axis & 1;
            indices[is_reduced] += rest % shape->shape[axis] * scales[is_reduced];
            scales[is_reduced] *= shape->shape[axis];
        }
        uint64_t hash = 0;
        for (int input = 0; input < problem->count; input++)
            hash = mixed(hash, broadcast_place(&problem->inputs[input], shape, i));
        state_at(answers, place_of(&problem->target, indices[0]) - answers->offset)->sum -=
            mixed(hash, reduction.has_positions ? indices[1] : 0);
    }
    for (int64_t i = 0; i < size_of(&problem->target); i++)
        CHECK(take(state_at(answers, place_of(&problem->target, i) - answers->offset)) == 0);
    for (int64_t i = 0; i < answers->count; i++)
        CHECK(!answers->states[i].written);
}

static void draw_shape(Problem *problem) {
    kc_strided *shape = &problem->shape;
    *shape = random_shape(5, 6);
    problem->axes = random_below(1u << shape->ndim);
    for (int axis = 0; axis < shape->ndim; axis++) {
        int64_t longer = PICK(4, 8, 32, 33, 260, 1000, 20000);
        if (!random_below(3) && size_of(shape) / shape->shape[axis] * longer <= 40000)
            shape->shape[axis] = longer;
    }
    if (problem->axes && !random_below(30))
        shape->shape[__builtin_ctzll(problem->axes)] = 0;
}

static Problem random_problem(void) {
    Problem problem = {.traits = random_traits(), .count = (int)PICK(1, 1, 1, 2, MOST_INPUTS)};
    draw_shape(&problem);
    const kc_strided *shape = &problem.shape;
    for (int i = 0; i < problem.count; i++) {
        int64_t itemsize = problem.itemsizes[i] = PICK(1, 2, 4, 4, 8);
        problem.inputs[i] = i ? broadcastable(shape, itemsize) : scattered(*shape, itemsize);
    }
    bool keepdims = random_below(2);
    for (int axis = 0; axis < shape->ndim; axis++) {
        bool is_reduced = problem.axes >> axis & 1;
        if (keepdims || !is_reduced)
            kc_strided_append(&problem.target, is_reduced ? 1 : shape->shape[axis], 0);
    }
    problem.target = scattered(problem.target, 4);
    return problem;
}

// Chance seldom gives what large groups need, or a single axis that takes three passes.
static Problem column_sums(int64_t rows, int64_t columns) {
    kc_strided matrix = {2, 0, {rows, columns}, {4 * columns, 4}};
    return (Problem){GPU_TRAITS, matrix, {1, 0, {columns}, {4}}, {matrix}, {4}, 1, 1};
}

static void test_reduction(Problem problem, int64_t state_bytes) {
    kc_view views[MOST_INPUTS], target = kc_view_of(&problem.target, 4);
    for (int i = 0; i < problem.count; i++)
        views[i] = kc_view_of(&problem.inputs[i], problem.itemsizes[i]);
    reduction.traits = &problem.traits;
    reduction.state_bytes = state_bytes;
    reduction.has_positions = random_below(2);
    kc_reduction_start(&reduction, views, problem.count, problem.shape.ndim, problem.shape.shape,
                       problem.axes, &target);
    Memory source = {0};
    int passes = 0;
    do {
        CHECK(++passes <= 8);
        kc_reduction_next(&reduction, &pass);
        check_tiling();
        Memory written = pass.states
                             ? (Memory){NULL, pass.states, reduction.state_bytes, 0}
                             : (Memory){NULL, end_of(&problem.target, 4) / 4, 4, target.offset};
        written.states = zeroed(written.count, sizeof(State));
        follow_pass(&problem, &source, &written);
        free(source.states);
        source = written;
    } while (pass.states);
    check_answers(&problem, &source);
    free(source.states);
    reduction.traits = NULL;
}

int main(int argc, char **argv) {
    for (uint64_t seed = 0; seed < scaled(3000, argc, argv); seed++) {
        seed_random(seed);
        Problem problem = random_problem();
        test_reduction(problem, PICK(4, 4, 8, 16, 32));
    }
    test_reduction(column_sums(600, 2049), 4);
    test_reduction(column_sums(600, 4096), 4);
    test_reduction(column_sums(17000, 33), 8);
    CHECK(passes_of_states && packed_passes && large_groups);
    return 0;
}
