"""PyTorch's side of the streams, in the emulator.

PyTorch cannot run there. So a subclass of its tensor lies in the emulator's memory and says that it is on a GPU, and
the emulator's streams stand in for torch.cuda's. PyTorch's own kernels cannot touch such a tensor.
"""

import ctypes
import math
import unittest
from unittest import mock

import torch
from torch.testing import assert_close

import tesseral as ts
import tesseral.torch
from test_emulated_cuda import CUDA, new_stream, read_on

GPU = torch.device("cuda:1")


class Stream:
    def __init__(self, address, _device=None):
        self.cuda_stream = address

    def wait_stream(self, other):
        event = ctypes.c_void_p()
        CUDA.cudaEventCreateWithFlags(ctypes.byref(event), 0)
        CUDA.cudaEventRecord(event, ctypes.c_void_p(other.cuda_stream))
        CUDA.cudaStreamWaitEvent(ctypes.c_void_p(self.cuda_stream), event, 0)


class GpuTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda, is_cpu, device = True, False, GPU

    @classmethod
    def adopt(cls, plain):
        made = torch.Tensor._make_subclass(cls, plain)
        made.recorded = []
        return made

    @classmethod
    def empty(cls, shape, dtype):
        address, size = ctypes.c_void_p(), math.prod(shape) * dtype.itemsize
        CUDA.cudaSetDevice(GPU.index)
        CUDA.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(size))
        return cls.adopt(torch.frombuffer((ctypes.c_char * size).from_address(address.value), dtype=dtype).view(shape))

    @classmethod
    def of(cls, on_host):
        made = cls.empty(on_host.shape, on_host.dtype)
        ts.copy(on_host.detach(), made)
        return made

    def new_empty(self, shape, dtype):
        return self.empty(shape, dtype)

    def detach(self):
        return self.adopt(torch.Tensor.detach(self))

    def get_device(self):
        return GPU.index

    def record_stream(self, stream):
        self.recorded.append(stream.cuda_stream)


def seen_on(stream, tensor):
    like = torch.empty(tensor.shape, dtype=tensor.dtype).numpy()
    return torch.from_numpy(read_on(stream.cuda_stream, tensor.data_ptr(), like))


class Streams(unittest.TestCase):
    def setUp(self):
        self.current, self.other = Stream(new_stream()), Stream(new_stream())
        stand_ins = {"current_stream": lambda _: self.current, "ExternalStream": Stream, "is_initialized": lambda: True}
        self.enterContext(mock.patch.multiple(torch.cuda, **stand_ins))
        self.grid = ts.Grid.octahedral(4)
        self.cpu, self.gpu = (ts.RealSHT(self.grid, 3, device=device) for device in ("cpu", str(GPU)))
        self.x = torch.randn(2, self.grid.points, dtype=torch.float64)

    def test_modules_and_their_gradients_run_on_the_current_stream(self):
        for module, count in ((ts.torch.Analysis(self.grid, 3), 1), (ts.torch.VectorAnalysis(self.grid, 3), 2)):
            results = []
            for place in (torch.clone, GpuTensor.of):
                torch.manual_seed(1)
                inputs = [place(torch.randn_like(self.x)).requires_grad_() for _ in range(count)]
                outputs = [module(*inputs)] if count == 1 else module(*inputs)
                weights = [place(torch.randn(y.shape, dtype=y.dtype)) for y in outputs]
                results.append([*outputs, *torch.autograd.grad(outputs, inputs, weights)])
            self.assertTrue(seen_on(self.other, results[1][-1]).isnan().all())
            assert_close([seen_on(self.current, y) for y in results[1]], [y.detach() for y in results[0]])

    def test_modules_follow_pytorch_s_tf32_setting(self):
        self.addCleanup(torch.set_float32_matmul_precision, "highest")
        module, x = ts.torch.Analysis(self.grid, 3), self.x.float()
        for precision, least, most in (("highest", 0, 1e-6), ("high", 1e-5, 1e-3), ("highest", 0, 1e-6)):
            torch.set_float32_matmul_precision(precision)
            error = (seen_on(self.current, module(GpuTensor.of(x))) - module(x)).norm() / module(x).norm()
            self.assertTrue(least <= error <= most, (precision, error))

    def test_another_stream_follows_the_current_one_and_keeps_its_tensors(self):
        a = self.gpu.analysis(GpuTensor.of(self.x))
        y = self.gpu.synthesis(a, stream=self.other)
        assert_close(seen_on(self.other, y), self.cpu.synthesis(self.cpu.analysis(self.x)))
        self.assertEqual((a.recorded, y.recorded), ([self.other.cuda_stream],) * 2)

    def test_synchronize_waits_for_the_current_stream(self):
        a = self.gpu.analysis(GpuTensor.of(self.x))
        self.gpu.mesh.group().synchronize()
        assert_close(seen_on(self.other, a), self.cpu.analysis(self.x))


if __name__ == "__main__":
    unittest.main()
