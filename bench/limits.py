"""xejit's modelled speed as a share of the hardware's limits. A share past 100% is a fault of the model."""

from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

from programs import Case, Failed, Library, model
from report import report, short
from session import Session, xejit
from workloads import INPUTS


@dataclass(frozen=True)
class Limits:
    operations: float  # a second, of 16-bit dpas
    bytes: float  # a second, of memory


LIMITS = {
    "xe2": Limits(20 * 2048 * 2.85e9, 456e9),
    "xehpc": Limits(64 * 4096 * 1.6e9, 1000e9),
    "xe3": Limits(12 * 2048 * 2.5e9, 150e9),
    "xehpg": Limits(32 * 2048 * 2.4e9, 560e9),
}
LINEAR = "--matmul --dt=bf16 --stag=ab --wtag=ba --dtag=ab"
CHANNELS_LAST = "--conv --dir=FWD_I --dt=bf16 --stag=axb --dtag=axb"
NCHW = "--conv --dir=FWD_I --dt=bf16 --stag=abx --wtag=abx --dtag=abx"
GROUP_NORM = "--gnorm --dir=FWD_I --dt=bf16 --flags=CH"


@dataclass(frozen=True)
class Row:
    label: str
    options: str
    inputs: str
    on_dpas: bool = False


MATMULS = Row("large linear layers", LINEAR, "large_matmuls", on_dpas=True)
VECTORS = Row("matrix-vector products", "--matmul --dt=f16", "matrix_vector")
ROWS = (
    MATMULS,
    Row("large convolutions, NCHW", NCHW, "large_convolutions", on_dpas=True),
    Row(
        "large convolutions, channels-last", f"{CHANNELS_LAST} --wtag=axb", "large_convolutions", on_dpas=True
    ),
    VECTORS,
    Row("large depthwise 3x3, NCHW", NCHW, "large_depthwise"),
    Row("large depthwise 3x3, channels-last", f"{CHANNELS_LAST} --wtag=abdec", "large_depthwise"),
    Row("large GroupNorm, NCHW", f"{GROUP_NORM} --tag=abx", "large_group_norms"),
    Row("large GroupNorm, channels-last", f"{GROUP_NORM} --tag=axb", "large_group_norms"),
)


def shares(case: Case, hw: str) -> tuple[float, float]:
    """As percentages of the dpas peak, and of memory's bandwidth."""
    limit = LIMITS[hw]
    return 1e5 * case.operations / limit.operations / case.ms, 1e5 * case.bytes / limit.bytes / case.ms


def report_share(session: Session, label: str, library: Library, row: Row, *, least: float = 0) -> None:
    hw = library.environment["XEJIT_SIM_HW"]
    cases = model(library, ["--cold-cache=all", *row.options.split(), f"--batch={INPUTS / row.inputs}"])
    if not cases:
        raise Failed(f"{library.name} gave no time")
    both = {problem: shares(case, hw) for problem, case in cases.items()}
    impossible = [
        f"{library.name} is modelled at {share:.1f}% of {limit} on {hw}: {short(problem)}"
        for problem, pair in both.items()
        for share, limit in zip(pair, ("the dpas peak", "memory's bandwidth"), strict=True)
        if share > 100
    ]
    session.impossible += impossible
    if impossible:
        print(f"  {label:<58}no figure: the model passes a limit in {len(impossible)} of {len(cases)} cases")
        return
    each = [of_peak if row.on_dpas else of_memory for of_peak, of_memory in both.values()]
    note = f"{min(each):.1f} to {max(each):.1f}%, {len(each)} cases"
    report(label, geometric_mean(each), "%", least=least, note=note)


def report_shares(session: Session, hw: str, rows: tuple[Row, ...]) -> None:
    peak = LIMITS[hw]

    def onednn(row: Row) -> None:
        report_share(session, "  oneDNN's", session.onednn(hw), row)

    for row in rows:
        limit = f"{peak.operations / 1e12:.1f} TFLOP/s" if row.on_dpas else f"{peak.bytes / 1e9:.0f} GB/s"
        least = 92 if (row, hw) == (MATMULS, "xe2") else 0
        ours = partial(report_share, session, f"{row.label}, of {limit}", xejit(hw), row, least=least)
        session.attempt(f"{hw}, {row.label}", ours)
        if row in (MATMULS, VECTORS):
            session.attempt(f"{hw}, oneDNN's {row.label}", partial(onednn, row))


def limits(session: Session) -> None:
    print(f"Shares of the hardware's limits on {session.hw}, every tensor cold; modelled")
    report_shares(session, session.hw, ROWS)
    square, fusion = "4096x4096:4096x4096", "--bia-dt=bf16 --attr-post-ops=gelu_erf+add:bf16:3"
    words = f"--cold-cache=all {LINEAR} {square} {fusion} {square}".split()
    bare, fused = model(xejit(session.hw), words).values()
    report("4096^3 with bias, GELU and a residual, over bare", fused.ms / bare.ms, "x", most=1.1)
