"""PyTorch modules, whose backward passes are the library's adjoints. The transforms stand in for torch-harmonics's."""

from .. import _native
from . import _pickled_names, distributed
from ._collectives import all_reduce, all_to_all, gather, reduce_scatter, replicate, shard
from ._convolution.module import SpectralConv
from ._linear.modules import ColumnParallelLinear, ParallelLMHead, RowParallelLinear
from ._patches.anemoi import patch_anemoi, unpatch_anemoi
from ._patches.harmonics import patch_torch_harmonics, unpatch_torch_harmonics
from ._sharding.clipping import clip_grad_norm_
from ._sharding.parameters import declare_shard, from_local_part, local_part
from ._sht.any_grid import Analysis, Synthesis, VectorAnalysis, VectorSynthesis
from ._sht.like_harmonics import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT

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

_pickled_names.register()
_native.share_openmp_threads()
