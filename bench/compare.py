"""Measures xejit beside oneDNN, in one run, and prints each figure with its target."""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fused import fused
from host import creation, creation_beside_xehpc, runtime, simulator
from limits import LIMITS, MATMULS, VECTORS, limits, report_shares
from programs import SOURCE, Failed, bench
from report import Transcript, report, update_page
from selection import selection
from session import MAIN_GPU, Session
from speed import briefly, others, prepacked, pytorch, sensitivity, write_chart, write_times

DOCS = SOURCE / "docs"


def gpus(session: Session) -> None:
    for hw in LIMITS:
        if hw != session.hw:
            print(f"{hw}: the short set and two limits; modelled")
            session.attempt(f"{hw}, the short set", partial(briefly, session, hw))
            report_shares(session, hw, (MATMULS, VECTORS))
            if hw != "xehpc":
                session.attempt(f"{hw}, creation", partial(creation_beside_xehpc, session, hw))


def check(session: Session) -> None:
    print("oneDNN's kernels for ResNet-50 forward, mb 1, executed and compared with our reference")

    def row(hw: str, dt: str, *, v2: bool = False) -> None:
        library = session.onednn(hw, v2=v2)
        output = bench(library, session.resnet_forward(dt=dt, mb=1).split())
        report(f"{library.name} on {hw}, {dt}: passed", output.count(":PASSED"), "")

    for hw in LIMITS:
        for dt in ("bf16", "f32", "s8") if hw == session.hw else ("f16",):
            session.attempt(f"oneDNN's results on {hw} in {dt}", partial(row, hw, dt))
    session.attempt(f"oneDNN v2's results on {session.hw}", partial(row, session.hw, "bf16", v2=True))


# Each section, in order, with the page that holds its figures.
PAGES: dict[Callable[[Session], None], str] = {
    pytorch: "performance.md",
    prepacked: "performance.md",
    others: "performance.md",
    sensitivity: "performance.md",
    limits: "performance.md",
    fused: "performance.md",
    gpus: "gpus.md",
    creation: "performance.md",
    runtime: "performance.md",
    selection: "registry.md",
    simulator: "performance.md",
    check: "performance.md",
}
SECTIONS = {section.__name__: section for section in PAGES}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def expression(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is no regular expression: {error}") from error


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    add(
        "--onednn",
        type=existing,
        default=os.environ.get("XEJIT_ONEDNN"),
        help="a current libdnnl.so, from an experimental GPU build (default: $XEJIT_ONEDNN)",
    )
    add("--old-onednn", type=Path, default="libdnnl.so.2", help="oneDNN 2.6 (default: Debian's)")
    add("--shapes", type=existing, help="benchdnn's inputs/conv folder, for three of the networks")
    add(
        "--hw",
        choices=LIMITS,
        default=MAIN_GPU,
        help="the GPU to model; the gpus section has the other three",
    )
    add("--match", type=expression, default="", help="only the cases whose row or repro line matches this")
    add("--table", type=Path, help="write both libraries' modelled ms for each case to this file")
    add("--update", action="store_true", help="put the figures of the sections that run in docs/")
    options = parser.parse_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"unknown section '{name}'; expected some of {', '.join(SECTIONS)}")
    if options.update and (
        options.match or options.hw != MAIN_GPU or os.environ.get("XEJIT_SIM_TIMING_SCALE")
    ):
        parser.error("the pages hold whole runs: --update takes no --match, --hw or XEJIT_SIM_TIMING_SCALE")
    return options


def run_section(session: Session, name: str, *, updates: bool) -> bool:
    """Returns whether every row ran. Otherwise the section's page keeps the figures that it has."""
    losses = len(session.skipped) + len(session.failed)
    with contextlib.redirect_stdout(Transcript()) as transcript:
        session.attempt(name, partial(SECTIONS[name], session))
    print()
    is_whole = len(session.skipped) + len(session.failed) == losses
    if updates and is_whole:
        update_page(DOCS / PAGES[SECTIONS[name]], name, transcript.getvalue())
    elif updates:
        session.failed.append(f"{name}: rows are missing, so its figures in docs/ were not updated")
    return is_whole


def main() -> int:
    options = parse_options()
    session = Session(options.hw, options.onednn, options.old_onednn, options.shapes, options.match)
    try:
        whole = {x for x in options.sections or SECTIONS if run_section(session, x, updates=options.update)}
        if options.update and whole >= {"pytorch", "prepacked"}:
            write_chart(DOCS / "speed.svg", session.hw)
        if options.table:
            write_times(options.table)
    except (Failed, OSError) as reason:
        session.failed.append(str(reason))
    failures = session.failed + session.impossible
    for heading, lines in (("skipped", session.skipped), ("FAILED", failures)):
        for line in dict.fromkeys(lines):
            print(f"{heading}: {line}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
