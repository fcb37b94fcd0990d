// The shader's half of the walker; csrc/array/walk.h plans the walk and describes its words.
// INDEX is int, or int64_t where a count or an offset needs it. P is the parameter block.
#pragma once

#define EXTENT(axis) P.walk[(axis) * (1 + TRACKS)]
#define STRIDE(axis, track) P.walk[(axis) * (1 + TRACKS) + 1 + (track)]
#define FIELD(i) P.walk[AXES * (1 + TRACKS) + (i)]

// How far each track has moved. For an operand, that is in bytes.
struct kc_Place { INDEX offsets[TRACKS]; };

kc_Place kc_moved(kc_Place place, int axis, INDEX steps) {
    [[unroll]] for (int track = 0; track < TRACKS; track++)
        place.offsets[track] += steps * STRIDE(axis, track);
    return place;
}

// The place of step `index`, counted in C order over the axes from `first` to `last`.
#define LOCATOR(name, first, last) \
    kc_Place name(INDEX index) { \
        kc_Place place; \
        [[unroll]] for (int track = 0; track < TRACKS; track++) place.offsets[track] = 0; \
        [[unroll]] for (int axis = last; axis > first; axis--) { \
            INDEX outer = INDEX(UNSIGNED_INDEX(index) / UNSIGNED_INDEX(EXTENT(axis))); \
            place = kc_moved(place, axis, index - outer * EXTENT(axis)); \
            index = outer; \
        } \
        return kc_moved(place, first, index); \
    }

LOCATOR(kc_locate, FIRST_AXIS, RANK - 1)
#if AXES > RANK
LOCATOR(kc_locate_inner, RANK, AXES - 1)
#endif
