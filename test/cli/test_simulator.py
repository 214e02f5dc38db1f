"""The program on a simulated cluster. No test depends on how fast this machine computes."""

import json
import os
import subprocess
import unittest

from program import ProgramTest

CLUSTER = {"nodes": 3, "ranks_per_node": 4, "link_gb_s": 25, "latency_us": 2, "message_us": 0.2}
STEP = ("--step", "--grid=O24", "--layout=packed-by-level", "--ownership=equal-regions", "--fields=70")


class Simulator(ProgramTest):
    def simulate(self, ranks, *arguments, **changes):
        path = self.folder / "cluster.json"
        path.write_text(json.dumps({key: value for key, value in {**CLUSTER, **changes}.items() if value is not None}))
        command = [os.environ["TESSERAL_SIMULATOR"], path, str(ranks), *arguments, "--json"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def report(self, *arguments, **changes):
        result = self.simulate(*arguments, **changes)
        self.assertEqual(result.returncode, 0, result.stderr)
        report = json.loads(result.stdout)
        self.assertTrue(report["passed"])
        return report

    def test_results_are_right_between_nodes(self):
        self.report(12, "validate", *STEP)
        self.report(6, "validate", "--suite=all", "--grid=gauss:24x48", "--fields=53", "--mesh=3x2")

    def test_a_slow_link_takes_its_bytes_over_its_rate(self):
        # So slow a link leaves the arithmetic no share of the time.
        rate = 1e4
        report = self.report(8, "bench", *STEP, "--mesh=8x1", "--repeats=1", link_gb_s=rate / 1e9)
        sent = report["details"]["synthesis"]["bytes_between_nodes"]
        floor_ms = 1e3 * max(sum(sent[:4]), sum(sent[4:])) / rate
        self.assertTrue(floor_ms <= report["synthesis_ms"] < 1.2 * floor_ms, (floor_ms, report["synthesis_ms"]))
        self.assertEqual(len(report["details"]["synthesis"]["by_rank"]["fft_us"]), 8)

    def test_the_chosen_mesh_sends_least_between_nodes(self):
        def sent(*mesh):
            report = self.report(12, "bench", "--step", "--grid=F24", "--layout=packed-by-level", "--repeats=1", *mesh)
            return report["mesh"], sum(report["details"]["synthesis"]["bytes_between_nodes"])

        mesh, least = sent()
        self.assertEqual(mesh, "6x2")
        for other in ("4x3", "2x6", "1x12"):
            self.assertLess(least, sent(f"--mesh={other}")[1], other)

    def test_a_wrong_cluster_is_refused_with_its_cause(self):
        for ranks, changes, cause in (
            (13, {}, "from 1 to the cluster's 12"),
            (2, {"link_gb_s": None}, "needs link_gb_s"),
            (2, {"nodes": 1.5}, "needs nodes, a positive integer"),
            (2, {"bandwidth": 1}, 'unknown key "bandwidth"'),
        ):
            result = self.simulate(ranks, "bench", **changes)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
