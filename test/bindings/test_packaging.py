"""Whole builds from what is committed: a subproject on MPICH, and pip from the source archive and from git."""

import shutil
import sys
import unittest

from consumers import EXAMPLES, MPIRUN, ROOT, ConsumerTest

PARENT = """project('parent', 'c', 'fortran')
m = meson.get_compiler('c').find_library('m')
executable('smoothing', 'smoothing.c', dependencies: [dependency('tesseral', fallback: 'tesseral'), m])
executable('winds_with_halos', 'winds_with_halos.f90', dependencies: dependency('tesseral-fortran'))
"""
# ccache has no part in nvcc's work, so CUDA is left to the wheel's test. The other flags are those that it has seen.
NO_CUDA = "-Dcuda=disabled"


class Packaging(ConsumerTest):
    def setUp(self):
        super().setUp()
        # pip builds in temporary folders, and ccache finds the main build's objects only for paths below its base.
        self.environment |= {"TMPDIR": str(self.folder), "CCACHE_BASEDIR": str(self.folder)}
        self.call("git", "-c", "safe.directory=*", "clone", "--quiet", ROOT, "clone")

    def test_a_subproject_on_mpich(self):
        (self.folder / "subprojects").mkdir()
        (self.folder / "clone").rename(self.folder / "subprojects/tesseral")
        (self.folder / "meson.build").write_text(PARENT)
        for name in ("smoothing.c", "winds_with_halos.f90"):
            shutil.copy(EXAMPLES / name, self.folder)
        options = ["mpi=mpich", "mpifort=mpifort.mpich", "program=enabled", "cuda=disabled"]
        quickly = "-Doptimization=1", "-Ddebug=false", "-Dunity=on", "-Dunity_size=100"
        self.call("meson", "setup", "build", *quickly, *(f"-Dtesseral:{option}" for option in options))
        self.call("ninja", "-C", "build")
        self.environment["UCX_TLS"] = "self,sm"
        launcher = ["mpirun.mpich", "-hosts", "127.0.0.1", "-launcher", "fork", "-iface", "lo"]
        self.validate("build/subprojects/tesseral/tesseral", 2, launcher)
        # This MPICH takes the maximum of unsigned words as if they were signed, which loses bytes above 127.
        program = "build/subprojects/tesseral/tesseral"
        self.assertIn(
            "é" * 16, self.call(*launcher, "-n", 2, program, "bench", "--instruction-set", "é" * 16, status=2)
        )
        self.assertIn("on 2 ranks", self.call(*launcher, "-n", 2, "build/smoothing"))
        self.assertIn("largest change", self.call(*launcher, "-n", 4, "build/winds_with_halos"))

    def test_pip_installs_the_source_archive_and_the_install_outlives_it(self):
        self.call(sys.executable, "-m", "build", "--sdist", "clone")
        self.call(sys.executable, "-m", "venv", "environment")
        archive = next(self.folder.glob("clone/dist/*.tar.gz"))
        self.call("environment/bin/pip", "install", archive, "mpi4py", f"--config-settings=setup-args={NO_CUDA}")
        shutil.rmtree(self.folder / "clone")
        self.validate("environment/bin/tesseral", 2)
        self.assertIn("205.7143 J/kg", self.call(MPIRUN, "-n", 2, "environment/bin/python", EXAMPLES / "spectrum.py"))
        self.assertTrue(list(self.folder.glob("environment/lib/*/site-packages/tesseral/_native.pyi")))

    def test_pip_installs_a_git_url_without_mpi_and_that_runs_under_torchrun(self):
        options = [f"--config-settings=setup-args={option}" for option in (NO_CUDA, "-Dmpi=none")]
        source = f"git+{(self.folder / 'clone').as_uri()}"
        self.call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", source, *options)
        shutil.rmtree(self.folder / "clone")
        self.assertNotIn("libmpi", self.call("ldd", *self.folder.glob("site/tesseral/*.so")))
        self.environment["PYTHONPATH"] = str(self.folder / "site")
        self.assertIn("without it", self.call("site/bin/tesseral", "info", status=1))
        tests = ROOT / "test/bindings"
        self.call(tests / "torchrun", sys.executable, 4, tests / "test_distributed.py", 4)


if __name__ == "__main__":
    unittest.main()
