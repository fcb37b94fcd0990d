"""Every mistake is a CompileError at its Python line, which ends in `#!` here."""

import re

import numpy as np
import pytest
from kernel_sources import defined

import kompute_c as kc

HELPERS = """
def endless(n):
    return again(n)
def again(n):
    return endless(n - 1) if n else 0  #recursion
def sometimes(x):
    if x > 0:
        return x
def waits():
    kl.barrier()
def pair(x):
    return x, x
TABLE = np.arange(4)
MASKED = np.ma.masked_equal(TABLE, 2)
"""

# The kernel is f(a, m, p, image, s), in groups: float32 1-D, int8 2-D, records, an Image and 0.5.
MISTAKES = [
    ("try: #!\n  pass\nexcept: pass", "try is not supported"),
    ("with a: pass", "with is not supported"),
    ("assert i", "assert takes only what is known"),
    ("assert a.ndim == 2, f'not {a.ndim}'", "assertion fails: not 1"),
    ("x = f'{i}'", "straight to print"),
    ("pair(f'{i}')", "straight to print"),
    ("x = a[i].conjugate", "called at once"),
    ("x = complex(i, 1j)", "imaginary part"),
    ("x = math.sin(s, s)", r"sin\(\): too many"),
    ("t = i, 1\nfor k in range(2):\n  if t[1]: kl.barrier() #!\n  t = i, i", "not all of a group"),
    ("raise ValueError", "raise is not supported"),
    ("import os", "import is not supported"),
    ("global TABLE", "global is not supported"),
    ("a[i] = MASKED[i]", "masked elements"),
    ("del i", "del is not supported"),
    ("def g(): pass", "inner function is not supported.*define it outside"),
    ("match i: #!\n  case 0: pass", "match is not supported"),
    ("x = [1, 2]", "list is not supported.*tuple"),
    ("x = {1: 2}", "dict is not supported"),
    ("x = sum(k for k in range(3))", "generator is not supported"),
    ("x = lambda: 0", "lambda is not supported"),
    ("if (x := i): pass", ":= is not supported"),
    ("yield i", "yield is not supported"),
    ("x = a @ a", "@ is not supported"),
    ("for k in range(3): #!\n  pass\nelse: pass", "else is not supported"),
    ("for x in a: pass", r"runs over range\(\.\.\.\)"),
    ("for k in range(s): pass", "integer as a bound of range.*got a float"),
    ("for k in range(0, 3, 0): pass", "step.*must not be zero"),
    ("for k in range(): pass", "1 to 3 integers"),
    ("x = range(i)", "can only follow `in`"),
    ("while True: #!\n  a[i] += 1", "never ends"),
    ("return a[i]", "kernel returns nothing"),
    ("x = nothing", "name 'nothing' is not defined"),
    ("if i:\n  x = 1\na[i] = x #!", "'x' may be unset"),
    ("for k in range(i):\n  x = 1\na[i] = x #!", "'x' may be unset"),
    ("for k in range(i): pass\na[k] = 1 #!", "'k' may be unset"),
    ("for k in range(3):\n  a[i] = x #!\n  x = 1", "'x' may be unset"),
    ("for k in range(3):\n  if i: break\n  x = 1\na[i] = x #!", "'x' may be unset"),
    ("t = i, i\n" + "t = t, t\n" * 10 + "t = t, t #!\n" + "t = t, t\n" * 30, "under 4096 items"),
    ("x += 1", "'x' may be unset"),
    ("x = 1\nif i: x = 1, 2\na[i] = x #!", "'x' may be a tuple of 2 or an int"),
    ("x = a\nfor k in range(i): #!\n  x = m", "'x' may be a 1-D array or a 2-D array.*axis of 2"),
    ("x = a if i else m", "cannot choose between a 1-D array and a 2-D array"),
    ("x, y = kl.index()", "cannot unpack an int; on a 1-D grid"),
    ("x, y, z = pair(i)", "cannot unpack 2 values into 3"),
    ("a[i, 0] = 1", "'a' is 1-D and takes 1 index, but got 2"),
    ("x = m[i][0]", "'m' is 2-D and takes 2 indices, all within one pair of brackets, but got 1"),
    ("x = TABLE[0, 0]", "is 1-D and takes 1 index"),
    ("x = (1 +\n  m[i]) #!", "'m' is 2-D"),
    ("a[s] = 1", "integer as an index, got a float"),
    ("a[i / 2] = 1", "integer as an index, got a float"),
    ("a[i > 0] = 1", "integer as an index, got a bool"),
    ("a[1:] = 0", "single elements"),
    ("x = a[i:]", "single elements"),
    ("x = a + 1", "expected a number, got a 1-D array: index it"),
    ("a += 1", "'a' is an array"),
    ("if a: pass", "expected a condition"),
    ("a[i] = a", "cannot be used whole"),
    ("a[i] = pair(1)", "expected a number, got a tuple of 2"),
    ("a[i] = None", "expected a number, got None"),
    ("a[i] = 'text'", "expected a number, got an object of type str"),
    ("a[i] = 1j * i", "imaginary part"),
    ("s[0] = 1", "a float cannot be indexed"),
    ("pair(i)[0] = 1", "tuple of 2 cannot be changed"),
    ("x = pair(i)[2]", "index 2 is out of range for a tuple of 2"),
    ("x = (1, pair(i))[i]", "all its items are alike"),
    ("TABLE[i] = 1", "is a constant, and cannot be written"),
    ("x = OUTER[i]", "cannot be an Array"),
    ("x = a.T", "'a' has no field or attribute 'T'"),
    ("x = p[i].weight", "no field or attribute 'weight': it has the fields 'tag', 'mass'"),
    ("p[i] = 1, 2, 3", "takes 2 values here, but got 3"),
    ("x = p[i] * 2", "expected a number, got a record of 'p'"),
    ("x = i.shape", "an int has no attribute 'shape'"),
    ("x = math.nothing", "has no attribute 'nothing'"),
    ("x = a[i] & 1", "bitwise_and is not defined for dtype float32"),
    ("x = m[i, 0] + 300", "300 out of bounds for int8"),
    ("m[i, 0] = -129", "-129 out of bounds for int8"),
    ("m[i, 0] = math.nan", "cannot convert float NaN"),
    ("x = m[i, 0] ** -1", "exponent of at least 0"),
    ("x = 1 // 0", "ZeroDivisionError"),
    ("x = 10 ** 10 ** 10", "too large"),
    ("x = i + 2 ** 70", "out of bounds for int64"),
    ("x = i is 1", "use =="),
    ("x = np.sum(a)", r"sum\(\) is not supported"),
    ("x = np.zeros(3)", r"zeros\(\) is not supported"),
    ("x = math.gamma(s)", r"gamma\(\) is not supported"),
    ("x = np.sin(s, s)", "no out or where"),
    ("x = np.arctan2(s)", "arctan2"),
    ("x = abs(s, s)", r"abs\(\): too many"),
    ("x = len(s)", "has no len"),
    ("i()", "an int cannot be called"),
    ("pair(1, 2)", r"pair\(\): too many positional"),
    ("x = kl.index(0)", r"index\(\): too many"),
    ("x = kl.local(i, np.float32)", "shape must be constant"),
    ("x = kl.local(-1, np.float32)", "integers from 0 up"),
    ("x = kl.local(3, 'nothing')", "expected a dtype"),
    ("x = kl.local(3, 'U3')", "cannot compute with dtype"),
    ("x = kl.local(10**6, 'f4') #!\nx[i] = 1", "4000000 bytes of local arrays"),
    ("x = kl.shared(10**6, 'f4') #!\nx[i] = 1", "4000000 bytes of shared memory"),
    ("kl.atomic_add(a[i], 0, 1)", "take an array and then an index"),
    ("kl.atomic_add(m, (i, 0), 1)", "32- or 64-bit.*int8"),
    ("kl.atomic_add(p.mass, i, 1)", "aligned elements"),
    ("kl.atomic_add(kl.local(1, 'i4'), 0, 1)", "argument or a shared array"),
    ("kl.atomic_add(kl.shared(1, 'i4'), 0, s)", "takes integers, got a float"),
    ("x = kl.sample(a, 1)", "takes an Image"),
    ("x = kl.sample(image, 1)", "takes 2 coordinates, but got 1"),
    ("image[0, 0] = 1, 2", "1 channel, but got 2"),
    ("x = kl.random(s, 1)", "integer as a seed"),
    ("print(f'{s:d}')", "format does not suit"),
    ("print(a)", "cannot be used whole"),
    ("if i < 5:\n  kl.barrier() #!", "not all of a group may reach barrier"),
    ("if a[i] > 0: return\nkl.barrier() #!", "not all of a group"),
    ("for k in range(i):\n  kl.barrier() #!", "not all of a group"),
    ("for k in range(4):\n  kl.barrier() #!\n  if k == i: break", "not all of a group"),
    ("for k in range(4):\n  if k == i: continue\n  kl.barrier() #!", "not all of a group"),
    ("x = 0\nwhile x < 4:\n  kl.barrier() #!\n  x += i", "not all of a group"),
    ("x = 0\nif i: x = 1\nif x: kl.barrier() #!", "not all of a group"),
    (
        "x = y = 0\nfor k in range(4):\n  if y: kl.barrier() #!\n  y = x\n  x = i",
        "not all of a group",
    ),
    ("x = i > 0 and kl.group_sum(s) > 0", "not all of a group may reach group_sum"),
    ("if kl.atomic_add(a, 0, 1) > 3: kl.barrier()", "not all of a group"),
    ("if kl.local_index(): waits()", r"may reach the barrier in waits\(\)"),
]


