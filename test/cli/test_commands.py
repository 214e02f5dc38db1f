"""validate, bench and info, and the command line itself."""

import json
import os
import unittest
import unittest.mock

from program import SAMPLES, ProgramTest, run

OPERATIONS = {"analysis", "adjoint_analysis", "synthesis", "adjoint_synthesis"}


class Validate(ProgramTest):
    def test_the_reference_case_gives_the_serial_bits_on_four_ranks(self):
        report = self.succeed("validate", ranks=4)
        self.assertTrue(report["passed"])
        self.assertEqual(report["ranks"], 4)
        checks = {check["name"]: check for check in report["checks"]}
        for name in OPERATIONS:
            self.assertEqual(set(checks[name]), {"name", "abs", "rel", "max", "tolerance", "passed"})
            self.assertEqual(checks[name]["max"], 0)
            self.assertTrue(0 < checks[f"{name}_direct"]["rel"] < 1e-6)

    def test_the_table_shows_the_case_and_both_results(self):
        result = run("validate", "--grid", "F8", "--dtype", "f64", "--split", "balanced", "--mesh", "1x3", ranks=3)
        self.assertEqual(result.returncode, 0, result.stderr)
        for part in ("gauss 16 x 32", "mesh 1x3", "balanced", "serial", "distributed", "rel diff", "PASSED"):
            self.assertIn(part, result.stdout)

    def test_the_convolution_is_checked_and_timed(self):
        for options, ranks in ((["--dtype", "f64"], 1), (["--mesh", "2x3"], 6), (["--layout", "packed"], 4)):
            checks = self.succeed("validate", "--suite", "convolution", *options, ranks=ranks)["checks"]
            self.assertEqual([0 < check["rel"] < 1e-6 for check in checks], [True] * 12)
        result = run("validate", "--suite", "convolution", ranks=2, preload=os.environ["TESSERAL_CORRUPTER"])
        self.assertEqual(result.returncode, 1)
        report = self.succeed("bench", "--suite", "convolution", "--grid", "F8", "--repeats", "1", ranks=4)
        self.assertGreater(report["details"]["spectral_backward"]["gemm_ms"], 0)
        self.refuse(["validate", "--suite", "convolution", "--grid", "F4"], "--grid has no effect")

    def test_the_linear_suite_checks_every_layer(self):
        for ranks, dtype in ((1, "f32"), (3, "f64"), (4, "f32")):
            report = self.succeed("validate", "--suite", "linear", "--dtype", dtype, ranks=ranks)
            names = {check["name"] for check in report["checks"]}
            self.assertLessEqual(
                {"column_output", "merged_qkv_weight_gradient", "row_bias_gradient", "cross_entropy"}, names
            )
        result = run("validate", "--suite", "linear", ranks=2, preload=os.environ["TESSERAL_CORRUPTER"])
        self.assertEqual(result.returncode, 1, result.stdout)

    def test_healpix_is_checked_in_either_order(self):
        for options, name in [
            (["--grid", "H6", "--dtype", "f64"], "round_trip"),
            (["--grid", " h8:nested", "--winds"], "wind_analysis_plain_direct"),
            (["--grid", "H4", "--mode", "quadrature", "--iterations", 3, "--truncation", 11], "analysis_plain_direct"),
            (["--grid", "H4:nested", "--step"], "step_wind_eastward_direct"),
        ]:
            checks = {check["name"]: check for check in self.succeed("validate", *options, ranks=4)["checks"]}
            self.assertTrue(0 < checks[name]["rel"] < 1e-6)
        self.assertLess(self.succeed("bench", "--grid", "H8", "--repeats", 2)["round_trip_error"], 1e-6)

    def test_a_whole_step_is_checked_in_a_models_arrays(self):
        for options, ranks in [
            (["--grid", "O16", "--ownership", "equal-regions", "--layout", "packed-by-level", "--block-length", 7], 6),
            (["--grid", "equiangular:19x36", "--dtype", "f64", "--fields", 3], 4),
        ]:
            checks = {
                check["name"]: check for check in self.succeed("validate", "--step", *options, ranks=ranks)["checks"]
            }
            self.assertEqual(checks["step_northward"]["max"], 0)
            self.assertTrue(0 < checks["step_gradient_direct"]["rel"] < 1e-6)
        result = run("validate", "--step", "--grid", "O8", ranks=2, preload=os.environ["TESSERAL_CORRUPTER"])
        self.assertEqual(result.returncode, 1, result.stdout)
        self.refuse(["validate", "--block-length", 8], "without --step")

    def test_equal_regions_serve_the_plain_transforms_too(self):
        self.succeed("validate", "--suite", "all", "--grid", "F8", "--ownership", "equal-regions", ranks=5)

    def test_a_real_file_passes(self):
        report = self.succeed("validate", SAMPLES / "cdf/uv300.nc", "--var", "U", "--mesh", "2x3", ranks=6)
        self.assertTrue(report["passed"])
        self.assertEqual(report["ranks"], 6)

    def test_a_corrupted_message_fails_the_run(self):
        result = run("validate", "--grid", "F16", "--json", ranks=2, preload=os.environ["TESSERAL_CORRUPTER"])
        self.assertEqual(result.returncode, 1, result.stderr)
        report = json.loads(result.stdout)
        self.assertFalse(report["passed"])
        self.assertLessEqual(OPERATIONS, {check["name"] for check in report["checks"] if not check["passed"]})

    def test_brief_has_a_line_for_each_group_with_its_worst_check(self):
        arguments = "validate", "--suite", "all", "--grid", "F16"
        checks = self.succeed(*arguments)["checks"]
        lines = run(*arguments, "--brief").stdout.splitlines()
        groups = [line.split()[-4:] for line in lines if line.endswith(" ok")]
        self.assertLessEqual(len(lines), 24)
        self.assertEqual(lines[-1], f"PASSED: all {len(checks)} checks")
        for count, worst, tolerance, _ in groups:
            own, checks = checks[: int(count)], checks[int(count) :]
            nearest = max(own, key=lambda check: check["rel"] / (check["tolerance"] or 1))
            self.assertEqual((worst, tolerance), (f"{nearest['rel']:.2e}", f"{nearest['tolerance']:.0e}"))
        self.assertEqual(checks, [])

    def test_brief_prints_a_failed_check_in_full(self):
        full, brief = (
            run("validate", "--grid", "F16", *flag, ranks=2, preload=os.environ["TESSERAL_CORRUPTER"])
            for flag in ([], ["--brief"])
        )
        self.assertEqual(brief.returncode, 1)
        lines = full.stdout.splitlines()
        failed = ["\n".join(lines[i - 1 : i + 1]) for i, line in enumerate(lines) if line.endswith("FAILED")]
        self.assertGreaterEqual(len(failed), 4)
        for rows in [*failed, lines[-1]]:
            self.assertIn(rows, brief.stdout)


