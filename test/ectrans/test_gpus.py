"""The libraries for GPUs, on the CUDA module that the environment names. The argument is arrays_on_gpu's program."""

import sys
import unittest

from drawn_runs import compare, machine_of
from libraries import CLIENTS, run

WITH_DEVICE_ARRAYS = CLIENTS / sys.argv.pop(1)


class Gpus(unittest.TestCase):
    def test_host_arrays_get_ectranss_results(self):
        compare("dp", machine_of(1, 1, 1, False, radius=2.0, uses_mpi=False), CLIENTS / "client_gpu_dp")
        compare("sp", machine_of(2, 2, 2, True), CLIENTS / "client_gpu_sp")

    def test_arrays_on_the_gpu_are_used_there(self):
        self.assertIn("passed", run(WITH_DEVICE_ARRAYS, [], True).stdout)

    def test_a_host_array_is_not_taken_for_one_on_the_gpu(self):
        result = run(WITH_DEVICE_ARRAYS, ["wrongly"], True, check=False)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("INV_TRANS: LPGP_ON_GPU is set, and PGP is neither", result.stdout)


if __name__ == "__main__":
    unittest.main()
