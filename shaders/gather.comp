// Copies with one axis of the source chosen by an array of INDEX. Whatever the indices hold, only
// elements of that axis are read.
#version 450
#include "units.glsl"
#include "walk.glsl"

#define RAISE 0
#define WRAP 1
#define CLIP 2

layout(local_size_x = GROUP_SIZE) in;

READER(Indices, INDEX, INDEX_BYTES);
WRITER(Flag, uint, 4);

layout(push_constant, scalar) uniform Parameters {
    Target target;
    Source source;
    Indices indices;
    Flag out_of_range;  // may be null
    int64_t starts[OPERANDS];
    int64_t choices;  // the length of the chosen axis
    int64_t choice_stride;
    uint marker;  // repeated over an element whose index is out of range
    uint count;
    WALK_AXES;
};

DEFINE_LOCATE

// The position that `index` names: in range, unless MODE is RAISE.
uint64_t resolve(INDEX index) {
    uint64_t extent = uint64_t(choices), bits = uint64_t(int64_t(index));
    bool negative = index < INDEX(0);
#if MODE == WRAP
    return negative ? extent - 1ul - ~bits % extent : bits % extent;
#elif MODE == CLIP
    return negative ? 0ul : min(bits, extent - 1ul);
#else
    return negative ? bits + extent : bits;
#endif
}

void main() {
    uint first = GROUP_INDEX * (ITEMS * GROUP_SIZE) + gl_LocalInvocationID.x;
    int offsets[ITEMS][OPERANDS];
    Held values[ITEMS];
    bool all_in_range = true;
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        locate(min(first + i * GROUP_SIZE, count - 1), offsets[i]);
        uint64_t choice = resolve(ELEMENT(Indices, indices, 2, offsets[i][2]));
        bool in_range = choice < uint64_t(choices);
        int64_t from = int64_t(in_range ? choice : 0ul) * choice_stride + offsets[i][1];
        Held value = Held(ELEMENT(Source, source, 1, from));
        values[i] = in_range ? value : Held(marker);
        all_in_range = all_in_range && in_range;
    }
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (first + i * GROUP_SIZE < count)
            ELEMENT(Target, target, 0, offsets[i][0]) = Stored(values[i]);
    }
    if (!all_in_range && uint64_t(out_of_range) != 0ul) out_of_range.at[0] = 1u;
}
