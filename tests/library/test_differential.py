"""Seeded random programs, run on Arrays and on ndarrays, must leave the same values.

KOMPUTE_C_TEST_SEEDS=2000 asks for a long run, which has more dtypes and ranks, and large arrays.
Integers wrap and floats hold small multiples of a half, so nothing depends on the order of a sum.
"""

import operator
import os
import random
from typing import NamedTuple

import numpy as np
import pytest
from library_support import sample

import kompute_c as kc

SEEDS = int(os.environ.get("KOMPUTE_C_TEST_SEEDS", "0"))
STEPS = 60
# Each dtype, rank and operation multiplies the pipelines, which are what the quick run waits for.
DTYPES = ["i4", "u1", "i2", "i8", "u4"] if SEEDS else ["i4"]
MOST_DIMS = 4 if SEEDS else 2
OPERATORS = [
    (operator.add, operator.iadd),
    (operator.sub, operator.isub),
    (operator.mul, operator.imul),
    (operator.xor, operator.ixor),
][: 4 if SEEDS else 3]
FOLDS = [np.add, np.maximum, np.bitwise_xor, np.multiply][: 4 if SEEDS else 1]
# Past the sizes at which kernels take vectors, copies take tiles and reductions take two passes.
LARGE_SHAPES = [(300_001,), (520, 516), (515, 517), (4, 70_000), (70_000, 4), (40, 96, 72)]
MOST_ELEMENTS = 1 << 20


class Pair(NamedTuple):
    host: np.ndarray
    array: kc.Array


