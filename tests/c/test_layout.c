// Layouts and overlap, against a listing of every element.
#include "views.h"

#define MEMORY_BYTES 4096

// Any strides, so elements may be unaligned, repeated or partly on top of each other.
static kc_strided tangled(kc_strided layout) {
    int64_t scale = PICK(1, 2, 4, 8);
    layout.offset = random_below(64);
    for (int axis = 0; axis < layout.ndim; axis++) {
        layout.strides[axis] = scale * ((int64_t)random_below(33) - 12);
        layout.offset += kc_most(-layout.strides[axis], 0) * kc_most(layout.shape[axis] - 1, 0);
    }
    return layout;
}

static kc_strided any_layout(int64_t itemsize) {
    kc_strided shape = random_shape(4, 5);
    if (shape.ndim && !random_below(20))
        shape.shape[random_below((uint32_t)shape.ndim)] = 0;
    return random_below(3) ? scattered(shape, itemsize) : tangled(shape);
}

static void test_description(void) {
    int64_t itemsize = PICK(1, 2, 4, 12), alignment = PICK(1, 2, 4, 8), low = INT64_MAX, high = 0;
    kc_strided layout = any_layout(itemsize);
    kc_view view = kc_view_of(&layout, itemsize);
    bool contiguous = true, aligned = true;
    for (int64_t i = 0; i < size_of(&layout); i++) {
        int64_t place = place_of(&layout, i);
        low = kc_least(low, place);
        high = kc_most(high, place + itemsize);
        contiguous &= place == layout.offset + i * itemsize;
        aligned &= place % alignment == 0;
    }
    CHECK(kc_view_is_contiguous(&view) == contiguous);
    CHECK(kc_view_is_aligned(&view, alignment) == aligned);
    kc_span span;
    if (size_of(&layout)) {
        CHECK(kc_view_span(&view, &span) && span.start == (uint64_t)low);
        CHECK(span.end == (uint64_t)high);
        view.offset -= low + 1;
        CHECK(!kc_view_span(&view, &span));
    }
}

static void test_spans_that_overflow(void) {
    const int64_t shape[] = {3, 3}, strides[][2] = {{INT64_MAX, 1}, {INT64_MAX / 3, INT64_MAX / 3}};
    for (size_t i = 0; i < KC_COUNT(strides); i++)
        CHECK(!kc_view_span(&(kc_view){2, 1, 0, shape, strides[i]}, &(kc_span){0}));
}

// Python's slicing, a step at a time.
static int64_t list_slice(const kc_index *slice, int64_t length, int64_t *chosen) {
    int64_t bounds[] = {slice->start, slice->stop}, count = 0, back = slice->step < 0;
    for (int i = 0; i < 2; i++)
        bounds[i] = kc_most(-back, kc_least(bounds[i] + (bounds[i] < 0) * length, length - back));
    int64_t step = kc_most(-100, kc_least(slice->step, 100));
    for (int64_t at = bounds[0]; back ? at > bounds[1] : at < bounds[1]; at += step)
        chosen[count++] = at;
    return count;
}

static int64_t any_bound(void) {
    return random_below(3) ? (int64_t)random_below(15) - 7 : PICK(INT64_MIN, INT64_MAX);
}

static void test_indexing(void) {
    kc_strided layout = any_layout(4), result, expected = {0};
    kc_index key[2 * KC_MAX_DIMS];
    int64_t chosen[4][5] = {0}, counts[4] = {0}, size = 1;
    int parts = 0, gap = (int)random_below(5), gap_end = gap + (int)random_below(3);
    bool valid = true;
    for (int axis = 0; axis < layout.ndim; axis++) {
        int64_t length = layout.shape[axis];
        kc_index part = {KC_SLICE, any_bound(), any_bound(),
                         PICK(1, 1, 2, 3, -1, -2, INT64_MAX, -INT64_MAX)};
        bool skipped = axis >= gap && axis < gap_end;
        if (axis == gap)
            key[parts++] = (kc_index){.kind = KC_ELLIPSIS};
        if (!skipped && !random_below(5)) {
            key[parts++] = (kc_index){.kind = KC_NEW_AXIS};
            kc_strided_append(&expected, 1, 0);
        }
        if (skipped || random_below(4)) {
            part = skipped ? (kc_index){KC_SLICE, 0, length, 1} : part;
            counts[axis] = list_slice(&part, length, chosen[axis]);
            kc_strided_append(&expected, counts[axis], 0);
        } else {
            part.kind = KC_INTEGER;
            valid &= part.start >= -length && part.start < length;
            chosen[axis][counts[axis]++] = part.start + (part.start < 0) * length;
        }
        if (!skipped)
            key[parts++] = part;
        size *= counts[axis];
    }
    kc_view view = kc_view_of(&layout, 4);
    CHECK(kc_view_index(&view, key, parts, &result) == valid);
    if (!valid)
        return;
    CHECK(result.ndim == expected.ndim);
    CHECK(!memcmp(result.shape, expected.shape, (size_t)result.ndim * sizeof *result.shape));
    for (int64_t i = 0; i < size; i++) {
        int64_t place = layout.offset, rest = i;
        for (int axis = layout.ndim - 1; axis >= 0; rest /= counts[axis--])
            place += chosen[axis][rest % counts[axis]] * layout.strides[axis];
        CHECK(place_of(&result, i) == place);
    }
}

