"""DLPack arrays on a GPU. It runs in the emulator, where the host faults if it reads their memory."""

import unittest

import numpy as np
from numpy.testing import assert_allclose

import tesseral as ts


class Recorder:
    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream):
        self.stream = stream
        return self.array.__dlpack__()


class Cuda(unittest.TestCase):
    def test_arrays_stay_on_the_device(self):
        cpu, gpu = (ts.RealSHT(ts.Grid.gauss(8, 16), 5, device=device) for device in ("cpu", "cuda:1"))
        x, on_device = np.random.default_rng(1).normal(size=(3, 8, 16)), Recorder(gpu.make_grid(3))
        ts.copy(x, on_device)
        a = gpu.analysis(on_device)
        self.assertEqual((on_device.stream, a.__dlpack_device__()), (1, (2, 1)))
        on_host = cpu.make_coefficients(3)
        ts.copy(a, on_host)
        assert_allclose(on_host, cpu.analysis(x), atol=1e-13)
        assert_allclose(ts.SpectralOperators(gpu).norm(a), ts.SpectralOperators(cpu).norm(on_host))
        for sht, array in ((cpu, on_device), (gpu, x)):
            self.assertRaisesRegex(ValueError, "it must be on", sht.analysis, array)


if __name__ == "__main__":
    unittest.main()
