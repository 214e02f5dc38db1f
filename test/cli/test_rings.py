"""HEALPix and other rings, as inputs and as outputs. healpy places the pixels."""

import itertools
import unittest

import healpy
import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from written_files import (
    COEFFICIENTS,
    EAST,
    LATITUDES,
    LONGITUDES,
    NORTH,
    at_points,
    field,
    gauss_latitudes,
    pixels,
    read,
    wind,
)
from written_grib import PACKED, GribTest, encode, healpix, spectral

EXACT = {"rtol": 0, "atol": 1e-10}
# Twice as close together at the equator as at the poles, as in FGOALS.
UNEVEN = np.linspace(-90, 90, 25) - 9 * np.sin(np.linspace(-np.pi, np.pi, 25))


class Rings(GribTest):
    def listed(self, dimension, values, attributes=None, **variables):
        variables = {"lat": None, "lon": None, "f": (dimension, values, attributes or {})} | variables
        return self.write(form="NETCDF4", **variables)

    def on_pixels(self, nested, mapping, dimension="cell", values=None, **variables):
        values = at_points(field, *pixels(4, nested)) if values is None else values
        crs = ("", 0, {"grid_mapping_name": "healpix"} | mapping)
        return self.listed(dimension, values, {"grid_mapping": "crs"}, crs=crs, **variables)

    def check_coefficients(self, path, name="f", tolerance=EXACT, ranks=1):
        self.succeed("analyze", path, self.output, "--truncation", 3, ranks=ranks)
        assert_allclose(read(self.output, name).squeeze(), COEFFICIENTS, **tolerance)

    def test_healpix_by_each_convention(self):
        for nested, ranks in ((False, 1), (True, 4)):
            order = "nested" if nested else "ring"
            self.check_coefficients(
                self.on_pixels(nested, {"indexing_scheme": order, "refinement_level": 2}), ranks=ranks
            )
            self.check_coefficients(self.on_pixels(nested, {"healpix_order": order[:4], "healpix_nside": 4}, "values"))
            self.check_coefficients(self.grib(healpix(4, nested)), "t", PACKED)
            self.succeed("synthesize", self.output, self.folder / "back.nc", "--overwrite")

    def test_an_index_of_pixels_in_any_order(self):
        order = np.random.default_rng(1).permutation(192)
        index = ("cell", order, {"standard_name": "healpix_index"})
        mapping = {"indexing_scheme": "nested", "refinement_level": 2}
        self.check_coefficients(
            self.on_pixels(True, mapping, values=at_points(field, *pixels(4, True))[order], cell=index)
        )

    def test_healpix_that_is_not_whole_or_does_not_say_its_order_is_refused(self):
        for mapping, size, cause in (
            ({"refinement_level": 2}, 192, "ring or in nested"),
            ({"refinement_level": 2, "indexing_scheme": "nuniq"}, 192, "it says nuniq"),
            ({"refinement_level": 2, "indexing_scheme": "ring"}, 48, "regional"),
            ({"refinement_level": 2, "healpix_nside": 8, "indexing_scheme": "ring"}, 192, "no size"),
        ):
            self.refuse(["regrid", self.on_pixels(False, mapping, values=np.ones(size)), self.output], cause)

    def test_degrees_above_the_truncation_stay_out_of_it(self):
        latitudes, longitudes = pixels(4)
        sixth = np.polynomial.legendre.Legendre.basis(6)(np.sin(np.radians(latitudes)))
        values = at_points(field, latitudes, longitudes) + sixth
        self.check_coefficients(
            self.on_pixels(False, {"healpix_order": "ring", "healpix_nside": 4}, values=values), ranks=2
        )

    def test_a_wind_and_a_mask_on_healpix(self):
        u, v = (("cell", part, {"units": "m s-1"}) for part in at_points(wind, *pixels(4, True)))
        mapping = {"healpix_order": "nest", "healpix_nside": 4}
        path = self.on_pixels(True, mapping, u=u, v=v)
        self.succeed("regrid", path, self.output, "--grid", 22.5, "--truncation", 4, ranks=4)
        assert_allclose([read(self.output, "u"), read(self.output, "v")], wind(), **EXACT)
        masked = np.where(np.arange(192) == 5, np.nan, 1)
        self.succeed("regrid", self.on_pixels(True, mapping, values=masked), self.output, "--fill", 1, "--keep-mask")
        assert_allclose(read(self.output, "f"), masked, **EXACT)

    def test_points_in_any_order_on_rings_of_any_kind(self):
        def on_rings(latitudes, lengths, first=0.0):
            rows = [(np.full(n, y), first + np.arange(n) * 360 / n) for y, n in zip(latitudes, lengths)]
            return np.concatenate(rows, axis=1)

        octahedral = [20, 24, 28, 32, 32, 28, 24, 20]
        for kind, (latitudes, longitudes) in (
            ("octahedral", on_rings(gauss_latitudes(8), octahedral, -180)),
            ("equiangular", on_rings(LATITUDES, [16] * 9, 11.25)),
            ("healpix", pixels(4, True)),
            ("custom", on_rings(np.linspace(80, -84, 10), [12, 16, 20, 25, 25, 25, 20, 18, 12, 9], 3)),
        ):
            order = np.random.default_rng(1).permutation(len(latitudes))
            values = at_points(field, latitudes, longitudes)[order]
            path = self.listed(
                "values", values, y=("values", latitudes[order], NORTH), x=("values", longitudes[order], EAST)
            )
            self.assertEqual(self.succeed("info", path)["grid"]["kind"], kind)
            self.check_coefficients(path)

    def test_uneven_latitudes_keep_their_coordinates(self):
        longitudes = 7.5 * np.arange(48)[::-1] - 180
        path = self.write(UNEVEN, longitudes)
        self.assertIn("no usual grid", self.warnings("regrid", path, self.output))
        assert_array_equal(read(self.output, "lat"), UNEVEN)
        assert_allclose(read(self.output, "f"), field(UNEVEN, longitudes), **EXACT)
        self.check_coefficients(path, ranks=4)
        self.refuse(["regrid", path, self.output, "--truncation", 23], "can carry")

    def test_gribs_reduced_rows_at_equal_steps(self):
        lengths = [8, 12, 16, 20, 20, 18, 12, 9]
        latitudes = np.linspace(78.75, -78.75, 8)
        values = np.concatenate([field([y], np.arange(n) * 360 / n)[0] for y, n in zip(latitudes, lengths)])
        keys = {"Nj": 8, "pl": lengths, "numberOfDataPoints": len(values), "bitsPerValue": 24, "shortName": "t"}
        keys |= {"latitudeOfFirstGridPointInDegrees": 78.75, "latitudeOfLastGridPointInDegrees": -78.75}
        keys |= {"longitudeOfLastGridPointInDegrees": 342.0, "bitmapPresent": 0}
        self.check_coefficients(self.grib(encode("reduced_ll_sfc_grib2", keys, values)), "t", PACKED)

    def test_outputs_on_lists_of_points_say_where_each_lies(self):
        source = self.grib(spectral(), name="in.grib")
        for (grid, points), ranks in zip(
            {"O8": 544, "N32": 6114, "H4": 192, "h4:nested": 192, "H6": 432}.items(), itertools.cycle((1, 4))
        ):
            self.succeed("regrid", source, self.output, "--grid", grid, ranks=ranks)
            made = xarray.load_dataset(self.output)
            if "healpix" in made:
                places = pixels(healpy.npix2nside(points), made.healpix.indexing_scheme == "nested")
            else:
                places = made.lat.values, made.lon.values
            self.assertEqual(made.t.shape, (1, 1, points))
            assert_allclose(made.t[0, 0], at_points(field, *places), **PACKED)
            self.check_coefficients(self.output.replace(self.folder / "made.nc"), "t", PACKED)

    def test_grids_by_their_spacing_or_by_a_template(self):
        source = self.write()
        for spacing, shape in (("22.5", (9, 16)), ("30/15", (13, 12)), ("0.333333", (541, 1080))):
            self.succeed("regrid", source, self.output, "--grid", spacing)
            assert_allclose(self.coordinates()[0], np.linspace(90, -90, shape[0]), **EXACT)
            assert_allclose(
                read(self.output, "f"), field(self.coordinates()[0], np.arange(shape[1]) * 360 / shape[1]), **EXACT
            )
        template = self.write(UNEVEN, LONGITUDES - 180, file_name="template.nc")
        self.succeed("regrid", source, self.output, "--grid", template, ranks=4)
        assert_allclose(read(self.output, "f"), field(UNEVEN, LONGITUDES - 180), **EXACT)
        self.assertTrue(self.succeed("validate", "--grid", "N32", "--fields", 1)["passed"])
        for grid, cause in (
            ("0.7", "divide 360"),
            ("N33", "no classic"),
            ("nowhere.nc", "or a file"),
            ("0", "positive"),
        ):
            self.refuse(["regrid", source, self.output, "--grid", grid], cause)
        self.refuse(["regrid", source, template, "--grid", template, "--overwrite"], "template")


if __name__ == "__main__":
    unittest.main()
