"""Errors as tables, and as a scatter plot."""

from collections.abc import Mapping, Sequence
from html import escape
from math import log10
from statistics import median

from samples import Sample

COLOURS = ("#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73")
DECADES, DECADE, MARGIN = 4, 70, 56  # each axis spans this many powers of ten, of this many pixels
SIDE = DECADES * DECADE


def families(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    return {name: [x for x in samples if x.family == name] for name in sorted({x.family for x in samples})}


def print_summary(title: str, samples: Sequence[Sample]) -> None:
    print(f"\n{title:44} {'cases':>6} {'median error':>13} {'90% within':>11} {'median ratio':>13}")
    for held_out in (False, True):
        half = [sample for sample in samples if sample.held_out == held_out]
        for name, part in [*families(half).items(), *([("all", half)] if half else [])]:
            errors = sorted(abs(sample.ratio - 1) for sample in part)
            print(
                f"  {'held out' if held_out else 'fitted':9}{name:33} {len(part):6} {median(errors):13.1%} "
                f"{errors[round(0.9 * (len(part) - 1))]:11.1%} {median(x.ratio for x in part):13.2f}"
            )


def print_each(title: str, samples: Sequence[Sample]) -> None:
    print(f"\n{title:44} {'real us':>10} {'modelled':>10} {'ratio':>7}")
    for x in samples:
        print(f"  {x.family:42} {x.real_ns / 1e3:10.1f} {x.modelled_ns / 1e3:10.1f} {x.ratio:7.2f}")


def table(results: Mapping[str, Sequence[Sample]]) -> str:
    rows = [
        f"{title}\t{x.family}\t{x.problem}\t{int(x.held_out)}\t{x.real_ns:.0f}\t{x.modelled_ns:.0f}\n"
        for title, samples in results.items()
        for x in samples
    ]
    return "".join(["set\tfamily\tproblem\theld_out\treal_ns\tmodelled_ns\n", *rows])


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def panel(title: str, samples: Sequence[Sample]) -> list[str]:
    lowest = int(log10(min(sample.real_ns for sample in samples)))

    def position(ns: float) -> float:
        return min(max(log10(ns) - lowest, 0), DECADES) * DECADE

    band = log10(1.25) * DECADE
    parts = [text(SIDE / 2, -10, title), text(SIDE / 2, SIDE + 32, "on hardware")]
    parts.append(f'<g transform="translate(-44 {SIDE / 2}) rotate(-90)">{text(0, 0, "modelled")}</g>')
    for decade in range(DECADES + 1):
        at, (unit, zeros) = decade * DECADE, divmod(lowest + decade, 3)
        label = f"{10**zeros} {('ns', 'µs', 'ms', 's')[unit]}"
        parts.append(f'<path d="M{at} 0v{SIDE}M0 {at}h{SIDE}" stroke="#ddd"/>')
        parts += [text(at, SIDE + 15, label), text(-4, SIDE - at + 4, label, "end")]
    corners = f"M0 {SIDE}V{SIDE - band:.1f}L{SIDE - band:.1f} 0H{SIDE}V{band:.1f}L{band:.1f} {SIDE}Z"
    parts.append(f'<path d="{corners}" fill="#0001"/>')
    for row, (name, part) in enumerate(families(samples).items()):
        dots = "".join(
            f'<circle cx="{position(x.real_ns):.0f}" cy="{SIDE - position(x.modelled_ns):.0f}" r="1.5"/>'
            for x in part
        )
        label = text(6, 14 + 13 * row, f"● {name}", "start")
        parts.append(f'<g fill="{COLOURS[row % len(COLOURS)]}">{label}<g fill-opacity=".6">{dots}</g></g>')
    return parts


def plot(results: Mapping[str, Sequence[Sample]]) -> str:
    """A panel for each set's held-out half, two to a row."""
    halves = {title: [x for x in samples if x.held_out] for title, samples in results.items()}
    panels = [panel(title, half) for title, half in halves.items() if half]
    pitch = SIDE + 1.5 * MARGIN
    size = f'width="{2 * pitch:.0f}" height="{(len(panels) + 1) // 2 * pitch:.0f}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, parts in enumerate(panels):
        x, y = MARGIN + index % 2 * pitch, MARGIN / 2 + index // 2 * pitch
        lines += [f'<g transform="translate({x:.0f} {y:.0f})">', *parts, "</g>"]
    return "\n".join([*lines, "</svg>\n"])
