"""Every argument that takes an array refuses masked values, however they are wrapped."""

import itertools
import tempfile
import unittest
from pathlib import Path

import netCDF4
import numpy as np

import tesseral as ts
from tesseral import collectives


class HasArray:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class ForwardsDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class HasBoth(HasArray):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def calls(folder):
    """Each is a function, and the clean arrays that it takes."""
    group, grid = ts.Group(), ts.Grid.gauss(4, 8)
    sht, wind = ts.RealSHT(grid, 3), ts.VectorSHT(grid, 3)
    operators, head = ts.SpectralOperators(sht), ts.ParallelLMHead(group, 3, 5)
    x, a, hidden, logits = sht.make_grid() + 1, sht.make_coefficients() + 1, np.ones((2, 3)), np.ones((2, 5))
    weight, bias = head.make_parameters()
    along, targets = ts.Sharding(0, ts.Partition.padded(4, 1)), np.array([1, 2])
    made = [
        *((call, [x]) for call in (sht.analysis, sht.adjoint_synthesis)),
        *((call, [a]) for call in (sht.synthesis, sht.adjoint_analysis, wind.horizontal_gradient)),
        *((call, [x, x]) for call in (wind.analysis, wind.adjoint_synthesis, wind.adjoint_horizontal_gradient)),
        *((call, [a, a]) for call in (wind.synthesis, wind.adjoint_analysis, operators.kinetic_energy_spectrum)),
        *((getattr(operators, n), [a]) for n in ("laplacian", "inverse_laplacian", "power_spectrum", "norm")),
        (lambda a: ts.ModelSHT(grid, 3).synthesis([ts.Scalars(a, sht.make_grid())]), [a]),
        (lambda u, v: ts.ModelSHT(grid, 3).analysis([ts.Winds(a.copy(), a.copy(), u, v)]), [x, x]),
        (operators.scale_by_degree, [np.ones(4), a]),
        (lambda a: operators.change_truncation(a, operators), [a]),
        (sht.grid_layout.scatter, [x]),
        (sht.grid_layout.gather, [x]),
        (lambda x: ts.copy(x, np.empty((4, 8))), [x]),
        (lambda x, w, b: head.forward(x, ts.Parameters(w, b)), [hidden, weight, bias]),
        (lambda x, w, dy: head.backward(x, ts.Parameters(w, bias), dy), [hidden, weight, logits]),
        (lambda w, b: head.load(ts.Parameters(w, b), head.make_parameters()), [weight, bias]),
        (lambda w, b: head.gather(ts.Parameters(w, b)), [weight, bias]),
        (lambda w: ts.save_safetensors(group, folder / "saved", {"a": (head, ts.Parameters(w, bias))}), [weight]),
        (head.cross_entropy, [logits, targets]),
        (head.argmax, [logits]),
        (ts.Grid.reduced_gauss, [np.array([4, 8, 8, 4])]),
    ]
    for name in ("all_reduce", "broadcast", "ring_shift"):
        made.append((lambda x, name=name: getattr(collectives, name)(group, x), [x]))
    for name in ("shard", "gather", "all_gather", "all_gather_async", "reduce_scatter"):
        made.append((lambda x, name=name: getattr(collectives, name)(group, x, along), [x]))
    return made


def with_one_masked(array):
    mask = np.zeros(array.shape, bool)
    mask.flat[1] = True
    return np.ma.MaskedArray(array, mask)


class Masks(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = netCDF4.Dataset(self.folder / "masked.nc", "w")
        self.addCleanup(self.file.close)
        self.names = map(str, itertools.count())

    def in_netcdf(self, array):
        dimensions = [self.file.createDimension("d" + next(self.names), size) for size in array.shape]
        variable = self.file.createVariable("v" + next(self.names), array.dtype, dimensions, fill_value=-999)
        variable[:] = array
        return variable

    def test_every_input(self):
        for number, (call, arrays) in enumerate(calls(self.folder)):
            call(*arrays)
            for index, array in enumerate(arrays):
                wrappers = [np.ma.asarray]
                if array.dtype.kind != "c":
                    wrappers.append(self.in_netcdf)
                if call is not ts.Grid.reduced_gauss:
                    wrappers += [HasArray, ForwardsDLPack, HasBoth]
                for wrap in wrappers:
                    with self.subTest(number=number, index=index, wrap=wrap), self.assertRaisesRegex(ts.Error, "mask"):
                        call(*arrays[:index], wrap(with_one_masked(array)), *arrays[index + 1 :])

    def test_entries_of_lists_and_counts(self):
        sht = ts.RealSHT(ts.Grid.gauss(4, 8), 3)
        hidden = np.ma.MaskedArray(4, True)
        for call in (
            lambda: ts.SpectralOperators(sht).scale_by_degree([1, np.ma.masked, 1, 1], sht.make_coefficients()),
            lambda: ts.Grid.reduced_gauss([4, hidden]),
            lambda: ts.RealSHT(ts.Grid.gauss(4, 8), 3, latitudes=[hidden]),
            lambda: ts.Partition.from_counts([hidden, 3]),
        ):
            self.assertRaisesRegex(ts.Error, "mask", call)

    def test_an_output_may_have_no_mask_at_all(self):
        sht = ts.RealSHT(ts.Grid.gauss(4, 8), 3)
        for wrap in (np.ma.asarray, ForwardsDLPack, HasBoth):
            with self.assertRaisesRegex(ts.Error, "mask"):
                sht.synthesis(sht.make_coefficients(), out=wrap(np.ma.asarray(sht.make_grid())))

    def test_a_variable_without_missing_values_is_read(self):
        sht = ts.RealSHT(ts.Grid.gauss(4, 8), 3)
        x = np.arange(32.0).reshape(4, 8)
        np.testing.assert_array_equal(sht.analysis(self.in_netcdf(x)), sht.analysis(x))


if __name__ == "__main__":
    unittest.main()
