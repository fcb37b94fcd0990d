"""Device time per kernel and transfer: as a table, a timeline and a Chrome trace."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core import ProfileBase
from .._errors import Error
from .._publish import publish
from .markup import Html, card, counted, element, printable, size_text, table, time_text

if TYPE_CHECKING:
    from .._manager import Manager

_HEADER = ("Name", "Kind", "Calls", "Total", "Mean", "Share", "Moved")
_NUMERIC_COLUMNS = range(2, len(_HEADER))

# In pixels. Commands are merged to this resolution, which bounds the size of the HTML.
_LANE_WIDTH = 360
_LANE_HEIGHT = 14
_COLOURS = {"kernel": "#3b82c4", "transfer": "#e08a2e"}


class Record(NamedTuple):
    """One command. Times are the device's, in seconds from the start of the first command."""

    name: str
    kind: str
    queue: int
    start: float
    seconds: float
    nbytes: int


class Total(NamedTuple):
    """All the commands of one name and kind."""

    name: str
    kind: str
    calls: int
    seconds: float
    nbytes: int


class Profile(ProfileBase):
    """Times a Manager's work during a `with` block. Leaving the block waits for that work."""

    def __init__(self, manager: Manager) -> None:
        self._device_name: str = manager._properties["device_name"]

    @property
    def records(self) -> tuple[Record, ...]:
        """Every command, in the order in which they started."""
        if self._rows is None:
            raise Error("a profile has no results until its `with` block has ended")
        if isinstance(self._rows, list):
            records = sorted(map(Record._make, self._rows), key=lambda r: r.start)
            self._rows = tuple(r._replace(start=r.start - records[0].start) for r in records)
        return self._rows

    def totals(self) -> list[Total]:
        """One entry per kernel and kind of transfer, the costliest first."""
        return [total for total, _ in self._groups()]

    def table(self) -> str:
        """The totals as aligned text."""
        rows = [_HEADER, *_cells(self.totals())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join(
                cell.rjust(widths[i]) if i in _NUMERIC_COLUMNS else cell.ljust(widths[i])
                for i, cell in enumerate(row)
            ).rstrip()
            for row in rows
        )
        return "\n".join([*lines, self._overview()])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes Chrome's trace format, which Perfetto and chrome://tracing open."""
        events = [
            _label("process_name", 0, self._device_name),
            *(_label("thread_name", q, f"queue {q}") for q in {r.queue for r in self.records}),
            *map(_trace_event, self.records),
        ]
        with open(os.fspath(path), "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events, "displayTimeUnit": "ns"}, file)

    def __repr__(self) -> str:
        return "<Profile, not finished>" if self._rows is None else self.table()

    def _repr_html_(self) -> str:
        if self._rows is None:
            return str(card("Profile", "not finished"))
        groups, span = self._groups(), self._span()
        rows = [
            (*cells, _lane(records, span))
            for cells, (_, records) in zip(_cells(self.totals()), groups, strict=True)
        ]
        header = (*_HEADER, f"Timeline, 0 to {time_text(span)}")
        body = table(header, rows, _NUMERIC_COLUMNS) if rows else ""
        return str(card("Profile", self._overview(), body))

    def _groups(self) -> list[tuple[Total, list[Record]]]:
        by_name: dict[tuple[str, str], list[Record]] = {}
        for record in self.records:
            by_name.setdefault((record.name, record.kind), []).append(record)
        groups = [
            (Total(*key, len(rs), sum(r.seconds for r in rs), sum(r.nbytes for r in rs)), rs)
            for key, rs in by_name.items()
        ]
        return sorted(groups, key=lambda group: -group[0].seconds)

    def _span(self) -> float:
        return max((record.start + record.seconds for record in self.records), default=0.0)

    def _overview(self) -> str:
        busy = time_text(sum(record.seconds for record in self.records))
        return (
            f"{counted(len(self.records), 'command')} took {busy} within {time_text(self._span())}"
            f" on {printable(self._device_name)}"
        )


def _cells(totals: list[Total]) -> list[tuple[str, ...]]:
    whole = sum(total.seconds for total in totals) or 1.0
    return [
        (
            printable(total.name),
            total.kind,
            f"{total.calls:,}",
            time_text(total.seconds),
            time_text(total.seconds / total.calls),
            f"{total.seconds / whole:.1%}",
            size_text(total.nbytes) if total.nbytes else "",
        )
        for total in totals
    ]


def _bars(records: Iterable[Record], span: float) -> list[list[int]]:
    """The [left, right) pixel ranges that records, in order of start, cover."""
    scale = _LANE_WIDTH / span if span else 0.0
    bars: list[list[int]] = []
    for record in records:
        left = min(int(record.start * scale), _LANE_WIDTH - 1)
        right = min(max(math.ceil((record.start + record.seconds) * scale), left + 1), _LANE_WIDTH)
        if bars and left <= bars[-1][1]:
            bars[-1][1] = max(bars[-1][1], right)
        else:
            bars.append([left, right])
    return bars


def _lane(records: list[Record], span: float) -> Html:
    track = element("rect", width="100%", height="100%", fill="gray", fill_opacity=0.15)
    colour = _COLOURS[records[0].kind]
    bars = (
        element("rect", x=left, width=right - left, height=_LANE_HEIGHT, fill=colour)
        for left, right in _bars(records, span)
    )
    style = "display:block;max-width:none"
    return element("svg", track, *bars, width=_LANE_WIDTH, height=_LANE_HEIGHT, style=style)


def _label(what: str, queue: int, name: str) -> dict[str, Any]:
    return {"name": what, "ph": "M", "pid": 0, "tid": queue, "args": {"name": name}}


def _trace_event(record: Record) -> dict[str, Any]:
    return {
        "name": record.name,
        "cat": record.kind,
        "ph": "X",
        "pid": 0,
        "tid": record.queue,
        "ts": record.start * 1e6,
        "dur": record.seconds * 1e6,
        "args": {"bytes": record.nbytes},
    }


publish("kompute_c", Record, Total)
