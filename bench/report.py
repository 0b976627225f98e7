"""Prints figures beside their targets, and puts them in the manual's pages."""

import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean

from programs import Cases, Failed


def report(label: str, value: float, unit: str, *, least: float = 0, most: float = 0, note: str = "") -> None:
    verdict = ""
    if least or most:
        met = value >= least if least else value <= most
        verdict = f"{'met' if met else 'MISSED'} ({'>=' if least else '<='} {least or most:g})"
    decimals = 0 if value >= 1000 or isinstance(value, int) else 1 if value >= 10 else 2
    print(f"  {label:<58}{value:>9.{decimals}f} {unit:<4}{verdict:<18}{note}".rstrip())


def mean_ms(cases: Cases, keys: Iterable[str]) -> float:
    return geometric_mean(cases[key].ms for key in keys)


def ratios(theirs: Cases, ours: Cases) -> dict[str, float]:
    return {key: case.ms / ours[key].ms for key, case in theirs.items() if key in ours}


def short(problem: str) -> str:
    """A repro line without the names of its options, or those options that a whole section shares."""
    bare = re.sub(
        r"--(conv|matmul|gnorm|(engine|mode|cold-cache|dtag)=\S+) |--\w+=|(?<=\d)n\S*$", "", problem
    )
    return re.sub(r"\b([a-z]\w+):\1(:\1)?\b", r"\1", bare)


def report_speedup(label: str, theirs: Cases, ours: Cases, *, least: float = 0, floor: float = 0) -> None:
    each = ratios(theirs, ours)
    if not each:
        raise Failed("no case ran with the expected implementation on both sides")
    count = f"{len(each)} cases" if len(each) == len(ours) else f"{len(each)} of {len(ours)} cases"
    times = f"{mean_ms(ours, each):.3g} ms against {mean_ms(theirs, each):.3g} ms, {count}"
    report(label, geometric_mean(each.values()), "x", least=least, note=times)
    worst = min(each, key=each.__getitem__)
    report("  worst", each[worst], "x", least=floor, note=short(worst))


class Transcript(io.StringIO):
    """Keeps what is printed, and shows it too."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def update_page(page: Path, section: str, figures: str) -> None:
    block = re.compile(rf"(<!-- {section} -->\n```text\n).*?(```)", re.DOTALL)
    text, count = block.subn(lambda found: found[1] + figures + found[2], page.read_text(encoding="utf-8"))
    if count != 1:
        raise Failed(f"{page} has {count} text blocks under '<!-- {section} -->': expected one")
    page.write_text(text, encoding="utf-8")
