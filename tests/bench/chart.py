"""Draws a benchmark's speed ratios as SVG bars, on a logarithmic axis about 1."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 760, 150, 50, 84, 38, 13
ROUND, AWKWARD, TARGET, INK, GRID = "#1f5fa8", "#8fb8e0", "#c2410c", "#222", "#ddd"


def text(x, y, words, anchor="start", size=12):
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}" fill="{INK}">'
        f"{escape(words)}</text>"
    )


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(
    rows,
    device,
    title="Speed relative to the faster of PyTorch and CuPy",
    series=("round size", "awkward size"),
):
    """Each row is one bar of a "kernel", and is "awkward" if it belongs to the second series."""
    kernels = list(dict.fromkeys(row["kernel"] for row in rows))
    values = [1, *(row[key] for row in rows for key in ("speed", "target") if row[key])]
    low = math.floor(math.log2(min(values)) - 0.5)
    high = math.ceil(math.log2(max(values)) + 0.25)
    bottom = TOP + ROW * len(kernels)

    def place(ratio):
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [
        box(0, 0, WIDTH, bottom + 34, "#fff"),
        text(16, 26, f"{title} (above 1 is faster)", size=15),
        text(16, 45, f"kompute_c {device}"),
    ]
    legend = ((series[0], ROUND, 14), (series[1], AWKWARD, 14), ("target", TARGET, 2))
    for index, (label, colour, width) in enumerate(legend):
        x = LEFT + 120 * index
        parts += [box(x + 14 - width, 58, width, BAR, colour), text(x + 20, 69, label)]
    for power in range(low, high + 1):
        x = place(2.0**power)
        parts.append(box(x - 0.5, TOP, 1, bottom - TOP, GRID if power else INK))
        parts.append(text(x, bottom + 18, f"{2.0**power:g}", "middle"))
    for row in rows:
        top = TOP + ROW * kernels.index(row["kernel"]) + 5
        y = top + (BAR + 1) * row["awkward"]
        if row["speed"]:
            start, end = sorted((place(1), place(row["speed"])))
            parts.append(box(start, y, end - start, BAR, AWKWARD if row["awkward"] else ROUND))
        label = f"{row['speed']:.2f}" if row["speed"] else "failed"
        parts.append(text(WIDTH - 10, y + BAR - 2, label, "end", 11))
        if not row["awkward"]:
            parts.append(text(LEFT - 10, top + BAR + 4, row["kernel"], "end"))
            parts.append(box(place(row["target"]) - 1, top - 3, 2, BAR + 4, TARGET))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}" '
            f'width="{WIDTH}" height="{bottom + 34}" font-family="sans-serif">',
            *parts,
            "</svg>\n",
        ]
    )
