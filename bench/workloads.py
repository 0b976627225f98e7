"""The problems whose kernels are timed, with their tensors laid out as PyTorch hands them over."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from programs import SOURCE, bench
from session import MAIN_GPU, RESNET, Session, xejit

INPUTS = SOURCE / "bench" / "inputs"
LINEAR, NCHW, CHANNELS_LAST = "linear layers", "NCHW", "channels-last"
# A row of the tables for each: decoding, short prompts, and prefill or training.
TOKEN_COUNTS = ((1, 4, 16), (64, 200, 512), (1024, 3000, 8192))
# Inference runs in f16, and training in bf16.
DIRECTIONS = {"FWD_I": "f16", "BWD_D": "bf16", "BWD_W": "bf16"}
BENCHDNN_NETWORKS = {
    "MobileNet": ("shapes_mobilenet", "shapes_mobilenet_dw"),
    "U-Net": ("shapes_unet",),
    "Stable Diffusion": ("shapes_stable_diffusion",),
}


@dataclass(frozen=True)
class Workload:
    """A row of a table. Each case is xejit-bench's options and one problem."""

    kind: str
    name: str
    cases: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.name if self.kind == LINEAR else f"{self.name}, {self.kind}"

    def prepacked(self) -> "Workload":
        return replace(self, cases=tuple(re.sub(r"--wtag=\w+", "--wtag=any", case) for case in self.cases))


@cache
def problems(driver: str, batch: str | Path, mb: int = 0) -> tuple[str, ...]:
    """Without their names, and without `g1`: PyTorch's dense weights have no dimension for groups."""
    words = ["--mode=L", driver, *([f"--mb={mb}"] if mb else []), f"--batch={batch}"]
    listed = re.findall(r" __REPRO: .* (\S+)$", bench(xejit(MAIN_GPU), words), re.MULTILINE)
    return tuple(re.sub(r'^g1(?!\d)|n".*', "", problem) for problem in listed)


def linear(dt: str, wtag: str, token_counts: tuple[int, ...]) -> Workload:
    layers = problems("--matmul", INPUTS / "linear_layers")
    options = f"--matmul --dt={dt} --stag=ab --wtag={wtag} --dtag=ab"
    cases = (f"{options} {m}{layer.removeprefix('1')}" for m, layer in product(token_counts, layers))
    return Workload(LINEAR, f"Linear {dt} {wtag}, M {token_counts[0]} to {token_counts[-1]}", tuple(cases))


def convolutions(network: str, layers: Iterable[str], layout: str, direction: str, dt: str = "") -> Workload:
    tag = "abx" if layout == NCHW else "axb"

    def case(layer: str) -> str:
        # Grouped weights have five dimensions, of which the third, not the second, goes last.
        wtag = "abdec" if layout == CHANNELS_LAST and layer.startswith("g") else tag
        options = (
            f"--dir={direction} --dt={dt or DIRECTIONS[direction]} --stag={tag} --wtag={wtag} --dtag={tag}"
        )
        return f"--conv {options} {layer}"

    return Workload(layout, f"{network} {dt or direction}", tuple(map(case, layers)))


def resnet(layout: str, direction: str, *, mb: int = 32, dt: str = "") -> Workload:
    return convolutions(f"ResNet-50 mb{mb}", problems("--conv", RESNET, mb), layout, direction, dt)


def other_networks(session: Session) -> dict[str, list[str]]:
    networks = {"ResNeXt's groups": list(problems("--conv", INPUTS / "grouped_layers"))}
    for name, files in BENCHDNN_NETWORKS.items():
        if session.shapes:
            networks[name] = [layer for file in files for layer in problems("--conv", session.shapes / file)]
        else:
            session.skipped.append(
                f"{name}: needs benchdnn's shapes: pass --shapes=ONEDNN/tests/benchdnn/inputs/conv"
            )
    return networks


def full_set(session: Session) -> list[Workload]:
    rows = [linear(*choice) for choice in product(("f16", "bf16"), ("ba", "ab"), TOKEN_COUNTS)]
    networks = other_networks(session)
    for layout in (NCHW, CHANNELS_LAST):
        rows += [resnet(layout, "FWD_I", mb=1), *(resnet(layout, direction) for direction in DIRECTIONS)]
        rows += [
            convolutions(name, networks[name], layout, way) for name, way in product(networks, DIRECTIONS)
        ]
    return rows


def short_set() -> list[Workload]:
    """The part of the full set that is repeated on other models and other GPUs."""
    rows = [linear("f16", "ba", token_counts) for token_counts in TOKEN_COUNTS]
    # oneDNN is slow to create its backward kernels, so they get every second layer.
    half = problems("--conv", RESNET, 32)[::2]
    for layout in (NCHW, CHANNELS_LAST):
        rows += [resnet(layout, "FWD_I", mb=mb) for mb in (1, 32)]
        rows += [convolutions("ResNet-50 mb32", half, layout, way) for way in ("BWD_D", "BWD_W")]
    return rows


def prepacked_set(rows: Iterable[Workload]) -> list[Workload]:
    """Only inference has constant weights. Once prepacked, `ab` weights would repeat the `ba` rows."""
    return [row.prepacked() for row in rows if not re.search("--dir=BWD|--wtag=ab ", row.cases[0])]


def other_set() -> list[Workload]:
    token_counts = tuple(counts[-1] for counts in TOKEN_COUNTS)
    attention = problems("--matmul", INPUTS / "attention_products")
    options = "--matmul --dt=f16 --stag=abc --wtag=abc --dtag=abc"
    return [
        *(linear(dt, "ba", token_counts) for dt in ("f32", "s8")),
        Workload(LINEAR, "Attention's products f16", tuple(f"{options} {shape}" for shape in attention)),
        *(resnet(layout, "FWD_I", dt=dt) for dt, layout in product(("f32", "s8"), (NCHW, CHANNELS_LAST))),
        convolutions("Odd channels", problems("--conv", INPUTS / "odd_channels"), CHANNELS_LAST, "FWD_I"),
    ]
