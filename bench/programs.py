"""Runs the measuring programs on xejit or on a oneDNN library, and reads what they print."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("XEJIT_BUILD", SOURCE / "build" / "release"))
SKIPPED = 77
ON_INTEL_DRIVER: list[str | Path] = [SOURCE / "scripts" / "with-intel-driver", "pvc"]
# Each timed creation has a new engine. Whether glibc gives the last one's pages back to the kernel is chance,
# and faulting them in again costs about as much as one of xejit's creations.
STEADY_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(256 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}


class Unavailable(Exception):
    """Something that a row needs is not installed."""


class Failed(Exception):
    """A measurement went wrong."""


@dataclass(frozen=True)
class Library:
    """xejit, or else the oneDNN at `path`."""

    name: str
    path: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)

    def having(self, **variables: str) -> "Library":
        return Library(self.name, self.path, {**self.environment, **variables})


@dataclass(frozen=True)
class Case:
    implementation: str
    ms: float
    first_ms: float = 0
    cpu_ms: float = 0
    peak_mib: float = 0
    operations: float = 0
    bytes: float = 0


Cases = dict[str, Case]


def run(library: Library, command: Sequence[str | Path], *, cases_may_fail: bool = False) -> str:
    environment = {
        **os.environ,
        "OCL_ICD_VENDORS": str(BUILD / "share" / "xejit" / "xejit-sim.icd"),
        "XEJIT_SIM_CACHE": os.environ.get("XEJIT_SIM_CACHE", str(BUILD / "ocloc-cache")),
        "XEJIT_PEER": str(library.path or ""),
        # Only xejit's kernels must carry every workaround.
        "XEJIT_SIM_STRICT": "0" if library.path else "1",
        **library.environment,
    }
    if "XEJIT_NEWER_TOOLS" in environment:
        environment.setdefault("XEJIT_SIM_OCLOC", environment["XEJIT_NEWER_TOOLS"] + "/ocloc")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode == SKIPPED:
        raise Unavailable(done.stderr.strip())
    if done.returncode and not (cases_may_fail and done.returncode == 1 and "\ntests:" in done.stdout):
        lines = failed_cases(done.stdout) + [
            line for line in done.stderr.splitlines() if "warning" not in line
        ]
        raise Failed("\n  ".join([f"{library.name} ended with status {done.returncode}", *lines[:8]]))
    return done.stdout


def failed_cases(output: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"^\d+:(?:FAILED|UNIMPLEMENTED|INVALID).*", output, re.MULTILINE)))


def program(name: str) -> Path:
    path = BUILD / "bin" / name
    if not path.exists():
        raise Unavailable(f"{path} is not built; the peer needs oneDNN's headers (libdnnl-dev)")
    return path


def measure(library: Library, mode: str, repeats: int, words: str, *, on_intel_driver: bool = False) -> Cases:
    """Costs on the host: see measure.c."""
    command: list[str | Path] = [program("xejit-peer-measure" if library.path else "xejit-measure")]
    if mode == "create":
        library = library.having(**STEADY_MALLOC)
    if on_intel_driver:
        command = [*ON_INTEL_DRIVER, *command]
        library = library.having(XEJIT_PEER_IDLE_DRIVER="1", XEJIT_DRIVER_SECONDS="3600")
    lines = run(library, [*command, mode, str(repeats), words]).splitlines()
    records = [json.loads(line) for line in lines if line.startswith("{")]
    if not records:
        raise Unavailable("no layer matches --match")
    return {record.pop("problem"): Case(**record) for record in records}


def bench(library: Library, words: Sequence[str], *, cases_may_fail: bool = False) -> str:
    command: list[str | Path] = [program("xejit-peer" if library.path else "xejit-bench"), "--engine=sim"]
    return run(library, [*command, *words], cases_may_fail=cases_may_fail)


def model(library: Library, words: Sequence[str]) -> Cases:
    """Modelled kernel times. A case that oneDNN or the model cannot run is named and left out; xejit gets no such pass."""
    template = "--perf-template=time|%prb%|%impl%|%-time%|%ops%|%iobytes%"
    output = bench(library, ["--mode=F", template, *words], cases_may_fail=bool(library.path))
    for line in failed_cases(output):
        print(f"  left out, as {library.name} gave no time: {line.partition('__REPRO: ')[2]}")
    records = [line.split("|")[1:] for line in output.splitlines() if line.startswith("time|")]
    return {
        problem: Case(implementation, float(ms), operations=float(operations), bytes=float(size))
        for problem, implementation, ms, operations, size in records
        if float(ms) > 0
    }


def only(cases: Cases, implementation: str) -> Cases:
    """oneDNN falls back silently, so its cases count only under the expected name."""
    return {problem: case for problem, case in cases.items() if case.implementation == implementation}
