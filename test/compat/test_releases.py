"""What was written against each release, or by it, still works. Each release has a folder, which is never edited."""

import hashlib
import os
import sys
import unittest
from pathlib import Path

from consumers import MPIRUN, ConsumerTest

HERE = Path(__file__).resolve().parent
RELEASES = sorted(path for path in HERE.iterdir() if path.name[0].isdigit())
STORED = ".distcp", ".grib", ".metadata", ".nc", ".pt", ".safetensors"
BUILD = Path(os.environ["TESSERAL_BUILD"])


def clients(name: str) -> list[Path]:
    """The first release has a client in every language. A later one may add one, for what it gained."""
    return [RELEASES[0] / name, *(release / name for release in RELEASES[1:] if (release / name).exists())]


class Releases(ConsumerTest):
    def test_no_stored_file_has_changed(self):
        files = [path for release in RELEASES for path in release.rglob("*") if path.name.endswith(STORED)]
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
        for compiler, suffix in ((["mpicxx", "-std=c++20"], "cpp"), (["mpicc"], "c"), (["mpifort"], "f90")):
            for client in clients(f"client.{suffix}"):
                self.call(*compiler, client, *flags, "-lm", "-o", "client")
                self.call(MPIRUN, "-n", 2, "./client", client.parent)
        # Built on its release's C headers, a client stands for an old binary. Those of 0.2 only add to those of 0.1.
        for client in clients("client.c"):
            headers = max(client.parent, HERE / "0.2")
            self.assertTrue((headers / "tesseral/tesseral.h").exists(), headers)
            self.call("mpicc", "-I", headers, client, *flags, "-lm", "-o", "client")
            self.call(MPIRUN, "-n", 2, "./client", client.parent)
        for client in clients("client.py"):
            self.call(MPIRUN, "-n", 2, sys.executable, client, client.parent)
        for client in clients("client.sh"):
            self.call("sh", client, client.parent)
        # From 0.3 on, each release stores the contents of the first one's two files again.
        for release in RELEASES[2:]:
            self.call(MPIRUN, "-n", 2, sys.executable, RELEASES[0] / "client.py", release)
            self.call("sh", RELEASES[0] / "client.sh", release)


class WithTorch(ConsumerTest):
    def test_the_clients_pass(self):
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        for client in clients("client_torch.py"):
            self.call(MPIRUN, "-n", 2, sys.executable, client, client.parent)


if __name__ == "__main__":
    unittest.main()
