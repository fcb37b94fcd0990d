"""Random programs over the public API, against a numpy model, under validation."""

import os
from dataclasses import dataclass
from unittest import mock

import glsl
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from support import MEMORY_TYPES, distinct, raises, recorded, same, step_op, stepped

import kompute_c as kc

SIZE, SLOTS = 70, 4
TEXTURE_SHAPE = (7, 10)
slots = st.integers(0, SLOTS - 1)
small = st.integers(1, 1000)
kinds = st.sampled_from([*MEMORY_TYPES, "device", "array"])
spans = st.tuples(st.integers(0, 39), st.integers(0, 39), st.integers(1, 30))
# A long recording takes another path on its first run.
repeats = st.sampled_from([1, 1, 1, 2, 130])
OP_NAMES = ["upload", "download", "step", "copy", "copy part", "upload part", "download part"]
call_names = st.sampled_from(["buffers", "buffers", "to texture", "from texture", "sample"])
op_plans = st.tuples(st.sampled_from(OP_NAMES), slots, slots, small, spans)


@dataclass(eq=False)
class Modelled:
    """`host` is `device` itself for one shared copy, and None where there is no host copy."""

    real: object
    kind: str
    device: np.ndarray
    host: np.ndarray | None
    destroyed: bool = False

    @property
    def array(self):
        return self.real if self.kind == "array" else self.real.as_array()


def assign(target, source, span=(0, 0, SIZE)):
    read, written, count = span
    target[written : written + count] = source[read : read + count]


def copy_both(source, target):
    if source.host is not None and target.kind == "device":
        assign(target.host, source.host)
    assign(target.device, source.device)


