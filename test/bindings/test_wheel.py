"""The manylinux wheel, from what is committed, in an environment of its own."""

import json
import os
import site
import sys
import unittest
from pathlib import Path

from consumers import EXAMPLES, ROOT, ConsumerTest

TESTS = ROOT / "test/bindings"
# NumPy has a pool of its own, which is not the wheel's doing.
CENSUS = """
import json, os, numpy
before = len(os.listdir("/proc/self/task"))
import {order}
import tesseral as ts
layer = ts.ColumnParallelLinear(ts.Group(threads=2), 301, 205)
parameters = layer.make_parameters("kaiming_uniform", 1)
for samples in (103, 1003):
    x = numpy.random.default_rng(1).normal(size=(samples, 301))
    numpy.testing.assert_allclose(layer.forward(x, parameters), x @ parameters.weight.T + parameters.bias, atol=1e-12)
ts.RealSHT(ts.Grid.gauss(64, 128), 63, threads=2).analysis(numpy.ones((16, 64, 128)))
if "torch" in globals():
    torch.set_num_threads(2)
    torch.ones(1 << 20).sin()
threads = len(os.listdir("/proc/self/task")) - before
try:
    ts.Group(device="cuda")
    cuda = "works"
except ts.Error as fault:
    cuda = str(fault)
loaded = sorted({{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}})
print(json.dumps(dict(threads=threads, loaded=loaded, cuda=cuda, sets=ts.instruction_sets())))
"""
TORCH_ALONE = """
import os, numpy
before = len(os.listdir("/proc/self/task"))
import torch
torch.set_num_threads(2)
torch.ones(1 << 20).sin()
print(len(os.listdir("/proc/self/task")) - before)
"""


class Wheel(ConsumerTest):
    def census(self, order):
        found = json.loads(self.call("environment/bin/python", "-c", CENSUS.format(order=order)))
        ours = [path for path in found["loaded"] if any(name in path for name in ("gomp", "hwy", "tesseral_openblas"))]
        self.assertEqual(len(ours), 3, ours)
        self.assertEqual([path for path in ours if "site-packages" not in path], [])
        self.assertEqual([path for path in found["loaded"] if "libmpi" in path], [])
        return found

    def test_it_needs_only_numpy_and_runs_others_models(self):
        self.environment["CCACHE_BASEDIR"] = str(self.folder)
        self.call("git", "-c", "safe.directory=*", "clone", "--quiet", ROOT, "clone")
        self.call("clone/run", "wheel")
        (wheel,) = self.folder.glob("clone/build/wheels/*")
        self.assertIn("manylinux", wheel.name)
        self.call(sys.executable, "-m", "venv", "environment")
        self.call("environment/bin/pip", "install", wheel)
        (self.folder / "clone").rename(self.folder / "gone")
        installed = self.call("environment/bin/pip", "freeze").splitlines()
        self.assertEqual([line[:5] for line in installed], ["numpy", "tesse"])
        self.assertIn("from source", self.call("environment/bin/tesseral", "info", status=1))
        alone = self.census("tesseral")
        self.assertEqual(alone["threads"], 1)
        self.assertIn(alone["sets"][0], self.call(Path(os.environ["TESSERAL_BUILD"]) / "tesseral", "info"))

        # Links stand in for a second download of PyTorch.
        packages = next(self.folder.glob("environment/lib/*/site-packages"))
        for package in Path(site.getsitepackages()[0]).iterdir():
            if not (packages / package.name).exists():
                (packages / package.name).symlink_to(package)
        threads_of_torch = int(self.call("environment/bin/python", "-c", TORCH_ALONE))
        for order in ("tesseral, torch", "torch, tesseral"):
            beside = self.census(order)
            self.assertEqual(beside["threads"], threads_of_torch)
            self.assertRegex(beside["cuda"], "works|no CUDA d")
            self.assertEqual(
                [path for path in beside["loaded"] if "libcu" in path and "/nvidia/" not in path and "fft" in path], []
            )
        self.call("environment/bin/python", TESTS / "test_numpy.py")
        self.call("environment/bin/python", TESTS / "test_torch_patch.py")
        self.call("environment/bin/python", EXAMPLES / "in_jax.py")
        self.call(TESTS / "torchrun", "environment/bin/python", 2, EXAMPLES / "torchrun.py")


if __name__ == "__main__":
    unittest.main()
