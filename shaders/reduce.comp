// One pass of a reduction: each output merges one part of one axis. A group is `lanes` invocations
// along that axis times as many outputs as fit; ACROSS says that neighbouring invocations take
// neighbouring outputs. _reduction_passes.py chooses all that, and lays out the fields.
#version 460
#include "pointers.glsl"
#include "generated"
#include "reduce_states.glsl"

layout(local_size_x = GROUP) in;

READER(ReduceSource, uint, 4);
READER(StateReader, State, STATE_ALIGNMENT);
#if FINAL
WRITER(ReduceTarget, RESULT, RESULT_BYTES);
#else
WRITER(ReduceTarget, State, STATE_ALIGNMENT);
#endif

layout(push_constant, scalar) uniform ReduceArguments {
    ReduceTarget target;
    ReduceSource REDUCE_SOURCES;
#if WORDS
    uint words[WORDS];
#define REDUCE_WORD(i) p.words[i]
#else
    ReduceSource words;
#define REDUCE_WORD(i) p.words.at[i]
#endif
} p;

#if INDEX_WORDS == 1
#define FIELD(i) int(REDUCE_WORD(i))
#else
#define FIELD(i) int64_t(pack64(uvec2(REDUCE_WORD(2 * (i)), REDUCE_WORD(2 * (i) + 1))))
#endif
#define LENGTH FIELD(0)
#define PART_LENGTH FIELD(1)
#define OUTPUTS FIELD(2)
#define TILES uint(FIELD(3))
#define LANE_BITS int(FIELD(4))
// The operands, the target and argmax's position are each a track with a stride along every axis.
// Axis 0 is the one reduced (the target strides over its parts); the rest count outputs.
#define TARGET OPERANDS
#define POSITION (OPERANDS + 1)
#define TRACKS (OPERANDS + 2)
#define STRIDE(axis, track) FIELD(5 + (axis) * TRACKS + (track))
#define SIZE(axis) FIELD(4 + (AXES + 1) * TRACKS + (axis))

// A load fetches WIDTH elements: one each for as many outputs, or a run of them for one.
#define OWNED (ACROSS != 0 ? WIDTH : 1)
#define RUN (WIDTH / OWNED)

shared State reduce_lanes[OWNED][GROUP];
uint64_t reduce_at[OPERANDS];
INDEX reduce_position;

void reduce_advance(INDEX elements) {
    [[unroll]] for (int i = 0; i < OPERANDS; i++) reduce_at[i] += int64_t(elements * STRIDE(0, i));
    reduce_position += elements * STRIDE(0, POSITION);
}

State reduce_load_one() {
#if FROM_STATES
    return StateReader(reduce_at[0]).at[0];
#else
    return state_of(REDUCE_ONE, reduce_position);
#endif
}

void reduce_load(out State states[OWNED]) {
#if WIDTH == 1
    states[0] = reduce_load_one();
#else
    REDUCE_FETCH
    State pack[WIDTH];
    INDEX apart = STRIDE(ACROSS, POSITION);
    [[unroll]] for (int k = 0; k < WIDTH; k++)
        pack[k] = state_of(REDUCE_FETCHED(k), reduce_position + k * apart);
    [[unroll]] for (int gap = 1; gap < RUN; gap *= 2)
        [[unroll]] for (int k = 0; k < RUN / 2; k++)
            if (k % gap == 0) pack[2 * k] = state_merge(pack[2 * k], pack[2 * k + gap], true);
    [[unroll]] for (int k = 0; k < OWNED; k++) states[k] = pack[k];
#endif
}