class Machine(RuleBasedStateMachine):
    def __init__(self, mgr, queues):
        super().__init__()
        self.mgr, self.queues = mgr, queues
        self.step, self.successor = mgr.kernel(glsl.STEP), mgr.kernel(glsl.SUCCESSOR)
        self.shifting = mgr.kernel(glsl.SHIFTED_TEXELS)
        self.texture = None
        self.memories, self.recordings, self.futures, self.events = [None] * SLOTS, [], [], []

    @initialize(chosen=st.tuples(*[kinds] * SLOTS))
    def start(self, chosen):
        for slot, kind in enumerate(chosen):
            self.replace(slot, kind, 100 * slot + 1, destroy=False)
        self.replace_texture(0, destroy=False)

    @rule(slot=slots, destroy=st.booleans())
    def replace_texture(self, slot, destroy):
        if destroy:
            self.texture.real.destroy()
            self.texture.destroyed = True
        source = self.memories[slot]
        real = self.mgr.texture(source.array.reshape(TEXTURE_SHAPE))
        self.texture = Modelled(real, "texture", source.device.copy(), None)

    @rule(slot=slots, kind=kinds, start=small, destroy=st.booleans())
    def replace(self, slot, kind, start, destroy):
        old, values = self.memories[slot], distinct(SIZE, start=start)
        if destroy and old.kind != "array":
            old.real.destroy()
            old.destroyed = True
        self.memories[slot] = old = None
        if kind == "array":
            self.memories[slot] = Modelled(self.mgr.array(values), kind, values, None)
            return
        device = values if kind in ("host", "deviceAndHost") else np.zeros_like(values)
        real = self.mgr.tensor_t(values, getattr(kc, kind))
        self.memories[slot] = Modelled(real, kind, device, None if kind == "storage" else values)

    def plan(self, name, first, second, k, span):
        """An op, its effect on the model, and what it uses. One that does not apply is a step."""
        a, b = self.memories[first], self.memories[second]
        two_tensors = a is not b and "array" not in (a.kind, b.kind)
        if name == "copy" and two_tensors:
            return kc.OpCopy([a.real, b.real]), lambda: copy_both(a, b), [a, b]
        if name == "copy part" and two_tensors:
            op = kc.OpTensorCopyRegion(a.real, [kc.TensorRegion(b.real, *span)])
            return op, lambda: assign(b.device, a.device, span), [a, b]
        if name == "upload" and a.host is not None:
            return kc.OpSyncDevice([a.real]), lambda: assign(a.device, a.host), [a]
        if name == "download" and a.host is not None:
            return kc.OpSyncLocal([a.real]), lambda: assign(a.host, a.device), [a]
        if name == "upload part" and a.kind == "device":
            op = kc.OpTensorSyncRegionDevice([kc.TensorRegion(a.real, *span)])
            return op, lambda: assign(a.device, a.host, span), [a]
        if name == "download part" and a.kind == "device":
            op = kc.OpTensorSyncRegionLocal([kc.TensorRegion(a.real, *span)])
            return op, lambda: assign(a.host, a.device, span), [a]
        return step_op(self.mgr, a.real, k), lambda: assign(a.device, stepped(a.device, k)), [a]

    @rule(
        plans=st.lists(op_plans, min_size=1, max_size=6),
        repeats=repeats,
        queue=small,
        now=st.booleans(),
    )
    def record(self, plans, repeats, queue, now):
        ops, effects, used = zip(*(self.plan(*plan) for plan in plans), strict=True)
        sequence = recorded(self.mgr, *ops * repeats, queue_index=queue % self.queues)
        self.recordings = [(sequence, effects * repeats, set().union(*used)), *self.recordings[:2]]
        if now:
            self.evaluate(0, wait=False)

    def sample(self, target, shift):
        texture, sampler = self.texture, kc.Sampler("nearest", "repeat")
        self.shifting(texture.real.sampled(sampler), target.real, {"shift": shift}, over=SIZE)
        rows = texture.device.reshape(TEXTURE_SHAPE)
        return lambda: assign(target.device, np.roll(rows, -shift, 1).ravel()), [texture, target]

    def call(self, name, first, second, k):
        a, b, texture = self.memories[first], self.memories[second], self.texture
        if name == "to texture":
            texture.real.copy_from(a.array.reshape(TEXTURE_SHAPE))
            # A view outlives its Tensor, so only the texture's end stops a replay.
            return lambda: assign(texture.device, a.device), [texture]
        if name == "from texture":
            self.successor(texture.real.to_array(), b.real, over=SIZE)
            return lambda: assign(b.device, texture.device + 1), [texture, b]
        if name == "sample":
            return self.sample(b, k % 25)
        if a is b:
            self.step(a.real, k=k, over=SIZE)
            return lambda: assign(a.device, stepped(a.device, k)), [a]
        temporary = self.mgr.empty(SIZE, np.uint32)
        self.successor(a.real, temporary, over=SIZE)
        self.successor(temporary, b.real, over=SIZE)
        return lambda: assign(b.device, a.device + 2), [a, b]

    @rule(
        calls=st.lists(st.tuples(call_names, slots, slots, small), min_size=1, max_size=4),
        capture=st.booleans(),
    )
    def call_kernels(self, calls, capture):
        if not capture:
            for call in calls:
                self.call(*call)[0]()
            return
        with self.mgr.capture() as sequence:
            effects, used = zip(*(self.call(*call) for call in calls), strict=True)
        self.recordings = [(sequence, effects, set().union(*used)), *self.recordings[:2]]

    @rule(which=slots, wait=st.booleans())
    def evaluate(self, which, wait):
        if not self.recordings:
            return
        sequence, effects, used = self.recordings[which % len(self.recordings)]
        if any(memory.destroyed for memory in used):
            with raises(kc.Error, "destroyed"):
                sequence.eval()
            return
        sequence.eval() if wait else sequence.eval_async(after=self.events[which:][:1])
        self.events.append(sequence.event())
        for effect in effects:
            effect()

    @rule(slot=slots, start=small, through_host_copy=st.booleans())
    def write(self, slot, start, through_host_copy):
        memory, values = self.memories[slot], distinct(SIZE, start=start)
        if through_host_copy and memory.host is not None:
            memory.real.data()[:] = memory.host[:] = values
        else:
            memory.array[...] = memory.device[:] = values

    @rule(slot=slots, mode=st.sampled_from(["read", "discard", "readwrite"]), start=small)
    def map(self, slot, mode, start):
        memory = self.memories[slot]
        with memory.real.map(mode) as view:
            if mode != "discard":
                same(view, memory.device)
            if mode != "read":
                view[:] = memory.device[:] = distinct(SIZE, start=start)
        if memory.host is not None:
            assign(memory.host, memory.device)

    @rule(slot=slots, how=st.sampled_from(["host", "device", "later"]))
    def read(self, slot, how):
        memory = self.memories[slot]
        if how == "later":
            self.futures.append((memory.array.numpy_async(), memory.device.copy()))
        elif how == "host" and memory.host is not None:
            same(memory.real.data(), memory.host)
        else:
            same(memory.array, memory.device)

    @rule(name=st.sampled_from(["flush", "synchronize", "purge"]))
    def housekeeping(self, name):
        getattr(self.mgr, name)()

    def teardown(self):
        for future, expected in self.futures:
            same(future.result(), expected)
        if self.texture is not None:
            same(self.texture.real.to_array().reshape(-1), self.texture.device)
        for slot, memory in enumerate(self.memories):
            if memory is not None:
                self.read(slot, "host")
                self.read(slot, "device")


@pytest.mark.parametrize("disabled", ["", "unified_memory,push_descriptor,robustness2"])
def test_random_programs_agree_with_the_model(mgr, disabled):
    families = mgr.get_device_properties()["queue_families"]
    computing = [index for index, family in enumerate(families) if family["compute"]]
    queues = [computing[0], *computing]
    with mock.patch.dict(os.environ, KOMPUTE_C_DISABLE=disabled):
        manager = kc.Manager(family_queue_indices=queues)
    with manager:
        run_state_machine_as_test(
            lambda: Machine(manager, len(queues)),
            settings=settings(stateful_step_count=40, suppress_health_check=list(HealthCheck)),
        )
