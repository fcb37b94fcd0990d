// Writes to a table, one axis of which is chosen by an array of CHOICE. Whatever the indices hold,
// only elements of that axis are written. The tracks are the table, the indices and the values.
#version 450
#extension GL_EXT_shader_atomic_float : enable
#extension GL_EXT_shader_atomic_int64 : enable
#include "generated"
#include "access/choice.glsl"

// A value replaces the element, is added to it, or is merged with it by a step that seldom changes
// it, so that few exchanges are tried.
#define STORE 0
#define ADD 1
#define EXCHANGE 2

layout(local_size_x = GROUP) in;

#define COUNT FIELD(0)

WRITER(Alarm, uint, 4);

#if ACTION == STORE
READER(Owner, uint, 4);
void act(uint64_t address, VALUE value) { kc_store_table(address, value); }
#elif ACTION == ADD
WRITER(Cell, ELEMENT, ELEMENT_BYTES);
void act(uint64_t address, VALUE value) { atomicAdd(Cell(address).at[0], kc_step(ZERO, value)); }
#else
WRITER(Cell, BITS, ELEMENT_BYTES);
void act(uint64_t address, VALUE value) {
    BITS seen = Cell(address).at[0], expected;
    do {
        expected = seen;
        BITS wanted = TO_BITS(kc_step(FROM_BITS(expected), value));
        if (wanted != expected) seen = atomicCompSwap(Cell(address).at[0], expected, wanted);
    } while (seen != expected);
}
#endif

void main() {
    if (P.veto != 0ul && kc_load_veto(P.veto)) return;
    INDEX first = INDEX(GROUP_INDEX) * (UNROLL * GROUP) + INDEX(gl_LocalInvocationID.x);
    kc_Place places[UNROLL];
    uint64_t choices[UNROLL];
    VALUE values[UNROLL];
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        places[i] = kc_locate(min(first + i * GROUP, COUNT - 1));
        choices[i] = resolve(kc_load_indices(ADDRESS(P.indices, places[i].offsets[1])));
        values[i] = kc_load_values(ADDRESS(P.values, places[i].offsets[2]));
    }
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        bool acts = first + i * GROUP < COUNT && choices[i] < P.choices;
        if (choices[i] >= P.choices && P.alarm != 0ul) Alarm(P.alarm).at[0] = 1u;
#if ACTION == STORE
        if (acts && P.owners != 0ul)
            acts = Owner(P.owners + choices[i] * 4).at[0] ==
                   uint(places[i].offsets[1] / CHOICE_BYTES);
#endif
        int64_t offset = int64_t(choices[i]) * P.choice_stride + places[i].offsets[0];
        if (acts) act(ADDRESS(P.table, offset), values[i]);
    }
}
