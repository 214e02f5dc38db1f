"""Transforms on an octahedral grid, with the numbers of anemoi's SphericalHarmonicTransform and its inverse."""

import torch

import tesseral as ts
from tesseral.torch import Analysis, Synthesis

grid = ts.Grid.octahedral(32)
analysis = Analysis(grid, 31, normalization="four_pi", phase=False, mode="quadrature", short_rings="nyquist")
synthesis = Synthesis(grid, 31, normalization="four_pi", phase=False, mode="quadrature", short_rings="nyquist")
coefficients = 4 * torch.pi * analysis(torch.ones(5, grid.points))
fields = synthesis(coefficients / (4 * torch.pi))

torch.testing.assert_close(fields, torch.ones(5, grid.points))
