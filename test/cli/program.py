"""Runs the tesseral program."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SAMPLES = Path(os.environ.get("TESSERAL_SAMPLE_DATA", "/usr/share/ncarg/data"))


def run(*arguments, ranks=1, preload=None):
    command = [os.environ["TESSERAL_PROGRAM"], *map(str, arguments)]
    if preload:
        command = ["env", f"LD_PRELOAD={preload}", *command]
    if ranks > 1:
        command = [os.environ["TESSERAL_MPIRUN"], "-n", str(ranks), *command]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *arguments, **options):
        return run(*arguments, **options)

    def succeed(self, *arguments, ranks=1):
        result = self.run_program(*arguments, "--json", ranks=ranks)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return json.loads(result.stdout)

    def refuse(self, arguments, *parts, ranks=1):
        result = self.run_program(*arguments, ranks=ranks)
        self.assertEqual(result.returncode, 2, result.stdout + result.stderr)
        self.assertEqual(result.stderr.count("tesseral: "), 1, result.stderr)
        for part in parts:
            self.assertIn(part, result.stderr)
