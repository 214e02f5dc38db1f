"""The shallow-water example, run as its header says."""

import os
import re
import subprocess
import unittest

from program import ProgramTest


class ShallowWater(ProgramTest):
    def model(self, ranks, *arguments):
        command = [os.environ["TESSERAL_MPIRUN"], "-n", ranks, os.environ["TESSERAL_SHALLOW_WATER"], *arguments]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, check=True)
        height, mass, checksum = re.search(r"height (\S+), of mass (\S+); checksum (\w+)", result.stdout).groups()
        self.assertIn("day 1 of", result.stderr)
        self.assertLess(abs(float(mass)), 1e-15)
        return float(height), checksum

    def test_williamsons_case_2_stays_steady_for_5_days_with_the_same_bits_on_4_ranks(self):
        alone = self.model(1, "steady", 42, 5)
        self.assertLess(alone[0], 1e-11)
        self.assertEqual(self.model(4, "steady", 42, 5), alone)

    def test_the_jet_evolves_with_the_same_bits_on_3_ranks(self):
        alone = self.model(1, "jet", 42, 1, self.folder / "vorticity.txt")
        self.assertTrue(1e-4 < alone[0] < 1e-2, alone)
        self.assertEqual(self.model(3, "jet", 42, 1), alone)
        rings = [list(map(float, line.split())) for line in (self.folder / "vorticity.txt").read_text().splitlines()]
        self.assertEqual((len(rings), len(rings[0])), (64, 128))
        # The jet's flanks have a vorticity of about 1e-4 a second.
        self.assertTrue(8e-5 < max(map(max, rings)) < 1.5e-4)


if __name__ == "__main__":
    unittest.main()
