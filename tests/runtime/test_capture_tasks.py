"""A capture takes the calls of its own asyncio task, and of the tasks started inside it."""

import asyncio

import numpy as np
import pytest

import kompute_c.numpy as knp


@pytest.fixture
def total(mgr):
    return mgr.zeros((), np.float32)


async def add(total, amount):
    knp.add(total, amount, out=total)


async def capture(total, amount):
    with total.device.capture() as sequence:
        await asyncio.sleep(0)
        await add(total, amount)
        await asyncio.sleep(0)
    return sequence


def together(*coroutines):
    async def main():
        return await asyncio.gather(*coroutines)

    return asyncio.run(main())


def test_another_task_runs_and_reads_as_usual(total):
    async def add_and_read():
        await add(total, 1)
        return total.item()

    sequence, read = together(capture(total, 10), add_and_read())
    assert read == 1
    sequence.eval()
    assert total.item() == 11


def test_two_tasks_capture_at_once(total):
    ones, tens = together(capture(total, 1), capture(total, 10))
    ones.eval().eval()
    tens.eval()
    assert total.item() == 12


def test_a_task_started_inside_is_captured_until_the_block_ends(mgr, total):
    async def main():
        with mgr.capture() as first:
            await asyncio.create_task(add(total, 1))
            late = asyncio.create_task(add(total, 10))
        with mgr.capture() as second:
            await late
        return first, second

    first, second = asyncio.run(main())
    assert total.item() == 10
    first.eval()
    second.eval()
    assert total.item() == 11


def test_a_thread_with_the_tasks_context_is_not_captured(mgr, total):
    async def main():
        with mgr.capture():
            await asyncio.to_thread(knp.add, total, 1, out=total)

    asyncio.run(main())
    assert total.item() == 1
