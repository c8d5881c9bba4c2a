"""Charts, as SVG: a plotting library takes seconds to load."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_BLUE, _GREY, _INK = "#2166ac", "#8c8c8c", "#1a1a1a"


def _svg(width: int, height: int, parts: Sequence[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">'
        f'<rect width="{width}" height="{height}" fill="white"/>{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = _INK) -> str:
    place = f'x="{x:g}" y="{y:g}" text-anchor="{anchor}" dominant-baseline="middle"'
    return f'<text {place} fill="{colour}">{escape(text)}</text>'


def _line(points: Sequence[tuple[float, float]], colour: str, more: str = "") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {more}/>'


def confusion_chart(confusion: Mapping[str, Mapping[str, int]]) -> str:
    """A row for each gold label that occurs. A cell is as dark as its share of the row."""
    left, top, width, height = 160, 60, 150, 64
    rows = {label: counts for label, counts in confusion.items() if any(counts.values())}
    verdicts = list(next(iter(confusion.values())))
    parts = [
        _text(left + width * len(verdicts) / 2, 18, "Verdict", colour=_GREY),
        _text(left - 10, top - 16, "Gold label", "end", _GREY),
        *(_text(left + width * (n + 0.5), top - 16, name) for n, name in enumerate(verdicts)),
    ]
    for row, (label, counts) in enumerate(rows.items()):
        y = top + row * height
        parts.append(_text(left - 10, y + height / 2, label, "end"))
        for column, verdict in enumerate(verdicts):
            x, share = left + column * width, counts[verdict] / sum(counts.values())
            cell = f'x="{x}" y="{y}" width="{width - 2}" height="{height - 2}"'
            figure, ink = f"{counts[verdict]:,} ({share:.0%})", "white" if share > 0.7 else _INK
            parts.append(f'<rect {cell} fill="{_BLUE}" opacity="{0.05 + 0.95 * share:.2f}"/>')
            parts.append(_text(x + width / 2, y + height / 2, figure, colour=ink))
    return _svg(left + width * len(verdicts) + 20, top + height * len(rows) + 20, parts)


def reliability_chart(series: Mapping[str, Mapping[str, Any]]) -> str:
    """Each of one or two `series` has the `bins` and `ece` of a summary's `confidence`."""
    left, top, side = 60, 40, 380

    def at(confidence: float, accuracy: float) -> tuple[float, float]:
        return left + side * confidence, top + side * (1 - accuracy)

    parts = [
        _text(left, 18, "Share of verdicts that are right; a dot's area is their number", "start"),
        _text(left + side / 2, top + side + 38, "Confidence"),
        _line([at(0, 0), at(1, 1)], _GREY, 'stroke-dasharray="4"'),
    ]
    for tick in (0, 0.2, 0.4, 0.6, 0.8, 1):
        x, y = at(tick, tick)
        parts += [_line([at(tick, 0), at(tick, 1)], "#eee"), _text(x, top + side + 16, f"{tick:g}")]
        parts += [_line([at(0, tick), at(1, tick)], "#eee"), _text(left - 8, y, f"{tick:g}", "end")]
    for number, (name, figures) in enumerate(series.items(), 1):
        colour, bins = _BLUE if number == len(series) else _GREY, figures["bins"]
        points = [at(each["confidence"], each["accuracy"]) for each in bins]
        total = sum(each["count"] for each in bins)
        parts.append(_line(points, colour, 'stroke-width="2"'))
        for (x, y), each in zip(points, bins, strict=True):
            radius = max(1.5, 14 * (each["count"] / total) ** 0.5)
            parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{colour}"/>')
        legend = f"{name}: calibration error {figures['ece']:.3f}"
        parts.append(_text(left + 10, top + 20 * number, legend, "start", colour))
    return _svg(left + side + 30, top + side + 56, parts)


def trend_chart(lines: Mapping[str, Mapping[str, Sequence[float]]]) -> str:
    """Each line has, by date or run, a share and the two ends of its interval."""
    left, top, width, height = 60, 40, 640, 300
    steps = list(dict.fromkeys(step for points in lines.values() for step in points))
    steps = sorted(steps) if len(lines) > 1 else steps
    most = math.ceil(20 * max(p[2] for points in lines.values() for p in points.values())) / 20

    def at(step: str, share: float) -> tuple[float, float]:
        return left + width * (steps.index(step) + 0.5) / len(steps), top + height * (
            1 - share / most
        )

    parts = [_text(left, 18, "Share that fails, with 95% intervals", "start")]
    for tick in range(6):
        y, share = top + height * (1 - tick / 5), f"{most * tick / 5:.0%}"
        parts += [_line([(left, y), (left + width, y)], "#eee"), _text(left - 8, y, share, "end")]
    for step in steps[:: math.ceil(len(steps) / 6)]:
        parts.append(
            _text(at(step, 0)[0], top + height + 16, step.rstrip("/")[-14:].split("/")[-1])
        )
    for number, (name, points) in enumerate(lines.items()):
        colour = f"hsl({(210 + 137 * number) % 360},65%,40%)"
        parts.append(_line([at(s, p[0]) for s, p in points.items()], colour, 'stroke-width="2"'))
        for step, (_, low, high) in points.items():
            parts.append(
                _line([at(step, low), at(step, high)], colour, 'stroke-width="4" opacity="0.3"')
            )
        parts.append(_text(left + width + 10, top + 20 * number, name[-28:], "start", colour))
    return _svg(left + width + 220, top + max(height, 20 * len(lines)) + 36, parts)
