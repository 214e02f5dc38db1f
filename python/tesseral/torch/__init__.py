"""PyTorch modules, whose backward passes are the library's adjoints. The transforms stand in for torch-harmonics's."""

from ._layers import ColumnParallelLinear, ParallelLMHead, RowParallelLinear
from ._transforms import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT

__all__ = [
    "ColumnParallelLinear",
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "ParallelLMHead",
    "RealSHT",
    "RealVectorSHT",
    "RowParallelLinear",
]
