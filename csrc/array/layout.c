#include "array/layout.h"

#include <inttypes.h>
#include <string.h>

int64_t kc_count(int ndim, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < ndim; axis++)
        count *= shape[axis];
    return count;
}

void kc_strided_copy(kc_strided *strided, const kc_view *view) {
    strided->ndim = 0;
    strided->offset = view->offset;
    for (int axis = 0; axis < view->ndim; axis++)
        kc_strided_append(strided, view->shape[axis], view->strides[axis]);
}

void kc_strided_pack(kc_strided *strided, int64_t itemsize) {
    for (int axis = strided->ndim - 1; axis >= 0; axis--) {
        strided->strides[axis] = itemsize;
        itemsize *= strided->shape[axis] ? strided->shape[axis] : 1;
    }
}

bool kc_view_span(const kc_view *view, kc_span *span) {
    int64_t low = view->offset, high, reach;
    bool overflow = __builtin_add_overflow(low, view->itemsize, &high);
    for (int axis = 0; axis < view->ndim; axis++)
        overflow |= __builtin_mul_overflow(view->shape[axis] - 1, view->strides[axis], &reach) ||
                    __builtin_add_overflow(reach < 0 ? low : high, reach, reach < 0 ? &low : &high);
    *span = (kc_span){(uint64_t)low, (uint64_t)high};
    return !overflow && low >= 0;
}

bool kc_view_is_contiguous(const kc_view *view) {
    int64_t packed = view->itemsize;
    bool contiguous = true;
    for (int axis = view->ndim - 1; axis >= 0; axis--) {
        contiguous &= view->shape[axis] == 1 || view->strides[axis] == packed;
        packed *= view->shape[axis];
    }
    return contiguous || !packed;
}

bool kc_view_is_aligned(const kc_view *view, int64_t alignment) {
    int64_t distances = view->offset;
    for (int axis = 0; axis < view->ndim; axis++) {
        if (!view->shape[axis])
            return true;
        distances |= view->shape[axis] > 1 ? view->strides[axis] : 0;
    }
    return !(distances & (alignment - 1));
}

bool kc_views_coincide(const kc_view *source, const kc_view *target) {
    bool same = source->offset == target->offset && source->itemsize == target->itemsize;
    for (int axis = 0; same && axis < target->ndim; axis++)
        same = target->shape[axis] == 1 ||
               kc_broadcast_stride(source, target->ndim, axis) == target->strides[axis];
    return same;
}

bool kc_broadcast_shape(int *ndim, int64_t *shape, int other_ndim, const int64_t *other) {
    int added = other_ndim - *ndim;
    if (added > 0) {
        memmove(shape + added, shape, (size_t)*ndim * sizeof *shape);
        memcpy(shape, other, (size_t)added * sizeof *shape);
        *ndim = other_ndim;
    }
    int64_t *last = shape + *ndim - other_ndim;
    for (int axis = 0; axis < other_ndim; axis++) {
        if (last[axis] == 1)
            last[axis] = other[axis];
        else if (other[axis] != 1 && other[axis] != last[axis])
            return false;
    }
    return true;
}

bool kc_view_broadcasts_to(const kc_view *view, int ndim, const int64_t *shape) {
    bool fits = view->ndim <= ndim;
    for (int axis = 0; fits && axis < view->ndim; axis++)
        fits = view->shape[axis] == 1 || view->shape[axis] == shape[axis + ndim - view->ndim];
    return fits;
}

static int64_t clamp_bound(int64_t bound, int64_t length, int64_t step) {
    if (bound < 0)
        return bound + length >= 0 ? bound + length : step < 0 ? -1 : 0;
    return bound < length ? bound : step < 0 ? length - 1 : length;
}

static void slice_axis(const kc_index *slice, int64_t length, int64_t stride, kc_strided *result) {
    int64_t start = clamp_bound(slice->start, length, slice->step);
    int64_t stop = clamp_bound(slice->stop, length, slice->step);
    int64_t distance = slice->step < 0 ? start - stop : stop - start;
    int64_t count = distance <= 0      ? 0
                    : slice->step == 1 ? distance
                                       : (distance - 1) / kc_abs(slice->step) + 1;
    kc_strided_append(result, count, count > 1 ? stride * slice->step : stride);
    result->offset += count ? start * stride : 0;
}

bool kc_view_index(const kc_view *view, const kc_index *key, int count, kc_strided *result) {
    int kinds[KC_ELLIPSIS + 1] = {0};
    for (int i = 0; i < count; i++)
        kinds[key[i].kind]++;
    int indexed = kinds[KC_INTEGER] + kinds[KC_SLICE], axis = 0;
    if (kinds[KC_ELLIPSIS] > 1)
        return kc_fail(KC_ERROR_VALUE, "expected at most one ellipsis in an index, got %d",
                       kinds[KC_ELLIPSIS]);
    if (indexed > view->ndim)
        return kc_fail(KC_ERROR_VALUE, "too many indices: expected at most %d, got %d", view->ndim,
                       indexed);
    if (view->ndim - kinds[KC_INTEGER] + kinds[KC_NEW_AXIS] > KC_MAX_DIMS)
        return kc_fail(KC_ERROR_VALUE, "the index gives more than the limit of %d dimensions",
                       KC_MAX_DIMS);
    result->ndim = 0;
    result->offset = view->offset;
    for (const kc_index *part = key; part < key + count; part++) {
        if (part->kind == KC_NEW_AXIS) {
            kc_strided_append(result, 1, 0);
        } else if (part->kind == KC_ELLIPSIS) {
            for (int end = axis + view->ndim - indexed; axis < end; axis++)
                kc_strided_append(result, view->shape[axis], view->strides[axis]);
        } else if (part->kind == KC_SLICE) {
            slice_axis(part, view->shape[axis], view->strides[axis], result);
            axis++;
        } else {
            int64_t length = view->shape[axis];
            if (part->start < -length || part->start >= length)
                return kc_fail(KC_ERROR_VALUE,
                               "index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
                               part->start, axis, length);
            result->offset +=
                (part->start + (part->start < 0 ? length : 0)) * view->strides[axis++];
        }
    }
    for (; axis < view->ndim; axis++)
        kc_strided_append(result, view->shape[axis], view->strides[axis]);
    return true;
}

bool kc_view_reshape(const kc_view *view, kc_strided *result) {
    result->offset = view->offset;
    if (kc_view_is_contiguous(view)) {
        kc_strided_pack(result, view->itemsize);
        return true;
    }
    // Each new axis must subdivide an evenly spaced run of old ones, of which `left` remains.
    int64_t left = 1, stride = view->itemsize;
    int old = view->ndim;
    for (int axis = result->ndim - 1; axis >= 0; axis--) {
        int64_t length = result->shape[axis];
        while (left % length) {
            if (view->shape[--old] == 1)
                continue;
            if (left == 1)
                stride = view->strides[old];
            else if (view->strides[old] != stride * left)
                return false;
            left *= view->shape[old];
        }
        result->strides[axis] = stride;
        left /= length;
        stride *= length;
    }
    return true;
}

void kc_view_permute(const kc_view *view, const int64_t *axes, int count, kc_strided *result) {
    result->ndim = 0;
    result->offset = view->offset;
    for (int i = 0; i < count; i++)
        kc_strided_append(result, view->shape[axes[i]], view->strides[axes[i]]);
}
