"""The Python package on one process, without MPI."""

import ast
import pickle
import subprocess
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tesseral as ts

RANDOM = np.random.default_rng(1)


def dot(first, second):
    return sum(np.vdot(a, b).real for a, b in zip(first, second))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__, self.array = array.__dlpack__, array.__dlpack_device__, array


class Transforms(unittest.TestCase):
    def test_a_known_field_has_its_coefficients_on_every_grid(self):
        for kind in ("gauss", "lobatto", "equiangular", "cell_centered"):
            grid = ts.Grid(kind, 9, 16, south_first=True, first_longitude=-180)
            lat, lon = np.radians(grid.latitudes())[:, None], np.radians(grid.longitudes())
            a = ts.RealSHT(grid, 3).analysis(1 + np.sin(lat) + np.cos(lat) * np.cos(lon))
            assert_allclose(a[:2, :2], [[3.5449077018110318, 0], [2.046653415892977, -1.447202509116535]], atol=1e-14)
            self.assertEqual(pickle.loads(pickle.dumps(grid)), grid)

    def test_winds_on_an_octahedral_grid(self):
        grid = ts.Grid.octahedral(8)
        wind = ts.VectorSHT(grid, truncation=7, radius=1.0, preset="ecmwf", dtype=np.float32, layout="packed")
        u = np.repeat(np.cos(np.radians(grid.latitudes())), grid.ring_lengths()).astype(np.float32)
        vorticity, divergence = wind.analysis(u, 2 * u)
        self.assertEqual((vorticity.dtype, vorticity.shape), (np.complex64, (36,)))
        assert_allclose([vorticity[1], divergence[1]], np.array([2, -4]) / 3**0.5, rtol=1e-6)
        assert_allclose(wind.synthesis(vorticity, divergence), [u, 2 * u], atol=1e-5)
        assert_allclose(wind.horizontal_gradient(vorticity), [0 * u, 2 * u], atol=1e-5)
        operators = ts.SpectralOperators(wind)
        assert_allclose(operators.kinetic_energy_spectrum(None, divergence).sum(), 4 / 3, rtol=1e-6)
        assert_allclose(operators.norm(operators.laplacian(vorticity)), 4 / 3**0.5, rtol=1e-5)

    def test_each_adjoint_is_the_transpose(self):
        grid = ts.Grid.equiangular(9, 16)
        sht, wind = ts.RealSHT(grid, 6), ts.VectorSHT(grid, 6, radius=2)
        x, a = RANDOM.normal(size=(2, 3, 9, 16)), RANDOM.normal(size=(2, 3, 7, 14)).view(complex)
        for owner, name, given, other in [
            (sht, "analysis", x[:1], a[:1]),
            (sht, "synthesis", a[:1], x[:1]),
            (wind, "analysis", x, a),
            (wind, "synthesis", a, x),
            (wind, "horizontal_gradient", a[:1], x),
        ]:
            image = np.reshape(getattr(owner, name)(*given), other.shape)
            back = np.reshape(getattr(owner, "adjoint_" + name)(*other), given.shape)
            assert_allclose(dot(image, other), dot(given, back), rtol=1e-12)

    def test_arrays_are_used_where_they_lie(self):
        sht = ts.RealSHT(ts.Grid.gauss(8, 16), 5)
        halo = RANDOM.normal(size=(16, 10, 3))
        x = halo.T[:, 8:0:-1]
        x.flags.writeable = False
        expected = sht.analysis(x.copy())
        out = np.full((3, 6, 8), 7, complex)
        inner = out[..., 1:7]
        self.assertIs(sht.analysis(x, out=inner), inner)
        assert_array_equal(inner, expected)
        assert_array_equal(out[..., ::7], 7)
        assert_array_equal(sht.analysis(np.broadcast_to(x[0], (2, 8, 16))), expected[[0, 0]])
        assert_array_equal(sht.analysis(OnlyDLPack(x.copy()), out=OnlyDLPack(0 * expected)).array, expected)
        self.assertEqual(sht.analysis(sht.make_grid((0, 2))).shape, (0, 2, 6, 6))

    def test_operators_scale_and_truncate(self):
        fine, coarse = (ts.SpectralOperators(ts.RealSHT(ts.Grid.gauss(8, 16), t, radius=1)) for t in (5, 2))
        a = np.tril(RANDOM.normal(size=(2, 6, 6))) + 0j
        assert_array_equal(fine.change_truncation(a, coarse), a[:, :3, :3])
        assert_allclose(fine.inverse_laplacian(input=a)[:, 2], a[:, 2] / -6)
        assert_allclose(fine.kinetic_energy_spectrum(divergence=a)[:, 2], fine.power_spectrum(a)[:, 2] / 12)
        expected = a * np.arange(6)[:, None]
        fine.scale_by_degree(range(6), a, out=a)
        assert_allclose(a, expected)
        assert_allclose(fine.power_spectrum(a), abs(a) ** 2 @ [1, 2, 2, 2, 2, 2] / (4 * np.pi))

    def test_reductions_write_into_out(self):
        sht = ts.RealSHT(ts.Grid.gauss(4, 8), 2, normalization="four_pi")
        operators, a = ts.SpectralOperators(sht), sht.make_coefficients()
        a[0, 0], a[2, 0] = 3, 4
        power, norm = np.empty(3), np.empty(())
        self.assertIs(operators.power_spectrum(a, out=power), power)
        assert_allclose(power, [9, 0, 16])
        assert_allclose(operators.norm(a, out=norm), 5)
        assert_allclose(operators.weighted_norm([1, 7, 1 / 16], a, out=norm), 10**0.5)
        self.assertRaisesRegex(ValueError, "shape", operators.norm, a, out=power)

    def test_the_options_are_complete_and_make_the_same_transform(self):
        given = {"preset": "ecmwf", "max_order": 1, "segments": [(1, 0, 4), (0, 0, 4)], "degrees": [2], "radius": 2}
        options = ts.RealSHT(ts.Grid.gauss(2, 4), 1, **given).options
        self.assertEqual(set(options), set(ts._option_types.TransformOptions.__annotations__) - {"preset"})
        del given["preset"]
        expected = given | {"normalization": "four_pi", "phase": False, "mode": "exact", "orders": None}
        self.assertEqual({key: options[key] for key in expected}, expected)
        self.assertEqual(ts.RealSHT(ts.Grid.gauss(2, 4), 1, **options).options, options)

    def test_the_interpolant_keeps_high_degrees_out_of_a_low_truncation(self):
        grid = ts.Grid.equiangular(9, 16)
        a = np.zeros((9, 1), complex)
        a[2], a[8] = 1, 1
        x = ts.RealSHT(grid, 8, max_order=0, mode="interpolant").synthesis(a)
        assert_allclose(ts.RealSHT(grid, 3, max_order=0, mode="interpolant").analysis(x), a[:4], atol=1e-14)
        self.assertGreater(np.abs(ts.RealSHT(grid, 3, max_order=0).analysis(x) - a[:4]).max(), 1e-3)
        self.assertRaisesRegex(ValueError, "reaches 8", ts.RealSHT, grid, 9, mode="interpolant")


