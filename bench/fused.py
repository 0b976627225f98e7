"""Fused kernels: their modelled share of memory's bandwidth, and their creation beside Intel's compiler."""

import json
import os
import re
import resource
import shutil
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from programs import SOURCE, STEADY_MALLOC, Failed, Library, Unavailable, bench, program, run
from report import report
from session import Session, xejit
from workloads import INPUTS

# Each is a kernel's file and its words, where {rows} and {columns} are the shape.
MATRIX = "row={rows} column={columns}"
KERNELS = {
    "add": f"add.txt {MATRIX}",
    "20 pointwise steps": f"pointwise_chain.txt {MATRIX} scale=0.5",
    "transpose": f"copy.txt {MATRIX} x.tag=ba",
    "transpose and add": f"add.txt {MATRIX} x.tag=ba",
    "row sums": f"row_sum.txt {MATRIX}",
    "column sums": f"column_sum.txt {MATRIX}",
    "softmax": f"softmax.txt {MATRIX}",
    "RMSNorm": f"rms_norm.txt {MATRIX} epsilon=1e-6",
    "layer norm": f"layer_norm.txt {MATRIX}",
    "its input's gradient": f"layer_norm_backward.txt {MATRIX}",
    "its weights' gradients": f"layer_norm_weights.txt {MATRIX}",
    "embedding": "embedding.txt token={rows} column={columns} vocabulary={rows} ids.fill=distinct",
}
SHAPES = {
    "even": ((8192, 4096), (65536, 768), (512, 50304)),
    "odd": ((8191, 4097), (65535, 769), (511, 50257)),
}
LEAST_SHARES = {"even": 85, "odd": 70}
TYPES = ("f16", "f32")
GPUS = ("xe2", "xehpc", "xehpg")
GPUS_WITH_TARGETS = ("xe2", "xehpc")
CREATED = ("softmax", "its input's gradient", "20 pointwise steps")
OCLOC_DEVICES = {"xehpc": "pvc", "xe2": "bmg", "xe3": "ptl-h", "xehpg": "dg2-g10"}


def model_parameter(name: str, hw: str) -> float:
    table = (SOURCE / "src" / "sim" / "timing" / "parameters.h").read_text(encoding="utf-8")
    columns = re.findall(rf"X\({name},\s*\w+,([^)]*)\)", table)[0].split(",")
    return float(columns[("xehpc", "xe2", "xe3", "xehpg").index(hw)])


def retyped(name: str, dt: str, folder: Path) -> Path:
    """A copy of a kernel's file, with that type for each tensor that runs along the columns."""
    text = (INPUTS / "fused" / name).read_text(encoding="utf-8")
    path = folder / f"{dt}_{name}"
    path.write_text(re.sub(r"\b(bf16|f32)(?=\[\w+, column\])", dt, text), encoding="utf-8")
    return path


def shares(session: Session, hw: str, kernel: str, dt: str, sizes: str, folder: Path) -> list[float]:
    name, *words = KERNELS[kernel].split()
    command = ["--fused", "--mode=F", "--cold-cache=all"]
    for rows, columns in SHAPES[sizes]:
        command.append(str(retyped(name, dt, folder)))
        command += [word.format(rows=rows, columns=columns) for word in words]
    lines = [line.split(",") for line in bench(xejit(hw), command).splitlines() if line.startswith("perf,")]
    each = [100 * float(fields[-3]) / model_parameter("memory_gb_per_s", hw) for fields in lines]
    if len(each) != len(SHAPES[sizes]):
        raise Failed(f"xejit gave no time for {kernel} in {dt}")
    if max(each) > 100:
        session.impossible.append(f"{kernel} in {dt}, {sizes} sizes: {max(each):.1f}% of bandwidth on {hw}")
    return each


def bandwidth(session: Session, folder: Path) -> None:
    print(
        "Fused kernels: the least % of the model's memory bandwidth, as f16/f32, every tensor cold; modelled"
    )
    columns: dict[tuple[str, str], dict[str, list[float]]] = {(hw, x): {} for hw in GPUS for x in SHAPES}
    print(f"  {'':<24}" + "".join(f"{f'{hw} {sizes}':>12}" for hw, sizes in columns))
    for kernel in KERNELS:
        line = f"  {kernel:<24}"
        for (hw, sizes), column in columns.items():
            found = {f"{kernel}, {dt}": shares(session, hw, kernel, dt, sizes, folder) for dt in TYPES}
            column.update(found)
            line += f"{'/'.join(f'{min(x):.0f}' if max(x) <= 100 else '-' for x in found.values()):>12}"
        print(line)
    for (hw, sizes), column in columns.items():
        worst = min((min(each), label) for label, each in column.items())
        mean = geometric_mean(share for each in column.values() for share in each if share <= 100)
        least = LEAST_SHARES[sizes] if hw in GPUS_WITH_TARGETS else 0
        label = f"{hw}, {sizes} sizes: the worst, of {model_parameter('memory_gb_per_s', hw):.0f} GB/s"
        report(label, worst[0], "%", least=least, note=f"{worst[1]}; the mean is {mean:.1f}%")


def ocloc_ms(name: str, hw: str, folder: Path) -> float:
    """The least CPU time of three runs."""
    ocloc = shutil.which("ocloc", path=os.environ.get("XEJIT_NEWER_TOOLS", ""))
    if not ocloc:
        raise Unavailable("needs a current ocloc: run ./dev newer-tools")
    source = (INPUTS / "opencl" / name).with_suffix(".cl")
    command: list[str | Path] = [ocloc, "compile", "-q", "-file", source, "-device", OCLOC_DEVICES[hw]]

    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(Library("ocloc"), [*command, "-options", "-cl-std=CL2.0", "-out_dir", folder])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1e3 * (after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime)

    return min(once() for _ in range(3))


def creation(hw: str, folder: Path) -> None:
    print(f"Creating a fused kernel for {hw}, beside ocloc on the same kernel in OpenCL C; CPU time")
    library, cores = xejit(hw).having(**STEADY_MALLOC), f"{model_parameter('cores', hw):.0f}"
    for kernel in CREATED:
        name, words = KERNELS[kernel].split(maxsplit=1)
        theirs = ocloc_ms(name, hw, folder)
        for sizes, ((rows, columns), *_) in SHAPES.items():
            arguments = [hw, cores, str(INPUTS / "fused" / name), words.format(rows=rows, columns=columns)]
            ours = json.loads(run(library, [program("xejit-measure-fused"), *arguments]))
            note = f"{ours['ms']:.2f} ms against {theirs:.0f} ms; first {ours['first_ms']:.2f} ms"
            note += f", cached {1e3 * ours['cached_ms']:.0f} us"
            report(f"{name}, {sizes} sizes", theirs / ours["ms"], "x", least=300, note=note)
    report("ocloc on an empty kernel", ocloc_ms("empty", hw, folder), "ms")


def fused(session: Session) -> None:
    with TemporaryDirectory() as folder:
        session.attempt("fused kernels' bandwidth", partial(bandwidth, session, Path(folder)))
        session.attempt("creating fused kernels", partial(creation, session.hw, Path(folder)))
