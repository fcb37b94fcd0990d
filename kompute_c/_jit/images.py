"""Images as arguments: their pixels, and kl.sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._codegen.dtypes import FLOAT32, INT32, DType, widened
from .arithmetic import cast, varies, zero
from .body import Body
from .intervals import limits
from .literals import literal
from .memory import check_count, length, locate, number_of
from .module import Declaration, Module, Origin, Parameter
from .terms import Computed, Constant, Mistake, Numeric, Term, describe, items_of

# An image has a binding for each way in which the kernel uses it.
_USES = ("texture", "sampler", "image")


class Texture:
    """`channels` is 0 if the image has no axis of them. `layout` is its format in GLSL."""

    description = "an Image"

    def __init__(
        self,
        module: Module,
        position: int,
        name: str,
        dtype: DType,
        rank: int,
        channels: int,
        layout: str,
    ) -> None:
        self.module, self.position, self.label = module, position, repr(name)
        self.rank, self.channels, self.layout = rank, channels, layout
        is_normalized = dtype.kind != "f" and not layout.endswith("i")
        self.dtype, self.stem = FLOAT32 if is_normalized else dtype, module.stems[position]
        self.prefix = self.dtype.kind.replace("f", "")
        words = [
            module.parameter(
                f"{self.stem}shape{axis}", Parameter(Origin.LAYOUT, INT32, position, axis)
            )
            for axis in range(rank)
        ]
        self.size = f"vec{rank}({', '.join(reversed(words))})"
        self.shape: tuple[Numeric, ...] = (
            *[
                length(module, word if module.index == INT32 else f"INDEX({word})")
                for word in words
            ],
            *[Constant(channels)] * bool(channels),
        )
        for number, use in enumerate(_USES):
            self._bind(len(_USES) * position + number, use)
        module.declare([f"{self.stem}fetch"], Declaration(self._fetcher))

    def _bind(self, binding: int, use: str) -> None:
        def text() -> str:
            is_read = self.position in self.module.read
            storage = f", {self.layout}) {'COHERENCE' if is_read else 'writeonly'}"
            head = f"layout(binding = {binding}{storage if use == 'image' else ')'}"
            return f"{head} uniform {self.prefix}{use}{self.rank}D {self.stem}{use};"

        owner = Parameter(Origin.IMAGE, INT32, self.position, binding)
        self.module.declare([f"{self.stem}{use}"], Declaration(text, owner=owner))

    def _fetcher(self) -> str:
        # Only a storage image shows an invocation its own writes.
        fetch = f"texelFetch({self.stem}texture, at, 0)"
        fetch = (
            f"imageLoad({self.stem}image, at)" if self.position in self.module.written else fetch
        )
        return f"{self.prefix}vec4 {self.stem}fetch(ivec{self.rank} at) {{ return {fetch}; }}"

    def _locate(self, body: Body, indices: Sequence[Term]) -> tuple[str, str, bool]:
        check_count(indices, self.rank, self.label)
        found = [locate(body, one, self.shape[i], i, self.label) for i, one in enumerate(indices)]
        at = f"ivec{self.rank}({', '.join(index.bare for index, _ in reversed(found))})"
        guard = " && ".join(inside or "true" for _, inside in found)
        return at, guard, varies([index for index, _ in found])

    def _pixel(self, body: Body, code: str, dtype: DType, varying: bool) -> Term:
        name = body.fresh_name()
        body.emit(f"{self.prefix}vec4 {name} = {code};")
        lanes = [Computed(f"{name}.{lane}", widened(dtype), varying=varying) for lane in "xyzw"]
        numbers = [cast(body, lane, dtype) for lane in lanes[: max(self.channels, 1)]]
        return tuple(numbers) if self.channels else numbers[0]

    def load(self, body: Body, indices: Sequence[Term]) -> Term:
        self.module.read.add(self.position)
        at, guard, varying = self._locate(body, indices)
        code = f"{guard} ? {self.stem}fetch({at}) : {self.prefix}vec4(0)"
        return self._pixel(body, code, self.dtype, varying)

    def store(self, body: Body, indices: Sequence[Term], term: Term) -> None:
        if self.channels and len(indices) == self.rank + 1:
            raise Mistake(
                f"{self.label} is written a whole pixel at a time: assign a tuple to that"
            )
        count, items = max(self.channels, 1), items_of(term)
        if items is not None and len(items) != count:
            raise Mistake(
                f"{self.label} has {count} channel{'s' * (count > 1)}, but got {len(items)} values"
            )
        wide = widened(self.dtype)
        numbers = [cast(body, number_of(body, one), self.dtype) for one in items or [term] * count]
        lanes = [body.operand(cast(body, number, wide)) for number in numbers]
        opaque = literal(1 if wide.kind == "f" else limits(self.dtype).high, wide)
        lanes = [*lanes, *[zero(body, wide)] * (3 - count), opaque][:4]
        at, guard, _ = self._locate(body, indices)
        body.note_write(self.position)
        pixel = f"{self.prefix}vec4({', '.join(lanes)})"
        body.emit(f"if ({guard}) imageStore({self.stem}image, {at}, {pixel});")

    def sample(self, body: Body, coordinates: Sequence[Term]) -> Term:
        if len(coordinates) != self.rank:
            raise Mistake(
                f"{self.label} is {self.rank}-D and takes {self.rank} coordinates, "
                f"but got {len(coordinates)}"
            )
        numbers = [cast(body, number_of(body, one), FLOAT32) for one in reversed(coordinates)]
        point = f"vec{self.rank}({', '.join(map(body.operand, numbers))})"
        code = f"textureLod({self.stem}sampler, ({point} + 0.5) / {self.size}, 0.0)"
        dtype = np.promote_types(self.dtype, FLOAT32) if self.dtype.kind == "f" else self.dtype
        return self._pixel(body, code, dtype, varies(numbers))


def texture_of(term: Term) -> Texture | None:
    return term.value if isinstance(term, Constant) and isinstance(term.value, Texture) else None


def sample(body: Body, image: Term, *coordinates: Term) -> Term:
    texture = texture_of(image)
    if texture is None:
        raise Mistake(
            f"sample() takes an Image, got {describe(image)}: make one with mgr.texture()"
        )
    return texture.sample(body, coordinates)
