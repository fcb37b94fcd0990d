"""Sequences: recording, replaying, running in the background, and timestamps."""

import glsl
import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    REFUSAL,
    Gate,
    distinct,
    raises,
    recorded,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

START = distinct(5)


@pytest.fixture
def tensor(mgr):
    return mgr.tensor_t(START, kc.host)


def test_calls_chain(mgr, tensor):
    sequence, op = mgr.sequence(), step_op(mgr, tensor, 1)
    assert sequence.record(op) is sequence
    assert sequence.eval() is sequence
    assert sequence.eval_async() is sequence
    assert sequence.eval_await() is sequence


def test_states(mgr, tensor):
    sequence = mgr.sequence()
    assert (sequence.is_init(), sequence.is_recording(), sequence.is_running()) == (1, 0, 0)
    assert sequence.record(step_op(mgr, tensor, 1)).is_recording()
    same(tensor, START)
    sequence.eval()
    assert (sequence.is_recording(), sequence.is_running()) == (False, False)


def test_a_recording_replays_in_order(mgr, tensor):
    recorded(mgr, step_op(mgr, tensor, 1), step_op(mgr, tensor, 2)).eval().eval().eval()
    same(tensor, stepped(START, 1, 2, 1, 2, 1, 2))


def test_a_replay_uploads_the_current_host_values(mgr):
    tensor = mgr.tensor_t(START)
    sequence = recorded(
        mgr, kc.OpSyncDevice([tensor]), step_op(mgr, tensor, 1), kc.OpSyncLocal([tensor])
    )
    for start in (10, 20):
        tensor.data()[:] = distinct(5, start=start)
        sequence.eval()
        same(tensor, stepped(distinct(5, start=start), 1))


@pytest.mark.parametrize("evaluate", [kc.Sequence.eval, kc.Sequence.eval_async])
def test_eval_of_an_op_replaces_the_recording(mgr, tensor, evaluate):
    sequence = recorded(mgr, step_op(mgr, tensor, 1))
    evaluate(sequence, step_op(mgr, tensor, 2)).eval()
    same(tensor, stepped(START, 2, 2))


def test_record_after_eval_starts_a_new_recording(mgr, tensor):
    recorded(mgr, step_op(mgr, tensor, 1)).eval().record(step_op(mgr, tensor, 2)).eval()
    same(tensor, stepped(START, 1, 2))


def test_clear_clears(mgr, tensor):
    sequence = recorded(mgr, step_op(mgr, tensor, 1))
    sequence.clear()
    assert not sequence.is_recording()
    sequence.eval().record(step_op(mgr, tensor, 2)).eval().clear()
    sequence.eval()
    same(tensor, stepped(START, 2))


def test_rerecord_takes_up_the_algorithms_current_constants(mgr, tensor):
    algorithm = mgr.algorithm([tensor], glsl.STEP, push_consts=[1])
    sequence = recorded(mgr, kc.OpAlgoDispatch(algorithm)).eval()
    recorded(mgr, kc.OpAlgoDispatch(algorithm, [2]))
    sequence.eval().rerecord()
    sequence.eval()
    same(tensor, stepped(START, 1, 1, 2))


def test_one_op_serves_several_sequences(mgr, tensor):
    op = step_op(mgr, tensor, 4)
    for sequence in [recorded(mgr, op, op), recorded(mgr, op)]:
        sequence.eval_async()
    same(tensor, stepped(START, 4, 4, 4))


def test_an_idle_sequence_can_be_awaited(mgr):
    sequence = mgr.sequence()
    assert not sequence.eval_await().eval_await(0).eval().is_running()


@pytest.mark.parametrize("method", ["record", "eval", "eval_async"])
@pytest.mark.parametrize("stranger", [3, [], kc.OpSyncDevice], ids=repr)
def test_a_refused_op_leaves_the_recording_as_it_was(mgr, tensor, method, stranger):
    sequence = recorded(mgr, step_op(mgr, tensor, 1))
    with raises(TypeError, "op"):
        getattr(sequence, method)(stranger)
    sequence.eval()
    same(tensor, stepped(START, 1))


