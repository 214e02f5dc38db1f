"""Stores what a release's PyTorch users store. Run it on 3 ranks of that release, with its folder as the argument.

It needs test/bindings on PYTHONPATH. Under torchrun it also writes a distributed checkpoint.
"""

import sys
from pathlib import Path

import torch
import torch.distributed.checkpoint as dcp
import torch_harmonics
from torch.distributed.checkpoint.state_dict import get_state_dict

import ranks
import tesseral as ts
import tesseral.torch as tt
from sharded_models import WORLD, Model, train


def other_modules() -> list[tuple[torch.nn.Module, list[torch.Tensor]]]:
    """The classes that transforms.pt and layers.pt lack, each with its inputs."""
    grid, mesh = ts.Grid.octahedral(4, south_first=True), ts.Mesh(ts.Group(), h=1, w=1)
    points, fields, a = torch.randn(2, grid.points), torch.randn(2, 5, 8), torch.randn(2, 3, 3, dtype=torch.complex128)
    modules = [
        (tt.Analysis(grid, 2, preset="ecmwf"), [points]),
        (tt.Synthesis(grid, 2, mesh=mesh), [a]),
        (tt.VectorAnalysis(grid, 2, radius=2), [*points]),
        (tt.VectorSynthesis(grid, 2, radius=2), [*a]),
        (tt.distributed.DistributedRealSHT(5, 8), [fields]),
    ]
    tt.patch_torch_harmonics()
    modules += [(torch_harmonics.RealSHT(5, 8), [fields]), (torch_harmonics.InverseRealVectorSHT(5, 8, 3, 3), [a])]
    tt.unpatch_torch_harmonics()
    if hasattr(tt, "SpectralConv"):
        from anemoi.models.layers import spectral_helpers

        tt.patch_anemoi()
        modules += [
            (spectral_helpers.SphericalHarmonicTransform(grid.ring_lengths().tolist(), 2), [points]),
            (tt.SpectralConv(tt.RealSHT(5, 8), tt.InverseRealSHT(5, 8), 2, 3), [fields]),
            (tt.Synthesis(ts.Grid.healpix(2, nested=True), 2), [a]),
        ]
        tt.unpatch_anemoi()
    return modules


folder = Path(sys.argv[1])
if not hasattr(tt, "declare_shard"):
    tt.shard = lambda group, whole, dim: whole.tensor_split(group.size, dim)[group.rank].clone()
    tt.declare_shard = lambda *_: None

torch.manual_seed(1)
dense, model = Model(), Model(WORLD)
model.norm.load_state_dict(dense.norm.state_dict())
for name in ("qkv", "mix", "gate", "down", "head"):
    model.get_submodule(name).load_full_state_dict(dense.get_submodule(name).state_dict())
optimizers = [torch.optim.Adam(each.parameters(), lr=0.05) for each in (dense, model)]
for each, optimizer in zip((dense, model), optimizers):
    train(each, optimizer, 2)

launcher = "torchrun" if ranks.ON_TORCH else "mpirun"
torch.save((model.state_dict(), optimizers[1].state_dict()), folder / f"{launcher}_rank_{ranks.RANK}.pt")
if ranks.ON_TORCH:
    dcp.save(
        dict(zip(("model", "optimizer"), get_state_dict(model, optimizers[1]))), checkpoint_id=folder / "distributed"
    )
elif ranks.RANK == 0:
    torch.save((dense.state_dict(), optimizers[0].state_dict()), folder / "dense.pt")
    alone = Model(ts.Group())
    alone.load_state_dict(dense.state_dict())
    kinds = tt.RealSHT, tt.InverseRealSHT, tt.RealVectorSHT, tt.InverseRealVectorSHT
    torch.save([kind(9, 16, lmax=4, mmax=4) for kind in kinds], folder / "transforms.pt")
    # Release 0.1 could not pickle a layer, and had no other modules.
    if folder.name != "0.1":
        torch.save(alone, folder / "layers.pt")
        torch.save([(module, x, module(*x)) for module, x in other_modules()], folder / "modules.pt")
