"""A time from hardware beside the model's time for the same oneDNN kernel."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from pathlib import Path

import programs


class BadInput(Exception):
    """A data file is not what it should be."""


@dataclass(frozen=True)
class Sample:
    family: str
    problem: str
    held_out: bool
    real_ns: float
    modelled_ns: float

    @property
    def ratio(self) -> float:
        return self.modelled_ns / self.real_ns


@dataclass(frozen=True)
class Launch:
    groups: int
    threads: tuple[int, ...]  # of a work-group, in each dimension
    registers: int
    ns: float


@dataclass(frozen=True)
class Run:
    implementation: str
    ns: float
    launches: Sequence[Launch]


def parse_launch(line: str) -> Launch:
    fields = dict(word.split("=") for word in line.split(",")[2:])
    x, y, z = map(int, fields["local"].split("x"))
    groups = prod(map(int, fields["groups"].split("x")))
    return Launch(groups, (x // int(fields["simd"]), y, z), int(fields["regs"]), float(fields["modelled_ns"]))


@dataclass(frozen=True)
class Model:
    """The oneDNN at `library`, on the timing model with its parameters times `factors`."""

    library: Path
    factors: Mapping[str, float] = field(default_factory=dict)

    def scaled(self, **factors: float) -> "Model":
        products = {name: factor * self.factors.get(name, 1) for name, factor in factors.items()}
        return Model(self.library, {**self.factors, **products})

    def time(self, hw: str, cases: Sequence[str], **variables: str) -> dict[int, Run]:
        """By index in `cases`, each of which is xejit-bench's options and one problem. Failures are named."""
        environment = {
            "XEJIT_SIM_HW": hw,
            "XEJIT_SIM_LAUNCHES": "1",
            "XEJIT_SIM_TIMING_SCALE": ",".join(f"{name}={factor}" for name, factor in self.factors.items()),
            **variables,
        }
        words = ["--mode=F", "--perf-template=time|%idx%|%impl%|%-time%"]
        words += [word for case in cases for word in ["--reset", *case.split()]]
        library = programs.Library("oneDNN", self.library, environment)
        output = programs.bench(library, words, cases_may_fail=True)
        runs, launches = {}, []
        for line in output.splitlines():
            if line.startswith("launch,"):
                launches.append(parse_launch(line))
            elif line.startswith("time|"):
                _, number, implementation, ms = line.split("|")
                # The first half are those of the run that warms L3.
                runs[int(number)] = Run(implementation, float(ms) * 1e6, launches[len(launches) // 2 :])
                launches = []
            elif programs.failed_cases(line):
                launches = []
        if cases and not runs:
            raise programs.Failed("\n  ".join(["oneDNN gave no time", *programs.failed_cases(output)[:1]]))
        for index in sorted(set(range(len(cases))) - set(runs)):
            print(f"  left out, as oneDNN gave no time on {hw}: {cases[index]}", file=sys.stderr)
        return runs


def read_table(path: Path, columns: int) -> list[tuple[str, list[str]]]:
    """The rows after the header, each with its place for an error message."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    rows = [
        (f"{path}:{number}", line.split("\t")) for number, line in enumerate(lines[1:], 2) if line.strip()
    ]
    for place, row in rows:
        if len(row) < columns:
            raise BadInput(f"{place}: expected {columns} columns, with tabs between them")
    if not rows:
        raise BadInput(f"{path}: no row follows the header")
    return rows


def positive_numbers(place: str, words: Sequence[str]) -> list[float]:
    try:
        numbers = [float(word) for word in words]
    except ValueError as error:
        raise BadInput(f"{place}: {error}") from error
    if not all(number > 0 for number in numbers):
        raise BadInput(f"{place}: expected positive numbers, not {' '.join(words)}")
    return numbers
