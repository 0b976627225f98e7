"""XeHPG and XeHPC against the costs that oneDNN's GEMM catalogue has fitted to each of its kernels.

A release build does not say which kernel it chose. It chooses by these costs, so the kernel is taken to be the
cheapest that fits the shape of the launch."""

import ast
import random
from collections import Counter
from dataclasses import dataclass
from math import ceil, floor
from pathlib import Path

from samples import BadInput, Launch, Model, Sample

# The catalogue's letter for each GPU, then EUs, cores and GHz. Its costs are in cycles of one EU.
GPUS = {"xehpg": ("E", 512, 32, 2.4), "xehpc": ("F", 512, 64, 1.6)}
PRECISIONS = {"f16:f16:f32": ["H", "H", "S"], "f32": ["S", "S", "S"], "s8:s8:s32": ["O", "O", "I"]}
LAYOUTS = {"ab": "N", "ba": "T"}
K_ACROSS_GROUPS, K_WITHIN_GROUP, STREAM_K = 2, 4, 8  # flags
PERSISTENT, REGISTERS_PER_EU = 0x40, 1024


@dataclass(frozen=True)
class Product:
    """In the catalogue's column-major terms, so A is the weights and m is their columns."""

    types: str
    a_tag: str
    b_tag: str
    m: int
    n: int
    k: int

    @property
    def options(self) -> str:
        sizes = f"{self.n}x{self.k}:{self.k}x{self.m}"
        return f"--dt={self.types} --stag={self.b_tag} --wtag={self.a_tag} --dtag=ab {sizes}"


class Kernel:
    def __init__(self, line: str) -> None:
        for old, new in ("{[", "}]", ("(LoopType)", ""), ("(WGType)", ""), ("true", "1"), ("false", "0")):
            line = line.replace(old, new)
        selector, limits, _, driver, model = ast.literal_eval(line.rstrip(", "))
        self.hw, _, self.precisions, self.layouts = selector
        self.least, self.most = limits[4], limits[5]
        self.registers, self.unroll, self.threads = driver[2], driver[6], driver[7]
        self.persistent = driver[3][0] & PERSISTENT
        self.flags = driver[10]
        self.costs: tuple[float, ...] = tuple(model[2]) if model[0] == "E" else ()
        self.was_measured = bool(self.costs) and not self.flags & K_ACROSS_GROUPS

    def tiles(self, product: Product) -> int:
        sizes = (product.m, product.n)
        m, n = (ceil(size / (self.unroll[i] * self.threads[i])) for i, size in enumerate(sizes))
        return int(m * n)

    def may_be(self, product: Product, launch: Launch) -> bool:
        sizes = (product.m, product.n, product.k)
        return bool(
            self.precisions == PRECISIONS[product.types]
            and self.layouts == [LAYOUTS[product.a_tag], LAYOUTS[product.b_tag], "N"]
            and all(
                low <= size and (high < 0 or size <= high)
                for low, size, high in zip(self.least, sizes, self.most, strict=True)
            )
            and self.registers == launch.registers
            and sorted(self.threads[:2]) == sorted(launch.threads[:2])
            and launch.threads[2] <= self.threads[2]
            and (
                launch.groups == self.tiles(product)
                or (self.persistent and launch.groups < self.tiles(product))
            )
        )

    def nanoseconds(self, product: Product, hw: str) -> float:
        """A cost for starting and storing, plus the greater of those for loading and for multiplying."""
        _, eus, cores, ghz = GPUS[hw]
        start, each_round, start_split, each_round_split, start_stream = self.costs[:5]
        if self.flags & K_WITHIN_GROUP:
            start, each_round = start + start_split, each_round + each_round_split
        load_a, load_b, store, _, full, sparse, sparse_slope, imbalance, most_slowdown, *slowdown = (
            self.costs[6:]
        )
        m, n, k = product.m, product.n, product.k
        group = self.threads[0] * self.threads[1]
        threads = self.tiles(product) * group
        # A round is one work-group on each core. A wave is as many rounds as fit at once.
        one_round, wave = group * cores, eus * (REGISTERS_PER_EU // self.registers)
        in_full_waves = floor(threads / wave) * wave
        last_rounds = ceil((threads - in_full_waves) / one_round)
        last_cost = max(full, sparse + sparse_slope * ceil(wave / one_round) / max(last_rounds, 1))
        by_rounds = full * in_full_waves + last_cost * last_rounds * one_round
        imbalance = imbalance if threads >= wave else 1
        throttled = max(1, min(most_slowdown, slowdown[0] + slowdown[1] * m * n * k))
        each_thread = self.unroll[0] * self.unroll[1] * k * throttled
        fixed, loading = (
            start + each_round * ceil(threads / one_round) + store * m * n,
            (load_a * m + load_b * n) * k,
        )
        cost = fixed + max(loading, (imbalance * by_rounds + (1 - imbalance) * full * threads) * each_thread)
        if self.flags & STREAM_K:  # it pays more to start, and leaves no core idle
            cost = min(cost, fixed + start_stream + max(loading, full * threads * each_thread))
        return float(cost / eus / ghz)


def read_kernels(path: Path, hw: str) -> list[Kernel]:
    kernels = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        try:
            kernels += [Kernel(line)] if line.startswith("{{'" + GPUS[hw][0]) else []
        except (SyntaxError, ValueError, IndexError, TypeError) as error:
            raise BadInput(f"{path}:{number}: not an entry of oneDNN 3.14's kernel.db: {error}") from error
    if not kernels:
        raise BadInput(f"{path}: no kernel for {hw}; expected oneDNN's kernel.db")
    # Costs that were copied from one kernel to another were not measured on both.
    shapes = Counter(costs for costs, _ in {(x.costs, (*x.unroll[:2], *x.threads)) for x in kernels})
    for kernel in kernels:
        kernel.was_measured &= shapes[kernel.costs] == 1
    return kernels


def draw_products(count: int) -> list[Product]:
    generator = random.Random(1)
    return [
        Product(
            generator.choice(list(PRECISIONS)),
            generator.choice(list(LAYOUTS)),
            generator.choice(list(LAYOUTS)),
            *(128 * round(2 ** generator.uniform(2, 6)) for _ in range(3)),
        )
        for _ in range(count)
    ]


def compare(model: Model, hw: str, kernels: list[Kernel], count: int) -> list[Sample]:
    """Every other problem is held out."""
    products = draw_products(count)
    samples = []
    for index, run in model.time(hw, [f"--matmul {product.options}" for product in products]).items():
        product = products[index]
        found = [kernel for kernel in kernels if kernel.may_be(product, run.launches[0])]
        # The formula above covers one launch, in which no work-group splits k.
        if (
            len(run.launches) > 1
            or run.launches[0].threads[2] > 1
            or not found
            or not all(x.costs for x in found)
        ):
            continue
        ns, was_measured = min((kernel.nanoseconds(product, hw), kernel.was_measured) for kernel in found)
        if was_measured:
            family = product.types.partition(":")[0]
            samples.append(Sample(family, product.options, index % 2 == 1, ns, run.ns))
    return samples
