"""Events: polling, waiting, awaiting, and ordering work on the device."""

import asyncio

import glsl
import pytest
from support import BAD_ARGUMENT, Gate, distinct, raises, same, step_op, stepped

import kompute_c as kc


def test_an_event_follows_its_work(mgr):
    with Gate(mgr) as gate:
        event = mgr.sequence().eval_async(gate.op).event()
        assert isinstance(event, kc.Event)
        assert (event.done(), event.wait(0), event.wait(timeout=0.002)) == (False, False, False)
    assert (event.wait(), event.done(), event.wait(0)) == (True, True, True)


@pytest.mark.parametrize("timeout", [60, 1e30, float("inf")])
def test_long_timeouts_do_not_wrap(mgr, timeout):
    with Gate(mgr) as gate:
        event = mgr.sequence().eval_async(gate.op).event()
        gate.open_soon()
        assert event.wait(timeout)


@pytest.mark.parametrize("timeout", [float("nan"), "1"])
def test_bad_timeouts_are_refused(mgr, timeout):
    with raises(BAD_ARGUMENT):
        mgr.flush().wait(timeout)


def test_an_event_stays_with_the_run_it_was_taken_from(mgr):
    sequence = mgr.sequence().eval(step_op(mgr, mgr.tensor_t(distinct(3)), 1))
    earlier = sequence.event()
    with Gate(mgr) as gate:
        later = sequence.eval_async(gate.op).event()
        assert (earlier.done(), later.done()) == (True, False)


def test_events_of_no_work_are_done(mgr):
    mgr.synchronize()
    assert mgr.flush().done()
    assert mgr.sequence().event().done()


def test_flush_gives_the_event_of_eager_calls(mgr):
    with Gate(mgr) as gate:
        result = gate.result.data()
        gate.call()
        event = mgr.flush()
        assert not event.done()
        assert not mgr.flush().done()
    assert event.wait()
    same(result, [Gate.MARK])


def test_after_makes_the_device_wait_and_not_the_host(mgr):
    tensor = mgr.tensor_t(distinct(3))
    array = mgr.array(distinct(3))
    mgr.kernel(glsl.INCREMENT)(array, over=3)
    op = step_op(mgr, tensor, 1)
    mgr.sequence().eval(kc.OpSyncDevice([tensor]))
    with Gate(mgr) as gate:
        first = mgr.sequence().eval_async(gate.op).event()
        second = mgr.sequence().eval_async(op, after=[first, mgr.flush(), first]).event()
        assert not first.done()
        assert not second.wait(0.01)
    assert second.wait()
    assert first.done()
    same(tensor.as_array(), stepped(distinct(3), 1))


def test_after_takes_only_events_of_the_same_manager(mgr, fresh_mgr):
    sequence = mgr.sequence()
    with raises(ValueError, "Manager"):
        sequence.eval_async(after=[fresh_mgr.flush()])
    with raises(TypeError, "Event"):
        sequence.eval_async(after=[sequence])


def test_awaiting_lets_other_tasks_run(mgr):
    async def wait_while_another_task_opens(gate):
        event = mgr.sequence().eval_async(gate.op).event()
        waiters = [asyncio.ensure_future(event) for _ in range(3)]
        await asyncio.sleep(0.01)
        assert not any(waiter.done() for waiter in waiters)
        gate.open()
        await asyncio.gather(*waiters)
        assert event.done()
        await event

    with Gate(mgr) as gate:
        asyncio.run(wait_while_another_task_opens(gate))


def test_a_cancelled_await_leaves_the_event_usable(mgr):
    async def give_up_then_wait(gate):
        event = mgr.sequence().eval_async(gate.op).event()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(event, 0.01)
        gate.open()
        await event
        assert event.done()

    with Gate(mgr) as gate:
        asyncio.run(give_up_then_wait(gate))
