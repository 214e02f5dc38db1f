"""The example that stops on one mesh and resumes on another must follow the serial run."""

import math
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent


def losses(mesh, steps, checkpoint):
    launcher = [HERE / "torchrun", sys.executable, math.prod(mesh)]
    example = [HERE / "../../docs/examples/resume.py", "--mesh", *mesh, "--steps", steps, "--checkpoint", checkpoint]
    output = subprocess.check_output([str(word) for word in launcher + example], text=True)
    return [float(loss) for loss in re.findall(r"loss (\S+)", output)]


class Resume(unittest.TestCase):
    def test_on_another_mesh(self):
        with tempfile.TemporaryDirectory() as folder:
            serial = losses((1, 1, 1), 20, f"{folder}/serial")
            resumed = losses((2, 1, 2), 10, f"{folder}/divided") + losses((1, 3, 1), 20, f"{folder}/divided")
        self.assertLess(serial[19], serial[0] / 4)
        for found, expected in zip(resumed, serial, strict=True):
            self.assertLess(abs(found / expected - 1), 1e-4)


if __name__ == "__main__":
    unittest.main()
