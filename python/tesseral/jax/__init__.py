"""Tesseral's transforms as linear functions of JAX. `tesseral.jax.dinosaur` puts them into that dynamical core."""

from ._transforms import RealSHT, VectorSHT

__all__ = ["RealSHT", "VectorSHT"]
