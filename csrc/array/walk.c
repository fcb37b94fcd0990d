#include "array/walk.h"

#include <string.h>

// A five-point stencil and its output, which keep whatever vectors they can have.
#define FEW_TRACKS 6

static size_t axis_bytes(const kc_walk *walk) {
    return (size_t)(1 + walk->tracks) * sizeof *walk->words;
}

kc_axis *kc_walk_add(kc_walk *walk, int64_t extent) {
    kc_axis *axis = memset(kc_walk_axis(walk, walk->rank++), 0, axis_bytes(walk));
    axis->extent = extent;
    return axis;
}

kc_axis *kc_walk_add_copy(kc_walk *walk, const kc_axis *axis) {
    return memmove(kc_walk_axis(walk, walk->rank++), axis, axis_bytes(walk));
}

void kc_walk_remove(kc_walk *walk, int axis) {
    walk->rank--;
    memmove(kc_walk_axis(walk, axis), kc_walk_axis(walk, axis + 1),
            (size_t)(walk->rank - axis) * axis_bytes(walk));
}

void kc_walk_views(kc_walk *walk, int ndim, const int64_t *shape, const kc_view *views, int count) {
    kc_walk_start(walk, count);
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == 1)
            continue;
        kc_axis *added = kc_walk_axis(walk, walk->rank++);
        added->extent = shape[axis];
        for (int track = 0; track < count; track++)
            added->strides[track] = kc_broadcast_stride(&views[track], ndim, axis);
    }
}

static void swap(int64_t *a, int64_t *b) {
    int64_t first = *a;
    *a = *b;
    *b = first;
}

void kc_walk_sort(kc_walk *walk, int64_t *keys) {
    for (int next = 1; next < walk->rank; next++) {
        for (int at = next; at > 0 && keys[at - 1] < keys[at]; at--) {
            kc_axis *before = kc_walk_axis(walk, at - 1), *after = kc_walk_axis(walk, at);
            swap(&keys[at - 1], &keys[at]);
            swap(&before->extent, &after->extent);
            for (int track = 0; track < walk->tracks; track++)
                swap(&before->strides[track], &after->strides[track]);
        }
    }
}

void kc_walk_sort_by(kc_walk *walk, int track) {
    int64_t keys[KC_MAX_RANK];
    for (int axis = 0; axis < walk->rank; axis++)
        keys[axis] = kc_abs(kc_walk_axis(walk, axis)->strides[track]);
    kc_walk_sort(walk, keys);
}

void kc_walk_collapse(kc_walk *walk) {
    int rank = walk->rank;
    walk->rank = 0;
    for (int i = 0; i < rank; i++) {
        kc_axis *axis = kc_walk_axis(walk, i);
        if (axis->extent == 1)
            continue;
        bool merges = walk->rank > 0;
        for (int track = 0; merges && track < walk->tracks; track++)
            merges = kc_walk_fastest(walk)->strides[track] == axis->strides[track] * axis->extent;
        if (merges)
            axis->extent *= kc_walk_axis(walk, --walk->rank)->extent;
        kc_walk_add_copy(walk, axis);
    }
}

static void add_run(kc_walk *walk, int64_t extent, int64_t stride) {
    kc_axis *axis = kc_walk_add(walk, extent);
    axis->strides[0] = axis->strides[walk->tracks - 1] = stride;
}

static bool ends_in_bytes(const kc_walk *walk) {
    bool bytes = walk->rank > 0;
    for (int track = 0; bytes && track < walk->tracks; track++)
        bytes = kc_walk_fastest(walk)->strides[track] == (track == 0 || track == walk->tracks - 1);
    return bytes;
}

int64_t kc_walk_in_units(kc_walk *walk, int64_t itemsize, int64_t alignment) {
    int last = walk->tracks - 1;
    kc_walk_sort_by(walk, last);
    add_run(walk, itemsize, 1);
    kc_walk_collapse(walk);
    int64_t run = ends_in_bytes(walk) ? kc_walk_axis(walk, --walk->rank)->extent : 1;
    int64_t distances = KC_VECTOR_BYTES | alignment | run;
    for (int axis = 0; axis < walk->rank; axis++)
        distances |= kc_walk_axis(walk, axis)->strides[0] | kc_walk_axis(walk, axis)->strides[last];
    int64_t unit = distances & -distances;
    if (run > unit || !walk->rank)
        add_run(walk, run / unit, unit);
    return unit;
}

int64_t kc_walk_count(const kc_walk *walk, int first) {
    int64_t count = 1;
    for (int axis = first; axis < walk->rank; axis++)
        count *= kc_walk_axis(walk, axis)->extent;
    return count;
}

bool kc_walk_is_wide(const kc_walk *walk, const kc_traits *traits) {
    bool wide = kc_walk_count(walk, 0) >= traits->narrow_limit;
    for (int track = 0; !wide && track < walk->tracks; track++) {
        int64_t reach = 0;
        for (int i = 0; i < walk->rank; i++)
            reach += kc_abs(kc_walk_axis(walk, i)->strides[track]) * kc_walk_axis(walk, i)->extent;
        wide = reach >= traits->narrow_limit;
    }
    return wide;
}

bool kc_walk_packs(const kc_walk *walk, int inner, int track, int64_t itemsize, int64_t offset,
                   int64_t width) {
    for (int axis = 0; axis < walk->rank; axis++)
        offset |= axis == inner ? 0 : kc_walk_axis(walk, axis)->strides[track];
    int64_t alignment = kc_least(itemsize * width, KC_VECTOR_BYTES);
    return kc_walk_axis(walk, inner)->strides[track] == itemsize && !(offset & (alignment - 1));
}

int64_t kc_walk_packed(const kc_walk *walk, const kc_view *views, int64_t width) {
    uint64_t packed = 0;
    int misaligned = 0, last = walk->tracks - 1;
    for (int track = 0; width > 1 && track <= last; track++) {
        int64_t itemsize = views[track].itemsize;
        bool packs =
            kc_walk_packs(walk, walk->rank - 1, track, itemsize, views[track].offset, width);
        packed |= (uint64_t)packs << track;
        misaligned += !packs && kc_walk_fastest(walk)->strides[track] == itemsize;
    }
    // Otherwise many slices at changing offsets would need a kernel for each way to be aligned.
    if (walk->tracks > FEW_TRACKS && misaligned > 1)
        packed &= (uint64_t)1 << last;
    return (int64_t)packed;
}
