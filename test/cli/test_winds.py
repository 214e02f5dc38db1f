"""Winds as they are published: under many names, on other spheres, staggered, and with impossible pole rows."""

import unittest

import numpy as np
import xarray
from numpy.testing import assert_allclose

from written_files import EAST, LATITUDES, LONGITUDES, NORTH, FileTest, field, read, vorticity, wind

NAMES = [
    ("u", "v"),
    ("x_wind", "y_wind"),
    ("ucomp", "vcomp"),
    ("UGRD_P0_L100_GLL0", "VGRD_P0_L100_GLL0"),
    ("U_GRD_3_ISBL", "V_GRD_3_ISBL"),
    ("u-component_of_wind_isobaric", "v-component_of_wind_isobaric"),
    ("var33", "var34"),
]


def pair(names=("u", "v"), values=None, **attributes):
    return {name: ("lat lon", part, attributes) for name, part in zip(names, wind() if values is None else values)}


class Regridding(FileTest):
    def test_a_wind_moves_as_a_vector_under_any_name(self):
        variables = {name: given for names in NAMES for name, given in pair(names).items()}
        variables |= {"a": ("lat lon", wind()[0], {"standard_name": "x_wind"})}
        variables |= {"b": ("lat lon", wind()[1], {"standard_name": "y_wind"})}
        path = self.write(**variables)
        report = self.succeed("regrid", path, self.output, "--grid", "equiangular:19x36", ranks=4)
        self.assertEqual((report["winds"], report.get("warnings")), ([*map(list, NAMES), ["a", "b"]], None))
        for names in report["winds"]:
            assert_allclose([read(self.output, name) for name in names], wind(*self.coordinates()), atol=1e-12)
        assert_allclose(read(self.output, "f"), field(*self.coordinates()), atol=1e-13)
        self.assertIn("u and v were moved as a vector", self.run_program("regrid", path, self.output).stdout)

    def test_options_name_a_pair_or_take_it_as_scalars(self):
        path = self.write(**pair(), **pair("pq"))
        self.succeed("regrid", path, self.output, "--winds-as-scalars")
        self.assertGreater(np.abs(read(self.output, "u") - wind()[0]).max(), 1)
        assert_allclose(read(self.output, "u"), read(self.output, "p"), rtol=0)
        self.succeed("regrid", path, self.output, "--u", "p", "--v", "q", "--var", "f")
        assert_allclose([read(self.output, name) for name in "pq"], wind(), atol=1e-12)

    def test_a_name_alone_does_not_make_a_wind(self):
        variables = (
            pair(("u2", "v2"), units="m2 s-2")
            | pair(("var33", "var34"), table=128)
            | pair(standard_name="air_temperature")
        )
        report = self.succeed("regrid", self.write(**variables), self.output)
        self.assertFalse({"winds", "warnings"} & set(report))

    def test_the_commonest_names_are_the_wind_among_several_pairs(self):
        path = self.write(**pair(NAMES[2]))
        self.assertEqual(list(self.succeed("spectrum", path)["power"]), ["f"])
        self.succeed("wind", path, self.output, "--radius", 1)
        assert_allclose(read(self.output, "vorticity"), vorticity(), atol=1e-12)
        self.succeed("wind", self.write(**pair(NAMES[2], 2 * np.array(wind())), **pair()), self.output, "--radius", 1)
        assert_allclose(read(self.output, "vorticity"), vorticity(), atol=1e-12)


class Spheres(FileTest):
    def check(self, path, radius, *options):
        self.assertAlmostEqual(self.succeed("wind", path, self.output, *options)["radius"], radius, places=3)
        made = xarray.load_dataset(self.output)
        assert_allclose(made.vorticity * radius, vorticity(), atol=1e-8)
        self.assertIn(f"radius {radius:.10g} m", made.history)
        return made

    def on(self, **mapping):
        crs = ("", np.int32(0), {"grid_mapping_name": "latitude_longitude", **mapping})
        return self.write(crs=crs, **pair(grid_mapping="crs", units="m s-1"))

    def test_the_files_radius_counts_unless_one_is_given(self):
        mars = self.on(earth_radius=3389500.0)
        self.assertEqual(self.check(mars, 3389500).vorticity.earth_radius, 3389500)
        self.assertEqual(self.check(mars, 7, "--radius", 7).vorticity.earth_radius, 7)
        self.succeed("regrid", mars, self.folder / "moved.nc")
        self.check(self.folder / "moved.nc", 3389500)
        self.check(self.on(semi_major_axis=3389500.0, inverse_flattening=0.0), 3389500)
        self.check(self.on(semi_major_axis=6378137.0, inverse_flattening=298.257223563), 6371008.7714)
        self.check(self.on(earth_radius=6371.229), 6371229)
        self.check(self.on(), 6371000)
        self.assertIn("ignored", self.warnings("wind", self.on(earth_radius=-1.0), self.output))

    def test_vorticity_and_divergence_on_a_grid_give_the_wind_back(self):
        self.succeed("wind", self.write(**pair()), self.folder / "derived.nc", "--radius", 5)
        self.succeed("wind", self.folder / "derived.nc", self.output)
        assert_allclose([read(self.output, name) for name in "uv"], wind(), atol=1e-12)


