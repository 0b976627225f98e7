"""One run of the benchmark: its options, the libraries that it has, and the rows that it lost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from programs import Failed, Library, Unavailable

MAIN_GPU = "xe2"
DEFAULT_JIT, V2 = "jit:ir", "jit:ir_v2"
RESNET = "shapes_resnet_50_v1_5"


def xejit(hw: str) -> Library:
    return Library("xejit", None, {"XEJIT_SIM_HW": hw})


@dataclass
class Session:
    hw: str = MAIN_GPU
    onednn_path: Path | None = None
    old_onednn_path: Path = Path("libdnnl.so.2")
    shapes: Path | None = None
    match: str = ""
    skipped: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    # Modelled times that no hardware could reach. They fail the run, and their rows say so in the pages.
    impossible: list[str] = field(default_factory=list)

    def attempt(self, name: str, row: Callable[[], None]) -> None:
        try:
            row()
        except Unavailable as reason:
            self.skipped.append(f"{name}: {reason}")
        except Failed as reason:
            self.failed.append(f"{name}: {reason}")

    def onednn(self, hw: str, *, v2: bool = False) -> Library:
        if not self.onednn_path:
            raise Unavailable("needs a current oneDNN: pass --onednn=PATH/libdnnl.so")
        variables = {
            "XEJIT_SIM_HW": hw,
            "ONEDNN_EXPERIMENTAL_GPU_CONV_V2": str(int(v2)),
            # Its matmul reads a few bytes past a buffer whose rows have an odd length.
            "XEJIT_SIM_WHOLE_PAGES": "1",
        }
        return Library("oneDNN v2" if v2 else "oneDNN default", self.onednn_path, variables)

    def old_onednn(self) -> Library:
        return Library("oneDNN 2.6", self.old_onednn_path)

    def resnet_forward(self, *, dt: str, mb: int) -> str:
        """For the rows that measure the host. Each library picks its own layouts."""
        match = f"--match={self.match} " if self.match else ""
        return f"--conv {match}--dir=FWD_I --dt={dt} --mb={mb} --batch={RESNET}"
