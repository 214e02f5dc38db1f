"""A client of what tesseral.torch gained in version 0.2. Run it on 2 ranks. It needs no stored file."""

import sys

import torch
import torch_harmonics
from mpi4py import MPI

import tesseral as ts
import tesseral.torch as th


def expect(value, wanted):
    wanted = torch.as_tensor(wanted, dtype=value.dtype).expand_as(value)
    torch.testing.assert_close(value, wanted, rtol=0, atol=1e-11)


def any_grid():
    grid = ts.Grid.octahedral(2)
    x = torch.full([grid.points], 3.0, requires_grad=True)
    a = th.Analysis(grid, 1, preset="ecmwf")(x)
    expect(a[0, 0], 3)
    expect(torch.autograd.grad(a[0, 0].real, x)[0].sum(), 1)
    expect(th.Synthesis(grid, 1, preset="ecmwf")(a), 3)
    assert issubclass(th.VectorAnalysis, torch.nn.Module) and issubclass(th.VectorSynthesis, torch.nn.Module)


def patch():
    theirs = torch_harmonics.RealSHT
    th.patch_torch_harmonics()
    assert isinstance(torch_harmonics.RealSHT(4, 8, grid="legendre-gauss"), th.RealSHT)
    th.unpatch_torch_harmonics()
    assert torch_harmonics.RealSHT is theirs


def collectives(group):
    whole = torch.arange(8.0).reshape(2, 4).requires_grad_()
    part = th.shard(group, whole, dim=0)
    expect(th.gather(group, part, dim=0, counts=[1, 1]), whole)
    expect(th.all_to_all(group, part, source_dim=0, target_dim=1), whole.chunk(2, 1)[group.rank])
    expect(th.reduce_scatter(group, whole, dim=0), 2 * part)
    expect(th.all_reduce(group, part, gradient="identity"), whole.sum(0, keepdim=True))
    expect(torch.autograd.grad(th.replicate(group, whole).sum(), whole)[0], 2)


def clipping(group):
    layer = th.ColumnParallelLinear(2, 8, bias=False, group=group)
    layer.weight.grad = torch.ones_like(layer.weight)
    expect(th.clip_grad_norm_(layer, 2.0), 4)


# A rank that fails must not leave the other waiting.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), MPI.COMM_WORLD.Abort(1))
torch.set_default_dtype(torch.float64)
world = ts.Group(MPI.COMM_WORLD, threads=1, timeout=60)
any_grid()
patch()
collectives(world)
clipping(world)
