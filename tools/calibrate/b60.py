"""Xe2 against bf16 linear layers that vLLM timed on an Arc Pro B60."""

import random
from dataclasses import dataclass
from pathlib import Path

from samples import Model, Sample, positive_numbers, read_table

CLOCK_FACTOR = 0.842  # 2.4 GHz, against the B580's 2.85
LEAST_MS = 0.1  # shorter times are mostly the host's


@dataclass(frozen=True)
class Layer:
    m: int
    n: int
    k: int
    ms: float
    held_out: bool

    @property
    def problem(self) -> str:
        return f"{self.m}x{self.k}:{self.k}x{self.n}"

    @property
    def family(self) -> str:
        bands = ((1, "1 row"), (16, "2 to 16 rows"), (256, "32 to 256 rows"), (1024, "384 to 1024 rows"))
        return next((name for most, name in bands if self.m <= most), "2048 rows or more")


def read_layers(data: Path, count: int) -> list[Layer]:
    """A seeded sample of each half. A half has every row count of its (n, k) pairs."""
    rows = [positive_numbers(place, row[:4]) for place, row in read_table(data / "silicon/b60-linear.tsv", 4)]
    generator = random.Random(1)
    pairs = sorted({(n, k) for _, n, k, _ in rows})
    held_out = set(generator.sample(pairs, len(pairs) // 2))
    layers = [Layer(int(m), int(n), int(k), ms, (n, k) in held_out) for m, n, k, ms in rows if ms > LEAST_MS]
    generator.shuffle(layers)
    return [layer for half in (False, True) for layer in [x for x in layers if x.held_out == half][:count]]


def compare(model: Model, layers: list[Layer]) -> list[Sample]:
    options = "--matmul --cold-cache=wei --dt=bf16 --stag=ab --wtag=ba --dtag=ab"
    runs = model.scaled(clock_ghz=CLOCK_FACTOR).time(
        "xe2", [f"{options} {layer.problem}" for layer in layers]
    )
    timed = [(layers[index], run) for index, run in runs.items()]
    return [Sample(x.family, x.problem, x.held_out, x.ms * 1e6, run.ns) for x, run in timed]
