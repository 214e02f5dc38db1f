"""A client of what the Python interface gained in version 0.3. Run it on 2 ranks. It needs no stored file."""

import sys

import numpy as np
from mpi4py import MPI

import tesseral as ts


def expect(value: object, wanted: object) -> None:
    np.testing.assert_allclose(value, wanted, rtol=0, atol=1e-11)


def constant_field(mesh: ts.Mesh, grid: ts.Grid) -> None:
    sht = ts.RealSHT(grid, 1, mesh=mesh, layout="packed")
    x = sht.make_grid(1) + 3
    a = sht.analysis(x)
    expect(ts.SpectralOperators(sht).cross_spectrum(a, 2 * a), [[18, 0]])

    convolution = ts.SpectralConvolution(sht, sht, in_channels=1, out_channels=1, complex_weights=False)
    weight, saved = convolution.make_weight("xavier_normal", seed=1), convolution.make_saved()
    weight[...] = 2
    expect(convolution.forward(x, weight, saved=saved), 6)
    weight_gradient, _ = convolution.backward(saved, weight, x)
    expect(weight_gradient[0], 9 * grid.points)


# A rank that fails must not leave the other waiting.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), MPI.COMM_WORLD.Abort(1))
mesh = ts.Mesh(ts.Group(MPI.COMM_WORLD, threads=1, timeout=60), h=2, w=1)
constant_field(mesh, ts.Grid.healpix(2, nested=True))
constant_field(mesh, ts.Grid.from_rings([60, 10, -45], [6, 8, 7], [0, 5, 10]))