// Merges every `jump`-th run of the `left` elements that lie ahead.
void reduce_walk(int left, int jump, inout State totals[OWNED]) {
    // Several loads in flight hide their latency, and merging them as a tree keeps sums accurate.
    for (; left >= (BATCH - 1) * jump + RUN; left -= BATCH * jump) {
        State batch[BATCH][OWNED];
        [[unroll]] for (int b = 0; b < BATCH; b++) {
            reduce_load(batch[b]);
            reduce_advance(jump);
        }
        [[unroll]] for (int k = 0; k < OWNED; k++) {
            [[unroll]] for (int gap = 1; gap < BATCH; gap *= 2)
                [[unroll]] for (int b = 0; b < BATCH / 2; b++)
                    if (b % gap == 0)
                        batch[2 * b][k] =
                            state_merge(batch[2 * b][k], batch[2 * b + gap][k], FROM_STATES == 0);
            totals[k] = state_merge(totals[k], batch[0][k], false);
        }
    }
    for (; left >= RUN; left -= jump) {
        State states[OWNED];
        reduce_load(states);
        reduce_advance(jump);
        [[unroll]] for (int k = 0; k < OWNED; k++) totals[k] = state_merge(totals[k], states[k], false);
    }
    for (; RUN > 1 && left > 0; left--) {
        totals[0] = state_merge(totals[0], reduce_load_one(), false);
        reduce_advance(1);
    }
}

void main() {
    uint part = GROUP_INDEX / TILES;
    if (part > (LENGTH - 1) / PART_LENGTH) return;
    int id = int(gl_LocalInvocationIndex), lanes = 1 << LANE_BITS, slots = GROUP >> LANE_BITS;
    int lane = ACROSS != 0 ? id >> findLSB(slots) : id & (lanes - 1);
    int slot = ACROSS != 0 ? id & (slots - 1) : id >> LANE_BITS;
    INDEX rest = (INDEX(GROUP_INDEX % TILES) * slots + slot) * OWNED;
    bool has_output = rest < OUTPUTS;

    INDEX offsets[TRACKS];
    [[unroll]] for (int track = 0; track < TRACKS; track++) offsets[track] = 0;
    [[unroll]] for (int axis = 1; axis <= AXES; axis++) {
        INDEX outer = axis < AXES ? rest / SIZE(axis) : 0;
        [[unroll]] for (int track = 0; track < TRACKS; track++)
            offsets[track] += (rest - outer * SIZE(axis)) * STRIDE(axis, track);
        rest = outer;
    }
    reduce_at = uint64_t[](REDUCE_ADDRESSES);
    [[unroll]] for (int i = 0; i < OPERANDS; i++) reduce_at[i] += int64_t(offsets[i]);
    reduce_position = offsets[POSITION];

    INDEX start = INDEX(part) * PART_LENGTH;
    reduce_advance(start + lane * RUN);
    State totals[OWNED];
    [[unroll]] for (int k = 0; k < OWNED; k++) totals[k] = state_empty();
    int left = int(min(LENGTH - start, PART_LENGTH)) - lane * RUN;
    reduce_walk(has_output ? left : 0, lanes * RUN, totals);

    // Each round, the upper half of the lanes still in play hands its totals to the lower half.
    for (int lower = lanes / 2; lower > 0; lower /= 2) {
        if (lane >= lower && lane < 2 * lower)
            [[unroll]] for (int k = 0; k < OWNED; k++) reduce_lanes[k][id] = totals[k];
        barrier();
        int partner = id + (ACROSS != 0 ? lower * slots : lower);
        if (lane < lower)
            [[unroll]] for (int k = 0; k < OWNED; k++)
                totals[k] = state_merge(totals[k], reduce_lanes[k][partner], false);
    }

    if (!has_output || lane != 0) return;
    INDEX offset = offsets[TARGET] + INDEX(part) * STRIDE(0, TARGET);
    [[unroll]] for (int k = 0; k < OWNED; k++) {
        ReduceTarget target = ADVANCE(ReduceTarget, p.target, int64_t(offset + k * STRIDE(1, TARGET)));
#if FINAL
        target.at[0] = REDUCE_FINISH(state_answer(totals[k]));
#else
        target.at[0] = totals[k];
#endif
    }
}
