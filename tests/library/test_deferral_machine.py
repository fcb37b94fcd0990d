"""Random programs must leave the same bits with fusion on and off.

A program runs step by step on both Managers, and then twice more from its start on the one that
fuses, since an expression is fused only once it has been seen before.
"""

import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

import kompute_c.numpy as knp

IS_LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
EXAMPLES = int(os.environ.get("KOMPUTE_C_TEST_SEEDS", "1000" if IS_LONG else "60"))
SLOTS = 5
# The long run adds arrays that are large enough for vectors, and for reductions in two passes.
SHAPES = [(6, 8), (5, 7), *[(3, 1030), (520, 516), (300, 1024)] * IS_LONG]
DTYPES = ["f4", *["f4", "f8", "f2"] * IS_LONG]

SHIFT = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { T a[]; };
layout(binding = 1) buffer B { T b[]; };
void main() { if (gl_GlobalInvocationID.x < 5) b[gl_GlobalInvocationID.x] = a[6]; }"""

EXPRESSIONS = [
    lambda a, b: a + b,
    lambda a, b: a * 0.75 - b,
    lambda a, b: knp.where(a > b, a, b * 0.5),
    lambda a, b: a * b[1],
    lambda a, b: a[::-1] - b,
    lambda a, b: a - b.mean(-1, keepdims=True),
    lambda a, b: a / ((b * b).sum(-1, keepdims=True) + 1),
    lambda a, b: a - (a + b).min(1)[:, None] * 0.5,
    lambda a, b: a + (a * b).mean(1)[::-1, None] * 0.25,
    lambda a, b: a - (a * b).max(0) * 0.5,
    lambda a, b: a + (a[:, 1:] - b[:, :-1]).mean(),
    lambda a, b: knp.tanh(a) + (b < 0).astype(a.dtype),
    lambda a, b: knp.cumsum(a * 0.125, axis=1) - b,
    lambda a, b: (a.astype(np.float64) / 3).astype(a.dtype) + b,
    lambda a, b: (a + 1).copy(),
    lambda a, b: a.copy() * 0.5 + b.copy(),
]
PARTS = [np.s_[...], np.s_[1:], np.s_[:-1], np.s_[:, 1:], np.s_[:, :-1], np.s_[::-1], np.s_[2]]
# Pairs of parts with one shape.
MOVES = [(0, 0), (0, 5), (1, 2), (2, 1), (3, 4), (4, 3), (3, 3), (0, 6)]

slots, expressions = st.integers(0, SLOTS - 1), st.sampled_from(range(len(EXPRESSIONS)))


def bits(array):
    """Devices do not promise which NaN an operation gives."""
    host = np.array(array)
    host[np.isnan(host)] = np.nan
    return host.tobytes()


def update(world, target, source, move, in_place):
    written, read = (PARTS[part] for part in MOVES[move])
    if in_place:
        world.arrays[target][written] -= world.arrays[source][read] * 0.25
    else:
        world.arrays[target][written] = world.arrays[source][read] * 0.5 + 1


def compute(world, target, expression, first, second):
    world.arrays[target] = EXPRESSIONS[expression](world.arrays[first], world.arrays[second])


class Programs(RuleBasedStateMachine):
    """Each rule makes a step: a function of a world, which may return something to compare."""

    def __init__(self, fusing, plain):
        super().__init__()
        # Or the long expressions of earlier programs would keep later ones from being fused.
        fusing._forget()
        self.fusing, self.steps, self.seen = fusing, [], []
        self.worlds = [self.new_world(fusing), self.new_world(plain)]

    def new_world(self, mgr):
        return SimpleNamespace(mgr=mgr, arrays=[], sequences=[], kept=[])

    def take(self, step):
        fused, plain = (step(world) for world in self.worlds)
        assert fused == plain
        self.steps.append(step)
        self.seen.append(plain)

    def teardown(self):
        self.take(lambda world: [bits(array) for array in world.arrays + world.kept])
        for _ in range(2):
            world = self.new_world(self.fusing)
            for step, seen in zip(self.steps, self.seen, strict=True):
                assert step(world) == seen

    @initialize(shape=st.sampled_from(SHAPES), dtype=st.sampled_from(DTYPES))
    def start(self, shape, dtype):
        hosts = np.random.default_rng(0).uniform(-1, 1, (SLOTS, *shape)).astype(dtype)
        self.host = hosts[0]
        self.take(lambda world: world.arrays.extend(map(world.mgr.array, hosts)))

    @rule(calls=st.lists(st.tuples(slots, expressions, slots, slots), min_size=1, max_size=4))
    def compute(self, calls):
        self.take(lambda world: [compute(world, *call) for call in calls])

    @rule(target_=slots, source=slots, move=st.integers(0, len(MOVES) - 1), in_place=st.booleans())
    def write(self, target_, source, move, in_place):
        self.take(lambda world: update(world, target_, source, move, in_place))

    @rule(slot=slots, other=slots)
    def multiply_in_place(self, slot, other):
        def step(world):
            world.arrays[slot] *= world.arrays[other]

        self.take(step)

    @rule(slot=slots, part=st.sampled_from(PARTS), from_host=st.booleans())
    def fill(self, slot, part, from_host):
        value = self.host[part] if from_host else 0.5
        self.take(lambda world: world.arrays[slot].__setitem__(part, value))

    @rule(slot=slots, source=slots, flips=st.booleans())
    def alias(self, slot, source, flips):
        part = PARTS[5 * flips]
        self.take(lambda world: world.arrays.__setitem__(slot, world.arrays[source][part]))

    @rule(slot=slots, part=st.sampled_from(PARTS))
    def keep_view(self, slot, part):
        self.take(lambda world: world.kept.append(world.arrays[slot][part]))

    @rule(slot=slots)
    def keep_row_totals(self, slot):
        def step(world):
            world.kept.append(world.arrays[slot].sum(-1, keepdims=True) * 0.125)
            world.arrays[slot] = world.arrays[slot] - world.kept[-1]

        self.take(step)

    @rule(slot=slots, kind=st.sampled_from(["tensor", "shareable", "array"]))
    def upload(self, slot, kind):
        def step(world):
            if kind == "tensor":
                array = world.mgr.tensor_t(self.host.ravel()).as_array(self.host.shape)
            else:
                shares = kind == "shareable" and can_share(world.mgr)
                array = world.mgr.empty(self.host.shape, self.host.dtype, shareable=shares)
            array[...] = self.host
            world.arrays[slot] = array

        self.take(step)

    @rule(slot=slots, how=st.sampled_from(["numpy", "sum", "async", "dlpack", "map"]))
    def read(self, slot, how):
        def step(world):
            array = world.arrays[slot]
            if how == "map":
                with array.map("read") as view:
                    return bits(view)
            if how == "dlpack":
                return bits(np.from_dlpack(array, device="cpu", copy=True))
            if how == "async":
                return bits(array.numpy_async().result())
            return bits(array.sum() if how == "sum" else array)

        self.take(step)

    @rule(slot=slots, mode=st.sampled_from(["readwrite", "discard"]))
    def write_through_mapping(self, slot, mode):
        def step(world):
            with world.arrays[slot].map(mode) as view:
                view[slice(None) if mode == "discard" else 1] = 0.25

        self.take(step)

    @rule(source=slots, target_=slots)
    def run_kernel(self, source, target_):
        def step(world):
            read, written = world.arrays[source], world.arrays[target_]
            kernel = world.mgr.kernel(SHIFT, defines={"T": read.dtype})
            kernel(read[2:], written[:2], groups=1)

        self.take(step)

    @rule(
        calls=st.lists(st.tuples(slots, expressions, slots, slots), min_size=2, max_size=6),
        write=st.tuples(slots, slots, st.integers(0, len(MOVES) - 1), st.booleans()),
    )
    def capture(self, calls, write):
        def step(world):
            with world.mgr.capture() as sequence:
                for call in calls:
                    compute(world, *call)
                update(world, *write)
            world.sequences.append(sequence.eval())

        self.take(step)

    @rule(index=st.integers(0, 3))
    def replay(self, index):
        def step(world):
            world.kept += [array + 1 for array in world.arrays]
            if world.sequences:
                world.sequences[index % len(world.sequences)].eval_async()

        self.take(step)

    @rule(calls=st.lists(st.tuples(expressions, slots, slots), min_size=2, max_size=3))
    def compute_in_threads(self, calls):
        def step(world):
            results = {}

            def work(index, expression, first, second):
                result = EXPRESSIONS[expression](world.arrays[first], world.arrays[second])
                result[1:] += result[:-1] * 0.5
                results[index] = result * 2

            threads = [threading.Thread(target=work, args=(i, *c)) for i, c in enumerate(calls)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            world.kept += [results[index] for index in range(len(calls))]

        self.take(step)

    @rule()
    def flush(self):
        self.take(lambda world: world.mgr.flush().wait())


def can_share(mgr):
    return mgr.get_device_properties()["vendor_id"] == 0x10DE


@pytest.mark.timeout(0 if IS_LONG else 300)
def test_fusion_changes_no_bit(fresh_mgr, unfused_mgr, caplog):
    options = settings(max_examples=EXAMPLES, stateful_step_count=40 if IS_LONG else 20)
    run_state_machine_as_test(lambda: Programs(fresh_mgr, unfused_mgr), settings=options)
    assert "failed to compile" not in caplog.text
    # The Manager that fuses ran each program three times.
    assert fresh_mgr.stats()["dispatches"] < 3 * unfused_mgr.stats()["dispatches"]
