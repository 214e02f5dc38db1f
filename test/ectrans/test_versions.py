"""What tells ecTrans's versions apart, in the interfaces that are made for each."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "ectrans"
DEBIAN = Path(sys.argv.pop(1))
sys.path.insert(0, str(SOURCE))

from interface import DOUBLE, SINGLE, VERSIONS, libraries, routines  # noqa: E402


def by_name(version, variant="sp"):
    return {routine.name: routine for routine in routines(version, "common") + routines(version, variant)}


def names(version, routine):
    return [argument.name for argument in by_name(version)[routine].arguments]


def versions_where(holds):
    return " ".join(version for version in VERSIONS if holds(version))


class Versions(unittest.TestCase):
    def test_the_first_has_debians_routines_and_arguments(self):
        declared = {}
        for header in DEBIAN.glob("*.h"):
            text = re.sub(r"!.*|[&\n]", "", header.read_text())
            if found := re.search(r"SUBROUTINE (\w+) *\((.*?)\)", text):
                declared[found[1]] = found[2].replace(" ", "").split(",")
        self.assertEqual({name: names("1.1", name) for name in by_name("1.1")}, declared)

    def test_arguments_come_with_their_versions(self):
        def with_argument(routine, argument, place):
            return versions_where(lambda version: names(version, routine)[place] == argument)

        self.assertEqual(with_argument("SETUP_TRANS0", "KOPT_MEMORY_TR", -1), "1.3 1.4 1.5 1.6 1.7 current")
        self.assertEqual(with_argument("INI_SPEC_DIST", "KALLMS", -1), "1.3 1.4 1.5 1.6 1.7 current")
        self.assertEqual(with_argument("SPECNORM", "PNORM", -1), "1.1 1.2 1.3")
        self.assertEqual(with_argument("SPECNORM", "PNORM", 0), "1.4 1.5 1.6 1.7 current")
        self.assertEqual(with_argument("SETUP_TRANS", "LD_ALL_FFTW", 16), "1.6 1.7 current")
        for routine in ("INV_TRANS", "DIR_TRANS", "GPNORM_TRANS"):
            self.assertEqual(with_argument(routine, "LPGP_ON_GPU", -1), "current")
        radii = [by_name(version)["SETUP_TRANS0"].arguments[16].type for version in ("1.3", "1.4")]
        self.assertEqual(radii, [SINGLE, DOUBLE])

    def test_symbols_and_libraries_do_too(self):
        self.assertEqual(versions_where(lambda one: by_name(one)["INV_TRANS"].symbol == "INV_TRANS"), "1.1 1.2 1.3")
        self.assertEqual(versions_where(lambda one: "GPNORM_TRANSAD" in by_name(one)), "1.6 1.7 current")
        self.assertEqual(by_name("1.5", "gpu_sp")["TRANS_PNM"].symbol, "TRANS_PNM_GPU_SP")
        self.assertEqual(by_name("1.7")["GET_CURRENT"].symbol, "GET_CURRENT")
        self.assertEqual([libraries(one)["dp"] for one in ("1.3", "1.4")], ["trans_dp", "ectrans_dp"])
        self.assertEqual([libraries(one)["gpu_dp"] for one in ("1.4", "1.5")], ["trans_gpu_dp", "ectrans_gpu_dp"])

    def test_the_entry_points_of_each_compile(self):
        with tempfile.TemporaryDirectory() as folder:
            for version in VERSIONS:
                command = [sys.executable, "-B", SOURCE / "generate.py", "entries", version, "sp", "a.f90", "a.cpp"]
                subprocess.run(command, cwd=folder, check=True)
                subprocess.run(["gfortran", "-fsyntax-only", "-std=f2018", "a.f90"], cwd=folder, check=True)


if __name__ == "__main__":
    unittest.main()
