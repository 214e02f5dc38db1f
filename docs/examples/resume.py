"""Trains a spectral network on an h x w x tp mesh, and resumes from its checkpoint on any other mesh:

torchrun --nproc-per-node 4 resume.py --mesh 2 1 2 --steps 10 --checkpoint saved
torchrun --nproc-per-node 3 resume.py --mesh 1 3 1 --steps 20 --checkpoint saved
"""

import argparse
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict

import tesseral as ts
import tesseral.torch as tt

parser = argparse.ArgumentParser()
parser.add_argument("--mesh", nargs=3, type=int, default=[-1, 1, 1], metavar=("H", "W", "TP"))
parser.add_argument("--steps", type=int, default=20, help="the step at which to stop")
parser.add_argument("--checkpoint", type=Path, required=True, metavar="FOLDER")
arguments = parser.parse_args()

dist.init_process_group("gloo")
mesh = ts.Mesh(dist.group.WORLD, dict(zip(("h", "w", "tp"), arguments.mesh)))
sphere, tp = mesh.submesh("h", "w"), mesh.group("tp")
sht = tt.RealSHT(16, 32, grid="legendre-gauss", mesh=sphere)
isht = tt.InverseRealSHT(16, 32, grid="legendre-gauss", mesh=sphere)


class Network(torch.nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.up = tt.ColumnParallelLinear(channels, hidden, group=tp, feature_dim=1, seed=1)
        self.down = tt.RowParallelLinear(hidden, channels, group=tp, feature_dim=1, seed=2)
        self.convolution = tt.SpectralConv(sht, isht, hidden, hidden, mesh=mesh, channel_axis="tp", seed=3)
        self.embedding = torch.nn.Parameter(torch.zeros(len(self.up.shard_features()[0]), sht.nlat_local, 1))
        by_channel = 0, tp, ts.Partition.balanced(hidden, tp.size)
        by_latitude = 1, mesh.group("h"), ts.Partition.balanced(sht.nlat, mesh.size("h"))
        tt.declare_shard(self, "embedding", by_channel, by_latitude)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.down((self.convolution(self.up(x)) + self.embedding).tanh())
        return y


network = Network(channels=2, hidden=7)
optimizer = torch.optim.Adam(network.parameters(), lr=0.03)
state: dict[str, Any] = {"step": 0}
if arguments.checkpoint.exists():
    state["model"], state["optimizer"] = get_state_dict(network, optimizer)
    dcp.load(state, checkpoint_id=arguments.checkpoint)
    set_state_dict(network, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"])

degrees = torch.arange(sht.lmax)[sht.coefficient_block.slices[0], None]
for step in range(state["step"], arguments.steps):
    whole = torch.randn(8, 2, sht.nlat, sht.nlon, generator=torch.Generator().manual_seed(step))
    rows, columns = sht.grid_block.slices
    x = whole[..., rows, columns]
    target = isht(sht(x) * torch.exp(-0.02 * degrees * (degrees + 1)))
    loss = tt.all_reduce(sphere.group(), (network(x) - target).square().sum() / whole.numel(), gradient="identity")
    optimizer.zero_grad()
    loss.backward()
    # The convolution sums its own gradient. The whole sphere shares the layers, and the ranks along w the embedding.
    for parameter in [*network.up.parameters(), *network.down.parameters(), network.embedding]:
        replicas = mesh.group("w") if parameter is network.embedding else sphere.group()
        ts.collectives.all_reduce(replicas, parameter.grad, out=parameter.grad)
    torch.nn.utils.clip_grad_norm_(network.parameters(), 0.2)
    optimizer.step()
    state["step"] = step + 1
    if mesh.group().rank == 0:
        print(f"step {step}: loss {loss.item():.7f}")

state["model"], state["optimizer"] = get_state_dict(network, optimizer)
dcp.save(state, checkpoint_id=arguments.checkpoint)
dist.destroy_process_group()
