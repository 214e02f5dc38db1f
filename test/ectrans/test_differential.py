"""One client gets the same from ecTrans and from the stand-in."""

import unittest

from drawn_runs import TOLERANCES, compare, machine_of
from libraries import CLIENTS, run


class Differential(unittest.TestCase):
    def test_without_mpi(self):
        for precision in TOLERANCES:
            compare(precision, machine_of(1, 1, 1, False, radius=2.0, uses_mpi=False))

    def test_equal_regions(self):
        compare("dp", machine_of(2, 1, 1, True, radius=1.0))
        compare("dp", machine_of(6, 1, 3, True))
        compare("sp", machine_of(2, 2, 2, True, radius=3.0))
        compare("sp", machine_of(7, 1, 7, True))

    def test_resolutions_outlive_an_intermediate_end(self):
        for stand_in in (False, True):
            self.assertIn("found 1 2 512 128 2560", run(CLIENTS / "restart", [], stand_in).stdout)

    def test_bands_and_columns(self):
        compare("dp", machine_of(3, 2, 2, False, radius=5.0))
        compare("sp", machine_of(4, 1, 4, False))


if __name__ == "__main__":
    unittest.main()
