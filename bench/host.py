"""The sections that measure the host: creating kernels, launching them, and running the simulator."""

import json
import os
from functools import partial
from statistics import geometric_mean, median

from programs import ON_INTEL_DRIVER, Library, measure, only, program, run
from report import mean_ms, report, report_speedup
from session import DEFAULT_JIT, V2, Session, xejit


def uncached(library: Library) -> Library:
    return library.having(ONEDNN_PRIMITIVE_CACHE_CAPACITY="0", DNNL_PRIMITIVE_CACHE_CAPACITY="0")


def creation(session: Session) -> None:
    print(f"Kernel creation for {session.hw}: ResNet-50 forward, bf16, mb 32, nothing cached; CPU time")
    hw, words = session.hw, session.resnet_forward(dt="bf16", mb=32)
    ours = measure(xejit(hw), "create", 9, words)
    report("xejit, without loading", mean_ms(ours, ours), "ms")
    report("the first creation of a process", next(iter(ours.values())).first_ms, "ms")
    report("peak memory of a compilation", max(case.peak_mib for case in ours.values()), "MiB", most=4)

    def beside_current(name: str) -> None:
        library = uncached(session.onednn(hw, v2=name == V2))
        theirs = only(measure(library, "create", 3, words), name)
        report_speedup(f"beside {library.name}, loading taken out", theirs, ours, least=30)

    def new_shapes() -> None:
        reshaped = measure(xejit(hw), "reshape", 9, words)
        report("a new shape on a cached kernel", 1000 * mean_ms(reshaped, reshaped), "us")
        theirs = only(measure(session.onednn(hw, v2=True), "reshape", 9, words), V2)
        report_speedup("beside oneDNN v2, its caches on", theirs, reshaped, least=300)

    def beside_old() -> None:
        loaded = measure(xejit("xehpc"), "create", 9, words, on_intel_driver=True)
        theirs = measure(uncached(session.old_onednn()), "create", 1, words, on_intel_driver=True)
        label = "for xehpc, beside oneDNN 2.6, loading on Intel's driver"
        report_speedup(label, only(theirs, DEFAULT_JIT), loaded, least=480)

    session.attempt("creation beside the default JIT", partial(beside_current, DEFAULT_JIT))
    session.attempt("creation beside v2", partial(beside_current, V2))
    session.attempt("a new shape beside v2", new_shapes)
    session.attempt("creation beside oneDNN 2.6", beside_old)


def creation_beside_xehpc(session: Session, hw: str) -> None:
    """The two take turns, and each layer's quickest round counts, since the host's load only adds time."""
    words = session.resnet_forward(dt="f16", mb=32)
    rounds = [[measure(xejit(gpu), "create", 9, words) for gpu in (hw, "xehpc")] for _ in range(5)]
    ours, base = (
        geometric_mean(min(cases[layer].ms for cases in side) for layer in side[0])
        for side in zip(*rounds, strict=True)
    )
    note = f"{ours:.3g} ms against {base:.3g} ms"
    report("CPU time of creating ResNet-50's kernels, over XeHPC's", ours / base, "x", most=1.5, note=note)


def runtime(_session: Session) -> None:
    print("The runtime, on Intel's driver with no GPU; CPU time")
    costs = json.loads(run(xejit("xehpc"), [*ON_INTEL_DRIVER, program("xejit-runtime-cost")]))
    note = f"{1e3 * costs['launch_ms']:.3g} us against {1e3 * costs['bare_ms']:.3g} us"
    ratio = costs["launch_ms"] / costs["bare_ms"]
    report("a repeated launch, over its bare OpenCL calls", ratio, "x", most=1.5, note=note)
    note = f"{costs['creations']} creations, {costs['evictions']} evictions"
    report("memory gained in the last 90% of a soak, in a 1 MiB cache", costs["growth_mib"], "MiB", note=note)


def simulator(session: Session) -> None:
    print(f"The simulator's own speed as {session.hw}, checks on: ResNet-50 forward, mb 2; wall time")
    if os.getloadavg()[0] > 1.5 * (os.cpu_count() or 1):
        print("  The host is busy, so trust the CPU times over the wall times.")
    executed = {
        dt: measure(xejit(session.hw), "run", 2, session.resnet_forward(dt=dt, mb=2))
        for dt in ("bf16", "f32")
    }
    # A call on a new kernel, so that nothing that the model keeps is counted in its favour.
    timed = measure(xejit(session.hw), "model", 1, session.resnet_forward(dt="bf16", mb=128))
    pairs = list(zip(timed.values(), executed["bf16"].values(), strict=True))
    shares = [a.ms / b.ms for a, b in pairs]
    in_cpu_time = median(a.cpu_ms / b.cpu_ms for a, b in pairs)
    times = f"in CPU time {in_cpu_time:.2f} x; {mean_ms(timed, timed):.3g} ms a layer"
    report("timing mb 128, over executing mb 2 (median)", median(shares), "x", most=0.1, note=times)
    peak = max(case.peak_mib for cases in (*executed.values(), timed) for case in cases.values())
    report("memory beyond the buffers", peak, "MiB", most=256)
    host = session.old_onednn().having(XEJIT_PEER_ENGINE="cpu", OMP_WAIT_POLICY="passive")
    native = measure(host, "run", 9, session.resnet_forward(dt="f32", mb=2)).values()
    for dt, label, most in (("bf16", "dpas", 10), ("f32", "mad", 40)):
        pairs = list(zip(executed[dt].values(), native, strict=True))
        note = f"in CPU time {geometric_mean(a.cpu_ms / b.cpu_ms for a, b in pairs):.1f} x"
        slowdown = geometric_mean(a.ms / b.ms for a, b in pairs)
        report(f"{label} kernels, over oneDNN's f32 CPU convolution", slowdown, "x", most=most, note=note)
