"""Capturing calls into a Sequence."""

from concurrent.futures import ThreadPoolExecutor

import glsl
import numpy as np
import pytest
from support import REFUSAL, counting, distinct, raises, same, stepped

import kompute_c as kc

START = distinct(9)


@pytest.fixture
def step(mgr):
    kernel = mgr.kernel(glsl.STEP)
    return lambda array, k: kernel(array, k=k, over=array.size)


def test_calls_are_recorded_instead_of_run(mgr, step):
    array = mgr.array(START)
    step(array, 1)
    with mgr.capture() as sequence:
        step(array, 2)
        step(array, 3)
    assert isinstance(sequence, kc.Sequence)
    same(array, stepped(START, 1))
    sequence.eval()
    step(array, 4)
    sequence.eval_async()
    same(array, stepped(START, 1, 2, 3, 4, 2, 3))


def test_a_replay_sees_new_input_and_library_calls_replay_too(mgr):
    array = mgr.array(START)
    with mgr.capture() as sequence:
        result = array + array
    for start in (5, 50):
        array[...] = distinct(9, start=start)
        sequence.eval()
        same(result, distinct(9, start=start) * 2)


def test_host_data_is_uploaded_once_and_zeros_are_zeroed_every_time(mgr, step):
    with counting(mgr) as growth:
        with mgr.capture() as sequence:
            uploaded, zeroed = mgr.array(START), mgr.zeros(9, np.uint32)
            step(uploaded, 1)
            step(zeroed, 7)
        sequence.eval().eval()
    assert growth["bytes_uploaded"] == START.nbytes
    same(uploaded, stepped(START, 1, 1))
    same(zeroed, np.full(9, 7))


def test_temporaries_and_kernels_belong_to_the_recording(mgr):
    result = mgr.empty(9, np.uint32)
    with mgr.capture() as sequence:
        successor, temporary = mgr.kernel(glsl.SUCCESSOR), mgr.empty(9, np.uint32)
        successor(mgr.array(START), temporary, over=9)
        successor(temporary, result, over=9)
    del successor, temporary
    mgr.purge()
    others = [mgr.array(START * 9) for _ in range(20)]
    sequence.eval()
    same(result, START + 2)
    same(others, [START * 9] * 20)


@pytest.mark.parametrize(
    "read",
    [kc.Array.numpy, np.asarray, kc.Array.item, kc.Array.numpy_async, kc.Array.map, bool, float],
    ids=lambda read: read.__name__,
)
def test_reading_inside_raises_and_the_capture_goes_on(mgr, step, read):
    array = mgr.array(START[:1])
    with mgr.capture() as sequence:
        step(array, 1)
        with raises(REFUSAL, "captur"):
            read(array)
        step(array, 2)
    sequence.eval()
    same(array, stepped(START[:1], 1, 2))


@pytest.mark.parametrize("memory_type", [kc.host, kc.deviceAndHost])
def test_reading_a_shared_tensor_inside_raises(mgr, step, memory_type):
    tensor = mgr.tensor_t(START, memory_type)
    with mgr.capture() as sequence:
        step(tensor.as_array(), 1)
        with raises(REFUSAL, "captur"):
            tensor.data()
    sequence.eval()
    same(tensor, stepped(START, 1))


def test_an_upload_inside_takes_its_turn_in_every_replay_or_is_refused(mgr, step):
    array, expected = mgr.array(START), stepped(START * 5, 2)
    with mgr.capture() as sequence:
        step(array, 1)
        try:
            array[...] = START * 5
        except kc.Error:
            expected = stepped(START, 1, 2, 1, 2)
        step(array, 2)
    same(array, START)
    sequence.eval().eval()
    same(array, expected)


def test_an_exception_ends_the_capture(mgr, step):
    array = mgr.array(START)
    with pytest.raises(KeyError), mgr.capture():
        step(array, 1)
        raise KeyError
    step(array, 2)
    same(array, stepped(START, 2))


def test_captures_do_not_nest_or_run_themselves(mgr, step):
    array = mgr.array(START)
    with mgr.capture() as sequence:
        step(array, 1)
        with raises(REFUSAL, "captur"), mgr.capture():
            pass
        with raises(REFUSAL, "captur"):
            sequence.eval()
        step(array, 2)
    sequence.eval()
    same(array, stepped(START, 1, 2))


def test_only_this_thread_and_this_manager_are_captured(mgr, fresh_mgr, step):
    mine, theirs, foreign = mgr.array(START), mgr.array(START), fresh_mgr.array(START)

    def eager():
        step(theirs, 2)
        return theirs.numpy()

    with mgr.capture() as sequence, ThreadPoolExecutor(1) as pool:
        step(mine, 1)
        same(pool.submit(eager).result(), stepped(START, 2))
        with raises(ValueError, "another Manager"):
            fresh_mgr.kernel(glsl.INCREMENT)(foreign, over=9)
        same(foreign, START)
    sequence.eval()
    same(mine, stepped(START, 1))
    same(theirs, stepped(START, 2))


def test_a_replay_reads_indirect_counts_afresh(mgr):
    counts, groups = mgr.zeros(3, np.uint32), mgr.array(np.uint32([1, 1, 1]))
    with mgr.capture() as sequence:
        mgr.kernel(glsl.GROUP_COUNTS)(counts, groups=groups)
    groups[...] = np.uint32([4, 3, 2])
    sequence.eval()
    same(counts, [4, 3, 2])


def test_a_captured_sequence_can_be_rerecorded_and_cleared(mgr, step):
    array = mgr.array(START)
    with mgr.capture() as sequence:
        step(array, 1)
    sequence.rerecord()
    sequence.eval().clear()
    sequence.eval()
    same(array, stepped(START, 1))
