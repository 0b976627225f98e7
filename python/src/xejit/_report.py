"""Which operator ran where, and how often data crossed between the host and the device."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

Place = Literal["xejit", "pytorch"]


@dataclass(frozen=True)
class Placement:
    place: Place
    operators: tuple[str, ...]
    """ATen names. Those after the first were fused into it."""


@dataclass(eq=False)
class Report:
    placements: list[Placement] = field(default_factory=list)
    uploads: int = 0
    downloads: int = 0

    def counts(self, place: Place) -> Counter[str]:
        """How often each operator ran there. A fused one reads "convolution+relu"."""
        return Counter("+".join(each.operators) for each in self.placements if each.place == place)

    def __str__(self) -> str:
        places: tuple[Place, ...] = ("xejit", "pytorch")
        lines = [
            f"{place:8}{count:4}  {name}"
            for place in places
            for name, count in self.counts(place).most_common()
        ]
        return "\n".join([*lines, f"{self.uploads} copies to the device, {self.downloads} back"])


open_reports: list[Report] = []


@contextmanager
def report() -> Iterator[Report]:
    """Records the compiled graphs and xejit functions that run inside the block, on any thread."""
    opened = Report()
    open_reports.append(opened)
    try:
        yield opened
    finally:
        open_reports.remove(opened)


def record(place: Place, *operators: str) -> None:
    for each in open_reports:
        each.placements.append(Placement(place, operators))