class Faults(unittest.TestCase):
    def refuse(self, kind, part, call, *arguments, **keywords):
        with self.assertRaisesRegex(ts.Error, part) as caught:
            call(*arguments, **keywords)
        self.assertIsInstance(caught.exception, kind)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).status, caught.exception.status)

    def test_bad_arrays_raise_the_ordinary_errors(self):
        sht = ts.RealSHT(ts.Grid.gauss(8, 16), 5)
        x, a = sht.make_grid(), sht.make_coefficients()
        for bad, kind, part in [
            (x.astype(np.float32), TypeError, "f32; it must be f64"),
            (x.astype(np.int32), TypeError, "int32"),
            (x.astype(">f8"), TypeError, ">f8"),
            (x.astype(object), TypeError, "object"),
            (x.tolist(), TypeError, "is a list"),
            (None, ValueError, "grid"),
            (x.T, ValueError, r"must end in \[8, 16\]"),
            (x[0], ValueError, "must end in"),
            (x[(None,) * 7], ValueError, "dimensions"),
            (np.ma.masked_equal(x, 0), ValueError, "masked"),
            (np.zeros((8, 16), "f8,i4")["f0"], ValueError, "whole elements"),
        ]:
            self.refuse(kind, part, sht.analysis, bad)
        self.refuse(ValueError, "writable", sht.analysis, x, out=np.broadcast_to(a, a.shape))
        self.refuse(TypeError, "c64", sht.analysis, x, out=a.astype(np.complex64))
        self.refuse(ValueError, "shares memory", sht.analysis, x, out=x.view(complex)[:6, :6])

    def test_bad_options_are_named(self):
        grid = ts.Grid.gauss(8, 16)
        self.refuse(ValueError, "norm is not one of .*normalization", ts.RealSHT, grid, 5, norm="ortho")
        self.refuse(ValueError, "one of padded, balanced", ts.RealSHT, grid, 5, split="even")
        self.refuse(ValueError, "threads must be an integer", ts.RealSHT, grid, 5, threads=1.5)
        self.refuse(ValueError, "threads is 4294967297", ts.RealSHT, grid, 5, threads=2**32 + 1)
        self.refuse(ValueError, "cpu, cuda or cuda:N", ts.RealSHT, grid, 5, device="cuda:x")
        self.refuse(TypeError, "float16", ts.RealSHT, grid, 5, dtype=np.float16)
        self.refuse(TypeError, "truncation is 5.5", ts.RealSHT, grid, 5.5)
        self.refuse(ValueError, "quadrature", ts.RealSHT, grid, 8)
        self.refuse(ValueError, "64 bits", ts.Grid.gauss, 2**70, 4)
        self.refuse(TypeError, "mpi4py", ts.Group, 0)
        self.refuse(ValueError, "which ring", ts.Grid.octahedral(4).longitudes)
        self.refuse(TypeError, "entries is a list", ts.load_safetensors, ts.Group(), "absent", [])
        sht = ts.RealSHT(grid, 5)
        operators = ts.SpectralOperators(sht)
        self.refuse(TypeError, "must be a SpectralOperators", operators.change_truncation, sht.make_coefficients(), sht)
        self.refuse(ValueError, "vorticity", operators.kinetic_energy_spectrum)
        self.refuse(OSError, "absent", ts.load_safetensors, ts.Group(), "absent-\udcff", {})


