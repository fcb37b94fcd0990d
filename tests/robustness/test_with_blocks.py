"""Ctrl-C at the edge of a `with` block always ends the block."""

import contextlib
import itertools
import random
import sys

import numpy as np
import pytest
from isolation import isolated
from support import Gate, raises, same, signal_after

import kompute_c as kc

VALUES = np.arange(8, dtype=np.float32)


def interrupted_everywhere(job):
    """Runs the job once for each place in it where Python can raise KeyboardInterrupt.

    Those are the start of a Python function and the return from a call. Yields the exception,
    which is kept as a REPL keeps it, so that no clean-up can depend on its frames being freed.
    """
    for place in itertools.count():
        passed = itertools.count()

        def interrupt(frame, event, _, place=place, passed=passed):
            if event in ("call", "c_return") and next(passed) == place:
                raise KeyboardInterrupt

        try:
            sys.setprofile(interrupt)
            job()
            sys.setprofile(None)
        except KeyboardInterrupt as error:
            yield error
        else:
            assert place
            return


def block_job(mgr, block, array):
    def job():
        with getattr(mgr, block)():
            array + 1

    job()
    return job


@pytest.mark.parametrize("block", ["capture", "profile"])
def test_capture_and_profile(mgr, block):
    array = mgr.array(VALUES)
    job = block_job(mgr, block, array)
    for _ in interrupted_everywhere(job):
        job()
        same(array + 1, VALUES + 1)


@pytest.mark.parametrize("mode", ["readwrite", "discard"])
@pytest.mark.parametrize("step", [1, 2], ids=["contiguous", "strided"])
def test_map_writes_all_or_nothing(mgr, mode, step):
    array, written = mgr.array(VALUES)[::step], []

    def job():
        with array.map(mode) as view:
            view[...] = 50
            written[:] = [True]

    job()
    array[...], written[:] = 7, []
    for _ in interrupted_everywhere(job):
        same(array, 50 if written else 7)
        array[...], written[:] = 7, []


def test_manager():
    entered = []

    def job():
        with kc.Manager() as mgr:
            entered[:] = [mgr]

    for _ in interrupted_everywhere(job):
        assert not any(mgr.is_init() for mgr in entered)
    assert entered


@isolated
def test_manager_whose_last_wait_is_interrupted():
    with pytest.raises(KeyboardInterrupt), kc.Manager() as mgr:
        gate = Gate(mgr)
        gate.call()
        mgr.flush()
        signal_after(0.02)
    gate.open()
    assert not mgr.is_init()


@isolated
def test_real_signals(mgr):
    array = mgr.array(VALUES)
    jobs = [block_job(mgr, block, array) for block in ("capture", "profile")]
    for job in jobs * 200:
        with contextlib.suppress(KeyboardInterrupt):
            signal_after(random.uniform(1e-5, 5e-4))
            # Python drops an exception that is raised in a finalizer or a callback.
            for _ in range(1000):
                job()
        job()
        same(array, VALUES)


def test_blocks_dropped_while_open_end(mgr):
    array = mgr.array(VALUES)
    sequence = mgr.capture().__enter__()
    mgr.profile().__enter__()
    assert not sequence.is_init()
    with mgr.profile() as profile:
        same(array + 1, VALUES + 1)
    assert profile.records


def test_an_open_capture_cannot_be_entered_again(mgr):
    capture = mgr.capture()
    with capture as sequence, raises(kc.Error, "do not nest"):
        capture.__enter__()
    assert sequence.is_init()
