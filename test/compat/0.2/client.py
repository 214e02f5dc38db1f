"""A client of what the Python interface gained in version 0.2. Run it on 2 ranks. It needs no stored file."""

import sys

import numpy as np
from mpi4py import MPI

import tesseral as ts
from tesseral import spharm


def expect(value, wanted, tolerance=1e-11):
    np.testing.assert_allclose(value, wanted, rtol=0, atol=tolerance)


def step(mesh, rank):
    grid = ts.Grid.from_coordinates([35.26, -35.26], [0, 90, 180, 270])
    assert grid == ts.Grid.gauss(2, 4) and not grid.is_reduced
    options = {"preset": "ecmwf", "layout": "packed_by_level", "radius": 1, "short_rings": "nyquist"}
    model = ts.ModelSHT(grid, 1, mesh=mesh, segments=[(1 - rank, 0, 4)], legendre="butterfly", **options)
    assert model.grid_layout.is_segmented and model.grid_layout.segments() == [ts.Segment(1 - rank, 0, 4)]
    assert model.coefficient_layout.is_packed and model.coefficient_layout.divides_levels
    assert (model.options["normalization"], model.options["legendre"]) == ("four_pi", "butterfly")
    a, vorticity, divergence = np.array([[[5, 2, 0]], [[0, 2, 0]], [[0, 0, 0]]], complex)[:, :rank]
    t, east, north, u, v, curl = np.zeros((6, 2, 1, 3))
    form = {"blocked": True, "owners": [1]}
    model.synthesis(
        [ts.Scalars(a, t, east, north, **form), ts.Winds(vorticity, divergence, u, v, grid_vorticity=curl, **form)]
    )
    side = 2 * rank - 1
    expect([array[1, 0, 0] for array in (t, east, north, u, curl)], [5 + 2 * side, 0, 8**0.5, 2**0.5, 2 * side])
    model.analysis([ts.Scalars(a, t, accumulates=True, **form)])
    expect(a, np.array([[10, 4, 0]])[:rank])


def reductions(mesh):
    sht = ts.RealSHT(ts.Grid.equiangular(5, 8), 4, mesh=mesh, ownership="equal_regions", mode="interpolant")
    a, operators, norm = sht.analysis(sht.make_grid() + 3), ts.SpectralOperators(sht), np.empty(())
    expect(operators.norm(a, out=norm), 3)
    expect(operators.weighted_norm([4, 0, 0, 0, 0], a), 6)


def layers(group):
    layer = ts.RowParallelLinear.from_local_width(group, 1 + group.rank, 2, dtype="float16", bias=False)
    y = layer.forward(np.ones(1 + group.rank, "f2"), ts.Parameters(np.ones(layer.weight_shape, "f2")))
    expect(y, [layer.in_features, 3])


def pyspharm():
    sphere = spharm.Spharmt(8, 4, rsphere=2, gridtype="gaussian")
    latitudes = np.radians(spharm.gaussian_lats_wts(4)[0])[:, None] + np.zeros(8)
    vorticity, _ = sphere.getvrtdivspec(np.cos(latitudes), 0 * latitudes)
    expect(sphere.spectogrd(vorticity), np.sin(latitudes), 1e-6)
    expect(sphere.grdtospec(1 + 0 * latitudes, ntrunc=1), [2**0.5, 0, 0], 1e-6)
    expect(spharm.regrid(sphere, spharm.Spharmt(8, 5), np.sin(latitudes))[0], 1, 1e-6)
    expect(spharm.getspecindx(1), [[0, 0, 1], [0, 1, 1]])


# A rank that fails must not leave the other waiting.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), MPI.COMM_WORLD.Abort(1))
world = ts.Group(MPI.COMM_WORLD, threads=1, timeout=60)
step(ts.Mesh(world, h=1, w=2), world.rank)
reductions(ts.Mesh(world, h=2, w=1))
layers(world)
pyspharm()
