"""Single matmuls that others have published for the Arc A770 and the Arc Pro B60."""

import re
from dataclasses import dataclass
from pathlib import Path

import b60
from samples import Model, Sample, positive_numbers, read_table

LARGE_OPERATIONS = 2 * 4096**3  # the A770's times are the host's, which adds some 50 microseconds


@dataclass(frozen=True)
class Figure:
    options: str
    ns: float
    operations: int


def read_figures(data: Path, gpu: str, library: str) -> list[Figure]:
    figures = []
    for place, row in read_table(data / "silicon/published.tsv", 6):
        sizes = re.fullmatch(r"--matmul --dt=\w+ (\d+)x(\d+):\d+x(\d+)", row[3])
        if row[0] == gpu and row[1].startswith(library) and sizes:
            operations = 2 * int(sizes[1]) * int(sizes[2]) * int(sizes[3])
            [value] = positive_numbers(place, row[4:5])
            figures.append(
                Figure(row[3], value * 1e3 if row[5] == "us" else operations / value / 1e3, operations)
            )
    return figures


def compare(model: Model, hw: str, figures: list[Figure], options: str, *, held_out: bool) -> list[Sample]:
    runs = model.time(hw, [figure.options.replace("--matmul", f"--matmul {options}") for figure in figures])
    names = [figure.options.removeprefix("--matmul --dt=") for figure in figures]
    return [Sample(names[i], names[i], held_out, figures[i].ns, run.ns) for i, run in runs.items()]


def compare_a770(model: Model, data: Path) -> list[Sample]:
    """PyTorch's mm, which calls oneDNN. Only the large products are fitted."""
    figures, options = read_figures(data, "A770", "torch"), "--stag=ab --wtag=ab --dtag=ab"
    small = [figure for figure in figures if figure.operations < LARGE_OPERATIONS]
    large = [figure for figure in figures if figure not in small]
    return [
        *compare(model, "xehpg", large, options, held_out=False),
        *compare(model, "xehpg", small, options, held_out=True),
    ]


def compare_b60(model: Model, data: Path) -> list[Sample]:
    """From another source than the layers that are fitted."""
    options = "--cold-cache=wei --stag=ab --wtag=ba --dtag=ab"
    model = model.scaled(clock_ghz=b60.CLOCK_FACTOR)
    return compare(model, "xe2", read_figures(data, "Pro B60", "oneDNN"), options, held_out=True)
