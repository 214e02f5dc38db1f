"""Transforms on an octahedral grid, with ECMWF's convention."""

import torch

import tesseral as ts
from tesseral.torch import Analysis, Synthesis

grid = ts.Grid.octahedral(32)
analysis, synthesis = Analysis(grid, 31, preset="ecmwf"), Synthesis(grid, 31, preset="ecmwf")
fields = synthesis(analysis(torch.ones(5, grid.points)))

torch.testing.assert_close(fields, torch.ones(5, grid.points))
