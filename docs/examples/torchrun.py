"""A distributed transform without MPI: torchrun --nproc-per-node 4 torchrun.py"""

import torch
import torch.distributed as dist

import tesseral as ts
from tesseral.torch import RealSHT

dist.init_process_group("gloo")
mesh = ts.Mesh(dist.group.WORLD, h=2, w=-1)
sht = RealSHT(32, 64, grid="legendre-gauss", mesh=mesh, split="balanced")

coefficients = sht(torch.ones(sht.nlat_local, sht.nlon_local))
if mesh.is_first("h", "w"):
    mean = coefficients[0, 0].real / (4 * torch.pi) ** 0.5
    assert abs(mean - 1) < 1e-6
    print(f"The global mean is {mean:.6f}")
dist.destroy_process_group()
