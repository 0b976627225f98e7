"""An SVG strip chart of speed ratios: a row for each group, a panel for each peer, a dot for each case."""

from collections.abc import Mapping, Sequence
from html import escape
from math import log2
from statistics import geometric_mean

LABELS, PANEL, GAP, TOP, ROW = 270, 300, 30, 64, 16
TICKS = (0.25, 0.5, 1, 2, 4, 8)


def position(panel: int, ratio: float) -> float:
    low, high = TICKS[0], TICKS[-1]
    return LABELS + panel * (PANEL + GAP) + PANEL * log2(min(max(ratio, low), high) / low) / log2(high / low)


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}" stroke-width="{width}"/>'


def draw(title: str, panels: Sequence[str], rows: Mapping[str, Sequence[Sequence[float]]]) -> str:
    width, bottom = LABELS + len(panels) * (PANEL + GAP), TOP + ROW * len(rows)
    parts = [f'<rect width="{width}" height="{bottom + 48}" fill="white"/>', text(width / 2, 18, title)]
    for panel, name in enumerate(panels):
        parts.append(text(LABELS + panel * (PANEL + GAP) + PANEL / 2, 42, name))
        for tick in TICKS:
            x = position(panel, tick)
            parts += [
                upright(x, TOP - 12, bottom, "#555" if tick == 1 else "#ddd"),
                text(x, bottom + 14, f"{tick:g}"),
            ]
    for row, (label, by_panel) in enumerate(rows.items()):
        y = TOP + ROW * row
        parts.append(text(LABELS - 12, y + 4, label, "end"))
        for panel, ratios in enumerate(by_panel):
            dots = "".join(f'<circle cx="{position(panel, ratio):.0f}" cy="{y}" r="3"/>' for ratio in ratios)
            parts.append(f'<g fill="#0068b5" fill-opacity="0.4">{dots}</g>')
            if ratios:
                parts.append(upright(position(panel, geometric_mean(ratios)), y - 7, y + 7, "#d55e00", 3))
    parts.append(
        text(
            width / 2,
            bottom + 38,
            "A dot is a layer, held to the axis's range; the bar is the geometric mean.",
        )
    )
    size = f'width="{width}" height="{bottom + 48}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
            *parts,
            "</svg>\n",
        ]
    )
