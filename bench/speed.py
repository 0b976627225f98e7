"""The sections that set xejit's modelled kernel times beside oneDNN's, on the same tensors."""

import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import geometric_mean

from chart import draw
from programs import Cases, Failed, Library, model, only
from report import mean_ms, ratios, report_speedup, short
from session import V2, Session, xejit
from workloads import (
    CHANNELS_LAST,
    LINEAR,
    NCHW,
    Workload,
    full_set,
    other_set,
    prepacked_set,
    resnet,
    short_set,
)

CHANGED_MODELS = {"as it is": "", "launches x2": "launch_ns=2", "no batches": "dispatch_batch=0.125"}


@dataclass(frozen=True)
class Target:
    """The geometric mean to reach, and the ratio below which no case should fall."""

    mean: float
    floor: float


PREPACKED_TARGET = Target(1.2, 0.8)


def plain_target(hw: str, kind: str) -> Target:
    if hw not in ("xe2", "xehpc"):
        return Target(1, 0.75)
    return Target(1.05, 0.9) if kind == LINEAR else Target(1.15, 0.8)


@dataclass(frozen=True)
class Comparison:
    workload: Workload
    ours: Cases
    onednn: Cases

    @property
    def theirs(self) -> Cases:
        """A reference kernel is hundreds of times slower than a real one, and would swamp any mean."""
        return {key: case for key, case in self.onednn.items() if "ref" not in case.implementation.split(":")}

    @property
    def ratios(self) -> dict[str, float]:
        return ratios(self.theirs, self.ours)


@dataclass
class Results:
    """What this run has timed. Sections share workloads, and the model always gives the same time."""

    times: dict[tuple[str, Workload], Cases] = field(default_factory=dict)
    tables: dict[str, list[Comparison]] = field(default_factory=dict)

    def time(self, library: Library, workload: Workload) -> Cases:
        key = (repr(library), workload)
        if key not in self.times:
            words = [word for case in workload.cases for word in case.split()]
            self.times[key] = model(library, ["--cold-cache=wei", *words])
        return self.times[key]


RESULTS = Results()


def narrowed(workloads: Iterable[Workload], pattern: str) -> list[Workload]:
    rows = [
        replace(row, cases=tuple(case for case in row.cases if re.search(pattern, f"{row.label} {case}")))
        for row in workloads
    ]
    return [row for row in rows if row.cases]


def compare(
    session: Session, workloads: Sequence[Workload], hw: str, *, scale: str = "", v2: bool = False
) -> list[Comparison]:
    scales = ",".join(filter(None, (os.environ.get("XEJIT_SIM_TIMING_SCALE"), scale)))
    ours, theirs = (
        side.having(XEJIT_SIM_TIMING_SCALE=scales) for side in (xejit(hw), session.onednn(hw, v2=v2))
    )

    def both(workload: Workload) -> Comparison:
        return Comparison(workload, RESULTS.time(ours, workload), RESULTS.time(theirs, workload))

    with ThreadPoolExecutor(int(os.environ.get("XEJIT_JOBS") or os.cpu_count() or 1)) as pool:
        return list(pool.map(both, narrowed(workloads, session.match)))


def by_kind(rows: Sequence[Comparison]) -> dict[str, Comparison]:
    """The linear layers as one comparison, and the convolutions as one for each layout."""
    kinds = {
        kind: [row for row in rows if row.workload.kind == kind] for kind in (LINEAR, NCHW, CHANNELS_LAST)
    }
    return {
        kind if kind == LINEAR else f"convolutions, {kind}": Comparison(
            Workload(kind, kind, ()),
            {key: case for row in chosen for key, case in row.ours.items()},
            {key: case for row in chosen for key, case in row.onednn.items()},
        )
        for kind, chosen in kinds.items()
        if chosen
    }


def print_table(title: str, rows: Sequence[Comparison]) -> None:
    if not rows:
        raise Failed("no case matches --match")
    RESULTS.tables[title] = list(rows)
    print(f"  {'':<42}{'cases':>6}{'xejit ms':>10}{'oneDNN ms':>11}{'ratio':>7}{'worst':>7}")
    for row in rows:
        each = row.ratios
        count = len(each) if len(each) == len(row.ours) else f"{len(each)}/{len(row.ours)}"
        line = f"  {row.workload.label:<42}{count:>6}"
        if each:
            worst = min(each, key=each.__getitem__)
            line += f"{mean_ms(row.ours, each):>10.3g}{mean_ms(row.theirs, each):>11.3g}"
            line += f"{geometric_mean(each.values()):>7.2f}{each[worst]:>7.2f}  {short(worst).split()[-1]}"
        print(line)


