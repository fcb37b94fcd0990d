"""Writes short forward transforms as straight-line GLSL, for shaders/fourier/stage.glsl."""

from __future__ import annotations

import math

from .factors import primes_of


def butterfly(radix: int) -> str:
    """The function butterfly_`radix`, which transforms its array in place."""
    writer = _Writer()
    results = writer.transform([writer.let(f"points[{r}]") for r in range(radix)])
    body = [*writer.lines, *[f"points[{r}] = {result};" for r, result in enumerate(results)]]
    return "\n".join([f"void butterfly_{radix}(inout COMPLEX points[{radix}]) {{", *body, "}"])


def _cos_sin(power: int, order: int) -> tuple[str, str]:
    """Of `power` / `order` turns. A small angle has a small error, so quarter turns come off."""
    quarters = round(4 * power / order)
    angle = math.pi * (4 * power - quarters * order) / (2 * order)
    cosine, sine = math.cos(angle), math.sin(angle)
    for _ in range(quarters % 4):
        cosine, sine = -sine, cosine
    return f"REAL({cosine!r}LF)", f"REAL({sine!r}LF)"


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def let(self, expression: str) -> str:
        name = f"t{len(self.lines)}"
        self.lines.append(f"precise COMPLEX {name} = {expression};")
        return name

    def transform(self, points: list[str]) -> list[str]:
        count = len(points)
        if count == 1:
            return points
        if count == 2:
            return [self.let(f"{points[0]} {sign} {points[1]}") for sign in "+-"]
        radix = 4 if count % 4 == 0 and count > 4 else primes_of(count, count)[0]
        if radix == count:
            return self._odd_prime(points)
        parts = [self.transform(points[r::radix]) for r in range(radix)]
        merged = [
            self.transform([self._turned(part[k], r * k, count) for r, part in enumerate(parts)])
            for k in range(count // radix)
        ]
        return [column[r] for r in range(radix) for column in merged]

    def _turned(self, point: str, power: int, order: int) -> str:
        if 4 * power % order == 0:
            return ("{}", "-times_i({})", "-{}", "times_i({})")[4 * power // order].format(point)
        return self.let(f"times({point}, COMPLEX({', '.join(_cos_sin(-power, order))}))")

    def _odd_prime(self, points: list[str]) -> list[str]:
        """Opposite points share a cosine and a sine, and so do opposite results."""
        count, half = len(points), range(1, len(points) // 2 + 1)
        sums = {j: self.let(f"{points[j]} + {points[-j]}") for j in half}
        differences = {j: self.let(f"{points[j]} - {points[-j]}") for j in half}
        results = [self.let(" + ".join([*sums.values(), points[0]]))] * count
        for k in half:
            even, odd = points[0], ""
            for j in half:
                cosine, sine = (f"COMPLEX({part})" for part in _cos_sin(j * k, count))
                even = f"fma({sums[j]}, {cosine}, {even})"
                odd = (
                    f"fma({differences[j]}, {sine}, {odd})" if odd else f"{differences[j]} * {sine}"
                )
            even, odd = self.let(even), self.let(odd)
            results[k], results[-k] = (self.let(f"{even} {sign} times_i({odd})") for sign in "-+")
        return results
