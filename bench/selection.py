"""How near the selected plan comes to the registry's best, and how many kernels many shapes take."""

import re

from programs import Failed, program, run
from report import report
from session import Session, xejit

SHAPES = (
    "--conv --dir=FWD_I --dt=bf16 --stag=axb --dtag=axb "
    "mb[1:256]ic[32:2048/32]ih[7:224]oc[32:2048/32]{kh1,kh3ph1,kh5ph2,kh7ph3}sh{1,2}"
)


def figures(session: Session, words: list[str], pattern: str, **variables: str) -> tuple[str, ...]:
    output = run(xejit(session.hw).having(**variables), [program("xejit-plan"), "--engine=sim", *words])
    found = re.search(pattern, output, re.MULTILINE)
    if not found:
        raise Failed(f"xejit-plan {words[0]} printed no totals")
    return found.groups()


def selection(session: Session) -> None:
    print(f"Plan selection on {session.hw}; modelled")
    evaluate, totals = ["--evaluate", "--problems=8"], r"^all +(\d+) +(\S+)% +(\S+)%$"
    count, mean, worst = figures(session, evaluate, totals)
    report(
        "the selected plan's time beyond the registry's best",
        float(mean),
        "%",
        most=3,
        note=f"{count} problems",
    )
    report("  worst", float(worst), "%", most=30)
    for name, factor in (("halved", 0.5), ("doubled", 2)):
        _, mean, _ = figures(session, evaluate, totals, XEJIT_SIM_TIMING_SCALE=f"assumed={factor}")
        report(f"  with the model's assumed and fitted figures {name}", float(mean), "%")
    for margin in (0, 80):
        census = ["--census", SHAPES, f"--margin={margin}"]
        kernels, cost = figures(session, census, r"^ +10000 +(\d+) .*\n.*\npredicted cost.* (\S+)%$")
        note = f"predicted to be {cost}% slower than each shape's best"
        report(f"kernels for 10,000 shapes, reuse margin {margin / 100:g}", int(kernels), "", note=note)
