"""The calibration's arithmetic and its messages, which need no oneDNN."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import b60
import calibrate
import catalogue
import fit
import plans
from samples import Launch, Model, Sample

PLAN = "prop=fwd src=axb:f32 wei=axcb:f32 dst=axb:f32 fma=mad iter=ic16ow16oc32 tg=ow4"
KERNEL = (
    '{{\'E\', "gemm", {"S", "S", "S"}, {"N", "N", "N"}}, {-1, -1, {}, {}, {-1, -1, -1}, {-1, -1, 4096}}, "", '
    "{8, (LoopType) 0, 128, {(LoopType) 0}, {}, {}, {32, 16, 8}, {8, 4, 1}, 1, (WGType) 0, 1}, "
    "{'E', 17, {1e6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.125, 0, 0, 1, 1.2, 2, 0}}},"
)


class Calibration(unittest.TestCase):
    def setUp(self) -> None:
        self.data = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.data / "silicon").mkdir()

    def test_bad_input_is_named(self) -> None:
        for row, message in (
            (PLAN.replace("fwd", "up") + "\t1" * 5, "plans.tsv:2: prop is not"),
            (PLAN.replace("f32", "f64") + "\t1" * 5, "each need TAG:TYPE"),
            (PLAN + "\t1\t2", "expected 6 columns"),
            (PLAN + "\t1\t2\t3\t4\t-5", "expected positive numbers"),
            (PLAN + "\t1" * 5, "kernel.db"),
        ):
            (self.data / "onednn-v2-plans.tsv").write_text(f"header\n{row}\n")
            command = [sys.executable, "-B", calibrate.__file__, "--hw=xehpc", *[str(self.data)] * 3]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.returncode, 2)

    def test_no_pair_is_in_both_halves(self) -> None:
        rows = [f"{m}\t{n}\t{k}\t{m / 15}\r\n" for m in (1, 2, 3) for n in range(1, 9) for k in range(1, 6)]
        (self.data / "silicon/b60-linear.tsv").write_text("".join(["\ufeffm\tn\tk\tms\r\n", *rows]))
        layers = b60.read_layers(self.data, 1000)
        fitted, held_out = ({(x.n, x.k) for x in layers if x.held_out == half} for half in (False, True))
        self.assertEqual((len(layers), len(fitted), len(held_out), len(fitted | held_out)), (80, 20, 20, 40))

    def test_a_plan_costs_its_iterations_and_waves(self) -> None:
        fitted = plans.FittedPlan(plans.Plan("", PLAN), 0, (100, 1, 1, 2, 1))
        size = dict(zip(plans.DIMS, (1, 48, 64, 1024, 1, 64, 1, 1), strict=True))  # 4 iterations, 1.5 waves
        self.assertAlmostEqual(fitted.nanoseconds(size), 100 * 4 * 1.25 * (2 + 0.5 * 0.75))

    def test_a_catalogue_kernel_is_known_by_its_launch(self) -> None:
        kernel = catalogue.Kernel(KERNEL)
        product = catalogue.Product("f32", "ab", "ab", 2048, 1024, 1024)  # one full wave
        self.assertTrue(kernel.may_be(product, Launch(128, (8, 4, 1), 128, 0)))
        self.assertFalse(kernel.may_be(product, Launch(256, (8, 4, 1), 128, 0)))
        self.assertAlmostEqual(kernel.nanoseconds(product, "xehpg"), (1e6 + 2**31 / 8 * 1.2) / 512 / 2.4)

    def test_fitting_ignores_the_held_out_half(self) -> None:
        def compare(model: Model) -> list[list[Sample]]:
            ns = model.factors.get("cost", 1)
            return [[Sample("", "", False, 2, ns), *[Sample("", "", True, 0.1, ns)] * 5]]

        found = fit.descend(Model(Path()), ["unseen", "cost"], compare)
        self.assertEqual(list(found.factors), ["cost"])
        self.assertAlmostEqual(found.factors["cost"], 2, delta=0.06)


if __name__ == "__main__":
    unittest.main()
