"""Tesseral's transforms as linear functions of JAX. `tesseral.jax.dinosaur` puts them into that dynamical core.

Nothing here is collective. An input of the wrong shape raises `tesseral.Error` when it is traced.
"""

from ._transforms import RealSHT, VectorSHT

__all__ = ["RealSHT", "VectorSHT"]