class Package(unittest.TestCase):
    def test_threads_that_share_a_transform_get_their_own_results(self):
        sht = ts.RealSHT(ts.Grid.gauss(32, 64), 31, threads=1)
        fields = RANDOM.normal(size=(64, 4, 32, 64))
        with ThreadPoolExecutor(4) as pool:
            assert_array_equal(list(pool.map(sht.analysis, fields)), [sht.analysis(x) for x in fields])

    def test_python_runs_during_a_call(self):
        sht = ts.RealSHT(ts.Grid.gauss(256, 512), 255, threads=1)
        x, out = np.ones((64, 256, 512)), sht.make_coefficients(64)
        seen_halfway = False
        worker = threading.Thread(target=lambda: sht.analysis(x, out=out))
        worker.start()
        while worker.is_alive():
            seen_halfway |= bool(out[0, 0, 0] != 0 and out[-1, 0, 0] == 0)
            time.sleep(0)
        self.assertTrue(seen_halfway)

    def test_importing_needs_neither_mpi4py_nor_torch(self):
        code = "import sys, tesseral; tesseral.Group(); assert not {'mpi4py', 'torch'} & set(sys.modules)"
        subprocess.run([sys.executable, "-c", code], check=True)

    def test_the_stub_describes_the_native_module(self):
        from nanobind.stubgen import StubGen

        def definitions(text):
            return [ast.dump(node) for node in ast.parse(text).body if isinstance(node, ast.ClassDef | ast.FunctionDef)]

        generator = StubGen(ts._native)
        generator.put(ts._native)
        self.assertEqual(
            definitions(generator.get()), definitions(Path(ts.__file__).with_name("_native.pyi").read_text())
        )


class Coordinates(unittest.TestCase):
    def test_a_grid_is_recognized_from_rounded_coordinates_in_either_order(self):
        gaussian = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(64)[0]))
        found = ts.Grid.from_coordinates(gaussian.round(2), np.float32(np.arange(128) * 360 / 128 - 180))
        self.assertEqual(found, ts.Grid.gauss(64, 128, south_first=True, first_longitude=-180))
        wrapped = [180, 270, 0, 90]
        self.assertEqual(
            ts.Grid.from_coordinates([90, 0, -90], wrapped), ts.Grid.equiangular(3, 4, first_longitude=180)
        )
        with self.assertWarnsRegex(UserWarning, "-89 and 89 are taken as the poles"):
            found = ts.Grid.from_coordinates(np.arange(-90, 91, 4).clip(-89, 89), range(0, 360, 5))
        self.assertEqual(found, ts.Grid.equiangular(46, 72, south_first=True))

    def test_a_refusal_says_why(self):
        latitudes, longitudes = np.linspace(90, -90, 9), np.arange(0, 360, 30)
        for given, cause in (
            ((latitudes / 2, longitudes), "regional"),
            ((latitudes, longitudes[:6]), "regional"),
            ((np.radians(latitudes), np.radians(longitudes)), "regional"),
            ((latitudes, longitudes[::-1]), "eastward"),
            ((latitudes, [*longitudes, 360]), "cyclic column"),
            ((latitudes * np.nan, longitudes), "missing"),
            ((np.ma.masked_equal(latitudes, 0), longitudes), "masked"),
            (np.meshgrid(latitudes, longitudes), "one dimension"),
            ((np.linspace(90, -90, 40000), longitudes), "limit"),
        ):
            with self.assertRaisesRegex(ValueError, cause):
                ts.Grid.from_coordinates(*given)


if __name__ == "__main__":
    unittest.main()
