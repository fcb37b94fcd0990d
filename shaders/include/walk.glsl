// Turns a position in a C-order walk over RANK axes into each operand's byte offset.
// _walks.py plans the walk, and keeps positions and offsets within 31 bits.
#pragma once
#include "pointers.glsl"

// An axis is its length, then a stride for each of the OPERANDS.
#define AXIS_WORDS (1 + OPERANDS)

// WALK_AXES ends the push constants. Axes that would not fit there come in an array.
#if AXES_IN_TABLE
READER(AxisTable, int, 4);
#define WALK_AXES AxisTable axes
#define AXIS_WORD(axis, word) axes.at[(axis) * AXIS_WORDS + (word)]
#else
#define WALK_AXES int axes[RANK * AXIS_WORDS]
#define AXIS_WORD(axis, word) axes[(axis) * AXIS_WORDS + (word)]
#endif

// A macro, since it reads push constants that are declared after this file.
#define DEFINE_LOCATE                                                            \
    void locate(uint position, out int offsets[OPERANDS]) {                      \
        [[unroll]] for (int k = 0; k < OPERANDS; k++) offsets[k] = 0;            \
        [[unroll]] for (int axis = RANK - 1; axis >= 0; axis--) {                \
            uint extent = uint(AXIS_WORD(axis, 0));                              \
            uint outer = axis == 0 ? 0u : position / extent;                     \
            int along = int(position - outer * extent);                          \
            [[unroll]] for (int k = 0; k < OPERANDS; k++)                        \
                offsets[k] += along * AXIS_WORD(axis, 1 + k);                    \
            position = outer;                                                    \
        }                                                                        \
    }

// Element `offset` bytes into the part of operand `k` that this dispatch covers.
#define ELEMENT(Name, pointer, k, offset) ADVANCE(Name, pointer, starts[k] + int64_t(offset)).at[0]
