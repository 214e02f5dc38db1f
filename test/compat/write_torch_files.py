"""Stores what a release's PyTorch users store. Run it on 3 ranks of that release, with its folder as the argument.

It needs test/bindings on PYTHONPATH. Under torchrun it also writes a distributed checkpoint.
"""

import sys
from pathlib import Path

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict

import ranks
import tesseral as ts
import tesseral.torch as tt
from sharded_models import WORLD, Model, train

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
    # Release 0.1 could not pickle a layer.
    if folder.name != "0.1":
        torch.save(alone, folder / "layers.pt")