class PoleRows(FileTest):
    def test_constant_rows_are_rebuilt_unless_they_are_to_be_kept(self):
        grid = np.linspace(90, -90, 721), np.arange(1440) / 4
        values = np.array(wind(*grid))
        # The north has the values of one meridian, and the south their mean.
        values[:, 0], values[:, -1] = values[:, 0, 100:101], 0
        path = self.write(*grid, f=None, **pair(values=values))
        self.assertIn("2 pole rows", self.warnings("wind", path, self.output, "--radius", 1))
        assert_allclose(read(self.output, "vorticity"), vorticity(*grid), rtol=0, atol=40e-6)
        self.assertNotIn("pole rows", self.warnings("wind", path, self.output, "--radius", 1, "--keep-pole-rows"))
        self.assertGreater(np.abs(read(self.output, "vorticity") - vorticity(*grid))[360].max(), 1e-2)

    def test_regrid_and_spectrum_rebuild_them_too(self):
        grid = np.linspace(-90, 90, 73), np.arange(144) * 2.5
        values = np.array(wind(*grid))
        values[:, -1] = 3
        path = self.write(*grid, f=None, **pair(values=values))
        self.assertIn("1 pole rows", self.warnings("regrid", path, self.output))
        assert_allclose([read(self.output, name) for name in "uv"], wind(*grid), atol=1e-6)
        assert_allclose(sum(self.succeed("spectrum", path)["energy"]["rotational"]["values"]), 425 / 3, rtol=1e-8)

    def test_a_calm_pole_is_left_alone(self):
        y, x = np.radians(np.linspace(90, -90, 37))[:, None], np.radians(LONGITUDES)
        values = np.float32([20 * np.cos(y) + np.cos(y) ** 2 * np.cos(x), np.cos(y) ** 2 * np.sin(x)])
        path = self.write(np.degrees(y[:, 0]), f=None, **pair(values=values))
        self.assertEqual(self.warnings("regrid", path, self.output), "")


class Grids(FileTest):
    def test_half_polar_cells_are_read_as_poles(self):
        latitudes = np.arange(-90.0, 91, 4)
        path = self.write(latitudes.clip(-89, 89), f=("lat lon", field(latitudes)))
        self.assertIn("taken as the poles", self.warnings("regrid", path, self.output, "--grid", "F4"))
        assert_allclose(read(self.output, "f"), field(*self.coordinates()), atol=1e-13)
        self.assertEqual(self.succeed("info", self.write(latitudes.clip(-87, 87)))["grid"]["kind"], "custom")

    def test_staggered_winds_are_listed_and_named(self):
        between, beside = LATITUDES[1:] + 11.25, LONGITUDES + 11.25
        path = self.write(
            slat=("slat", between, NORTH),
            slon=("slon", beside, EAST),
            part=("part", LONGITUDES[:4], EAST),
            u=("lat slon", wind(LATITUDES, beside)[0]),
            v=("slat lon", wind(between)[1]),
            regional=("lat part", field()[:, :4]),
        )
        grids = self.succeed("info", path)["grids"]
        self.assertEqual([grid["variables"] for grid in grids], [["f"], ["u"], ["v"], ["regional"]])
        self.assertEqual((grids[1]["grid"]["first_longitude"], grids[2]["grid"]["kind"]), (11.25, "cell_centered"))
        self.assertIn("regional", grids[3]["refused"])
        self.refuse(["wind", path, self.output], "u and v are staggered")


if __name__ == "__main__":
    unittest.main()
