"""The %%glsl cell magic, loaded by `%load_ext kompute_c`."""

from __future__ import annotations

import argparse
import ast
import keyword
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError

from .._errors import CompileError
from .._manager import Manager, default_manager
from .._publish import publish


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage().strip()}")


def _variable(text: str) -> str:
    if not text.isidentifier() or keyword.iskeyword(text):
        raise argparse.ArgumentTypeError(f"expected a Python variable name, got {text!r}")
    return text


def _define(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name, value if equals else "1"


def _constant(text: str) -> tuple[str | int, object]:
    name, _, value = text.partition("=")
    try:
        number = ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (SyntaxError, ValueError):
        raise argparse.ArgumentTypeError(f"expected NAME=NUMBER, got {text!r}") from None
    return int(name) if name.isdecimal() else name, number


def _parser() -> _Parser:
    parser = _Parser(
        # argparse formats the name with %.
        prog="%%glsl",
        description="Compiles the cell into a Kernel and assigns it to NAME.",
        add_help=False,
    )
    add = parser.add_argument
    add("name", metavar="NAME", type=_variable)
    add("-m", "--manager", metavar="VARIABLE", help="a Manager; by default kc.default_manager()")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("-D", dest="defines", metavar="NAME[=VALUE]", type=_define, help="a macro", **repeated)
    add("-I", dest="include_dirs", metavar="DIR", help="a folder for #include", **repeated)
    add("-s", "--spec", metavar="NAME=NUMBER", type=_constant, help="a specialization", **repeated)
    return parser


class _Magic:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._parser = _parser()
        self._lines_above = 0

    def notice_cell(self, info: Any) -> None:
        """Counts the blank lines above the magic, which IPython drops and the editor numbers."""
        cell: str = info.raw_cell or ""
        rest = cell.lstrip()
        self._lines_above = cell[: -len(rest)].count("\n") if rest.startswith("%%glsl") else 0

    def compile_cell(self, line: str, cell: str) -> None:
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            self._parser.error(str(error))
        arguments = self._parser.parse_args(words)
        manager = self._manager(arguments.manager)
        try:
            self._shell.user_ns[arguments.name] = manager.kernel(
                "\n" * (self._lines_above + 1) + cell,
                name=arguments.name,
                defines=dict(arguments.defines),
                include_dirs=arguments.include_dirs,
                spec=dict(arguments.spec),
            )
        except CompileError as error:
            # IPython shows these lines instead of a traceback through our own frames.
            lines = f"CompileError: {error}".splitlines()
            vars(error)["_render_traceback_"] = lambda: lines
            raise

    def _manager(self, variable: str | None) -> Manager:
        if variable is None:
            return default_manager()
        if variable not in self._shell.user_ns:
            raise UsageError(f"--manager expected a variable, but {variable!r} is not defined")
        manager = self._shell.user_ns[variable]
        if not isinstance(manager, Manager):
            raise UsageError(f"--manager expected a Manager, got {type(manager).__name__}")
        return manager


def load_ipython_extension(shell: Any) -> None:
    magic = _Magic(shell)

    def glsl(line: str, cell: str) -> None:
        magic.compile_cell(line, cell)

    glsl.__doc__ = _parser().format_help()
    shell.register_magic_function(glsl, magic_kind="cell")
    shell.events.register("pre_run_cell", magic.notice_cell)


publish("kompute_c", load_ipython_extension)
