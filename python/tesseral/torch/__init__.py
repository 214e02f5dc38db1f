"""PyTorch modules, whose backward passes are the library's adjoints. The transforms stand in for torch-harmonics's."""

from .. import _native
from . import distributed
from ._any_grid import Analysis, Synthesis, VectorAnalysis, VectorSynthesis
from ._clipping import clip_grad_norm_
from ._collectives import all_reduce, all_to_all, gather, reduce_scatter, replicate, shard
from ._convolution import SpectralConv
from ._layers import ColumnParallelLinear, ParallelLMHead, RowParallelLinear
from ._patch import patch_torch_harmonics, unpatch_torch_harmonics
from ._patch_anemoi import patch_anemoi, unpatch_anemoi
from ._shards import declare_shard, from_local_part, local_part
from ._transforms import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT

__all__ = [
    "Analysis",
    "ColumnParallelLinear",
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "ParallelLMHead",
    "RealSHT",
    "RealVectorSHT",
    "RowParallelLinear",
    "SpectralConv",
    "Synthesis",
    "VectorAnalysis",
    "VectorSynthesis",
    "all_reduce",
    "all_to_all",
    "clip_grad_norm_",
    "declare_shard",
    "distributed",
    "from_local_part",
    "gather",
    "local_part",
    "patch_anemoi",
    "patch_torch_harmonics",
    "reduce_scatter",
    "replicate",
    "shard",
    "unpatch_anemoi",
    "unpatch_torch_harmonics",
]

_native.share_openmp_threads()
