"""A client of the Python interface of version 0.1. Run it on 2 ranks, with this folder as its argument."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from mpi4py import MPI

import tesseral as ts
from tesseral import collectives


def expect(value, wanted):
    np.testing.assert_allclose(value, wanted, rtol=0, atol=1e-11)


def transforms(mesh):
    grid = ts.Grid.equiangular(9, 16, south_first=True, first_longitude=-180)
    options = {"mesh": mesh, "split": "balanced", "normalization": "schmidt", "radius": 2}
    sht, wind = ts.RealSHT(grid, 7, **options), ts.VectorSHT(grid, 7, **options)
    lat, lon = np.meshgrid(np.radians(grid.latitudes()), np.radians(grid.longitudes()), indexing="ij")
    mine = sht.grid_layout.block().slices
    a = sht.analysis(sht.grid_layout.scatter(2 + np.sin(lat) + np.cos(lat) * np.cos(lon)))
    wanted = np.zeros(sht.coefficient_layout.global_shape, complex)
    wanted[0, 0], wanted[1, 0], wanted[1, 1] = 2, 1, -np.sqrt(0.5)
    expect(a, wanted[sht.coefficient_layout.block().slices])
    operators = ts.SpectralOperators(sht)
    expect(operators.norm(a), np.sqrt(4 + 2 / 3))
    expect(sht.synthesis(operators.scale_by_degree([3.0] + 7 * [0.0], a), out=sht.make_grid()), 6)
    coarse = ts.SpectralOperators(ts.RealSHT(grid, 1, **options))
    expect(coarse.power_spectrum(operators.change_truncation(a, coarse)), [4, 2 / 3])
    u, v = wind.horizontal_gradient(a)
    expect(u, -np.sin(lon[mine]) / 2)
    vorticity, divergence = wind.analysis(u, v)
    expect(vorticity, 0)
    expect(divergence, operators.laplacian(a))

    def dot(x, y):
        return MPI.COMM_WORLD.allreduce(np.vdot(x, y).real)

    x = np.random.default_rng(mesh.group().rank).normal(size=u.shape)
    expect(dot(sht.adjoint_analysis(a), x), dot(a, sht.analysis(x)))
    expect(dot(sht.adjoint_synthesis(x), a), dot(x, sht.synthesis(a)))
    expect(dot(wind.adjoint_horizontal_gradient(x, x), a), dot(x, u + v))
    with np.testing.assert_raises(TypeError) as caught:
        sht.analysis(x.astype(np.float32))
    assert isinstance(caught.exception, ts.Error) and caught.exception.status == "dtype_mismatch"


def exchanges(group):
    whole = np.arange(12.0).reshape(3, 4)
    rows, columns = ts.Sharding(0, ts.Partition.from_counts([1, 2])), ts.Sharding(-1, ts.Partition.padded(4, 2))
    part = collectives.shard(group, whole, rows)
    expect(part, np.split(whole, [1])[group.rank])
    expect(collectives.all_to_all(group, part, rows, columns), np.hsplit(whole, 2)[group.rank])
    expect(collectives.all_gather_async(group, part, rows).wait(), whole)
    expect(collectives.reduce_scatter(group, whole, rows), 2 * part)
    expect(collectives.gather_backward(group, whole, rows, "scaled_slice"), 2 * part)
    expect(collectives.ring_shift(group, whole + group.rank), whole + 1 - group.rank)


def stored(outs, ins, sign):
    """The formula of the checkpoint's weights and biases."""
    return ts.Parameters(sign * (np.arange(outs)[:, None] + np.arange(ins) / 8 + 1), sign * (np.arange(outs) + 0.5))


def layers(group, folder):
    up, down = ts.ColumnParallelLinear(group, 3, 5), ts.RowParallelLinear(group, 5, 2)
    whole_p, whole_q = stored(5, 3, 1), stored(2, 5, -1)

    def load(path):
        p, q = up.make_parameters("xavier_normal", seed=1), down.make_parameters()
        ts.load_safetensors(group, path, {"up": (up, p), "down": ts.CheckpointEntry(down, q, order="out_in")})
        for value, wanted in zip([*up.gather(p), *down.gather(q)], [*whole_p, *whole_q], strict=True):
            np.testing.assert_array_equal(value, wanted)
        return p, q

    p, q = load(folder / "checkpoint.safetensors")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(MPI.COMM_WORLD.bcast(scratch)) / "copy.safetensors"
        ts.save_safetensors(group, path, {"up": (up, p), "down": (down, q)}, stored_type="bf16")
        load(path)  # The values are exact in bfloat16.
    x, dy = np.arange(6.0).reshape(2, 3), np.eye(2)
    h, whole_h = up.forward(x, p), x @ whole_p.weight.T + whole_p.bias
    expect(down.forward(h, q), whole_h @ whole_q.weight.T + whole_q.bias)
    gradients, dh = down.backward(h, q, dy)
    expect(down.gather(gradients).weight, whole_h)
    expect(up.backward(x, p, dh)[1], whole_q.weight @ whole_p.weight)


# A rank that fails must not leave the other waiting.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), MPI.COMM_WORLD.Abort(1))
world = ts.Group(MPI.COMM_WORLD, threads=1, timeout=60)
expect(world.size, 2)
transforms(ts.Mesh(world, h=1, w=-1))
exchanges(world)
layers(world, Path(sys.argv[1]))
