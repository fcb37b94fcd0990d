"""Random programs give on the device exactly what Python and numpy's scalars make of them.

KOMPUTE_C_TEST_SEEDS sets how many there are.
"""

import ast
import math
import os
import random
import warnings

import numpy as np
import pytest
import reference
from kernel_sources import defined

import kompute_c as kc

SEEDS = int(os.environ.get("KOMPUTE_C_TEST_SEEDS", 14))
POINTS = 24
DTYPES = ["bool", *[f"{u}int{bits}" for bits in (8, 16, 32, 64) for u in ("", "u")]]
DTYPES += ["float16", "float32", "float64"]


class Writer:
    """Writes one program. It learns an expression's type by trying it on numpy's scalars."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.real = self.random.choice(["float32", "float64"])
        allowed = DTYPES[:-1] if self.real == "float32" else DTYPES
        self.dtypes = [self.real, "int32", *self.random.sample(allowed, 2)]
        self.lines, self.variables, self.counters = [], {}, []
        arrays = {
            f"a{k}": reference.Guarded(np.ones(3, name)) for k, name in enumerate(self.dtypes)
        }
        self.rules = reference.Rules(self.real)
        self.samples = {
            "np": np,
            "math": math,
            "rules": self.rules,
            "i": 1,
            "n": 3,
            "s": 0.3,
        } | arrays

    def sample(self, text):
        tree = reference.Applying().visit(ast.parse(text, mode="eval"))
        with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
            return eval(compile(ast.fix_missing_locations(tree), "", "eval"), self.samples)

    def leaf(self):
        pick = self.random.choice
        index = pick(["i", "i", "i + 1", "i - 2", "-i", "i * 3", *self.counters, "a1[i]"])
        array = f"a{self.random.randrange(len(self.dtypes))}"
        choices = [f"{array}[{index}]"] * 4 + [*self.variables] * 2 + self.counters
        return pick([*choices, "i", "n", "s", f"{array}.shape[0]"])

    def attempt(self, depth):
        pick = self.random.choice
        a, b = self.expression(depth - 1), self.expression(depth - 1)
        literal = pick(["1", "2", "3", "7", "100", "0.1", "2.5", "0", "0.0", "(1 / 3)"])
        a, b = pick([(a, b), (a, b), (a, literal), (literal, b)])
        whole = self.expression(depth - 1)
        forms = [
            *[
                f"({a} {op} {b})"
                for op in ("+", "+", "-", "-", "*", "*", "/", "//", "%", "&", "|", "^")
            ],
            f"({whole} {pick(['<<', '>>'])} {pick(['1', '5', '(i % 7)'])})",
            f"({a} if {self.condition(depth - 1)} else {b})",
            f"{pick(['min', 'max'])}({a}, {b})",
            f"{pick(['abs', '-', '~'])}({whole})",
            f"({self.condition(depth - 1)})",
            self.converted(whole, pick(self.dtypes)),
        ]
        # Python's floats cannot show that one which came from a float64 stays that wide.
        if self.real == "float64" or not isinstance(self.sample(whole), np.float64):
            forms += [f"math.sqrt(abs({whole}))"]
        if not reference.is_weak(self.sample(whole)):
            forms += [f"np.{pick(['floor', 'sign', 'square', 'isnan', 'rint'])}({whole})"]
            forms += [
                f"np.{pick(['maximum', 'fmin', 'copysign'])}({whole}, {self.leaf_of_array()})"
            ]
        return pick(forms)

    def leaf_of_array(self):
        return f"a{self.random.randrange(len(self.dtypes))}[i]"

    def expression(self, depth):
        while depth > 0 and self.random.random() < 0.85:
            try:
                text = self.attempt(depth)
                self.sample(text)
            except (TypeError, OverflowError, DeprecationWarning):
                continue
            return text
        return self.leaf()

    def converted(self, text, dtype):
        """Neither numpy nor a device promises what a float beyond an integer's range becomes."""
        sample = self.sample(text)
        if isinstance(sample, float | np.floating) and "int" in dtype:
            text = f"np.clip(np.nan_to_num(np.{self.real}({text})), 0, 100)"
        elif reference.is_weak(sample) and "int" in dtype:
            text = f"np.int32({text})"
        return f"np.{dtype.replace('bool', 'bool_')}({text})"

    def condition(self, depth):
        pick = self.random.choice

        def comparison():
            a, b = self.expression(depth), self.expression(depth)
            # Two weak numbers of which one is a float would be compared in the default width.
            if all(reference.is_weak(self.sample(x)) for x in (a, b)):
                a = self.leaf_of_array()
            return f"{a} {pick(['<', '<=', '>', '>=', '==', '!='])} {pick([b, '3', '-1', '300'])}"

        forms = ["{}", "{}", "{} and {}", "{} or {}", "not {}", "2 < i <= 17", "i % 3 == 1"]
        form = pick(forms)
        text = form.format(*[comparison() for _ in range(form.count("{}"))])
        return f"np.bool_({text})" if " and " in form or " or " in form else text

    def fitting(self, name, text):
        """`text`, cast unless the variable's type already takes it in."""
        old, new = self.variables[name], self.sample(text)
        if type(self.rules.widest([old, new])(old)) is type(old):
            return text
        if reference.is_weak(old):
            return f"{name} + 1"
        return self.converted(text, old.dtype.name)

    def declare(self, indent):
        name, text = f"v{len(self.variables)}", self.expression(2)
        sample = self.sample(text)
        if isinstance(sample, bool):
            text, sample = f"np.bool_({text})", np.True_
        if not isinstance(sample, np.bool_) and self.random.random() < 0.5:
            self.lines += [f"{indent}{name} = 1", f"{indent}{name} += {text}"]
        else:
            self.lines += [f"{indent}{name} = {text}", f"{indent}{name} = {name}"]
        self.variables[name] = self.samples[name] = sample

    def block(self, indent, depth, in_loop):
        for _ in range(self.random.randint(1, 3)):
            self.statement(indent, depth, in_loop)

    def statement(self, indent, depth, in_loop):
        pick, add, inner = self.random.choice, self.lines.append, indent + "    "
        kind = pick(
            ["assign"] * 3 + ["swap", "jump", "store"] + ["if", "for", "while"] * bool(depth)
        )
        name = pick(list(self.variables))
        if kind == "assign":
            add(f"{indent}{name} = {self.fitting(name, self.expression(2))}")
        elif kind == "swap":
            other = pick(list(self.variables))
            values = f"{self.fitting(name, other)}, {self.fitting(other, name)}"
            add(f"{indent}{name}, {other} = {values}")
        elif kind == "store":
            column = pick(["0", "-1", "9", "i % 3", *self.counters])
            add(f"{indent}out[i, {column}] {pick(['=', '+='])} {self.expression(1)}")
        elif kind == "jump":
            add(f"{indent}if {self.condition(0)}:")
            add(inner + pick(["break", "continue"] if in_loop else ["return", "pass", "pass"]))
        elif kind == "if":
            add(f"{indent}if {self.condition(1)}:")
            self.block(inner, depth - 1, in_loop)
            for word in [f"elif {self.condition(0)}", "else"][pick([0, 1]) :]:
                add(f"{indent}{word}:")
                self.block(inner, depth - 1, in_loop)
        else:
            counter = f"k{len(self.lines)}"
            if kind == "for":
                span = pick(
                    ["3", "i % 4", "1, n", "5, -2, -3", "i, 30, 11", "n, i % 5, 2 - i % 2 * 3"]
                )
                add(f"{indent}for {counter} in range({span}):")
            else:
                add(f"{indent}{counter} = 0")
                add(f"{indent}while {counter} < 3 and {self.condition(0)}:")
                add(f"{inner}{counter} += 1")
            self.counters.append(counter)
            self.samples[counter] = 1
            self.block(inner, depth - 1, True)
            self.counters.pop()

    def program(self):
        arrays = ", ".join(f"a{k}" for k in range(len(self.dtypes)))
        self.lines = [f"def kernel(out, whole, {arrays}, n, s):", "    i = kl.index()"]
        for _ in range(4):
            self.declare("    ")
        for _ in range(5):
            self.statement("    ", 2, False)
        for column, (name, sample) in enumerate(self.variables.items()):
            is_float = isinstance(sample, float | np.floating)
            self.lines.append(f"    {'out' if is_float else 'whole'}[i, {column + 3}] = {name}")
        return "\n".join(self.lines) + "\n"


