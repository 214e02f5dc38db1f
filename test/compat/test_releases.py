"""What was written against each release, or by it, still works. Each release has a folder, which is never edited."""

import hashlib
import os
import sys
import unittest
from pathlib import Path

from consumers import MPIRUN, ConsumerTest

HERE = Path(__file__).resolve().parent
RELEASES = sorted(path for path in HERE.iterdir() if path.name[0].isdigit())
STORED = ".distcp", ".grib", ".nc", ".pt", ".safetensors"
BUILD = Path(os.environ["TESSERAL_BUILD"])


class Releases(ConsumerTest):
    def test_no_stored_file_has_changed(self):
        files = [path for release in RELEASES for path in release.rglob("*") if path.suffix in STORED]
        found = {path.relative_to(HERE).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
        self.assertEqual(found, dict(line.split()[::-1] for line in (HERE / "SHA256SUMS").read_text().splitlines()))

    def test_every_c_function_is_still_exported(self):
        exported = set(self.call("nm", "-D", "--defined-only", "-j", BUILD / "src/libtesseral.so").split())
        for release in RELEASES:
            self.assertEqual(set((release / "symbols.txt").read_text().split()) - exported, set())

    def test_the_clients_build_and_pass(self):
        prefix = self.install_and_move(BUILD)
        flags = self.call("pkg-config", "--cflags", "--libs", "tesseral-fortran").split()
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        self.environment["PATH"] = f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        for release in RELEASES:
            for compiler, suffix in ((["mpicxx", "-std=c++20"], "cpp"), (["mpicc"], "c"), (["mpifort"], "f90")):
                self.call(*compiler, release / f"client.{suffix}", *flags, "-lm", "-o", "client")
                self.call(MPIRUN, "-n", 2, "./client", release)
            # From 0.2 on, a release keeps its C headers. Built on those, a client stands for an old binary.
            self.call("mpicc", "-I", release, release / "client.c", *flags, "-lm", "-o", "client")
            self.call(MPIRUN, "-n", 2, "./client", release)
            self.call(MPIRUN, "-n", 2, sys.executable, release / "client.py", release)
            self.call("sh", release / "client.sh", release)


class WithTorch(ConsumerTest):
    def test_the_clients_pass(self):
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        for release in RELEASES:
            self.call(MPIRUN, "-n", 2, sys.executable, release / "client_torch.py", release)


if __name__ == "__main__":
    unittest.main()
