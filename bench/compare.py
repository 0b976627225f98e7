"""Measures xejit beside oneDNN, in one run, and prints each figure with its target."""

import argparse
import contextlib
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from chart import draw
from programs import (
    ON_INTEL_DRIVER,
    SOURCE,
    Case,
    Cases,
    Failed,
    Library,
    Unavailable,
    bench,
    measure,
    model,
    only,
    program,
    run,
)

XEJIT = Library("xejit")
INPUTS = SOURCE / "bench" / "inputs"
RESNET = "--batch=shapes_resnet_50_v1_5"
LAUNCH_MS = 0.0011
DEFAULT_JIT, V2 = "jit:ir", "jit:ir_v2"
# Operations a second of 16-bit dpas, and bytes a second of memory.
PEAKS = {
    "xehpc": (64 * 4096 * 1.6e9, 1000e9),
    "xe2": (20 * 2048 * 2.85e9, 456e9),
    "xe3": (12 * 2048 * 2.5e9, 150e9),
    "xehpg": (32 * 2048 * 2.4e9, 560e9),
}
# The GPUs of the gpus section, and the percentage of the peak that a large f16 matmul should reach, if any.
MATMUL_TARGETS = {"xe2": 70, "xe3": 0, "xehpg": 60}


@dataclass
class Session:
    options: argparse.Namespace
    skipped: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    def attempt(self, name: str, row: Callable[[], None]) -> None:
        try:
            row()
        except Unavailable as reason:
            self.skipped.append(f"{name}: {reason}")
        except Failed as reason:
            self.failed.append(f"{name}: {reason}")

    def current(self, *, v2: bool = False) -> Library:
        if not self.options.onednn:
            raise Unavailable("needs a current oneDNN: pass --onednn=PATH/libdnnl.so")
        variables = {"ONEDNN_EXPERIMENTAL_GPU_CONV_V2": str(int(v2))}
        return Library("oneDNN v2" if v2 else "oneDNN default", self.options.onednn, variables)

    def debian(self) -> Library:
        return Library("oneDNN 2.6", self.options.old_onednn)

    def layers(self, *, types: str, mb: int) -> str:
        match = f"--match={self.options.match} " if self.options.match else ""
        return f"--conv {match}--dir=FWD_I --dt={types} --mb={mb} {RESNET}"


def report(label: str, value: float, unit: str, *, least: float = 0, most: float = 0, note: str = "") -> None:
    verdict = ""
    if least or most:
        met = value >= least if least else value <= most
        verdict = f"{'met' if met else 'MISSED'} ({'>=' if least else '<='} {least or most:g})"
    print(
        f"  {label:<58}{value:>9.{0 if value >= 100 or isinstance(value, int) else 2}f} {unit:<4}{verdict:<18}{note}".rstrip(),
        flush=True,
    )


def ratios(numerators: Cases, denominators: Cases) -> dict[str, float]:
    found = {key: case.ms / denominators[key].ms for key, case in numerators.items() if key in denominators}
    if not found:
        raise Failed("no case ran with the expected implementation on both sides")
    return found


def mean_ms(cases: Cases, keys: Iterable[str]) -> float:
    return geometric_mean(cases[key].ms for key in keys)


def share_of_peak(case: Case, hw: str) -> float:
    """As a percentage, for 16-bit dpas."""
    return 1e5 * case.operations / PEAKS[hw][0] / case.ms


def short(problem: str) -> str:
    bare = re.sub(r"--(conv|matmul|gnorm|engine=\S+|mode=\S+) |--\w+=|(?<=\d)n\S*$", "", problem)
    return re.sub(r"\b([a-z]\w+):\1(:\1)?\b", r"\1", bare)


def report_speedup(label: str, theirs: Cases, ours: Cases, *, least: float = 0, floor: float = 0) -> None:
    each = ratios(theirs, ours)
    times = f"{mean_ms(ours, each):.3g} ms against {mean_ms(theirs, each):.3g} ms, {len(each)} cases"
    report(label, geometric_mean(each.values()), "x", least=least, note=times)
    worst = min(each, key=each.__getitem__)
    report("  worst", each[worst], "x", least=floor, note=short(worst))


