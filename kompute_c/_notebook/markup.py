"""Formatting shared by reprs and profiles. Every str is escaped unless it is marked as Html."""

from __future__ import annotations

import html
from collections.abc import Collection, Iterable, Sequence


class Html(str):
    """Markup that is already safe."""


def printable(text: str) -> str:
    """Spells out control characters, with which a name from SPIR-V could drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def escape(text: str) -> Html:
    return text if isinstance(text, Html) else Html(html.escape(text))


def join(parts: Iterable[str]) -> Html:
    return Html("".join(map(escape, parts)))


def element(tag: str, /, *children: str, **attributes: object) -> Html:
    written = "".join(
        f' {name.replace("_", "-")}="{html.escape(str(value))}"'
        for name, value in attributes.items()
    )
    closing = "" if tag == "img" else f"</{tag}>"
    return Html(f"<{tag}{written}>{join(children)}{closing}")


def note(text: str) -> Html:
    # Opacity rather than a colour, so that dark themes work.
    return element("span", text, style="opacity:0.7")


def card(title: str, subtitle: str, *body: str) -> Html:
    heading = element("div", element("strong", title), " ", note(subtitle))
    return element("div", heading, *body)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int] = ()
) -> Html:
    def line(tag: str, cells: Sequence[str]) -> Html:
        styles = (f"text-align:{'right' if i in numeric else 'left'}" for i in range(len(cells)))
        pairs = zip(cells, styles, strict=True)
        return element("tr", *(element(tag, cell, style=style) for cell, style in pairs))

    head = element("thead", line("th", header)) if header else ""
    body = element("tbody", *(line("td", row) for row in rows))
    return element("table", head, body, style="margin:0.4em 0;table-layout:auto")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(nbytes: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if nbytes >= 1 << power:
            return f"{nbytes / (1 << power):.4g} {unit}"
    return f"{nbytes} B"


def time_text(seconds: float) -> str:
    # ASCII units, since a table may be printed to a stream of any encoding.
    for scale, unit in ((1.0, "s"), (1e-3, "ms")):
        if seconds >= scale:
            return f"{seconds / scale:.2f} {unit}"
    return f"{seconds * 1e6:.1f} us"
