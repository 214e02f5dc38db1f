"""The schedule's counts, against real runs and on large meshes."""

import json
import os
import subprocess
import unittest

from program import ProgramTest


def counts(*arguments):
    command = [os.environ["TESSERAL_SCHEDULE_COUNTS"], *map(str, arguments)]
    return json.loads(subprocess.check_output(command))["meshes"]


class Scaling(ProgramTest):
    def test_the_schedule_gives_the_bytes_and_messages_of_a_real_run(self):
        for mesh, ranks, fields in (("2x3", 6, 37), ("2x2", 4, 3), ("1x4", 4, 137)):
            shared = ("--truncation", 47, "--fields", fields, "--mesh", mesh)
            real = self.succeed("bench", "--grid", "gauss:49x100", "--repeats", 1, *shared, ranks=ranks)
            counted = counts("--nlat", 49, "--nlon", 100, *shared)[0]["ranks"]
            for cost in ("bytes_sent", "messages_sent"):
                self.assertEqual(real["details"]["analysis"][cost], [rank[cost] for rank in counted], (mesh, cost))
                self.assertGreater(min(rank[cost] for rank in counted), 0)

    def test_the_schedule_gives_those_of_a_step_on_equal_regions(self):
        step = ("--step", "--grid", "O24", "--layout", "packed-by-level", "--ownership", "equal-regions")
        for mesh, ranks, levels in (("2x3", 6, 37), ("2x2", 4, 3)):
            shared = ("--truncation", 23, "--fields", levels, "--mesh", mesh)
            real = self.succeed("bench", *step, "--repeats", 1, *shared, ranks=ranks)["details"]["synthesis"]
            counted = counts("--step", 24, *shared)[0]["ranks"]
            for cost in ("bytes_sent", "messages_sent"):
                self.assertEqual(real[cost], [rank[cost] for rank in counted], (mesh, cost))

    def test_large_meshes_are_balanced_and_send_less_than_dense_transposes(self):
        # In float32, order 0 costs more than its operations, and the schedule allows for that.
        for mesh in counts("--float64", *(f"--mesh={side}x{side}" for side in (2, 4, 8, 16, 32))):
            work = [rank["legendre_flops"] for rank in mesh["ranks"]]
            self.assertLessEqual(max(work), 1.2 * sum(work) / len(work), mesh["mesh"])
            sent = sum(rank["bytes_sent"] for rank in mesh["ranks"])
            self.assertLessEqual(sent, 0.8 * mesh["dense_transpose_bytes"], mesh["mesh"])

    def test_a_run_with_more_threads_than_cores_is_marked(self):
        small = ("bench", "--grid", "gauss:8x16", "--repeats", 1, "--threads")
        self.assertFalse(self.succeed(*small, 1)["oversubscribed"])
        self.assertTrue(self.succeed(*small, len(os.sched_getaffinity(0)) + 1)["oversubscribed"])
        self.assertTrue(self.succeed(*small, len(os.sched_getaffinity(0)), ranks=2)["oversubscribed"])

    def test_the_legendre_floor_follows_from_the_measured_rate(self):
        floors = self.succeed("bench", "--grid", "gauss:128x256", "--fields", 8, "--threads", 1)["floors"]
        # Folded, the triangle is 128 x 129 / 2 multiply-adds a ring. The poles spare a good third of them.
        share = 1e6 * floors["legendre_ms"] * floors["gflops"] / (8 * 128 * 128 * 129)
        self.assertTrue(0.6 < share < 0.7, share)


if __name__ == "__main__":
    unittest.main()
