"""Runs a kernel's function in Python on numpy's scalars, under the language's rules for types.

Python does the control flow and numpy the arithmetic. Only what the manual adds to them is here:
weak numbers alone have the default widths, a variable or a choice has one type, and an index that
is out of range reads zero and writes nothing.
"""

import ast
import math
import operator
import types

import numpy as np

OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
}


def is_weak(x):
    return not isinstance(x, np.generic)


class Guarded:
    def __init__(self, array):
        self.array, self.shape, self.dtype, self.size = array, array.shape, array.dtype, array.size

    def _inside(self, key):
        key = tuple(map(int, key if isinstance(key, tuple) else [key]))
        return key if all(-n <= i < n for i, n in zip(key, self.shape, strict=True)) else None

    def __getitem__(self, key):
        return self.array[at] if (at := self._inside(key)) else self.dtype.type(0)

    def __setitem__(self, key, value):
        if at := self._inside(key):
            self.array[at] = np.asarray(value).astype(self.dtype)


class Rules:
    def __init__(self, real):
        self.real = np.dtype(real)
        self.samples = {}  # for each variable, a number of each type that is assigned to it

    def widest(self, numbers):
        """A function that gives any of `numbers` the type that they have in common."""
        if not all(map(is_weak, numbers)):
            dtype = np.result_type(*[type(x)() if is_weak(x) else x for x in numbers])
            return lambda x: np.asarray(x).astype(dtype)[()]
        kind = max(map(type, numbers), key=[bool, int, float].index)
        return (lambda x: self.real.type(x).item()) if kind is float else kind

    def operate(self, name, a, b):
        function = getattr(operator, name)
        if is_weak(a) and is_weak(b):
            if type(a) is type(b) is bool and name in ("and_", "or_", "xor"):
                return function(a, b)
            dtype = (
                self.real if float in (type(a), type(b)) or name == "truediv" else np.dtype("i4")
            )
            return function(dtype.type(a), dtype.type(b)).item()
        if name != "truediv" and (is_weak(a) or is_weak(b)):
            a, b = map(self.widest([a, b]), (a, b))
        return function(a, b)

    def choose(self, condition, first, second):
        return self.widest([first, second])(first if condition else second)

    def extreme(self, function, *numbers):
        common = self.widest(numbers)
        is_whole = isinstance(common(0), int | np.integer)
        return common(function(map(int if is_whole else common, numbers)))

    def assign(self, name, value):
        seen = self.samples.setdefault(name, {})
        seen[type(value)] = value
        return self.widest(list(seen.values()))(value)

    def of_math(self, function, x):
        return function(self.real.type(x)).item()


def _call(name, *args):
    method = ast.Attribute(ast.Name("rules", ast.Load()), name, ast.Load())
    return ast.Call(method, [ast.Constant(x) if isinstance(x, str) else x for x in args], [])


class Applying(ast.NodeTransformer):
    """Sends operators, choices and assignments through Rules."""

    def visit_BinOp(self, node):
        if not any(isinstance(part, ast.Name) for part in ast.walk(node)):
            return node
        return _call(
            "operate", OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right)
        )

    def visit_IfExp(self, node):
        self.generic_visit(node)
        return _call("choose", node.test, node.body, node.orelse)

    def visit_Call(self, node):
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if name.startswith("math."):
            return _call("of_math", ast.parse(f"np.{name[5:]}", mode="eval").body, *node.args)
        return _call("extreme", node.func, *node.args) if name in ("min", "max") else node

    def visit_AugAssign(self, node):
        old = ast.parse(ast.unparse(node.target), mode="eval").body
        return self.visit(ast.Assign([node.target], ast.BinOp(old, node.op, node.value), lineno=0))

    def visit_Assign(self, node):
        self.generic_visit(node)
        (target,) = node.targets
        if isinstance(target, ast.Name):
            node.value = _call("assign", target.id, node.value)
        elif isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            pairs = zip(target.elts, node.value.elts, strict=True)
            node.value.elts = [_call("assign", one.id, value) for one, value in pairs]
        return node


class Straightening(ast.NodeTransformer):
    """Makes every statement run once, which shows all that is assigned to each variable."""

    def visit_If(self, node):
        self.generic_visit(node)
        return [*node.body, *node.orelse]

    visit_While = visit_If

    def visit_For(self, node):
        self.generic_visit(node)
        return [ast.Assign([node.target], ast.Constant(0), lineno=0), *node.body]

    def visit_Break(self, node):
        return ast.Pass()

    visit_Continue = visit_Return = visit_Break


def compiled(text, namespace, *changes):
    tree = ast.parse(text)
    for change in changes:
        tree = change().visit(tree)
    exec(compile(ast.fix_missing_locations(tree), "<reference>", "exec"), namespace)
    return namespace["kernel"]


def run(text, arguments):
    """Runs the function `kernel` of `text` over the first of `arguments`, which it changes."""
    arrays = [x for x in arguments if isinstance(x, np.ndarray)]
    is_double = any(x.dtype.char in "dD" for x in arrays)
    lang = types.SimpleNamespace(index=lambda: 0)
    namespace = {"np": np, "math": math, "kl": lang, "rules": Rules("f8" if is_double else "f4")}

    def guarded(copy):
        return [
            Guarded(np.array(x, copy=copy)) if any(x is a for a in arrays) else x for x in arguments
        ]

    with np.errstate(all="ignore"):
        compiled(text, namespace, Applying, Straightening)(*guarded(True))
        kernel, given = compiled(text, namespace, Applying), guarded(False)
        for point in range(len(arrays[0])):
            lang.index = lambda point=point: point
            kernel(*given)
