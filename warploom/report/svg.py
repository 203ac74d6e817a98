"""Bar and line charts as SVG, for the report and as images that stand alone.

Horizontal positions are percentages, so a chart fills any width while its text keeps its size.
templates/charts.css colours the marks, and page.js shows a mark's `data-tip` when it is pointed at.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from warploom.formatting import counted, percent

_CHARACTER = 7  # about the width of one in a label, in pixels
_NARROWEST = 280  # a histogram's width on a phone, where its labels must still fit
_LOG_FROM = 2000  # tallest bar over shortest, beyond which the shortest would not show
_MOST_DOTS = 40  # on a line; with more points, only the one pointed at has a dot
_ROW = 24  # the height of a horizontal bar and its gap
_IMAGE_WIDTH, _IMAGE_MARGIN, _IMAGE_HEADING = 760, 24, 48


class Chart(NamedTuple):
    plot: Element
    left: int  # pixels that the labels need to the left of the plot
    height: int

    def inline(self) -> str:
        """Markup for a page that has charts.css. All text in it is escaped."""
        return tostring(self.plot, "unicode")

    def image(self, title: str) -> str:
        """A whole SVG file."""
        size = {"width": _IMAGE_WIDTH, "height": self.height + _IMAGE_HEADING + _IMAGE_MARGIN}
        root = Element("svg", xmlns="http://www.w3.org/2000/svg")
        root.attrib |= {name: str(pixels) for name, pixels in size.items()}
        _add(root, "style", "", (files(__package__) / "templates/charts.css").read_text("utf-8"))
        _add(root, "rect", fill="white", **size)
        _add(root, "text", "image-title", title, x=_IMAGE_MARGIN, y=_IMAGE_HEADING - 18)
        left = _IMAGE_MARGIN + self.left
        place = {"x": left, "y": _IMAGE_HEADING, "width": _IMAGE_WIDTH - left - _IMAGE_MARGIN}
        _add(root, "svg", overflow="visible", **place).append(self.plot)
        return tostring(root, "unicode")


class Point(NamedTuple):
    x: int
    y: float
    tip: str
    crossed: bool = False


def histogram(bins: Mapping[str, int], axis: str, height: int = 240) -> Chart:
    """Vertices by range, such as "4–7". The axis names the lower end of each range."""
    counts = [count for count in bins.values() if count] or [1]
    if max(counts) > _LOG_FROM * min(counts):
        powers = range(math.ceil(math.log10(max(counts))) + 1)
        ticks = {float(10**power): f"{10**power:,}" for power in powers}
        frame = _Frame(ticks, height, f"{axis} (counts on a log scale)", log=True)
    else:
        frame = _Frame(_ticks(0, max(counts), whole=True), height, axis)
    ends = [name.partition("–")[0] for name in bins]
    stride = math.ceil(len(bins) * _CHARACTER * (max(map(len, ends)) + 1) / _NARROWEST)
    width = 1 / len(bins)
    for at, (name, count) in enumerate(bins.items()):
        if at % stride == 0:
            frame.label(at * width, ends[at])
        tip = f"{axis.capitalize()} {name}\n{counted(count, 'vertex', 'vertices')}"
        mark = frame.mark(at * width, (at + 1) * width, tip)
        top = min(frame.y(count), frame.bottom - 1) if count else frame.bottom
        across = {"x": _part((at + 0.05) * width), "width": _part(0.9 * width)}
        _add(mark, "rect", "column", y=top, height=frame.bottom - top, rx=2, **across)
    return frame.chart()


def line(
    points: Sequence[Point], margin: float, axis: str = "", height: int = 220, shares: bool = False
) -> Chart:
    """Two or more points by rising x. The y axis spans `margin` each way from the last of them.

    That is to make noise look flat. `shares` labels the y axis in percent.
    """
    first, last = points[0], points[-1]
    values = [*(point.y for point in points), last.y + margin]
    # Figures that are never negative get no negative labels.
    values.append(last.y - margin if min(values) < 0 else max(last.y - margin, 0))
    whole = not shares and all(point.y == int(point.y) for point in points)
    frame = _Frame(_ticks(min(values), max(values), whole, shares), height, axis)

    def across(x: float) -> float:
        return (x - first.x) / (last.x - first.x)

    for x, label in _ticks(first.x, last.x, whole=True).items():
        if first.x <= x <= last.x:
            frame.label(across(x), label)
    # A polyline takes no percentages, so it lies in a box of its own that is stretched.
    box = _add(frame.plot, "svg", viewBox=f"0 0 100 {height}", preserveAspectRatio="none")
    path = " ".join(f"{100 * across(point.x):.2f},{frame.y(point.y)}" for point in points)
    _add(box, "polyline", points=path)
    borders = [0, *(across((a.x + b.x) / 2) for a, b in pairwise(points)), 1]
    for point, (start, stop) in zip(points, pairwise(borders), strict=True):
        mark = frame.mark(start, stop, point.tip)
        spot = _add(mark, "svg", "spot", x=_part(across(point.x)), y=frame.y(point.y))
        if point.crossed:
            _add(spot, "path", "cross", d="M-4-4l8 8m0-8l-8 8")
        else:
            _add(spot, "circle", "few" if len(points) <= _MOST_DOTS else "many", r=3)
    return frame.chart()


class Series(NamedTuple):
    """Two or more values by period, none of them negative."""

    steps: Sequence[int]  # rising
    names: Sequence[str]
    values: Sequence[float]
    tips: Sequence[str]
    band: tuple[Sequence[float], Sequence[float]] | None = None  # low and high
    dashed: Sequence[float] = ()  # a second line, to compare with


def over_time(series: Series, top: float, shares: bool, height: int = 150) -> Chart:
    """The y axis runs from 0 to `top` or a little more. The band is cut off there."""
    ticks = _ticks(0, top or 1, whole=not shares, shares=shares)
    frame, steps = _Frame(ticks, height, ""), series.steps
    across = [(step - steps[0]) / (steps[-1] - steps[0]) for step in steps]

    def path(values: Sequence[float]) -> list[str]:
        heights = (frame.y(min(value, max(ticks))) for value in values)
        return [f"{100 * x:.2f},{y}" for x, y in zip(across, heights, strict=True)]

    box = _add(frame.plot, "svg", "series", viewBox=f"0 0 100 {height}", preserveAspectRatio="none")
    if series.band:
        low, high = map(path, series.band)
        _add(box, "polygon", "band", points=" ".join(high + low[::-1]))
    if series.dashed:
        _add(box, "polyline", "dashed", points=" ".join(path(series.dashed)))
    _add(box, "polyline", points=" ".join(path(series.values)))
    labels = {"first": 0, "last": -1}
    middle = min(range(len(steps)), key=lambda at: abs(across[at] - 0.5))
    if abs(across[middle] - 0.5) < 0.1 and len(series.names[0]) < 9:  # else they would touch
        labels["below"] = middle
    for style, at in labels.items():
        _add(frame.plot, "text", style, series.names[at], x=_part(across[at]), y=frame.bottom + 14)
    borders = pairwise([0, *((a + b) / 2 for a, b in pairwise(across)), 1])
    for x, value, tip, strip in zip(across, series.values, series.tips, borders, strict=True):
        spot = _add(frame.mark(*strip, tip), "svg", "spot", x=_part(x), y=frame.y(value))
        _add(spot, "circle", "many", r=2)
    return frame.chart()


def share_bars(shares: Sequence[tuple[str, float]]) -> Chart:
    """A row for each name, with its share as a bar and as a figure."""
    plot = Element("svg", {"class": "plot", "height": str(_ROW * len(shares))})
    longest = max(share for _, share in shares) / 0.9 or 1  # the rest is room for the figure
    for row, (name, share) in enumerate(shares):
        middle, end = _ROW * row + _ROW // 2, _part(share / longest)
        _add(plot, "text", "left", name, x=-8, y=middle)
        _add(plot, "rect", "column", y=middle - 9, width=end, height=18, rx=2)
        _add(plot, "text", "", percent(share), x=end, dx=6, y=middle)
    return Chart(plot, _room_for(name for name, _ in shares), _ROW * len(shares))


class _Frame:
    """A plot's axes: grid lines at the labelled `ticks`, and room below for x labels."""

    def __init__(
        self, ticks: Mapping[float, str], height: int, axis: str, log: bool = False
    ) -> None:
        self.plot = Element("svg", {"class": "plot", "height": str(height)})
        self.top, self.bottom = 8, height - (40 if axis else 22)
        self._height, self._left = height, _room_for(ticks.values())
        self._scale: Callable[[float], float] = math.log10 if log else float
        # A log scale starts at a half, so that a count of one has a bar.
        self._low, self._high = map(self._scale, (0.5 if log else min(ticks), max(ticks)))
        for value, label in ticks.items():
            _add(self.plot, "line", x2="100%", y1=self.y(value), y2=self.y(value))
            _add(self.plot, "text", "left", label, x=-8, y=self.y(value))
        if axis:
            _add(self.plot, "text", "below", axis, x="50%", y=height - 8)

    def y(self, value: float) -> float:
        risen = (self._scale(value) - self._low) / (self._high - self._low)
        return round(self.bottom - risen * (self.bottom - self.top), 1)

    def label(self, across: float, text: str) -> None:
        _add(self.plot, "text", "below", text, x=_part(across), y=self.bottom + 14)

    def mark(self, start: float, stop: float, tip: str) -> Element:
        """A group that shows `tip` when the pointer is anywhere in this strip of the plot."""
        mark = SubElement(self.plot, "g", {"data-tip": tip})
        _add(mark, "rect", "strip", x=_part(start), width=_part(stop - start), height=self.bottom)
        return mark

    def chart(self) -> Chart:
        return Chart(self.plot, self._left, self._height)


def _ticks(low: float, high: float, whole: bool, shares: bool = False) -> dict[float, str]:
    """Up to six round numbers that span a range, with their labels."""
    least = max((high - low) / 4, 1 if whole else 1e-9)
    power = math.floor(math.log10(least))
    step = next(size for n in (1, 2, 5, 10) if (size := n * 10.0**power) >= least * (1 - 1e-9))
    first = math.floor(low / step + 1e-9)
    values = [n * step for n in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
    decimals = max(0, -math.floor(math.log10(step) + 1e-9) - 2 * shares)
    return {value: f"{value:,.{decimals}{'%' if shares else 'f'}}" for value in values}


def _room_for(labels: Iterable[str]) -> int:
    return 8 + _CHARACTER * max(map(len, labels))


def _part(share: float) -> str:
    return f"{100 * share:.2f}%"


def _add(
    parent: Element, tag: str, style: str = "", text: str = "", /, **settings: object
) -> Element:
    """A new child. `style` is its class in charts.css."""
    child = SubElement(parent, tag, {"class": style} if style else {})
    child.attrib |= {
        name: f"{value:g}" if isinstance(value, float) else str(value)
        for name, value in settings.items()
    }
    child.text = text
    return child