@pytest.fixture
def arguments(mgr):
    records = mgr.zeros(2, np.dtype([("tag", "u1"), ("mass", "f4")]))
    image = mgr.texture(np.zeros((2, 2), np.float32))
    return mgr.zeros(4, np.float32), mgr.zeros((2, 2), np.int8), records, image, 0.5


def failure(body, arguments, group=4):
    lines = ["def f(a, m, p, image, s):", "    i = kl.index()"]
    text = "\n".join([*lines, *[f"    {line}" for line in body.split("\n")], HELPERS])
    kernel = kc.jit(defined(text, OUTER=arguments[0])["f"], group=group)
    with pytest.raises(kc.CompileError) as caught:
        kernel(*arguments)
    return text.split("\n"), str(caught.value).split("\n")


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("body", "cause"), MISTAKES)
def test_a_mistake_names_its_line_and_cause(arguments, body, cause):
    text, (first, shown) = failure(body, arguments)
    line = next((n for n, one in enumerate(text) if one.endswith("#!")), 2)
    assert re.match(rf"<cell \d+>:{line + 1}: ", first)
    assert re.search(cause, first)
    assert shown.strip() == text[line].strip()


def test_a_mistake_in_a_called_function_shows_the_calls(arguments):
    text, message = failure("a[i] = endless(3)", arguments)
    assert "recursion is not supported" in message[0]
    assert [line.strip() for line in message[1::2]] == [
        "return endless(n - 1) if n else 0  #recursion",
        "return again(n)",
        "a[i] = endless(3)",
    ]
    assert message[2].startswith("called from <cell ")
    assert message[4].endswith(":3") and text[2].strip() == message[5].strip()


