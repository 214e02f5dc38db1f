"""Programs build against an installed tree, which has been moved."""

import os
import unittest

from consumers import EXAMPLES, MPIRUN, ConsumerTest

BUILD = os.environ["TESSERAL_BUILD"]


class Installed(ConsumerTest):
    def setUp(self):
        super().setUp()
        self.prefix = self.install_and_move(BUILD)

    def flags(self, package):
        return self.call("pkg-config", "--cflags", "--libs", package).split()

    def test_binaries_find_each_other_without_the_build_folder(self):
        self.validate(self.prefix / "bin/tesseral", 4)
        libraries = [path for path in self.prefix.rglob("*.so") if path.parent.name not in ("ectrans", "lib64")]
        self.assertEqual(
            {path.name for path in libraries},
            {"libtesseral.so", "libtesseral_fortran.so", *os.environ["TESSERAL_MODULES"].split()},
        )
        # ecCodes from its wheels is installed too.
        self.assertNotRegex(self.call("ldd", self.prefix / "bin/tesseral"), r"not found|\.cache/eccodes")
        for path in [self.prefix / "bin/tesseral", *libraries]:
            self.assertNotIn(BUILD, self.call("readelf", "-d", path))
            if path.name != "libtesseral.so":
                self.assertIn(f"libtesseral.so.0 => {self.prefix}", self.call("ldd", path))

    @unittest.skipUnless(os.path.exists(f"{BUILD}/ectrans/libtrans_dp.so.0d"), "the stand-in is not built")
    def test_the_stand_in_for_ectrans_has_a_folder_of_its_own(self):
        (folder,) = {path.parent for path in self.prefix.rglob("libtrans_*")}
        self.assertEqual(folder.parts[-2:], ("tesseral", "ectrans"))
        self.assertIn(f"libtesseral.so.0 => {self.prefix}", self.call("ldd", folder / "libtrans_sp.so.0d"))
        for name in ("ectrans-config.cmake", "include/ectrans/trans_dp/inv_trans.h"):
            self.assertTrue((folder / name).exists(), name)
        self.call("env", f"LD_LIBRARY_PATH={folder}", "ectrans-benchmark-dp", "-t", 15, "-n", 1)

    def test_pkg_config(self):
        strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        self.call("mpicc", *strict, EXAMPLES / "smoothing.c", *self.flags("tesseral"), "-lm", "-o", "smoothing")
        self.call(
            "mpifort", EXAMPLES / "winds_with_halos.f90", *self.flags("tesseral-fortran"), "-o", "winds_with_halos"
        )
        self.run_examples(self.folder)

    def test_cmake(self):
        self.call("cmake", "-S", EXAMPLES, "-B", "built", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.call("cmake", "--build", "built")
        self.run_examples(self.folder / "built")
        self.assertIn("3.544908", self.call(MPIRUN, "-n", 4, "built/first_transform"))

    def test_the_fortran_source_is_standard_and_a_failure_without_stat_stops_the_program(self):
        sources = self.prefix / "share/tesseral/tesseral_module.f90", EXAMPLES / "../../test/bindings/fortran_test.f90"
        self.call("mpifort", "-std=f2018", "-fcheck=bounds", *sources, *self.flags("tesseral"), "-o", "fortran_test")
        self.call(MPIRUN, "-n", 4, "./fortran_test")
        self.assertIn("tesseral: nlat is -8", self.call("./fortran_test", "fail", status=1))


if __name__ == "__main__":
    unittest.main()