class Others(ProgramTest):
    def test_bench_times_a_step_in_both_forms(self):
        report = self.succeed("bench", "--step", "--grid", "O16", "--layout", "packed", "--repeats", 2, ranks=2)
        both = [report[f"{form}synthesis_ms"] + report[f"{form}analysis_ms"] for form in ("", "dense_")]
        self.assertAlmostEqual(report["over_dense"], both[0] / both[1])

    def test_bench_reports_times_and_checks_its_result(self):
        report = self.succeed("bench", "--grid", "cell-centered:32x64", "--fields", 3, "--repeats", 3, ranks=2)
        self.assertEqual((report["ranks"], report["mesh"], report["passed"]), (2, "2x1", True))
        self.assertLessEqual({"analysis_ms", "synthesis_ms", "setup_s"}, set(report))
        self.assertEqual(len(report["details"]["analysis"]["samples_ms"]), 3)
        self.assertGreater(min(report["details"]["analysis"]["bytes_sent"]), 0)

    def test_validate_and_bench_take_winds_reduced_grids_resampling_and_packed_layouts(self):
        for grid, layout in (
            ("O16", "packed-by-level"),
            ("reduced:9,20,31,20,9", "packed"),
            ("equiangular:19x36", "rectangular"),
        ):
            options = ("--grid", grid, "--layout", layout, "--fields", 3)
            report = self.succeed("validate", "--suite", "all", *options, ranks=4)
            self.assertLessEqual(
                {"round_trip", "wind_analysis", "wind_adjoint_synthesis_direct", "wind_round_trip"},
                {check["name"] for check in report["checks"]},
            )
            report = self.succeed("bench", "--winds", "--repeats", 1, *options, ranks=4)
            self.assertIn("3 wind pairs", report["case"])
            self.assertLess(report["round_trip_error"], 2e-6)
        self.refuse(["validate", "--grid", "reduced:20,24,21"], "symmetric")

    def test_bench_times_the_layers_and_each_rank_holds_its_shard(self):
        sizes = ("--samples", 32, "--features", 16, "--hidden", 48, "--repeats", 2)
        self.assertIn("blas_ms", self.succeed("bench", "--suite", "linear", *sizes)["details"]["row_backward"])
        self.assertEqual(self.succeed("bench", "--suite", "linear", *sizes, ranks=3)["column_weights_on_a_rank"], 256)

    def test_info_describes_the_build(self):
        facts = self.succeed("info", "--instruction-set", "portable", "--threads", 3)
        self.assertEqual((facts["instruction_set"], facts["threads"]), ("portable", 3))
        self.assertEqual(run("--version").stdout.strip(), facts["version"])

    def test_default_threads_follow_openmp_and_share_the_cores(self):
        cores = len(os.sched_getaffinity(0))
        self.assertEqual(self.succeed("info", ranks=2)["threads"], max(1, cores // 2))
        with unittest.mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
            self.assertEqual(self.succeed("info")["threads"], 1)

    def test_help_has_an_example_for_each_command(self):
        for command in ("validate", "bench", "analyze", "synthesize", "regrid", "wind", "spectrum", "info"):
            self.assertRegex(run(command, "--help").stdout, f"Example:\n.*tesseral {command}")

    def test_typed_forms_of_one_grid_agree(self):
        for typed in ("F4", "f4", "gauss:8x16", " Gauss:8X16 ", "gauss: 8 \N{MULTIPLICATION SIGN} 16"):
            self.assertIn("gauss 8 x 16", self.succeed("bench", "--grid", typed, "--repeats", 1)["case"])

    def test_bad_usage_is_refused_once_with_the_cause(self):
        self.refuse([], "command")
        self.refuse(["transform"], "transform")
        self.refuse(["validate", "--mesh", "2x2"], "h=2 x w=2", "multiply to 4", "3 ranks", ranks=3)
        self.refuse(["validate", "--mesh", "2by2"], "2by2", "HxW", ranks=2)
        self.refuse(["validate", "--grid", "gauss:8"], "gauss:8", "NLATxNLON")
        self.refuse(["validate", "--grid", "gauss:99999x8"], "99999", "32768")
        self.refuse(["validate", "--grid", "F4", "--truncation", 8], "truncation is 8", "reaches 7")
        self.refuse(["bench", "--fields", "0"], "--fields", "from 1")
        self.refuse(["bench", "--truncation", "0x10"], "--truncation", "whole number")
        self.refuse(["bench", "--dtype", "f16"], "f16", "f32")
        self.refuse(["bench", "--samples", 8], "--samples has no effect")
        self.refuse(["validate", "--suite", "linear", "--grid", "F4"], "--grid has no effect")
        self.refuse(["validate", "--fill", 0], "--fill has no effect")

    def test_only_device_auto_falls_back_to_the_cpu_and_says_so(self):
        with unittest.mock.patch.dict(os.environ, TESSERAL_CUDA_MODULE=str(self.folder / "absent.so")):
            self.refuse(["bench", "--grid", "F4", "--device", "cuda"], "no CUDA module", ranks=2)
            result = run("info", "--device", "auto", "--json")
        self.assertEqual(json.loads(result.stdout)["device"], "cpu")
        self.assertIn("running on the CPU", result.stderr)
        with unittest.mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):
            self.assertRegex(self.succeed("info")["cuda"], "no CUDA (module|driver|device)")

    def test_another_mpis_launcher_is_noticed(self):
        with unittest.mock.patch.dict(os.environ, PMI_SIZE="4"):
            self.refuse(["info"], "PMI_SIZE is 4")


if __name__ == "__main__":
    unittest.main()
