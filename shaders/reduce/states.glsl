// What a reduction carries along, for each STATE: the state of no element and of one, how two
// merge, and the answer that a state stands for. TOTAL is the type that is computed in, kc_combine
// and IDENTITY are its monoid, and COUNTER holds a position or a count. COMPLEX is defined if
// TOTAL is a pair of parts.

#define FOLD 0
#define COUNTED_FOLD 1
#define POSITION 2
#define MOMENTS 3

// In kc_merge, `ordered` promises that both hold elements and that all of a's come first.

#if STATE == FOLD

#undef kc_State
#define kc_State TOTAL

kc_State kc_empty() { return IDENTITY; }
kc_State kc_single(TOTAL value, INDEX position) { return value; }
kc_State kc_merge(kc_State a, kc_State b, bool ordered) { return kc_combine(a, b); }
TOTAL kc_answer(kc_State state) { return state; }

#elif STATE == COUNTED_FOLD

struct kc_State { TOTAL value; COUNTER count; };

kc_State kc_empty() { return kc_State(IDENTITY, 0); }
kc_State kc_single(TOTAL value, INDEX position) { return kc_State(value, 1); }
kc_State kc_merge(kc_State a, kc_State b, bool ordered) {
    return kc_State(kc_combine(a.value, b.value), a.count + b.count);
}
TOTAL kc_answer(kc_State state) { return state.value; }

#elif STATE == POSITION

// Whether `a` is strictly nearer the extreme than `b`. As in numpy, NaN beats every number.
bool kc_beats(TOTAL a, TOTAL b) {
#ifdef COMPLEX
    return !any(isnan(b)) && (any(isnan(a)) || (a.x == b.x ? a.y BEATS b.y : a.x BEATS b.x));
#elif FLOATING
    return !isnan(b) && (isnan(a) || a BEATS b);
#else
    return a BEATS b;
#endif
}

struct kc_State { TOTAL value; COUNTER position; };

kc_State kc_empty() { return kc_State(IDENTITY, LARGEST_COUNTER); }
kc_State kc_single(TOTAL value, INDEX position) { return kc_State(value, COUNTER(position)); }
kc_State kc_merge(kc_State a, kc_State b, bool ordered) {
    bool second = kc_beats(b.value, a.value);
    if (!ordered) second = second || (!kc_beats(a.value, b.value) && b.position < a.position);
    return kc_State(second ? b.value : a.value, second ? b.position : a.position);
}
COUNTER kc_answer(kc_State state) { return state.position; }

#elif STATE == MOMENTS

// The mean is kept as a distance from one of the elements, so that an offset common to all of
// them cancels exactly. `squares` is the sum of squared distances from the mean. It is NaN only if
// an element is not finite: an overflow makes it infinite.
struct kc_State { TOTAL count; TOTAL origin; TOTAL mean; TOTAL squares; };

#ifdef COMPLEX

// Each part has moments of its own, and the variance is the sum of theirs.
kc_State kc_empty() { return kc_State(TOTAL(0), TOTAL(0), TOTAL(0), TOTAL(0)); }
kc_State kc_single(TOTAL value, INDEX position) {
    precise TOTAL zero_or_nan = value - value;
    return kc_State(TOTAL(1), value, TOTAL(0), zero_or_nan);
}
kc_State kc_merge(kc_State a, kc_State b, bool ordered) {
    if (!ordered && a.count.x == 0) return b;
    if (!ordered && b.count.x == 0) return a;
    precise TOTAL count = TOTAL(a.count.x + b.count.x);
    precise TOTAL gap = (b.origin - a.origin) + (b.mean - a.mean);
    precise TOTAL shift = gap * (b.count.x / count.x), mean = a.mean + shift;
    TOTAL added = mix(shift * (gap * a.count.x), TOTAL(uintBitsToFloat(0x7f800000u)), isnan(gap));
    precise TOTAL squares = a.squares + b.squares + added;
    return kc_State(count, a.origin, mean, squares);
}

#else

kc_State kc_empty() { return kc_State(0, 0, 0, 0); }
kc_State kc_single(TOTAL value, INDEX position) {
    precise TOTAL zero_or_nan = value - value;
    return kc_State(1, value, 0, zero_or_nan);
}
kc_State kc_merge(kc_State a, kc_State b, bool ordered) {
    if (!ordered && a.count == 0) return b;
    if (!ordered && b.count == 0) return a;
    TOTAL count = a.count + b.count;
    precise TOTAL gap = (b.origin - a.origin) + (b.mean - a.mean);
    TOTAL shift = gap * (b.count / count);
    TOTAL added = isnan(gap) ? TOTAL(uintBitsToFloat(0x7f800000u)) : shift * (gap * a.count);
    return kc_State(count, a.origin, a.mean + shift, a.squares + b.squares + added);
}

#endif

TOTAL kc_answer(kc_State state) { return state.squares; }

#endif