def values_of(dtype, generator):
    if dtype == "bool":
        return generator.random(POINTS) < 0.5
    if "int" in dtype:
        limits = np.iinfo(dtype)
        values = generator.integers(max(limits.min, -30), 30, POINTS, dtype)
        values[generator.integers(POINTS, size=2)] = limits.min, limits.max
        return values
    values = (generator.standard_normal(POINTS) * 9).astype(dtype)
    values[generator.integers(POINTS, size=5)] = np.nan, np.inf, 0.0, 3.0, -np.inf
    return values


def outputs(mgr, seed, change=str):
    """The program's text, and its two outputs from the device and from Python."""
    writer, generator = Writer(seed), np.random.default_rng(seed)
    text = writer.program()
    arrays = [np.zeros((POINTS, 7), dtype) for dtype in (writer.real, "int64")]
    arrays += [values_of(dtype, generator) for dtype in writer.dtypes]
    on_device = [mgr.array(array) for array in arrays]
    kc.jit(defined(change(text))["kernel"])(*on_device, 4, 0.3, over=POINTS)
    reference.run(text, [*arrays, 4, 0.3])
    return text, [array.numpy() for array in on_device[:2]], arrays[:2]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_kernel_agrees_with_python(mgr, seed):
    text, actual, expected = outputs(mgr, seed)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, err_msg=text)


def test_a_changed_operator_would_be_noticed(mgr):
    def differs(seed):
        _, actual, expected = outputs(mgr, seed, lambda text: text.replace(" // ", " % "))
        return not all(
            np.array_equal(*pair, equal_nan=True) for pair in zip(actual, expected, strict=True)
        )

    assert any(map(differs, range(10)))