def creation(session: Session) -> None:
    print("Kernel creation: ResNet-50 forward, bf16, mb 32, nothing cached; CPU time")
    words = session.layers(types="bf16", mb=32)
    ours = measure(XEJIT, "create", 9, words)
    report("xejit, without loading", mean_ms(ours, ours), "ms")
    report("the first creation of a process", next(iter(ours.values())).first_ms, "ms")
    report("peak memory of a compilation", max(case.peak_mib for case in ours.values()), "MiB", most=4)

    def uncached(library: Library) -> Library:
        return library.having(ONEDNN_PRIMITIVE_CACHE_CAPACITY="0", DNNL_PRIMITIVE_CACHE_CAPACITY="0")

    def beside_debian() -> None:
        loaded = measure(XEJIT, "create", 9, words, on_intel_driver=True)
        theirs = measure(uncached(session.debian()), "create", 1, words, on_intel_driver=True)
        report_speedup(
            "beside oneDNN 2.6, loading on Intel's driver", only(theirs, DEFAULT_JIT), loaded, least=480
        )

    def beside_current(name: str) -> None:
        library = uncached(session.current(v2=name == V2))
        theirs = only(measure(library, "create", 3, words), name)
        report_speedup(f"beside {library.name}, loading taken out", theirs, ours, least=30)

    def new_shapes() -> None:
        reshaped = measure(XEJIT, "reshape", 9, words)
        report("a new shape on a cached kernel", 1000 * mean_ms(reshaped, reshaped), "us")
        theirs = only(measure(session.current(v2=True), "reshape", 9, words), V2)
        report_speedup("beside oneDNN v2, its caches on", theirs, reshaped, least=300)

    session.attempt("creation beside oneDNN 2.6", beside_debian)
    session.attempt("creation beside the default JIT", lambda: beside_current(DEFAULT_JIT))
    session.attempt("creation beside v2", lambda: beside_current(V2))
    session.attempt("a new shape beside v2", new_shapes)


def runtime(_session: Session) -> None:
    print("The runtime, on Intel's driver with no GPU; CPU time")
    costs = json.loads(run(XEJIT, [*ON_INTEL_DRIVER, program("xejit-runtime-cost")]))
    note = f"{1e3 * costs['launch_ms']:.3g} us against {1e3 * costs['bare_ms']:.3g} us"
    ratio = costs["launch_ms"] / costs["bare_ms"]
    report("a repeated launch, over its bare OpenCL calls", ratio, "x", most=1.5, note=note)
    note = f"{costs['creations']} creations, {costs['evictions']} evictions"
    report("memory gained in the last 90% of a soak, in a 1 MiB cache", costs["growth_mib"], "MiB", note=note)


def resnet_groups(session: Session) -> dict[str, list[str]]:
    options = session.options
    common = ["--conv", f"--stag={options.tag}", f"--dtag={options.tag}"]
    common += [f"--match={options.match}"] if options.match else []
    return {
        f"{direction} {dt} mb{mb}": [*common, f"--dir={direction}", f"--dt={dt}", f"--mb={mb}", RESNET]
        for direction in options.dir.split(",")
        for dt in options.dt.split(",")
        for mb in options.mb.split(",")
        if direction.upper().startswith("FWD") or "8" not in dt
    }


def resnet(session: Session) -> None:
    print(f"ResNet-50, modelled; activations' layout: {session.options.tag}")
    print(f"  {'':<24}{'xejit TOP/s':>12}{'x default':>11}{'worst':>7}{'x v2':>8}{'worst':>7}")
    ours: Cases = {}
    peers: dict[str, Cases] = {DEFAULT_JIT: {}, V2: {}}
    speeds: dict[str, list[list[float]]] = {}
    for label, words in resnet_groups(session).items():
        group = model(XEJIT, words)
        ours |= group
        line = f"  {label:<24}{geometric_mean(c.operations / c.ms / 1e9 for c in group.values()):>12.1f}   "
        for name, cases in peers.items() if session.options.onednn else ():
            theirs = only(model(session.current(v2=name == V2), words), name)
            cases.update(theirs)
            each = list(ratios(theirs, group).values()) if theirs else []
            speeds.setdefault(label, []).append(each)
            line += f"{geometric_mean(each):>8.2f}{min(each):>7.2f}" if each else f"{'-':>8}{'-':>7}"
        print(line, flush=True)
    if session.options.table:
        write_table(session.options.table, ours, peers)
    session.current()
    if session.options.chart:
        title = f"ResNet-50 on {session.options.hw}: modelled speed of xejit, as a multiple of"
        session.options.chart.write_text(draw(title, ["oneDNN's default JIT", "oneDNN's v2"], speeds))
    report_speedup("beside the default JIT", peers[DEFAULT_JIT], ours, least=1, floor=0.7)
    report_speedup("beside v2, on the layers that it takes", peers[V2], ours, least=1.25)


