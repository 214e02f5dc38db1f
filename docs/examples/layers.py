"""Two layers over all ranks, their gradients and a checkpoint. Run it alone or under mpirun."""

import tempfile

import numpy as np
from mpi4py import MPI

import tesseral as ts

group = ts.Group(MPI.COMM_WORLD)
x = np.linspace(-1, 1, 5 * 16).reshape(5, 16)

with tempfile.TemporaryDirectory() as folder:
    path = f"{MPI.COMM_WORLD.bcast(folder)}/layers.safetensors"

    up, down = ts.ColumnParallelLinear(group, 16, 64), ts.RowParallelLinear(group, 64, 16)
    first, second = up.make_parameters("kaiming_uniform", seed=1), down.make_parameters("kaiming_uniform", seed=2)
    hidden = up.forward(x, first)
    y = down.forward(hidden, second)
    gradients, d_hidden = down.backward(hidden, second, dy=y - x)  # gradients.weight and gradients.bias
    ts.save_safetensors(group, path, {"up": (up, first), "down": (down, second)})

if group.rank == 0:
    print(f"loss {np.sum((y - x) ** 2) / 2:.4f}, norm of the bias's gradient {np.linalg.norm(gradients.bias):.4f}")
