"""The paths for devices that lack an optional feature, forced with KOMPUTE_C_DISABLE."""

import glsl
import numpy as np
import pytest
from support import MIB, distinct, on_device, recorded, same, step_op, stepped

import kompute_c as kc

OPTIONAL = ["push_descriptor", "robustness2", "unified_memory", "transfer_queue"]


@pytest.fixture(scope="module", params=[*OPTIONAL, ",".join(OPTIONAL)])
def limited(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMPUTE_C_DISABLE", request.param)
        manager = kc.Manager()
    with manager:
        yield manager


def test_a_recording_with_many_dispatches_replays(limited):
    tensors = [limited.tensor_t(distinct(3, start=n)) for n in range(600)]
    steps = [step_op(limited, tensor, n) for n, tensor in enumerate(tensors)]
    recorded(limited, kc.OpSyncDevice(tensors), *steps, kc.OpSyncLocal(tensors)).eval().eval()
    same(tensors, [stepped(distinct(3, start=n), n, n) for n in range(600)])


@pytest.mark.parametrize("size", [1, 1001, 5 * MIB + 1])
def test_uploads_calls_and_downloads_keep_their_order(limited, size):
    values, step = distinct(size), limited.kernel(glsl.STEP)
    array = limited.array(values)
    step(array, k=1, over=1)
    first = array.numpy_async()
    array[...] = values[::-1]
    with array.map() as view:
        view += 1
    same(first.result(), np.concatenate([stepped(values[:64], 1), values[64:]]))
    same(array, values[::-1] + 1)


def test_a_stray_write_stays_in_its_array(limited):
    arrays = [limited.array(distinct(5, start=n)) for n in range(5)]
    limited.kernel(glsl.UNGUARDED_WRITE)(arrays.pop(2), over=10_000)
    same(arrays, [distinct(5, start=n) for n in (0, 1, 3, 4)])


def test_an_empty_array_has_no_length_or_is_refused(limited):
    length = limited.array(np.uint32([99]))
    try:
        limited.kernel(glsl.LENGTH)(limited.empty(0, np.uint32), length, over=1)
    except (ValueError, kc.Error) as error:
        assert "empty" in str(error)
    else:
        same(length, [0])


def test_recycled_memory_keeps_its_hazards(limited):
    successor, array = limited.kernel(glsl.SUCCESSOR), limited.array(distinct(70))
    for _ in range(100):
        following = limited.empty(70, np.uint32)
        successor(array, following, over=70)
        array = following
    same(array, distinct(70) + 100)


@pytest.mark.parametrize("memory_type", ["device", "deviceAndHost"])
def test_images(limited, memory_type):
    pixels = distinct(35, np.float32)
    image = limited.image(-pixels, 7, 5, 1, getattr(kc, memory_type))
    limited.sequence().eval(kc.OpCopy([on_device(limited, pixels), image]))
    limited.kernel(glsl.ADD_ONE_TO_IMAGE)(image, over=(7, 5))
    limited.sequence().eval(kc.OpSyncLocal([image]))
    same(image, pixels + 1)