def write_table(path: Path, ours: Cases, peers: dict[str, Cases]) -> None:
    rows = [["problem", "xejit", *peers]]
    for problem in ours:
        times = [f"{cases[problem].ms:g}" if problem in cases else "" for cases in (ours, *peers.values())]
        rows.append([short(problem), *times])
    path.write_text("".join("\t".join(row) + "\n" for row in rows))


def beside(session: Session, label: str, words: Sequence[str], *, name: str = "", least: float = 0) -> None:
    """With no `name`, whatever oneDNN picks counts, and is named."""

    def row() -> None:
        theirs = model(session.current(v2=name == V2), words)
        picked = "" if name else f" ({', '.join(sorted({case.implementation for case in theirs.values()}))})"
        report_speedup(
            label + picked, only(theirs, name) if name else theirs, model(XEJIT, words), least=least
        )

    session.attempt(label, row)


def networks(session: Session) -> None:
    print("Other convolutions, modelled")
    forward = ["--conv", "--dir=FWD_I"]
    odd = [*forward, "--dt=bf16", "--stag=axb", "--dtag=axb", f"--batch={INPUTS}/odd_channels"]
    beside(session, "odd channel counts, bf16, beside v2", odd, name=V2, least=3)
    beside(session, "odd channel counts, bf16, beside the default JIT", odd, name=DEFAULT_JIT)
    for network in ("mobilenet", "mobilenet_dw", "unet", "stable_diffusion"):
        if not session.options.shapes:
            session.skipped.append(
                f"{network}: needs benchdnn's shapes: pass --shapes=ONEDNN/tests/benchdnn/inputs/conv"
            )
            continue
        words = [*forward, "--dt=f16", f"--batch={session.options.shapes}/shapes_{network}"]
        beside(session, f"{network}, f16, beside the default JIT", words, name=DEFAULT_JIT, least=1)


def roofline(session: Session) -> None:
    print("Share of the peak, modelled, bf16")
    dpas_peak, memory_peak = PEAKS[session.options.hw]

    def row(label: str, words: str, inputs: str, *, on_dpas: bool, least: float = 0) -> None:
        def share() -> None:
            cases = model(XEJIT, [*words.split(), "--dt=bf16", f"--batch={INPUTS / inputs}"]).values()
            seconds = (
                (case.operations / dpas_peak if on_dpas else case.bytes / memory_peak, case.ms / 1e3)
                for case in cases
            )
            percent = 100 * geometric_mean(ideal / taken for ideal, taken in seconds)
            report(
                f"{label}, of {'the dpas peak' if on_dpas else 'memory bandwidth'}", percent, "%", least=least
            )

        session.attempt(label, share)

    row("large convolutions", "--conv --dir=FWD_I", "large_convolutions", on_dpas=True, least=70)
    row("large depthwise 3x3", "--conv --dir=FWD_I", "large_depthwise", on_dpas=False, least=75)
    row("large matmuls", "--matmul", "large_matmuls", on_dpas=True)
    for tag in ("abx", "axb"):
        row(
            f"large GroupNorm, {tag}",
            f"--gnorm --dir=FWD_I --flags=CH --tag={tag}",
            "large_group_norms",
            on_dpas=False,
        )


def skinny(session: Session, label: str, batch: Path) -> None:
    """The roofline is a launch, and one pass over memory."""
    each = [
        100 * (LAUNCH_MS + 1e3 * case.bytes / PEAKS[session.options.hw][1]) / case.ms
        for case in model(XEJIT, ["--matmul", "--dt=f16", f"--batch={batch}"]).values()
        if case.bytes >= 32e6
    ]
    report(f"{label}, f16, of the roofline: the worst", min(each), "%", least=80, note=f"{len(each)} cases")


