"""Trains a small spectral network to diffuse fields: mpirun -n 4 python train.py

The sphere is divided over h and the hidden channels over tp.
"""

import torch
from mpi4py import MPI

import tesseral as ts
from tesseral.torch import ColumnParallelLinear, InverseRealSHT, RealSHT, RowParallelLinear, SpectralConv

torch.set_num_threads(1)
torch.manual_seed(0)
mesh = ts.Mesh(MPI.COMM_WORLD, h=-1, w=1, tp=2)
sphere, tp = mesh.submesh("h", "w"), mesh.group("tp")
sht = RealSHT(16, 32, grid="legendre-gauss", mesh=sphere)
isht = InverseRealSHT(16, 32, grid="legendre-gauss", mesh=sphere)


class Network(torch.nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.up = ColumnParallelLinear(channels, hidden, group=tp, feature_dim=1)
        self.down = RowParallelLinear(hidden, channels, group=tp, feature_dim=1)
        self.filter = SpectralConv(
            sht, isht, hidden, hidden, groups=hidden, complex_weights=False, mesh=mesh, channel_axis="tp"
        )
        torch.nn.init.ones_(self.filter.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.down(self.filter(self.up(x)))
        return y


network = Network(channels=2, hidden=6)
optimizer = torch.optim.Adam(network.parameters(), lr=0.03)
degrees = torch.arange(sht.lmax)[sht.coefficient_block.slices[0], None]
noise = torch.Generator().manual_seed(mesh.coordinate("h"))
losses = []
for step in range(100):
    x = torch.randn(8, 2, sht.nlat_local, sht.nlon_local, generator=noise)
    target = isht(sht(x) * torch.exp(-0.02 * degrees * (degrees + 1)))
    loss = (network(x) - target).square().sum() / (8 * 2 * sht.nlat * sht.nlon)
    optimizer.zero_grad()
    loss.backward()
    # Each rank of the sphere has its own degrees of the filter, but a copy of the layers.
    for parameter in [*network.up.parameters(), *network.down.parameters()]:
        ts.collectives.all_reduce(sphere.group(), parameter.grad, out=parameter.grad)
    optimizer.step()
    losses.append(float(ts.collectives.all_reduce(sphere.group(), loss.detach())))
    if mesh.group().rank == 0 and step % 33 == 0:
        print(f"step {step} on {mesh.group().size} ranks: loss {losses[-1]:.2e}")

assert losses[-1] < losses[0] / 100