class Program:
    """Draws each step and takes it on both sides. A capture's host steps wait for its replays."""

    def __init__(self, mgr, seed):
        self.mgr, self.random = mgr, random.Random(seed)
        self.dtype = np.dtype(self.random.choice(DTYPES))
        self.is_large = bool(SEEDS) and seed % 10 == 9
        self.pairs, self.captures, self.log = [], [], []
        self.recording = None

    def chance(self, probability):
        return self.random.random() < probability

    def note(self, name, *operands):
        hosts = [(pair.host.shape, pair.host.strides) for pair in operands]
        self.log.append(f"{'  ' * (self.recording is not None)}{name} {hosts}")

    def on_host(self, step):
        if self.recording is None:
            step()
        else:
            self.recording.append(step)

    def compute(self, name, function, *operands):
        """A new array, which a replay fills again."""
        self.note(name, *operands)
        hosts = [pair.host for pair in operands]
        host = np.array(function(*hosts), order="C")
        if self.recording is not None:
            self.recording.append(lambda: np.copyto(host, function(*hosts)))
        return Pair(host, function(*[pair.array for pair in operands]))

    def write(self, name, function, target, *sources):
        """Every source is read before anything is written, however they overlap."""
        self.note(name, target, *sources)
        written, read = target.host, [pair.host for pair in sources]
        self.on_host(lambda: function(written, *[host.copy() for host in read]))
        function(target.array, *[pair.array for pair in sources])

    def view(self, function, pair):
        return Pair(function(pair.host), function(pair.array))

    def index(self, pair, key):
        return self.view(operator.itemgetter((*key, ...)), pair)

    def upload(self, shape):
        host = sample(shape, self.dtype, self.random.getrandbits(32))
        return Pair(host, self.mgr.array(host))

    def pick(self):
        return self.random.choice(self.pairs)

    def slice_of(self, length, count):
        steps = [step for step in (1, 1, 1, 2, 3) if (count - 1) * step < length]
        step = self.random.choice(steps)
        reach = max((count - 1) * step + 1, 0)
        start = self.random.randint(0, length - reach)
        if count and self.chance(0.2):
            return slice(start + reach - 1, start - 1 if start else None, -step)
        return slice(start, start + reach, step)

    def part(self, pair):
        """Most of `pair`, so that two parts tend to overlap."""
        counts = [max(n - self.random.choice([0, 0, 1, 2, n // 2]), n > 0) for n in pair.host.shape]
        return self.index(pair, map(self.slice_of, pair.host.shape, counts))

    def permuted(self, pair):
        order = self.random.sample(range(pair.host.ndim), pair.host.ndim)
        return self.view(lambda a: a.transpose(order), pair)

    def fitted(self, shape, near=None):
        """A view that broadcasts to `shape`, often of the memory of `near`."""
        pair = near if near is not None and self.chance(0.6) else self.pick()
        if not pair.host.size:
            return self.compute("constant", lambda a: a.sum(dtype=a.dtype), pair)
        pair = self.permuted(pair) if self.chance(0.3) else pair
        wanted = ([None] * pair.host.ndim + list(shape))[len(shape) :]
        key = [
            self.random.randrange(length)
            if count is None
            else self.slice_of(length, count if count <= length else 1)
            for length, count in zip(pair.host.shape, wanted, strict=True)
        ]
        return self.index(pair, key)

    def exactly(self, shape, near=None):
        return self.view(lambda a: np.broadcast_to(a, shape), self.fitted(shape, near))

    def keep(self, pair):
        self.pairs.append(pair)

    def create(self):
        if self.is_large and self.chance(0.6):
            shape = self.random.choice(LARGE_SHAPES)
        else:
            ndim = self.random.randint(1, MOST_DIMS)
            shape = [self.random.choice([1, 2, 3, 4, 5, 8, 9, 12]) for _ in range(ndim)]
        self.keep(self.upload(shape))

    def drop(self):
        if len(self.pairs) > 2:
            self.pairs.pop(self.random.randrange(len(self.pairs)))

    def take_view(self):
        pair = self.pick()
        key = [
            self.random.randrange(-n, n)
            if n and self.chance(0.2)
            else self.slice_of(n, 0 if self.chance(0.03) else self.random.randint(n > 0, n))
            for n in pair.host.shape
        ]
        if pair.host.ndim < MOST_DIMS and self.chance(0.2):
            key.insert(self.random.randint(0, len(key)), None)
        pair = self.index(pair, key)
        self.keep(self.permuted(pair) if self.chance(0.4) else pair)

    def reshape(self):
        pair = self.pick()
        rows = self.random.choice([n for n in (1, 2, 3, 4) if pair.host.size % n == 0])
        function = operator.methodcaller(
            "reshape", self.random.choice([(pair.host.size,), (rows, pair.host.size // rows)])
        )
        is_view = np.may_share_memory(function(pair.host), pair.host)
        self.keep(self.view(function, pair) if is_view else self.compute("reshape", function, pair))

    def copy(self):
        pair = self.pick()
        if pair.host.size and pair.host.ndim and self.chance(0.3):
            function = operator.itemgetter(tuple(map(self.random.randrange, pair.host.shape)))
        else:
            function = operator.methodcaller("copy")
        self.keep(self.compute("copy", function, pair))

    def number(self):
        return self.dtype.type(self.random.randrange(1, 100, 2))

    def combined(self, pair, near):
        function, _ = self.random.choice(OPERATORS)
        if self.chance(0.3):
            number = self.number()
            return self.compute(
                f"{function.__name__} {number}", lambda a: function(a, number), pair
            )
        operands = [pair, pair if self.chance(0.1) else self.fitted(pair.host.shape, near)]
        self.random.shuffle(operands)
        return self.compute(function.__name__, function, *operands)

    def elementwise(self):
        pair = self.pick()
        self.keep(self.combined(pair, pair))

    def chain(self):
        """A result that nobody reads before what it came from is overwritten or dropped."""
        source = self.pick()
        result = self.part(source)
        for _ in range(self.random.choice([2, 3, 5, 8, 40])):
            result = self.combined(result, source)
            if self.chance(0.1):
                self.keep(result)
        self.random.choice([self.assign, self.update, self.fill])(source)
        if self.chance(0.5):
            self.pairs = [pair for pair in self.pairs if pair is not source]
        self.keep(result)

    def loop(self):
        """The same expression again and again, with new numbers, as in a time step."""
        position, (function, update) = self.pick(), self.random.choice(OPERATORS)
        speed = self.fitted(position.host.shape, position)
        for _ in range(5):
            rate = self.number()
            change = self.compute("scale", lambda a, rate=rate: a * rate, speed)
            position = self.compute(function.__name__, function, position, change)
            self.write(update.__name__, update, speed, change)
        self.keep(position)

    def select(self):
        pair = self.pick()
        other = self.fitted(pair.host.shape, pair)
        self.keep(self.compute("where", lambda a, b: np.where(a < b, a, b), pair, other))

    def assign(self, pair=None):
        pair = pair or self.pick()
        target = self.part(pair)
        source = self.fitted(target.host.shape, pair)
        source = self.combined(source, pair) if self.chance(0.3) else source
        self.write("assign", lambda a, b: operator.setitem(a, ..., b), target, source)

    def fill(self, pair=None):
        number = self.number()
        target = self.part(pair or self.pick())
        self.write("fill", lambda a: operator.setitem(a, ..., number), target)

    def update(self, pair=None):
        pair, (_, function) = pair or self.pick(), self.random.choice(OPERATORS)
        target = self.part(pair)
        source = self.fitted(target.host.shape, pair)
        source = self.combined(source, pair) if self.chance(0.3) else source

        def statement(a, b):  # what Python makes of `a[...] += b`
            a[...] = function(a[...], b)

        self.write(function.__name__, self.random.choice([function, statement]), target, source)

    def ufunc_into(self):
        pair = self.pick()
        target = self.part(pair)
        a, b = (self.fitted(target.host.shape, pair) for _ in range(2))
        if self.chance(0.3):
            self.write("where=", lambda out, a, b: np.add(a, b, out, where=a < b), target, a, b)
        else:
            self.write("out=", lambda out, a, b: np.subtract(a, b, out), target, a, b)

    def operand(self):
        """As often as not, an elementwise result that only its consumer sees."""
        pair = self.pick()
        return self.combined(pair, pair) if self.chance(0.5) else pair

    def finish(self, name, function, *operands):
        """Keeps the result, or has it written over some of what is there."""
        shape = np.shape(function(*[pair.host for pair in operands]))
        target = self.fitted(shape, operands[0])
        if self.chance(0.5) and target.host.shape == shape and target.host.flags.writeable:
            self.write(f"{name} out=", lambda out, *xs: function(*xs, out=out), target, *operands)
        else:
            self.keep(self.compute(name, function, *operands))

    def reduce(self):
        pair, ufunc = self.operand(), self.random.choice(FOLDS)
        axes = tuple(axis for axis in range(pair.host.ndim) if self.chance(0.6))
        options = {"axis": axes, "dtype": self.dtype, "keepdims": self.chance(0.5)}
        if ufunc is np.maximum:
            options["initial"] = 1
        name = f"{ufunc.__name__}.reduce {options}"
        self.finish(name, lambda a, **out: ufunc.reduce(a, **options, **out), pair)

    def argmax(self):
        pair, dtype = self.operand(), self.dtype
        if pair.host.size:
            axis = self.random.choice([None, *range(pair.host.ndim)])
            self.keep(self.compute(f"argmax {axis}", lambda a: a.argmax(axis).astype(dtype), pair))

    def scan(self):
        pair, ufunc = self.operand(), self.random.choice(FOLDS)
        if pair.host.ndim:
            options = {"axis": self.random.randrange(pair.host.ndim), "dtype": self.dtype}
            name = f"{ufunc.__name__}.accumulate {options}"
            self.finish(name, lambda a, **out: ufunc.accumulate(a, **options, **out), pair)

    def matmul(self):
        a, dtype = self.operand(), self.dtype
        if not a.host.ndim:
            return
        columns = self.random.choice([(), (3,), (12,), (40,)])
        if a.host.size * sum(columns) > MOST_ELEMENTS * a.host.shape[-1]:
            return
        b = self.exactly((a.host.shape[-1], *columns), a)
        if self.chance(0.6):
            self.finish("matmul", np.matmul, a, b)
            return

        def in_floats(a, b):
            product = ((a & 3).astype("f4") * np.float32(0.5)) @ (b & 3).astype("f4")
            return (product + product).astype("i4").astype(dtype)

        self.keep(self.compute("float matmul", in_floats, a, b))

    def capture(self):
        self.note("capture")
        steps = self.recording = []
        with self.mgr.capture() as sequence:
            for _ in range(self.random.randint(1, 8)):
                self.step(self.RECORDABLE)
        self.recording = None
        self.captures.append((sequence, steps))
        self.replay(-1)

    def replay(self, which=None):
        if self.captures:
            which = self.random.randrange(len(self.captures)) if which is None else which
            self.note(f"replay {which}")
            sequence, steps = self.captures[which]
            sequence.eval()
            for step in steps:
                step()

    def drop_capture(self):
        del self.captures[:1]

    def check(self, pair=None):
        host, array = pair or self.pick()
        assert (array.shape, array.dtype) == (host.shape, host.dtype)
        np.testing.assert_array_equal(array.numpy(), host)

    RECORDABLE = (
        *(take_view, reshape, copy, elementwise, chain, chain, loop, select),
        *(assign, assign, fill, update, update, ufunc_into),
        *(reduce, reduce, argmax, scan, matmul, drop, drop, drop, drop),
    )
    ANY = (*RECORDABLE, take_view, create, create, capture, replay, replay, drop_capture, check)

    def step(self, choices):
        self.random.choice(choices)(self)

    def run(self):
        self.create()
        self.create()
        for _ in range(STEPS):
            self.step(self.ANY)
        self.random.shuffle(self.pairs)
        while self.pairs:
            self.check(self.pairs.pop())


@pytest.mark.parametrize("seed", range(SEEDS or 60))
def test_a_random_program_matches_numpy(mgr, seed):
    program = Program(mgr, seed)
    try:
        with np.errstate(over="ignore"):
            program.run()
    except Exception as error:
        error.add_note("\n".join([f"in {program.dtype}, after:", *program.log]))
        raise
