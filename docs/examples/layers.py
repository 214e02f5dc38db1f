"""Two layers over all ranks, their gradients and a checkpoint, beside dense ones. Run it alone or under mpirun."""

import tempfile

import numpy as np
from mpi4py import MPI

import tesseral as ts

group = ts.Group(MPI.COMM_WORLD)
x = np.linspace(-1, 1, 5 * 16).reshape(5, 16)

up, down = ts.ColumnParallelLinear(group, 16, 64), ts.RowParallelLinear(group, 64, 16)
first, second = up.make_parameters("kaiming_uniform", seed=1), down.make_parameters("kaiming_uniform", seed=2)
hidden = up.forward(x, first)  # this rank's share of the 64 features
y = down.forward(hidden, second)
gradients, d_hidden = down.backward(hidden, second, dy=y - x)  # gradients.weight and gradients.bias
_, dx = up.backward(x, first, dy=d_hidden)

by_feature = ts.Sharding(-1, ts.Partition.balanced(64, group.size))
whole_hidden = ts.collectives.gather(group, hidden, by_feature)
own_part = ts.collectives.shard(group, whole_hidden, by_feature)

with tempfile.TemporaryDirectory() as folder:
    path = f"{MPI.COMM_WORLD.bcast(folder)}/layers.safetensors"
    loaded = down.make_parameters()
    ts.save_safetensors(group, path, {"up": (up, first), "down": (down, second)})
    ts.load_safetensors(group, path, {"down": (down, loaded)})

# The same network in NumPy, on the whole matrices.
(up_weight, up_bias), (down_weight, down_bias) = up.gather(first), down.gather(second)
dense_hidden = x @ up_weight.T + up_bias
dense_y = dense_hidden @ down_weight.T + down_bias
dense_dy = dense_y - x
for found, expected in [
    (whole_hidden, dense_hidden),
    (own_part, hidden),
    (y, dense_y),
    (down.gather(gradients).weight, dense_dy.T @ dense_hidden),
    (gradients.bias, dense_dy.sum(axis=0)),
    (dx, dense_dy @ down_weight @ up_weight),
    (down.forward(hidden, loaded), dense_y),
]:
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)
if group.rank == 0:
    print(f"loss {np.sum((y - x) ** 2) / 2:.4f}, as in the dense network")
