"""The lines of one GLSL function, as they are written."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Hashable, Iterator

from .._codegen.dtypes import DType, check_features, real_dtype, value_type
from .._codegen.narrowing import SINGLE
from .module import Module
from .terms import Computed, Mistake

# A name or a plain literal, which costs nothing to repeat.
is_atom = re.compile(r"[\w.]+").fullmatch


class Body:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self.includes: set[str] = set()
        self.dtypes: set[DType] = set()
        self.barriers, self.has_written = 0, False
        self.allocates = False
        # Raised only if the types have settled, since a wider one may make it right.
        self.doubt: Mistake | None = None
        self._temporaries = 0

    @property
    def diverges(self) -> bool:
        """Whether only a part of the group may be here."""
        return False

    def site(self) -> Hashable:
        """The expression at hand, and the calls that led to it."""
        return None

    def target_name(self) -> str | None:
        """The variable to which the expression at hand is assigned, if it is."""
        return None

    def places(self) -> list[tuple[str, str]]:
        """The line at hand, for an error that is raised later."""
        return []

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def need(self, dtype: DType) -> None:
        dtype = SINGLE.get(dtype, dtype) if self.module.lacks_doubles else dtype
        if dtype not in self.dtypes:
            try:
                check_features([dtype], self.module.target.features)
            except TypeError as error:
                raise Mistake(str(error)) from None
            self.dtypes |= {dtype, real_dtype(dtype)}

    def declarator(self, dtype: DType, name: str) -> str:
        self.need(dtype)
        # Without it, compilers fuse and reorder arithmetic, and the result is not numpy's.
        is_precise = dtype.kind in "fc" and not self.module.options.fastmath
        return f"{'precise ' * is_precise}{value_type(dtype)} {name}"

    def fresh_name(self) -> str:
        self._temporaries += 1
        return f"t{self._temporaries}"

    def temporary(self, dtype: DType, code: str) -> str:
        name = self.fresh_name()
        self.lines.append(f"{self.declarator(dtype, name)} = {code};")
        return name

    def copied(self, number: Computed) -> Computed:
        return number.named(self.temporary(number.dtype, number.bare))

    def held(self, number: Computed) -> Computed:
        """In a form that can be repeated."""
        return number if is_atom(number.code) else self.copied(number)

    def operand(self, number: Computed) -> str:
        """For a call or a store. Arithmetic is `precise` only on its way into such a variable."""
        return self.held(number).code if number.dtype.kind in "fc" else number.bare

    @contextlib.contextmanager
    def aside(self) -> Iterator[list[str]]:
        """Gathers the lines of a block that is yet to be placed."""
        outer, self.lines = self.lines, []
        try:
            yield self.lines
        finally:
            self.lines = outer

    def block(self, head: str, lines: list[str], otherwise: list[str] | None = None) -> None:
        self.lines += [f"{head} {{".lstrip(), *indented(lines)]
        if otherwise:
            self.lines += ["} else {", *indented(otherwise)]
        self.lines.append("}")

    def require_group(self, what: str) -> None:
        if not self.module.group:
            raise Mistake(f"{what} needs groups: give their size, as in @kc.jit(group=256)")

    def meet(self, what: str) -> None:
        """Notes a place that every invocation of a group must reach."""
        self.require_group(what)
        if self.diverges:
            raise Mistake(
                f"not all of a group may reach {what}: it is within or after a branch, loop or "
                "return that depends on an invocation's own values"
            )
        self.barriers += 1
        self.module.has_barrier = True
        self.publish_writes()

    def note_write(self, position: int) -> None:
        self.module.written.add(position)
        self.has_written = True

    def publish_writes(self) -> None:
        """Makes barriers order the arguments' memory too, if any of it has been written by now."""
        self.module.shares_writes |= self.has_written


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
