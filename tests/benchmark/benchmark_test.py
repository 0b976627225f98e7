"""The benchmark's own logic: what it gives the libraries, what it counts, and when it fails."""

import contextlib
import io
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import compare
import speed
import workloads
from programs import SOURCE, Case, Failed
from report import update_page
from session import Session


def run_benchmark(*words: str, scale: str = "") -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "XEJIT_SIM_TIMING_SCALE": scale}
    environment.pop("XEJIT_ONEDNN", None)
    return subprocess.run(
        [SOURCE / "bench" / "run", *words], env=environment, capture_output=True, text=True, check=False
    )


def comparison() -> speed.Comparison:
    ours = {name: Case("xejit", 1) for name in "abcd"}
    theirs = {"a": Case("jit:ir", 4), "b": Case("jit:ir", 1), "c": Case("ocl:ref:any", 1000)}
    return speed.Comparison(workloads.Workload(workloads.NCHW, "Net", ()), ours, theirs)


class Tensors(unittest.TestCase):
    def test_channels_last_weights_have_input_channels_last(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            batch = Path(folder) / "layers"
            batch.write_text('g1mb1ic8ih4oc8kh1n"dense" g16mb1ic32ih4oc32kh1')
            layers = workloads.problems("--conv", batch)
        dense, grouped = workloads.convolutions("Net", layers, workloads.CHANNELS_LAST, "FWD_I").cases
        self.assertRegex(dense, r"--stag=axb --wtag=axb --dtag=axb mb1ic8\w+$")
        self.assertRegex(grouped, r"--stag=axb --wtag=abdec --dtag=axb g16mb1")

    def test_only_prepacked_weights_are_left_to_the_library(self) -> None:
        rows = workloads.full_set(Session())
        for case in (case for row in rows + workloads.other_set() for case in row.cases):
            self.assertEqual(re.findall(r"--(\w)tag=(?!any)", case), ["s", "w", "d"])
        packed = [case for row in workloads.prepacked_set(rows) for case in row.cases]
        self.assertEqual(len(packed), 2 * 9 * 12 + 2 * (2 * 23 + 7))
        for case in packed:
            self.assertEqual(re.findall(r"--(\w+)=any", case), ["wtag"])


class Counting(unittest.TestCase):
    def test_reference_kernels_are_counted_and_kept_out_of_means(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            speed.print_means([comparison()], "xe2")
            speed.print_table("test", [comparison()])
            speed.print_left_out([comparison()])
        self.assertRegex(output.getvalue(), r"NCHW +2\.00 x .* 2 of 4 cases")
        self.assertRegex(output.getvalue(), r"Net, NCHW +2/4 +1 +2 +2\.00 +1\.00  b")
        self.assertIn("1 where oneDNN takes a reference kernel, 1 where it gave no time", output.getvalue())

    def test_chart_has_a_dot_for_each_compared_case(self) -> None:
        speed.RESULTS.tables |= {"pytorch": [comparison()], "prepacked": [comparison()]}
        with tempfile.TemporaryDirectory() as folder:
            speed.write_chart(Path(folder) / "chart.svg", "xe2")
            self.assertEqual(len(ElementTree.parse(Path(folder) / "chart.svg").findall(".//{*}circle")), 4)


class Runs(unittest.TestCase):
    def test_a_share_past_the_limit_fails(self) -> None:
        done = run_benchmark("limits", scale="memory_gb_per_s=2")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"FAILED: xejit is modelled at 1\d\d\.\d% of memory's bandwidth on xe2")
        self.assertRegex(done.stdout, r"matrix-vector products, of 456 GB/s +no figure")

    def test_without_onednn_the_rest_runs_and_skipped_rows_are_named(self) -> None:
        done = run_benchmark("pytorch", "limits")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"matrix-vector products, of 456 GB/s +\d\d\.\d %")
        for row in ("pytorch", "xe2, oneDNN's large linear layers"):
            self.assertIn(f"skipped: {row}: needs a current oneDNN", done.stdout)

    def test_a_narrowed_run_cannot_update_the_pages(self) -> None:
        done = run_benchmark("pytorch", "--update", "--match=Linear")
        self.assertEqual(done.returncode, 2)
        self.assertIn("--update takes no --match", done.stderr)


class Pages(unittest.TestCase):
    def test_each_section_has_one_block_and_only_that_changes(self) -> None:
        for section, name in compare.PAGES.items():
            before = (compare.DOCS / name).read_text(encoding="utf-8")
            start = before.index("```text\n", before.index(f"<!-- {section.__name__} -->")) + len("```text\n")
            with tempfile.TemporaryDirectory() as folder:
                page = Path(folder) / name
                page.write_text(before, encoding="utf-8")
                update_page(page, section.__name__, "1 \\1\n")
                expected = before[:start] + "1 \\1\n" + before[before.index("```", start) :]
                self.assertEqual(page.read_text(encoding="utf-8"), expected)
                with self.assertRaisesRegex(Failed, "has 0 text blocks"):
                    update_page(page, "absent", "")


class Recipes(unittest.TestCase):
    def test_no_recipe_names_an_imagenet_size(self) -> None:
        for hw in ("xehpc", "xehpg"):
            for line in (SOURCE / "registry" / f"{hw}.recipes").read_text(encoding="utf-8").splitlines():
                if line.startswith(("let IMAGE", "problem", "try")) or "LAYER mb" in line:
                    self.assertNotRegex(line, r"(?<!\d)(?<!kh)(7|14|28|56|112|224)(?!\d)")


if __name__ == "__main__":
    unittest.main()