def matmul(session: Session) -> None:
    print("Matmul, modelled")
    square = ["--matmul", "--dt=bf16", "4096x4096:4096x4096"]
    fusion = ["--bia-dt=bf16", "--attr-post-ops=gelu_erf+add:bf16:3"]
    (bare,) = model(XEJIT, square).values()
    (fused,) = model(XEJIT, [square[0], *fusion, *square[1:]]).values()
    report("4096^3 in bf16, of the dpas peak", share_of_peak(bare, session.options.hw), "%", least=70)
    report("  with bias, GELU and a residual, over bare", fused.ms / bare.ms, "x", most=1.1)
    skinny(session, "matrix-vector products", INPUTS / "matrix_vector")
    if session.options.shapes:
        skinny(session, "Llama 3 8B", session.options.shapes.parent / "matmul" / "shapes_llama3_8b")
    else:
        session.skipped.append("Llama 3 8B: needs benchdnn's shapes: pass --shapes")
    print("Matmul beside oneDNN, modelled")
    for dt in ("f16", "f32", "s8"):
        beside(session, f"beside oneDNN, {dt}", ["--matmul", f"--dt={dt}", f"--batch={INPUTS}/matmuls"])


def gnorm(session: Session) -> None:
    print("GroupNorm beside oneDNN, modelled")
    for tag in ("abx", "axb"):
        words = [
            "--gnorm",
            "--dir=FWD_I",
            "--dt=f16",
            "--flags=CH",
            f"--tag={tag}",
            f"--batch={INPUTS}/group_norms",
        ]
        beside(session, f"GroupNorm forward, f16, {tag}", words)


def on_gpu(session: Session, hw: str) -> None:
    xejit = XEJIT.having(XEJIT_SIM_HW=hw)
    peak = PEAKS[hw][0]

    def square(size: int) -> None:
        words = ["--matmul", "--dt=f16", f"{size}x{size}:{size}x{size}"]
        (ours,) = model(xejit, words).values()
        label = f"f16 matmul of {size}^3, of {peak / 1e12:.1f} TFLOP/s"
        report(label, share_of_peak(ours, hw), "%", least=MATMUL_TARGETS[hw])
        for theirs in model(session.current().having(XEJIT_SIM_HW=hw), words).values():
            report("  oneDNN's", share_of_peak(theirs, hw), "%", note=theirs.implementation)

    def layers() -> None:
        words = session.layers(types="f16", mb=32).split()
        theirs = only(model(session.current().having(XEJIT_SIM_HW=hw), words), DEFAULT_JIT)
        label = "ResNet-50 f16 forward, mb 32, beside the default JIT"
        report_speedup(label, theirs, model(xejit, words), least=1)

    def checking() -> None:
        output = bench(session.current().having(XEJIT_SIM_HW=hw), session.layers(types="f16", mb=1).split())
        if f"| {DEFAULT_JIT} :" not in output:
            raise Unavailable("this oneDNN was built without that GPU")
        report("oneDNN's kernels for those layers, mb 1: passed", output.count(":PASSED"), "")

    def creating() -> None:
        # The two take turns, and each layer's quickest round counts, since the host's load only adds time.
        words = session.layers(types="f16", mb=32)
        pair = (xejit, XEJIT.having(XEJIT_SIM_HW="xehpc"))
        rounds = [[measure(library, "create", 9, words) for library in pair] for _ in range(9)]
        ours, base = (
            geometric_mean(min(cases[layer].ms for cases in side) for layer in side[0])
            for side in zip(*rounds, strict=True)
        )
        note = f"{ours:.3g} ms against {base:.3g} ms"
        report("CPU time of creating those kernels, over XeHPC's", ours / base, "x", most=1.5, note=note)

    for size in (4096, 8192):
        session.attempt(f"{hw}, matmul of {size}^3 beside oneDNN", partial(square, size))
    session.attempt(f"{hw}, ResNet-50 beside the default JIT", layers)
    session.attempt(f"{hw}, oneDNN's results", checking)
    session.attempt(f"{hw}, creation", creating)


def gpus(session: Session) -> None:
    for hw in MATMUL_TARGETS:
        print(f"{hw}; speeds are modelled")
        on_gpu(session, hw)


