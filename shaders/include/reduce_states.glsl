// What a reduction carries along, for each OPERATION: a State, the State of no element and of one,
// how two merge, and the answer that a State stands for. TOTAL is the type that is computed in.
#pragma once

#define REDUCE_SUM 1
#define REDUCE_PRODUCT 2
#define REDUCE_EXTREME 3
#define REDUCE_POSITION 4
#define REDUCE_MOMENTS 5

#if OPERATION == REDUCE_EXTREME || OPERATION == REDUCE_POSITION
// Whether `a` is strictly nearer the extreme than `b`. As in numpy, NaN beats every number.
bool reduce_beats(TOTAL a, TOTAL b) {
#if FLOATING
    return !isnan(b) && (isnan(a) || a BEATS b);
#else
    return a BEATS b;
#endif
}
#endif

// In state_merge, `ordered` promises that both hold elements and that all of a's come first.

#if OPERATION == REDUCE_POSITION

struct State { TOTAL value; INDEX position; };

State state_empty() { return State(REDUCE_IDENTITY, ~(INDEX(1) << (32 * INDEX_WORDS - 1))); }
State state_of(TOTAL value, INDEX position) { return State(value, position); }
State state_merge(State a, State b, bool ordered) {
    bool second = reduce_beats(b.value, a.value);
    if (!ordered) second = second || (!reduce_beats(a.value, b.value) && b.position < a.position);
    return State(second ? b.value : a.value, second ? b.position : a.position);
}
INDEX state_answer(State state) { return state.position; }

#elif OPERATION == REDUCE_MOMENTS

// The mean is kept as a distance from one of the elements, so that an offset common to all of
// them cancels exactly. `squares` is the sum of squared distances from the mean.
struct State { TOTAL count; TOTAL origin; TOTAL mean; TOTAL squares; };

State state_empty() { return State(0, 0, 0, 0); }
State state_of(TOTAL value, INDEX position) { return State(1, value, 0, 0); }
State state_merge(State a, State b, bool ordered) {
    if (!ordered && a.count == 0) return b;
    if (!ordered && b.count == 0) return a;
    TOTAL count = a.count + b.count;
    precise TOTAL gap = (b.origin - a.origin) + (b.mean - a.mean);
    TOTAL shift = gap * (b.count / count);
    return State(count, a.origin, a.mean + shift, a.squares + b.squares + shift * (gap * a.count));
}
TOTAL state_answer(State state) {
    TOTAL mean = state.origin + state.mean;
    return isinf(mean) || isnan(mean) ? TOTAL(uintBitsToFloat(0x7fc00000u)) : state.squares;
}

#else

#define State TOTAL

State state_empty() { return REDUCE_IDENTITY; }
State state_of(TOTAL value, INDEX position) { return value; }
State state_merge(State a, State b, bool ordered) {
#if OPERATION == REDUCE_SUM
    return a + b;
#elif OPERATION == REDUCE_PRODUCT
    return a * b;
#else
    return reduce_beats(b, a) ? b : a;
#endif
}
TOTAL state_answer(State state) { return state; }

#endif
