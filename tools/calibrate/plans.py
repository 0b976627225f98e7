"""XeHPC against the formulas that oneDNN fitted on hardware to each of its v2 convolution plans."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil, prod
from pathlib import Path

from programs import Failed
from samples import BadInput, Model, Sample, positive_numbers, read_table

Sizes = Mapping[str, int]

DIMS = ("g", "mb", "ic", "oc", "h", "w", "kh", "kw")
REDUCED = {"fwd": ("ic", "kh", "kw"), "bwd_d": ("oc", "kh", "kw"), "bwd_w": ("mb", "h", "w")}
DIRECTIONS = {"fwd": "FWD_D", "bwd_d": "BWD_D", "bwd_w": "BWD_W"}
TYPE_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "s8": 1, "u8": 1}

# The range of the fits, and the device that they assume. Each pair of bounds is as likely as the others.
MOST_OPERATIONS, MOST_BYTES = 1e10, 1e8
BATCHES, EXTENTS, GROUPS = (0, 1, 16, 128), (0, 64, 512, 2048), (1, 171, 341, 512)
CORES, DPAS_THREADS, MAD_THREADS = 64, 32, 64

# The one time on silicon that oneDNN's documentation gives with its descriptor.
EXAMPLE = (
    "hw=xehpc prop=fwd src=axb:f32 wei=axcb:f32 dst=axb:f32 fma=mad simd=16 regs=128 "
    "iter=ic16mb16oc32 tg=oc4ow4 loop_desc=kw,kh,kd,ic 2d=1"
)
EXAMPLE_SIZES = dict(zip(DIMS, (1, 128, 256, 64, 56, 56, 1, 1), strict=True))
EXAMPLE_NS = 1.124e6


class Plan:
    def __init__(self, place: str, descriptor: str) -> None:
        self.descriptor = descriptor
        self.keys = dict(re.findall(r"(\w+)=(\S*)", descriptor))
        self.direction = self.keys.get("prop", "")
        self.types = [self.keys.get(tensor, "").partition(":")[2] for tensor in ("src", "wei", "dst")]
        if self.direction not in DIRECTIONS:
            raise BadInput(f"{place}: prop is not fwd, bwd_d or bwd_w")
        if not all(name in TYPE_BYTES for name in self.types):
            raise BadInput(
                f"{place}: src, wei and dst each need TAG:TYPE, with one of {', '.join(TYPE_BYTES)}"
            )
        self.depthwise, self.block_2d = self.keys.get("dw") == "1", self.keys.get("2d") == "1"
        self.dpas = self.keys.get("fma") == "dpas"
        self.iter, self.threads, self.multiples = (
            self.sizes("iter"),
            self.sizes("tg"),
            self.sizes("spec", "@"),
        )

    def sizes(self, key: str, mark: str = "") -> Sizes:
        found = re.findall(rf"([a-z]+){mark}([1-9]\d*)", self.keys.get(key, ""))
        named = {"w" if name in ("ow", "iw") else name: int(size) for name, size in found}
        return {dim: named.get(dim, 1) for dim in DIMS}

    @property
    def family(self) -> str:
        messages = "2D messages" if self.block_2d else "other messages"
        return "depthwise" if self.depthwise else f"{'dpas' if self.dpas else 'mad'}, {messages}"

    def takes(self, size: Sizes) -> bool:
        src, weights, dst = (TYPE_BYTES[name] for name in self.types)
        src, dst = src * size["ic"], dst * size["oc"]
        pixels, taps = size["mb"] * size["h"] * size["w"], size["kh"] * size["kw"]
        total = size["g"] * (pixels * (src + dst) + taps * size["ic"] * size["oc"] * weights)
        if not 0 < 2 * prod(size.values()) <= MOST_OPERATIONS or total > MOST_BYTES:
            return False
        # A 2D surface is at least 64 bytes wide. Where its rows run over mb, each pixel is an aligned base.
        if not self.block_2d or self.iter["kw"] > 1:
            return True
        return src % 64 == dst % 64 == 0 if self.iter["mb"] > 1 else min(src, dst) >= 64


@dataclass(frozen=True)
class FittedPlan:
    plan: Plan
    row: int  # even ones are for fitting
    coefficients: tuple[float, ...]

    def nanoseconds(self, size: Sizes) -> float:
        plan = self.plan
        t0, a_kl, b_kl, a_wp, b_wp = self.coefficients
        tiles = {dim: ceil(size[dim] / (plan.iter[dim] * plan.threads[dim])) for dim in DIMS}
        iterations = prod(tiles[dim] for dim in REDUCED[plan.direction])
        resident = CORES * ((DPAS_THREADS if plan.dpas else MAD_THREADS) // prod(plan.threads.values()))
        waves = prod(tiles.values()) / iterations / resident
        whole = ceil(waves)
        tail = (1 - (whole - waves)) * (1 - 1 / (a_wp * whole**b_wp))
        return float(t0 * iterations * (1 + 1 / (a_kl * iterations**b_kl)) * (whole + tail))


def read_plans(data: Path) -> list[FittedPlan]:
    return [
        FittedPlan(Plan(place, row[0]), index, tuple(positive_numbers(place, row[1:6])))
        for index, (place, row) in enumerate(read_table(data / "onednn-v2-plans.tsv", 6))
    ]


def random_numbers(seed: int) -> Iterator[int]:
    while True:
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        yield seed >> 33


def draw_size(numbers: Iterator[int], tile: int, bounds: tuple[int, ...]) -> int:
    band = next(numbers) % 3
    low, high = bounds[band] // tile + 1, bounds[band + 1] // tile
    return tile * (low + next(numbers) % (high - low + 1)) if low <= high else 0


def draw_problem(plan: Plan, numbers: Iterator[int]) -> Sizes:
    ranges = {
        "mb": BATCHES,
        "w": EXTENTS,
        **({"g": GROUPS} if plan.depthwise else {"ic": EXTENTS, "oc": EXTENTS}),
    }
    tiles = {dim: max(plan.iter[dim] * plan.threads[dim], plan.multiples[dim]) for dim in DIMS}
    for _ in range(100000):
        size = {
            dim: draw_size(numbers, tile, ranges[dim]) if dim in ranges else tile
            for dim, tile in tiles.items()
        }
        if plan.takes(size):
            return size
    raise BadInput(f"no problem in the fitted range suits {plan.descriptor}")


def spell(size: Sizes) -> str:
    g, mb, ic, oc, h, w, kh, kw = (size[dim] for dim in DIMS)
    return f"g{g}mb{mb}ic{g * ic}ih{h}iw{w}oc{g * oc}oh{h}ow{w}kh{kh}kw{kw}ph{(kh - 1) // 2}pw{(kw - 1) // 2}"


def time_plan(model: Model, plan: Plan, problems: list[Sizes]) -> list[float]:
    """The fits cover the last launch: the convolution, without any reorder before it."""
    options = f"--conv --dir={DIRECTIONS[plan.direction]} --dt={':'.join(plan.types)}"
    cases = [f"{options} {spell(size)}" for size in problems]
    runs = model.time("xehpc", cases, desc=plan.descriptor, ONEDNN_EXPERIMENTAL_GPU_CONV_V2="1")
    if [run.implementation for run in runs.values()] != ["jit:ir_v2"] * len(cases):
        raise Failed(
            f"oneDNN did not choose jit:ir_v2, which needs an experimental build, for {plan.descriptor}"
        )
    return [run.launches[-1].ns for run in runs.values()]


def compare_example(model: Model) -> list[Sample]:
    [ns] = time_plan(model, Plan("", EXAMPLE), [EXAMPLE_SIZES])
    if [ns] == time_plan(model, Plan("", EXAMPLE.replace(" tg=oc4ow4", "")), [EXAMPLE_SIZES]):
        raise Failed(f"{model.library} ignores a forced descriptor: build it with ONEDNN_DEV_MODE=ON")
    return [Sample("the example in v2's documentation", spell(EXAMPLE_SIZES), True, EXAMPLE_NS, ns)]


def compare(model: Model, plans: list[FittedPlan], count: int) -> list[Sample]:
    samples = []
    for fitted in plans:
        numbers = random_numbers(1024 + fitted.row)
        problems = [draw_problem(fitted.plan, numbers) for _ in range(count)]
        samples += [
            Sample(
                fitted.plan.family,
                f"row {fitted.row} {spell(size)}",
                fitted.row % 2 == 1,
                fitted.nanoseconds(size),
                ns,
            )
            for size, ns in zip(problems, time_plan(model, fitted.plan, problems), strict=True)
        ]
    return samples
