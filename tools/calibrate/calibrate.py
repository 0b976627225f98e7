"""Runs oneDNN's kernels on the timing model, and sets their times beside those from hardware."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import b60
import catalogue
import errors
import fit
import plans
import published
from programs import Failed, Unavailable
from samples import BadInput, Model, Sample

KERNEL_DB = "src/gpu/intel/gemm/jit/selector/db/kernel.db"
LAYERS, PRODUCTS, PROBLEMS_PER_PLAN = 600, 300, 16

# What --fit may move. docs/timing-model.md says where the other parameters come from.
FITTED = {
    "xehpc": "launch_ns dispatch_cycles fetch_cycles issue_cycles message_cycles lane_cycles narrow_load_cost "
    "narrow_store_cost block_2d_line_cycles transpose_line_cycles l1_latency l3_latency l3_bytes_per_cycle",
    "xe2": "l3_bytes_per_cycle memory_conflict l3_conflict block_2d_line_cycles "
    "transpose_line_cycles dpas_throttle",
    "xehpg": "dpas_throttle mad_throttle message_cycles lane_cycles narrow_load_cost l3_bytes_per_cycle",
}


@dataclass(frozen=True)
class Comparison:
    title: str
    run: Callable[[Model], list[Sample]]
    is_fitted: bool = False
    is_summed_up: bool = True


def comparisons(hw: str, options: argparse.Namespace) -> list[Comparison]:
    """Reads the data now, so that a bad file is named before anything is timed."""
    data = options.data

    def some(count: int) -> int:
        return max(1, round(count * float(options.share)))

    if hw == "xe2":
        layers = [x for x in b60.read_layers(data, some(LAYERS)) if not (options.fit and x.held_out)]
        return [
            Comparison(
                "Xe2: linear layers on a B60", lambda model: b60.compare(model, layers), is_fitted=True
            ),
            Comparison(
                "Xe2: other B60 timings", lambda model: published.compare_b60(model, data), is_summed_up=False
            ),
        ]
    fitted = [x for x in plans.read_plans(data) if not (options.fit and x.row % 2)] if hw == "xehpc" else []
    kernels = catalogue.read_kernels(options.source / KERNEL_DB, hw)

    def compare_catalogue(model: Model) -> list[Sample]:
        return catalogue.compare(model, hw, kernels, some(PRODUCTS))

    if hw == "xehpg":
        return [
            Comparison("XeHPG: oneDNN's GEMM catalogue", compare_catalogue, is_fitted=True),
            Comparison(
                "XeHPG: matmuls on an A770",
                lambda model: published.compare_a770(model, data),
                is_fitted=True,
                is_summed_up=False,
            ),
        ]
    return [
        Comparison(
            "XeHPC: oneDNN's v2 plans",
            lambda model: plans.compare(model, fitted, some(PROBLEMS_PER_PLAN)),
            is_fitted=True,
        ),
        Comparison("XeHPC: one convolution", plans.compare_example, is_summed_up=False),
        Comparison("XeHPC: oneDNN's GEMM catalogue", compare_catalogue, is_fitted=True),
    ]


def refit(model: Model, hw: str, chosen: list[Comparison]) -> None:
    print(f"Fitting {hw}")
    found = fit.descend(
        model, FITTED[hw].split(), lambda model: [x.run(model) for x in chosen if x.is_fitted]
    )
    factors = ",".join(f"{name}={factor:.3g}" for name, factor in found.factors.items())
    print(f"  multiply its column in src/sim/timing/parameters.h by: {factors or 'nothing'}")


def calibrate(options: argparse.Namespace) -> None:
    by_gpu = {hw: comparisons(hw, options) for hw in options.hw or FITTED}
    model = Model(options.library.resolve(), options.scale)
    if options.fit:
        for hw, chosen in by_gpu.items():
            refit(model, hw, chosen)
        return
    chosen = [comparison for some in by_gpu.values() for comparison in some]
    results = {}
    for comparison in chosen:
        results[comparison.title] = comparison.run(model)
        show = errors.print_summary if comparison.is_summed_up else errors.print_each
        show(comparison.title, results[comparison.title])
        sys.stdout.flush()
    if options.samples:
        options.samples.write_text(errors.table(results), encoding="utf-8")
    if options.plot:
        options.plot.write_text(
            errors.plot({x.title: results[x.title] for x in chosen if x.is_summed_up}), encoding="utf-8"
        )


def factors(text: str) -> dict[str, float]:
    return {
        name: float(factor) for name, _, factor in (item.partition("=") for item in text.split(",") if item)
    }


def share(text: str) -> float:
    if not 0 < float(text) <= 100:
        raise ValueError
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev calibrate", description=__doc__)
    parser.add_argument(
        "data",
        type=Path,
        help="a folder with onednn-v2-plans.tsv, silicon/b60-linear.tsv and silicon/published.tsv",
    )
    parser.add_argument("source", type=Path, help="oneDNN 3.14's source, for its GEMM catalogue")
    parser.add_argument(
        "library", type=Path, help="its libdnnl.so: experimental, and in dev mode for v2's plans"
    )
    parser.add_argument("--hw", action="append", choices=list(FITTED), help="only this GPU")
    parser.add_argument("--share", type=share, default=1, help="scales the number of problems; default 1")
    parser.add_argument(
        "--scale",
        type=factors,
        default=os.environ.get("XEJIT_SIM_TIMING_SCALE", ""),
        help="NAME=FACTOR,...; default XEJIT_SIM_TIMING_SCALE",
    )
    parser.add_argument(
        "--fit", action="store_true", help="searches for better parameters, on the fitted halves only"
    )
    parser.add_argument("--samples", type=Path, help="writes each problem's two times to this file")
    parser.add_argument("--plot", type=Path, help="writes the held-out halves to this file, as SVG")
    try:
        calibrate(parser.parse_args())
    except (BadInput, OSError, UnicodeDecodeError, Failed, Unavailable) as error:
        print(f"calibrate: {error}", file=sys.stderr)
        return 1 if isinstance(error, Failed | Unavailable) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