def print_left_out(rows: Sequence[Comparison]) -> None:
    total = sum(len(row.ours) for row in rows)
    references = sum(len(row.onednn) - len(row.theirs) for row in rows)
    untimed = total - sum(len(row.onednn) for row in rows)
    print(
        f"  Of {total} cases, left out: {references} where oneDNN takes a reference kernel, {untimed} where it gave no time"
    )


def print_means(rows: Sequence[Comparison], hw: str, *, prepacked: bool = False) -> None:
    for label, merged in by_kind(rows).items():
        target = PREPACKED_TARGET if prepacked else plain_target(hw, merged.workload.kind)
        label += ", prepacked" if prepacked else ""
        report_speedup(label, merged.theirs, merged.ours, least=target.mean, floor=target.floor)


def pytorch(session: Session) -> None:
    print(f"PyTorch's tensors on {session.hw}, cold weights; modelled")
    rows = compare(session, full_set(session), session.hw)
    print_means(rows, session.hw)
    print_table("pytorch", rows)
    print_left_out(rows)


def prepacked(session: Session) -> None:
    print(f"Each library's own layout of weights on {session.hw}, forward, cold weights; modelled")
    rows = compare(session, prepacked_set(full_set(session)), session.hw)
    print_means(rows, session.hw, prepacked=True)
    for row in compare(session, [resnet(CHANNELS_LAST, "FWD_I").prepacked()], session.hw, v2=True):
        report_speedup("ResNet-50 mb32, channels-last, beside oneDNN's v2", only(row.theirs, V2), row.ours)
    print_table("prepacked", rows)
    print_left_out(rows)


def others(session: Session) -> None:
    print(f"Other types and shapes on {session.hw}, forward, PyTorch's layouts, cold weights; modelled")
    rows = compare(session, other_set(), session.hw)
    print_table("others", rows)
    print_left_out(rows)


def sensitivity(session: Session) -> None:
    print(f"The short set's ratios on {session.hw}, with the model changed for both libraries")
    columns = [by_kind(compare(session, short_set(), session.hw, scale=x)) for x in CHANGED_MODELS.values()]
    print(f"  {'':<30}{'cases':>6}" + "".join(f"{name:>14}" for name in CHANGED_MODELS))
    for label, unchanged in columns[0].items():
        shared = set(unchanged.ratios).intersection(*(column[label].ratios for column in columns))
        if not shared:
            raise Failed(f"oneDNN gave no time for the {label}")
        each = (column[label].ratios for column in columns)
        means = "".join(f"{geometric_mean(found[key] for key in shared):>14.2f}" for found in each)
        print(f"  {label:<30}{len(shared):>6}{means}")


def briefly(session: Session, hw: str) -> None:
    plain, packed = (compare(session, rows, hw) for rows in (short_set(), prepacked_set(short_set())))
    RESULTS.tables[hw] = plain + packed
    print_means(plain, hw)
    print_means(packed, hw, prepacked=True)
    print_left_out(plain + packed)


def write_chart(path: Path, hw: str) -> None:
    panels = {"pytorch": "PyTorch's weights", "prepacked": "Prepacked weights"}
    found = [{row.workload.label: list(row.ratios.values()) for row in RESULTS.tables[x]} for x in panels]
    rows = {label: [panel.get(label, []) for panel in found] for label in found[0]}
    title = f"xejit's modelled speed on {hw}, as a multiple of oneDNN's"
    path.write_text(draw(title, list(panels.values()), rows), encoding="utf-8")


def write_times(path: Path) -> None:
    lines = ["table\tproblem\txejit ms\toneDNN ms\toneDNN's implementation"]
    for title, rows in RESULTS.tables.items():
        for row in rows:
            for problem, ours in row.ours.items():
                theirs = row.onednn.get(problem)
                peer = f"{theirs.ms:g}\t{theirs.implementation}" if theirs else "\t"
                lines.append(f"{title}\t{problem}\t{ours.ms:g}\t{peer}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