static void test_keys_that_are_refused(void) {
    const int64_t two = 2;
    const kc_view view = {1, 1, 0, &two, &two};
    kc_index key[KC_MAX_DIMS];
    kc_strided result;
    const int most[] = {
        [KC_INTEGER] = 1, [KC_SLICE] = 1, [KC_NEW_AXIS] = KC_MAX_DIMS - 1, [KC_ELLIPSIS] = 1};
    for (size_t kind = 0; kind < KC_COUNT(most); kind++) {
        for (int i = 0; i < KC_MAX_DIMS; i++)
            key[i] = (kc_index){(kc_index_kind)kind, 0, 1, 1};
        CHECK(kc_view_index(&view, key, most[kind], &result));
        CHECK(!kc_view_index(&view, key, most[kind] + 1, &result));
    }
}

static void test_reshaping(void) {
    kc_strided layout = any_layout(4), result = {0};
    int64_t size = size_of(&layout), left = size;
    for (uint32_t tries = random_below(8); tries; tries--) {
        int64_t length = 1 + random_below(6);
        if (left % length == 0) {
            kc_strided_append(&result, length, 0);
            left /= length;
        }
    }
    kc_strided_append(&result, left, 0);
    // If any strides do, they are the distances from the first element to its neighbours.
    kc_strided only = result;
    only.offset = layout.offset;
    int64_t step = 1;
    for (int axis = only.ndim - 1; size && axis >= 0; step *= only.shape[axis--])
        only.strides[axis] = place_of(&layout, step % size) - layout.offset;
    bool possible = true;
    for (int64_t i = 0; i < size; i++)
        possible &= place_of(&only, i) == place_of(&layout, i);
    kc_view view = kc_view_of(&layout, 4);
    CHECK(kc_view_reshape(&view, &result) == possible);
    for (int64_t i = 0; possible && i < size; i++)
        CHECK(place_of(&result, i) == place_of(&layout, i));
}

static int64_t length_from_end(const kc_strided *layout, int distance) {
    return distance <= layout->ndim ? layout->shape[layout->ndim - distance] : 1;
}

static void test_broadcasting(void) {
    kc_strided a = random_shape(4, 3), b = random_shape(4, 3), both = a;
    bool fits = true, b_fits_a = b.ndim <= a.ndim;
    bool widened = kc_broadcast_shape(&both.ndim, both.shape, b.ndim, b.shape);
    for (int i = 1; i <= 4; i++) {
        int64_t first = length_from_end(&a, i), second = length_from_end(&b, i);
        fits &= first == second || first == 1 || second == 1;
        b_fits_a &= first == second || second == 1;
        CHECK(!widened || length_from_end(&both, i) == kc_most(first, second));
    }
    CHECK(widened == fits && (!fits || both.ndim == kc_most(a.ndim, b.ndim)));
    kc_view view = kc_view_of(&b, 1);
    CHECK(kc_view_broadcasts_to(&view, a.ndim, a.shape) == b_fits_a);

    kc_strided target = scattered(a, 2), source = broadcastable(&a, 2);
    bool same = true;
    for (int64_t i = 0; i < size_of(&target); i++)
        same &= broadcast_place(&source, &target, i) == place_of(&target, i);
    const kc_view views[] = {kc_view_of(&source, 2), kc_view_of(&target, 2)};
    CHECK(kc_views_coincide(&views[0], &views[1]) == same);
}

static void test_overlap(void) {
    kc_strided layouts[2];
    kc_view views[2];
    for (int side = 0; side < 2; side++) {
        int64_t itemsize = PICK(1, 1, 2, 4, 3);
        do
            layouts[side] = any_layout(itemsize);
        while (end_of(&layouts[side], itemsize) > MEMORY_BYTES);
        views[side] = kc_view_of(&layouts[side], itemsize);
    }
    uint8_t users[MEMORY_BYTES] = {0};
    bool shared = false;
    for (int side = 0; side < 2; side++)
        for (int64_t i = 0; i < size_of(&layouts[side]); i++)
            for (int64_t byte = 0; byte < views[side].itemsize; byte++)
                shared |= (users[place_of(&layouts[side], i) + byte] |= 1 << side) == 3;
    CHECK(kc_views_overlap(&views[0], &views[1], INT64_MAX) == shared);
    CHECK(kc_views_overlap(&views[1], &views[0], INT64_MAX) == shared);
    // Giving up must err on the safe side.
    CHECK(kc_views_overlap(&views[0], &views[1], random_below(3)) || !shared);
}

int main(int argc, char **argv) {
    test_spans_that_overflow();
    test_keys_that_are_refused();
    for (uint64_t seed = 0; seed < scaled(20000, argc, argv); seed++) {
        seed_random(seed);
        test_description();
        test_indexing();
        test_reshaping();
        test_broadcasting();
        test_overlap();
    }
    return 0;
}
