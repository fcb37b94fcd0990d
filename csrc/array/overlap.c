// Two views share a byte if steps up from the first byte of one can meet steps down from the last
// byte of the other: a linear equation in bounded whole numbers, solved by search.
#include "array/layout.h"

#define MAX_TERMS (2 * KC_MAX_DIMS + 2)

// Up to `most` steps of `size` bytes. `reach` and `divisor` also cover all later terms.
typedef struct {
    int64_t size, most, reach, divisor;
} term;

typedef struct {
    int count;
    int64_t effort;
    term terms[MAX_TERMS]; // the largest size first, each size once
} equation;

static void add_term(equation *sum, int64_t size, int64_t most) {
    if (!size || !most)
        return;
    int at = 0;
    while (at < sum->count && sum->terms[at].size > size)
        at++;
    if (at < sum->count && sum->terms[at].size == size) {
        sum->terms[at].most += most;
        return;
    }
    for (int i = sum->count++; i > at; i--)
        sum->terms[i] = sum->terms[i - 1];
    sum->terms[at] = (term){.size = size, .most = most};
}

static void add_view(equation *sum, const kc_view *view) {
    add_term(sum, 1, view->itemsize - 1);
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->shape[axis] > 1)
            add_term(sum, kc_abs(view->strides[axis]), view->shape[axis] - 1);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// The depth of recursion is at most MAX_TERMS.
static bool solve(equation *sum, int first, int64_t distance) {
    if (first == sum->count)
        return !distance;
    const term *step = &sum->terms[first];
    int64_t later = step->reach - step->size * step->most;
    if (distance > step->reach || distance % step->divisor)
        return false;
    // The smaller steps cover at most `later` bytes, so this one must cover the rest.
    int64_t fewest = distance > later ? kc_parts(distance - later, step->size) : 0;
    int64_t most = kc_least(distance / step->size, step->most);
    for (int64_t steps = fewest; steps <= most; steps++)
        if (--sum->effort < 0 || solve(sum, first + 1, distance - steps * step->size))
            return true;
    return false;
}

// Steps that leave no gap are one run, which spares the search a level for each contiguous axis.
static void merge_runs(equation *sum) {
    for (int i = sum->count - 1; i > 0; i--) {
        term *small = &sum->terms[i], *large = small - 1;
        int64_t ratio = large->size / small->size;
        if (large->size % small->size || small->most + 1 < ratio)
            continue;
        *large = (term){.size = small->size, .most = small->most + large->most * ratio};
        for (int later = i + 1; later < sum->count; later++)
            sum->terms[later - 1] = sum->terms[later];
        sum->count--;
    }
}

bool kc_views_overlap(const kc_view *a, const kc_view *b, int64_t effort) {
    kc_span first, second;
    if (!kc_count(a->ndim, a->shape) || !kc_count(b->ndim, b->shape))
        return false;
    kc_view_span(a, &first);
    kc_view_span(b, &second);
    if (first.start >= second.end || second.start >= first.end)
        return false;
    equation sum;
    sum.count = 0;
    sum.effort = effort;
    add_view(&sum, a);
    add_view(&sum, b);
    merge_runs(&sum);
    int64_t reach = 0, divisor = 0;
    for (int i = sum.count - 1; i >= 0; i--) {
        term *step = &sum.terms[i];
        step->reach = reach += step->size * step->most;
        step->divisor = divisor = common_divisor(step->size, divisor);
    }
    return solve(&sum, 0, (int64_t)(second.end - 1 - first.start));
}
