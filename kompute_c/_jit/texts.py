"""Finds the text that a function was made from, though its file may have been edited since."""

from __future__ import annotations

import ast
import contextlib
import inspect
import linecache
import os
import sys
import time
import tokenize
import warnings
from types import CodeType, FunctionType

# A file that is older than this is taken to be the one that ran.
_STARTED = time.time()
# For each file, what it has held whenever a function of it was met.
_versions: dict[str, list[list[str]]] = {}
# Their functions are not in the language, even where they are written in Python.
_LIBRARIES = sys.stdlib_module_names | {"kompute_c", "numpy", "scipy"}


def is_translatable(function: object) -> bool:
    """Whether a call of it is compiled from its source."""
    if not isinstance(function, FunctionType):
        return False
    package = (function.__module__ or "").partition(".")[0]
    # A user's file may have the name of a standard module that this process never imports.
    filename = function.__code__.co_filename
    is_users = package in sys.stdlib_module_names and not filename.startswith(
        (sys.base_prefix, "<")
    )
    return is_users or package not in _LIBRARIES


def _note_version(function: FunctionType) -> list[list[str]]:
    filename = function.__code__.co_filename
    linecache.checkcache(filename)
    lines, known = linecache.getlines(filename, function.__globals__), _versions.get(filename, [])
    if not os.path.isfile(filename):
        return [lines]
    if lines not in known:
        _versions[filename] = known = [lines, *known]
    return known


def remember_callees(function: FunctionType) -> None:
    """Keeps the files of the functions that it names, which are read only when it is compiled."""
    pending, seen = [function], {function}
    while pending:
        caller = pending.pop()
        _note_version(caller)
        names = caller.__code__.co_names
        near = [caller.__globals__.get(name) for name in names]
        near += [vars(one).get(name) for one in near if inspect.ismodule(one) for name in names]
        found = {one for one in near if isinstance(one, FunctionType)} - seen
        pending += [one for one in found if is_translatable(one)]
        seen |= found


def _outline(code: CodeType) -> object:
    constants = [repr(one) for one in code.co_consts if not isinstance(one, CodeType)]
    return code.co_name, code.co_firstlineno, code.co_code, code.co_names, constants


def _makes(lines: list[str], code: CodeType) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            pending = [compile("".join(lines), code.co_filename, "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return False
    while pending and _outline(pending[-1]) != _outline(code):
        pending += [one for one in pending.pop().co_consts if isinstance(one, CodeType)]
    return bool(pending)


def text_of(function: FunctionType) -> str:
    """Empty if it cannot be had."""
    code, versions = function.__code__, _note_version(function)
    if os.path.isfile(code.co_filename) and os.path.getmtime(code.co_filename) > _STARTED:
        versions = [lines for lines in versions if _makes(lines, code)]
    with contextlib.suppress(SyntaxError, tokenize.TokenError, IndexError):
        if code.co_name == "<lambda>":
            return _lambda_text(code, "".join(versions[0]))
        return "".join(inspect.getblock(versions[0][code.co_firstlineno - 1 :]))
    return ""


def _lambda_text(code: CodeType, file: str) -> str:
    """Of the lambdas on its line, the innermost whose body holds all of the code."""
    spans = [span for span in code.co_positions() if span[0] and span[3]]

    def holds(body: ast.expr) -> bool:
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(start <= (a, c) and (b, d) <= end for a, b, c, d in spans)

    found = [
        node
        for node in ast.walk(ast.parse(file))
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno and holds(node.body)
    ]
    return ast.get_source_segment(file, found[-1]) or ""
