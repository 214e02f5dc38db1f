"""Python's arrays on a GPU. It runs in the emulator, whose streams run as late as they may."""

import ctypes
import os
import unittest
import weakref

import numpy as np
from numpy.testing import assert_allclose

import tesseral as ts

# PyTorch loads the real CUDA libraries, whose names would otherwise hide the emulator's from the module.
CUDA = ctypes.CDLL(os.environ["TESSERAL_CUDA_MODULE"], os.RTLD_DEEPBIND)
NON_BLOCKING = 1
EITHER_WAY = 4


def new_stream():
    stream = ctypes.c_void_p()
    CUDA.cudaSetDevice(1)
    CUDA.cudaStreamCreateWithFlags(ctypes.byref(stream), NON_BLOCKING)
    return stream.value


def address_in(capsule):
    """A DLManagedTensor starts with its data."""
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_void_p.from_address(managed).value


def read_on(stream, address, like):
    """As another library would, which knows only its own stream."""
    found = np.empty_like(like)
    pointers = ctypes.c_void_p(found.ctypes.data), ctypes.c_void_p(address)
    CUDA.cudaMemcpyAsync(*pointers, ctypes.c_size_t(found.nbytes), EITHER_WAY, ctypes.c_void_p(stream))
    CUDA.cudaStreamSynchronize(ctypes.c_void_p(stream))
    return found


class Foreign:
    """Another library's array."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream):
        self.stream = stream
        return self.array.__dlpack__(stream=-1)


class Cuda(unittest.TestCase):
    def setUp(self):
        self.cpu, self.gpu = (ts.RealSHT(ts.Grid.gauss(8, 16), 5, device=device) for device in ("cpu", "cuda:1"))
        self.group = self.gpu.mesh.group()
        self.x, self.on_device = np.random.default_rng(1).normal(size=(3, 8, 16)), self.gpu.make_grid(3)
        self.a = self.cpu.analysis(self.x)
        ts.copy(self.x, self.on_device)

    def test_arrays_stay_on_the_device(self):
        foreign = Foreign(self.on_device)
        a = self.gpu.analysis(foreign)
        self.assertEqual((foreign.stream, a.__dlpack_device__()), (1, (2, 1)))
        on_host = self.cpu.make_coefficients(3)
        ts.copy(a, on_host)
        assert_allclose(on_host, self.a, atol=1e-13)
        assert_allclose(ts.SpectralOperators(self.gpu).norm(a), ts.SpectralOperators(self.cpu).norm(on_host))
        for sht, array in ((self.cpu, foreign), (self.gpu, self.x)):
            self.assertRaisesRegex(ValueError, "it must be on", sht.analysis, array)

    def test_a_consumer_on_another_stream_waits_for_the_result(self):
        kept = []  # Freeing an earlier result would wait for every stream.
        for writer, reader in ((new_stream(), new_stream()), (new_stream(), None), (None, new_stream())):
            kept.append(a := self.gpu.analysis(self.on_device, stream=writer))
            self.assertFalse(np.allclose(read_on(reader, address_in(a.__dlpack__(stream=-1)), self.a), self.a))
            assert_allclose(read_on(reader, address_in(a.__dlpack__(stream=reader)), self.a), self.a, atol=1e-13)

    def test_a_result_orders_the_next_call_on_another_stream(self):
        a = self.gpu.analysis(self.on_device, stream=new_stream())
        whole = ts.Sharding(0, ts.Partition.balanced(3, 1))
        gathered = ts.collectives.all_gather_async(self.group, a, whole, stream=new_stream()).wait()
        on_host = self.cpu.make_coefficients(3)
        ts.copy(gathered, on_host)
        assert_allclose(on_host, self.a, atol=1e-13)

    def test_an_input_is_held_until_its_kernels_have_run(self):
        stream, foreign = new_stream(), Foreign(self.on_device)
        alive = weakref.ref(foreign)
        self.gpu.analysis(foreign, stream=stream)
        del foreign
        self.assertIsNotNone(alive())
        self.group.synchronize(stream)
        self.assertIsNone(alive())


if __name__ == "__main__":
    unittest.main()
