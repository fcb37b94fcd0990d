"""mgr.profile(): what is recorded, and how it is shown."""

import itertools
import json
import time
from xml.etree import ElementTree

import numpy as np
import pytest

import kompute_c as kc

STEP = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer X { uint x[]; };
void main() { if (gl_GlobalInvocationID.x < x.length()) x[gl_GlobalInvocationID.x] += 3; }"""


def scripted(*rows):
    """A profile with known times in the place of a device's."""
    with kc.Manager() as mgr:
        profile = mgr.profile()
    profile._device_name, profile._rows = "<card>", list(rows)
    return profile


@pytest.fixture
def known():
    return scripted(
        ("blur", "kernel", 0, 100.5, 0.125, 0),
        ("upload", "transfer", 1, 100.0, 0.25, 3 << 20),
        ("blur", "kernel", 0, 100.75, 0.25, 0),
    )


def calls(profile, kind):
    return {total.name: total.calls for total in profile.totals() if total.kind == kind}


def test_kernels_inside_the_block_are_timed(mgr):
    first, second = mgr.kernel(STEP, name="first"), mgr.kernel(STEP, name="second")
    array = mgr.array(np.arange(5000, dtype=np.uint32))
    first(array, over=array.size)
    began = time.perf_counter()
    with mgr.profile() as profile:
        for kernel in (first, second, first):
            kernel(array, over=array.size)
    elapsed = time.perf_counter() - began
    second(array, over=array.size)

    np.testing.assert_array_equal(array.numpy(), np.arange(5000) + 15)
    assert [record.name for record in profile.records] == ["first", "second", "first"]
    assert calls(profile, "kernel") == {"first": 2, "second": 1}
    assert profile.records[0].start == 0
    assert all(0 < record.seconds < elapsed - record.start for record in profile.records)
    for earlier, later in itertools.pairwise(profile.records):
        assert earlier.start + earlier.seconds <= later.start + 1e-9


def test_transfers_are_timed_with_their_bytes(mgr):
    up, down = mgr.tensor(np.arange(1000)), mgr.tensor(np.arange(300))
    mgr.sequence().eval(kc.OpSyncDevice([down]))
    with mgr.profile() as profile:
        mgr.sequence().record(kc.OpSyncDevice([up])).record(kc.OpSyncLocal([down])).eval()
    assert [(r.name, r.nbytes) for r in profile.records] == [("upload", 4000), ("download", 1200)]
    assert calls(profile, "transfer") == {"upload": 1, "download": 1}


def test_every_replay_of_an_earlier_capture_is_timed(mgr):
    kernel = mgr.kernel(STEP, name="step")
    array = mgr.array(np.arange(10, dtype=np.uint32))
    with mgr.capture() as sequence:
        kernel(array, over=10)
        kernel(array, over=10)
    sequence.eval()
    with mgr.profile() as profile:
        for _ in range(3):
            sequence.eval()
    sequence.eval()
    assert calls(profile, "kernel") == {"step": 6}
    assert len({record.start for record in profile.records}) == 6
    np.testing.assert_array_equal(array.numpy(), np.arange(10) + 30)


def test_thousands_of_calls(mgr):
    kernel, array = mgr.kernel(STEP, name="step"), mgr.array(np.arange(4, dtype=np.uint32))
    with mgr.profile() as profile:
        for _ in range(2500):
            kernel(array, over=4)
    assert calls(profile, "kernel") == {"step": 2500}


def test_exception_ends_the_profile_and_keeps_its_records(mgr):
    kernel, array = mgr.kernel(STEP, name="step"), mgr.array(np.arange(4, dtype=np.uint32))
    with pytest.raises(KeyError), mgr.profile() as failed:
        kernel(array, over=4)
        raise KeyError
    with mgr.profile() as empty:
        pass
    assert calls(failed, "kernel") == {"step": 1}
    assert empty.records == ()
    assert "0 commands" in empty.table()
    assert "0 commands" in empty._repr_html_()


def test_exception_is_not_masked_by_a_destroyed_manager(fresh_mgr):
    with pytest.raises(KeyError), fresh_mgr.profile():
        fresh_mgr.destroy()
        raise KeyError


def test_nesting_is_refused_and_the_outer_profile_goes_on(mgr):
    kernel, array = mgr.kernel(STEP, name="step"), mgr.array(np.arange(4, dtype=np.uint32))
    with mgr.profile() as outer:
        with pytest.raises(kc.Error, match="already"), mgr.profile():
            pass
        kernel(array, over=4)
    assert calls(outer, "kernel") == {"step": 1}


def test_no_results_before_the_end(mgr, tmp_path):
    path = tmp_path / "trace.json"
    path.write_text("an earlier trace")
    with mgr.profile() as profile:
        assert "not finished" in repr(profile)
        assert "not finished" in profile._repr_html_()
        with pytest.raises(kc.Error, match="until its `with` block has ended"):
            profile.save(path)
    assert path.read_text() == "an earlier trace"


def test_table(known):
    assert repr(known).splitlines() == [
        "Name    Kind      Calls      Total       Mean  Share  Moved",
        "blur    kernel        2  375.00 ms  187.50 ms  60.0%",
        "upload  transfer      1  250.00 ms  250.00 ms  40.0%  3 MiB",
        "3 commands took 625.00 ms within 1.00 s on <card>",
    ]


def lanes(profile):
    page = ElementTree.fromstring(profile._repr_html_())
    return [
        [(int(bar.get("x")), int(bar.get("width"))) for bar in lane if bar.get("x")]
        for lane in page.iter("svg")
    ]


def test_timeline_places_each_command(known):
    assert lanes(known) == [[(180, 45), (270, 90)], [(0, 90)]]


def test_timeline_of_many_commands_stays_small():
    profile = scripted(*(("step", "kernel", 0, i * 1e-5, 1e-6, 0) for i in range(20_000)))
    assert lanes(profile) == [[(0, 360)]]


def test_instant_command_is_visible():
    assert lanes(scripted(("step", "kernel", 0, 5.0, 0.0, 0))) == [[(0, 1)]]


def test_names_are_escaped():
    profile = scripted(("<b>\x1b&", "kernel", 0, 0.0, 1.0, 0))
    assert "<b>\\x1b&" in ElementTree.fromstring(profile._repr_html_()).itertext()
    assert "\x1b" not in profile.table()


def test_chrome_trace(known, tmp_path):
    known.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [e for e in events if e["ph"] == "X"]
    assert [(e["name"], e["tid"], e["ts"], e["dur"], e["args"]["bytes"]) for e in spans] == [
        ("upload", 1, 0, 250_000, 3 << 20),
        ("blur", 0, 500_000, 125_000, 0),
        ("blur", 0, 750_000, 250_000, 0),
    ]
    assert {e["args"]["name"] for e in events if e["ph"] == "M"} == {"<card>", "queue 0", "queue 1"}
