"""HEALPix and custom grids, against healpy and ducc0."""

import pickle
import unittest

import ducc0
import healpy
import numpy as np

import tesseral as ts

RANDOM = np.random.default_rng(1)
NSIDES = 1, 2, 6, 13, 64


def spectra(truncation, *leading):
    parts = RANDOM.standard_normal((2, *leading, healpy.Alm.getsize(truncation)))
    parts[1, ..., : truncation + 1] = 0
    return parts[0] + 1j * parts[1]


def ducc_rings(latitudes, lengths, first_longitudes):
    lengths = np.asarray(lengths, np.uint64)
    angles = {"theta": np.radians(90 - np.asarray(latitudes)), "phi0": np.radians(first_longitudes)}
    return {**angles, "nphi": lengths, "ringstart": np.cumsum(lengths) - lengths}


class Case(unittest.TestCase):
    def assert_close(self, found, expected):
        self.assertLess(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected), 1e-11)


class Healpix(Case):
    def test_synthesis_and_iterations_are_healpy_s(self):
        for nside, nested in [(nside, False) for nside in NSIDES] + [(1, True), (2, True), (64, True)]:
            order = healpy.nest2ring(nside, np.arange(12 * nside**2)) if nested else slice(None)
            for truncation, iterations in (3 * nside - 1, 3), (4 * nside, 0), (nside, 1):
                options = {"mode": "quadrature", "iterations": iterations, "layout": "packed"}
                sht = ts.RealSHT(ts.Grid.healpix(nside, nested=nested), truncation, **options)
                given, field = spectra(truncation), RANDOM.standard_normal(12 * nside**2)
                self.assert_close(sht.synthesis(given), healpy.alm2map(given, nside, truncation)[order])
                found = sht.analysis(field[order])
                self.assert_close(found, healpy.map2alm(field, truncation, iter=iterations))
                power = ts.SpectralOperators(sht).cross_spectrum(found, given)
                self.assert_close(power * 4 * np.pi / (2 * np.arange(truncation + 1) + 1), healpy.alm2cl(found, given))

    def test_the_default_is_ducc_s_least_squares_fit(self):
        for nside in NSIDES:
            rings = ducc0.healpix.Healpix_Base(nside, "RING").sht_info()
            field = RANDOM.standard_normal((1, 12 * nside**2))
            fit = ducc0.sht.pseudo_analysis(map=field, lmax=2 * nside, spin=0, maxiter=99, epsilon=1e-14, **rings)[0]
            self.assert_close(ts.RealSHT(ts.Grid.healpix(nside), 2 * nside, layout="packed").analysis(field), fit)

    def test_winds_are_ducc_s_fields_of_spin_one(self):
        for nside in 2, 6, 64:
            rings = ducc0.healpix.Healpix_Base(nside, "RING").sht_info()
            degrees = healpy.Alm.getlm(2 * nside)[0]
            given = spectra(2 * nside, 2) * (degrees > 0)
            southward, eastward = ducc0.sht.synthesis(alm=given, lmax=2 * nside, spin=1, **rings)
            wind = ts.VectorSHT(ts.Grid.healpix(nside), 2 * nside, layout="packed", radius=1)
            divergence, vorticity = -np.sqrt(degrees * (degrees + 1)) * given
            self.assert_close(wind.synthesis(vorticity, divergence), [eastward, -southward])
            self.assert_close(wind.analysis(eastward, -southward), [vorticity, divergence])


class CustomGrids(Case):
    def test_any_rings_give_ducc_s_values_and_come_back(self):
        uneven = np.linspace(-88, 88, 40) + RANDOM.uniform(-1.5, 1.5, 40)
        without_south_pole = 90 - 4.0 * np.arange(45), [90] * 45, np.zeros(45)
        for rings in (uneven, RANDOM.integers(60, 80, 40), RANDOM.uniform(-180, 180, 40)), without_south_pole:
            grid = ts.Grid.from_rings(*rings)
            truncation = grid.max_exact_truncation
            self.assertGreater(truncation, grid.rings // 2)
            sht, given = ts.RealSHT(grid, truncation, layout="packed"), spectra(truncation, 1)
            field = ducc0.sht.synthesis(alm=given, lmax=truncation, spin=0, **ducc_rings(*rings))
            self.assert_close(sht.synthesis(given), field)
            self.assert_close(sht.analysis(field), given)
            with self.assertRaisesRegex(ts.Error, f"reaches {truncation};"):
                ts.RealSHT(grid, truncation + 1)

    def test_grids_are_pickled_whole(self):
        uneven = ts.Grid.from_rings(np.sort(RANDOM.uniform(-90, 90, 500)), 7, RANDOM.uniform(0, 9, 500))
        for grid in ts.Grid.healpix(4, nested=True), ts.Grid.healpix(3), uneven:
            self.assertEqual(pickle.loads(pickle.dumps(grid)), grid)

    def test_lists_that_make_no_grid_are_refused(self):
        for arguments, cause in [
            (([1, 0], [4.5, 4], 0), "must be an integer"),
            (([1, 0], 4, 0, []), "weights is empty"),
            (([[1, 0]], 4, 0), "one dimension"),
            (([1, 0], 4, [0]), "first_longitudes has 1"),
        ]:
            with self.assertRaisesRegex(ts.Error, cause):
                ts.Grid.from_rings(*arguments)
        with self.assertRaisesRegex(ts.Error, "True or False"):
            ts.Grid.healpix(4, nested="ring")


class RealSpectra(Case):
    def test_operators_make_their_results_with_the_level_last(self):
        def level_last(coefficients):
            return np.ascontiguousarray(np.moveaxis(coefficients.view(np.float64), 1, -1))

        fine, coarse = (ts.SpectralOperators(ts.RealSHT(ts.Grid.healpix(4), t, layout="packed")) for t in (8, 5))
        given = spectra(8, 2, 3)
        real = level_last(given)
        np.testing.assert_array_equal(fine.laplacian(real), level_last(fine.laplacian(given)))
        np.testing.assert_array_equal(fine.power_spectrum(real), fine.power_spectrum(given))
        cut = fine.change_truncation(given, coarse)
        np.testing.assert_array_equal(fine.change_truncation(real, coarse), level_last(cut))


if __name__ == "__main__":
    unittest.main()
