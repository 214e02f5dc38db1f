"""What the tests of an installed Tesseral share."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "docs/examples"
MPIRUN = os.environ["TESSERAL_MPIRUN"]


class ConsumerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Nothing may be found through the build folder.
        self.environment = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "PYTHONPATH")}

    def call(self, *command, folder=None, status=0):
        done = subprocess.run(
            list(map(str, command)),
            cwd=folder or self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=1500,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}")
        return done.stdout if status == 0 else done.stderr

    def install_and_move(self, build):
        self.call("meson", "install", "-C", build, "--no-rebuild", "--destdir", self.folder / "staged")
        program = next(path for path in (self.folder / "staged").rglob("bin/tesseral"))
        prefix = program.parent.parent.rename(self.folder / "moved")
        self.environment["PKG_CONFIG_PATH"] = str(next(prefix.rglob("pkgconfig")))
        return prefix

    def validate(self, program, ranks, launcher=(MPIRUN,)):
        report = json.loads(self.call(*launcher, "-n", ranks, program, "validate", "--suite", "all", "--json"))
        self.assertEqual((report["passed"], report["ranks"]), (True, ranks))

    def run_examples(self, folder):
        self.assertIn("on 2 ranks: 0.565918", self.call(MPIRUN, "-n", 2, folder / "smoothing"))
        self.assertIn("(1, 0): 1.28498E-05", self.call(MPIRUN, "-n", 4, folder / "winds_with_halos"))