def test_a_function_must_return_on_every_path(arguments):
    _, message = failure("a[i] = sometimes(s)", arguments)
    assert "sometimes() may return a float or None" in message[0]


@pytest.mark.parametrize("call", ["barrier()", "shared(1, 'f4')", "local_index()", "group_sum(1)"])
def test_what_needs_groups_says_so(arguments, call):
    assert "needs groups: give their size" in failure(f"kl.{call}", arguments, None)[1][0]


def test_a_group_that_the_device_cannot_hold(arguments):
    assert "a group of 1048576 is past" in failure("pass", arguments, 1 << 20)[1][0]


def test_barriers_that_all_reach_are_accepted(mgr):
    text = """
        def f(a, n):
            i, own = kl.index(), kl.local_index()
            if kl.group_index() >= n or a[0] < 0:
                return
            for k in range(own, 9, 4):
                if k > 5:
                    break
            for k in range(n):
                if k % 2:
                    kl.barrier()
                if own:
                    continue
                a[i] += 1
            while kl.group_max(a[i]) < 5:
                a[i] += 1
    """
    a = mgr.zeros(12, np.int32)
    kc.jit(defined(text)["f"], group=4)(a, 2)
    assert a.numpy().tolist() == [5, 3, 3, 3] * 2 + [0] * 4