def test_an_op_that_fails_to_record_leaves_no_part_behind(mgr, tensor):
    kept, lost = mgr.tensor_t(START), mgr.tensor_t(START)
    download = kc.OpSyncLocal([kept, lost])
    lost.destroy()
    sequence = recorded(mgr, step_op(mgr, tensor, 1))
    with raises(kc.Error, "destroyed"):
        sequence.record(download)
    sequence.eval()
    same(tensor, stepped(START, 1))
    same(kept, START)


def test_eval_async_returns_at_once_and_a_timeout_leaves_it_running(mgr):
    with Gate(mgr) as gate:
        sequence = mgr.sequence().eval_async(gate.op)
        assert sequence.is_running()
        assert sequence.eval_await(0).eval_await(1_000_000).is_running()
    assert not sequence.eval_await().is_running()
    same(gate.result, [Gate.MARK])


@pytest.mark.parametrize("nanoseconds", [2**36, 2**63, 2**64 - 1])
def test_timeouts_are_64_bit(mgr, nanoseconds):
    with Gate(mgr) as gate:
        sequence = mgr.sequence().eval_async(gate.op)
        gate.open_soon()
        assert not sequence.eval_await(nanoseconds).is_running()


@pytest.mark.parametrize("nanoseconds", [-1, "1"])
def test_bad_timeouts_are_refused(mgr, nanoseconds):
    with raises(BAD_ARGUMENT):
        mgr.sequence().eval_await(nanoseconds)


def test_is_running_asks_the_device(mgr, tensor):
    sequence = mgr.sequence().eval_async(step_op(mgr, tensor, 1))
    mgr.synchronize()
    assert not sequence.is_running()


@pytest.mark.parametrize("touch", ["record", "eval", "eval_async", "clear", "rerecord"])
def test_touching_a_running_sequence_waits_for_it(mgr, tensor, touch):
    arguments = () if touch in ("clear", "rerecord") else (step_op(mgr, tensor, 1),)
    with Gate(mgr) as gate:
        result = gate.result.data()
        sequence = mgr.sequence().eval_async(gate.op)
        event = sequence.event()
        gate.open_soon()
        getattr(sequence, touch)(*arguments)
        assert event.done()
        same(result, [Gate.MARK])


def test_timestamps_bracket_every_op(mgr):
    tensor = mgr.tensor_t(distinct(100_000))
    ops = kc.OpSyncDevice([tensor]), step_op(mgr, tensor, 1), kc.OpSyncLocal([tensor])
    sequence = recorded(mgr, *ops, total_timestamps=5).eval()
    first = sequence.get_timestamps()
    assert len(first) == 4
    assert first == sorted(first)
    assert first[0] < first[-1]
    names, seconds = zip(*sequence.timings(), strict=True)
    assert (len(names), names[0], names[2]) == (3, "OpSyncDevice", "OpSyncLocal")
    np.testing.assert_allclose(np.array(seconds) / sum(seconds), np.diff(first) / np.ptp(first))
    assert sequence.eval_async().get_timestamps()[0] >= first[-1]
    assert len(sequence.eval(ops[0]).get_timestamps()) == 2


def test_more_ops_than_timestamps_raise_and_keep_the_recording(mgr, tensor):
    op = step_op(mgr, tensor, 1)
    sequence = recorded(mgr, op, op, total_timestamps=2)
    with raises(REFUSAL, "total_timestamps", "2"):
        sequence.record(op)
    assert len(sequence.eval().get_timestamps()) == 3
    same(tensor, stepped(START, 1, 1))


@pytest.mark.parametrize("read", [kc.Sequence.get_timestamps, kc.Sequence.timings])
def test_timestamps_must_have_been_asked_for_and_run(mgr, tensor, read):
    with raises(REFUSAL, "timestamps"):
        read(mgr.sequence().eval(step_op(mgr, tensor, 1)))
    with raises(REFUSAL):
        read(recorded(mgr, step_op(mgr, tensor, 1), total_timestamps=1))
