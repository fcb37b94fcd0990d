"""Functions made from text, whose source can be read as a notebook cell's can."""

import itertools
import linecache
import math
import textwrap

import numpy as np

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import lang as kl

_numbers = itertools.count()


def defined(text, **names):
    """The namespace that running `text` leaves."""
    text, filename = textwrap.dedent(text).lstrip("\n"), f"<cell {next(_numbers)}>"
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace = {"__name__": "cell", "kc": kc, "kl": kl, "knp": knp, "math": math, "np": np}
    exec(compile(text, filename, "exec"), namespace := namespace | names)
    return namespace