def simulator(session: Session) -> None:
    print("The simulator's own speed, checks on: ResNet-50 forward, mb 2; wall time")
    if os.getloadavg()[0] > 1.5 * (os.cpu_count() or 1):
        print("  The host is busy, so trust the CPU times over the wall times.")
    executed = {dt: measure(XEJIT, "run", 2, session.layers(types=dt, mb=2)) for dt in ("bf16", "f32")}
    # A call on a new kernel, so that nothing that the model keeps is counted in its favour.
    timed = measure(XEJIT, "model", 1, session.layers(types="bf16", mb=128))
    pairs = list(zip(timed.values(), executed["bf16"].values(), strict=True))
    shares = [a.ms / b.ms for a, b in pairs]
    in_cpu_time = median(a.cpu_ms / b.cpu_ms for a, b in pairs)
    times = f"in CPU time {in_cpu_time:.2f} x; {mean_ms(timed, timed):.3g} ms a layer"
    report("timing mb 128, over executing mb 2 (median)", median(shares), "x", most=0.1, note=times)
    peak = max(case.peak_mib for cases in (*executed.values(), timed) for case in cases.values())
    report("memory beyond the buffers", peak, "MiB", most=256)
    host = session.debian().having(XEJIT_PEER_ENGINE="cpu", OMP_WAIT_POLICY="passive")
    native = measure(host, "run", 9, session.layers(types="f32", mb=2)).values()
    for dt, label, most in (("bf16", "dpas", 10), ("f32", "mad", 40)):
        pairs = list(zip(executed[dt].values(), native, strict=True))
        note = f"in CPU time {geometric_mean(a.cpu_ms / b.cpu_ms for a, b in pairs):.1f} x"
        slowdown = geometric_mean(a.ms / b.ms for a, b in pairs)
        report(f"{label} kernels, over oneDNN's f32 CPU convolution", slowdown, "x", most=most, note=note)


def check(session: Session) -> None:
    print("oneDNN's results on the simulator, against our reference")
    for v2 in (False, True):
        library = session.current(v2=v2)
        for dt in ("f32", "bf16", "s8"):
            output = bench(library, session.layers(types=dt, mb=2).split())
            report(f"{library.name}, ResNet-50 forward, {dt}, mb 2: passed", output.count(":PASSED"), "")


SECTIONS = {
    f.__name__: f
    for f in (creation, runtime, resnet, networks, roofline, matmul, gnorm, gpus, simulator, check)
}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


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
    add("--shapes", type=existing, help="benchdnn's inputs/conv folder, for the other networks")
    add("--hw", choices=PEAKS, default="xehpc", help="the GPU to model; the gpus section has its own")
    add("--dir", default="FWD_I,BWD_D,BWD_W", help="resnet's directions (default: %(default)s)")
    add("--dt", default="bf16,f32,s8", help="resnet's types; int8 runs forward only (default: %(default)s)")
    add("--mb", default="1,32,128", help="resnet's batch sizes (default: %(default)s)")
    add("--tag", default="any", help="resnet's activations; with 'any', each library picks its best")
    add("--match", help="only the ResNet-50 layers that match this regular expression")
    add("--table", type=Path, help="write each resnet case's modelled ms to this file")
    add("--chart", type=Path, help="draw resnet's ratios in this SVG file")
    add("--update", type=existing, help="replace the figures in this page, for the sections that run")
    options = parser.parse_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"unknown section '{name}'; expected some of {', '.join(SECTIONS)}")
    return options


class Transcript(io.StringIO):
    """Keeps what is printed, and shows it too."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def update_page(page: Path, section: str, figures: str) -> None:
    block = re.compile(rf"(<!-- {section} -->\n```text\n).*?(```)", re.DOTALL)
    page.write_text(block.sub(lambda found: found[1] + figures + found[2], page.read_text()))


def main() -> int:
    session = Session(parse_options())
    os.environ["XEJIT_SIM_HW"] = session.options.hw
    for name in session.options.sections or SECTIONS:
        with contextlib.redirect_stdout(Transcript()) as transcript:
            session.attempt(name, partial(SECTIONS[name], session))
        if session.options.update:
            update_page(session.options.update, name, transcript.getvalue())
        print()
    for heading, lines in (("skipped", session.skipped), ("FAILED", session.failed)):
        for line in lines:
            print(f"{heading}: {line}")
    return 1 if session.failed else 0


if __name__ == "__main__":
    sys.exit(main())