def test_a_function_with_no_source(mgr):
    names = {}
    exec("def f(a):\n    a[0] = 1", names)
    with pytest.raises(kc.CompileError, match="f cannot be compiled, because there is no source"):
        kc.jit(names["f"])(mgr.zeros(1))


EDITED = """import kompute_c as kc
@kc.jit
def f(a):
    a[0] = later(a[0])
def later(x):
    return x + 1
"""


def test_a_file_that_changes_after_it_ran(mgr, tmp_path):
    def run(name):
        path, names = tmp_path / name, {"__name__": "edited"}
        exec(compile(EDITED, str(path), "exec"), names)
        return names

    (tmp_path / "after.py").write_text(EDITED)
    names, a = run("after.py"), mgr.zeros(1)
    (tmp_path / "after.py").write_text("\n" + EDITED.replace("+ 1", "+ 1000"))
    names["f"](a)
    assert a.item() == 1
    (tmp_path / "before.py").write_text(EDITED.replace("+ 1", "- 1"))
    with pytest.raises(kc.CompileError, match="later cannot be compiled.*file has changed"):
        run("before.py")["f"](a)


@pytest.mark.parametrize(
    ("head", "cause"), [("f(a, over)", "cannot be named 'over'"), ("f(*a)", r"\*args")]
)
def test_parameters_that_a_kernel_cannot_have(head, cause):
    with pytest.raises(kc.CompileError, match=f":2: .*{cause}"):
        defined(f"@kc.jit\ndef {head}:\n    pass")


def test_nesting_too_deep_for_the_translator(mgr):
    chain = "".join(f"def g{k}(x):\n    return g{k + 1}(x)\n" for k in range(400))
    with pytest.raises(kc.CompileError, match="nest too deeply"):
        kc.jit(defined(f"{chain}def f(a):\n    a[0] = g0(1)")["f"])(mgr.zeros(1))


def add_to(total, x):
    total += x


def add_through_a_call(total, x):
    add_to(total, x)


def add_to_its_value(total, out):
    total = total * 2
    total += 1
    out[0] = total


def add_in_both_ways(total, x):
    mine = total
    mine += x
    total[()] += mine


@pytest.mark.parametrize("function", [add_to, add_through_a_call])
def test_an_update_that_would_miss_a_0d_argument_is_refused(mgr, function):
    total = mgr.full((), 1, np.float32)
    with pytest.raises(kc.CompileError, match=r"write to total\[\(\)\].*\n *total \+= x"):
        kc.jit(function)(total, 2, over=1)
    kc.jit(add_in_both_ways)(total, 2, over=1)
    kc.jit(add_to_its_value)(total, out := mgr.zeros(1, np.float32), over=1)
    assert (total.item(), out.item()) == (4, 9)
