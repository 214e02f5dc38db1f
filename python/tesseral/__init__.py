"""Distributed spherical harmonic transforms and tensor-parallel linear layers, on NumPy and DLPack arrays.

An `Array` is a NumPy array, a PyTorch tensor, or anything with `__dlpack__`. It is used where it lies, with any
strides, and is never converted. A result goes into `out` if that is given. A `Stream` is a CUDA stream of PyTorch or
CuPy, or its address. Failures raise `Error`.

A call is collective only if its docstring or that of its class or module says so. All ranks then make it, in the same
order, and fail together. T is the truncation, l a degree and m an order.
"""

from . import _bundled, _native, collectives  # noqa: F401
from ._arrays import copy
from ._checkpoint import CheckpointEntry, load_safetensors, save_safetensors
from ._convolution import SpectralConvolution
from ._errors import Error
from ._grid import Grid
from ._group import Group, Mesh
from ._layers import ColumnParallelLinear, ParallelLinear, ParallelLMHead, Parameters, RowParallelLinear
from ._layout import Block, Layout, OrderRun, Segment
from ._model import ModelSHT, Scalars, Winds
from ._native import Partition, Sharding, instruction_sets
from ._operators import SpectralOperators
from ._transforms import MemoryUse, RealSHT, Transform, VectorSHT

__version__ = _native.version()

__all__ = [
    "Block",
    "CheckpointEntry",
    "ColumnParallelLinear",
    "Error",
    "Grid",
    "Group",
    "Layout",
    "MemoryUse",
    "Mesh",
    "ModelSHT",
    "OrderRun",
    "ParallelLMHead",
    "ParallelLinear",
    "Parameters",
    "Partition",
    "RealSHT",
    "RowParallelLinear",
    "Scalars",
    "Segment",
    "Sharding",
    "SpectralConvolution",
    "SpectralOperators",
    "Transform",
    "VectorSHT",
    "Winds",
    "collectives",
    "copy",
    "instruction_sets",
    "load_safetensors",
    "save_safetensors",
]
