"""Files in many forms give the clean file's result, or are refused with the cause."""

import itertools
import unittest

import netCDF4
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from written_files import COEFFICIENTS, EAST, LATITUDES, LONGITUDES, NORTH, FileTest, field, gauss_latitudes, read


class Accepted(FileTest):
    def check(self, path, tolerance=1e-13, factors=1):
        report = self.succeed("analyze", path, self.output, "--truncation", 3)
        expected = np.multiply.outer(factors, COEFFICIENTS)
        assert_allclose(read(self.output, "f"), expected, rtol=0, atol=tolerance, strict=True)
        return report

    def test_latitudes_in_either_order(self):
        for latitudes in (LATITUDES, LATITUDES[1:] + 11.25, gauss_latitudes(8)):
            self.check(self.write(latitudes))
            self.check(self.write(latitudes[::-1]))

    def test_longitudes_from_anywhere_in_either_direction(self):
        for longitudes in (
            LONGITUDES - 180,
            LONGITUDES + 11.25,
            LONGITUDES + 0.003,
            LONGITUDES[::-1],
            7.3 - LONGITUDES,
            np.roll(LONGITUDES, 5),
            np.roll(LONGITUDES - 180, 8)[::-1],
        ):
            path = self.write(longitudes=longitudes)
            self.check(path)
            # Both ways back keep the order of the columns.
            back = self.folder / "back.nc"
            for command, source in (("synthesize", self.output), ("regrid", path)):
                self.succeed(command, source, back, "--overwrite")
                assert_allclose(read(back, "f"), field(longitudes=longitudes), atol=1e-13)
                assert_allclose(field(longitudes=read(back, "lon")), field(longitudes=longitudes), atol=1e-13)
            assert_array_equal(read(back, "lon"), longitudes)

    def test_a_cyclic_column_is_dropped_with_a_warning_if_it_differs(self):
        for longitudes in (np.linspace(0, 360, 17), np.linspace(180, -180, 17), np.roll(np.linspace(0, 360, 17), 4)):
            self.assertNotIn("warnings", self.check(self.write(longitudes=longitudes)))
        longitudes = np.linspace(30, 390, 17)
        values = field(longitudes=longitudes)
        values[4, -1] += 0.25
        path = self.write(longitudes=longitudes, f=("lat lon", values))
        self.assertIn("390 differs from the first by up to 0.25", self.check(path)["warnings"][0])
        self.succeed("regrid", path, self.output)
        assert_array_equal(read(self.output, "lon"), longitudes[:-1])

    def test_rounded_coordinates(self):
        for latitudes, longitudes in (
            (gauss_latitudes(48), np.arange(192) * 1.875),
            (gauss_latitudes(160), (np.arange(320) + 0.5) * 1.125),
            (np.linspace(-90, 90, 241), np.arange(448) * 360 / 448 - 180),
        ):
            exact = ("lat lon", field(latitudes, longitudes))
            self.check(self.write(latitudes.round(2), longitudes.round(2), f=exact))
            self.check(self.write(latitudes.astype("f4"), longitudes.astype("f4"), f=exact))

    def test_coordinates_are_found_by_any_sign(self):
        for (y, north), (x, east) in (
            (("a", {"units": "degree_N"}), ("b", {"units": "degreesE"})),
            (("a", {"units": "Degrees North "}), ("b", {"units": "DEGREE_EAST"})),
            (("a", {"standard_name": "latitude"}), ("b", {"standard_name": "Longitude"})),
            (("a", {"axis": "Y"}), ("b", {"axis": "x", "units": "degrees"})),
            (("LATITUDE", {}), ("Lon", {})),
            (("g0_lat_0", {}), ("Longitudes", {})),
        ):
            for rows, columns in ((y, x), ("rows", "columns")):
                coordinates = {y: (rows, LATITUDES, north), x: (columns, LONGITUDES, east)}
                self.check(self.write(lat=None, lon=None, f=(f"{rows} {columns}", field()), **coordinates))
        self.check(self.write(lat=("lat", np.radians(LATITUDES), {"units": "radians"})))
        self.check(self.write(lon=("lon", LONGITUDES - 360, {"valid_range": [0, 360]})))

    def test_coordinates_that_are_repeated_in_two_dimensions_are_no_fields(self):
        x, y = np.meshgrid(LONGITUDES, LATITUDES)
        report = self.check(self.write(nav_lat=("lat lon", y, NORTH), nav_lon=("lat lon", x, EAST)))
        self.assertEqual(report["variables"], ["f"])

    def test_dimensions_in_any_order(self):
        self.check(self.write(f=("lon lat", field().T)))
        factors = np.arange(70).reshape(2, 35) / 70
        values, names = np.multiply.outer(factors, field()), np.array(["level", "time", "lat", "lon"])
        for order in map(list, itertools.permutations(range(4))):
            if order.index(0) < order.index(1):
                self.check(self.write(f=(" ".join(names[order]), values.transpose(order))), factors=factors)

    def test_packed_integers(self):
        low, high = field().min(), field().max()
        packing = {"scale_factor": (high - low) / 65534, "add_offset": (high + low) / 2}
        packed = ((field() - packing["add_offset"]) / packing["scale_factor"]).round().astype("i2")
        self.assertEqual(packed.min(), netCDF4.default_fillvals["i2"])
        self.assertIn("default fill value", self.check(self.write(f=("lat lon", packed, packing)), 1e-4)["warnings"][0])
        self.check(self.write(f=("lat lon", packed, packing | {"valid_range": np.float32([-5, 5])})), 1e-4)
        with netCDF4.Dataset(self.output) as file:
            self.assertEqual(file["f"].ncattrs(), [])
        unsigned = ((field() + 1) * 50).round().astype("u1").view("i1")
        self.check(
            self.write(f=("lat lon", unsigned, {"scale_factor": "0.02", "add_offset": -1, "_Unsigned": "true"})), 0.02
        )

    def test_a_models_spherical_harmonics_beside_its_fields(self):
        """As ECHAM and CDO write them: by order, and in ECMWF's convention."""
        triangle = np.zeros((4, 4), complex)
        triangle[0, :2], triangle[1, 1:3] = [1, 3**-0.5], [6**-0.5, -1j * 30**-0.5]
        path = self.write(st=("nsp nc2", triangle[np.triu_indices(4)].view(float).reshape(-1, 2)))
        self.refuse(["regrid", path, self.output], "different grids", "st")
        self.succeed("regrid", path, self.output, "--var", "st", "--grid", "equiangular:9x16")
        assert_allclose(read(self.output, "st"), field(), atol=1e-13)
        self.refuse(["regrid", self.write(f=None, st=("nsp nc2", np.ones((11, 2)))), self.output], "no triangle")

    def test_a_fill_value_that_never_occurs(self):
        for fill in (-999.0, np.nan):
            self.check(self.write(f=("lat lon", field(), {"_FillValue": fill, "missing_value": fill})))

    def test_formats_and_storage(self):
        for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"):
            for steps in (0, 1, 3):
                factors = np.arange(1.0, steps + 1)[:, None]
                storage = {"zlib": True, "chunksizes": (2, 1, 4, 5)} if "4_" in form[:8] or form == "NETCDF4" else {}
                f = ("time level lat lon", np.multiply.outer(factors, field()).astype("f4"), {}, storage)
                self.check(self.write(form=form, unlimited=["time"], f=f), 2e-6, factors)

    def test_what_stands_beside_the_fields_of_an_era5_download_carries_over(self):
        path = self.write(
            form="NETCDF4",
            number=("", np.int64(0)),
            expver=("valid_time", ["0001", "0005"]),
            valid_time=("valid_time", np.int64([0, 3600]), {"units": "seconds since 1970-01-01", "bounds": "ends"}),
            ends=("valid_time two", [[0.0, 1], [1, 2]]),
            hybrid=("valid_time", [0.5, 0.25]),
            track=("valid_time", [10.0, 20], NORTH),
            f=("valid_time lat lon", [field(), field()], {"coordinates": "number expver", "units": "K"}),
        )
        self.check(path, factors=np.ones(2))
        with netCDF4.Dataset(self.output) as file, netCDF4.Dataset(path) as source:
            self.assertEqual(file["f"].__dict__, source["f"].__dict__)
            for name in ("number", "expver", "valid_time", "ends", "hybrid"):
                assert_array_equal(file[name][...], source[name][...], strict=True)

    def test_fill_replaces_missing_values(self):
        values = field()
        values[0] = np.nan
        path = self.write(f=("lat lon", values))
        report = self.succeed("analyze", path, self.output, "--truncation", 3, "--fill", "2")
        assert_allclose(read(self.output, "f"), COEFFICIENTS, atol=1e-13)
        self.assertIn("f had 16 missing values", report["warnings"][0])
        self.succeed("regrid", path, self.output, "--fill", "-1.5")
        self.refuse(["regrid", path, self.output, "--fill", "1,5"], "finite number")


class Refused(FileTest):
    def check(self, path, *parts, options=()):
        for command in ("analyze", "regrid"):
            self.refuse([command, path, self.output, *options], *parts)
        self.assertEqual([file for file in self.folder.iterdir() if file != path], [])

    def test_missing_values_are_counted_and_placed(self):
        for kind, hole, attributes in (
            ("f4", -9, {"_FillValue": -9}),
            ("f4", 1e20, {"missing_value": 1e20}),
            ("f8", 1e20, {"missing_value": np.float32(1e20)}),
            ("f4", -999, {"missing_value": "-999"}),
            ("f4", netCDF4.default_fillvals["f4"], {}),
            ("f4", netCDF4.default_fillvals["f4"], {"_FillValue": np.nan}),
            ("f8", np.nan, {}),
            ("f4", -np.inf, {}),
            ("f4", 99, {"valid_max": 50}),
            ("i2", -32767, {"_FillValue": -32767, "scale_factor": 0.5}),
        ):
            values = np.ones((70, 9, 16), kind)
            values[1, 2, 3] = values[69, 0, :2] = hole
            path = self.write(f=("time lat lon", values, attributes))
            place = "in 2 of 70 fields, the first at time index 1, latitude 45, longitude 67.5"
            self.check(path, "f has 3 missing", place, "--fill VALUE", options=["--dtype", "f32"])

    def test_a_packed_field_that_is_half_written(self):
        packed = np.int16(field() * 1000)
        packed[5:] = netCDF4.default_fillvals["i2"]
        path = self.write(f=("lat lon", packed, {"scale_factor": 0.01, "add_offset": 273.0}))
        self.refuse(["regrid", path, self.output], "64 missing", "default fill value")

    def test_grids_that_are_not_global(self):
        self.check(self.write(longitudes=LONGITUDES[:9]), "regional", "longitudes, from 0 to 180")
        self.check(self.write(longitudes=LONGITUDES[:-1]), "regional")
        self.check(self.write(LATITUDES / 2), "regional", "latitudes, from 45 to -45")
        self.check(self.write(LATITUDES + 30 * np.eye(9)[3]), "nearest is equiangular 9 x 16, up to 30 degrees")
        self.check(self.write(longitudes=LONGITUDES + np.eye(16)[3]), "equal steps")
        self.check(self.write(LATITUDES[:1]), "1 x 16")

    def test_rotated_curvilinear_and_unstructured_grids(self):
        pole = ("", 0.0, {"grid_mapping_name": "rotated_latitude_longitude"})
        self.check(self.write(pole=pole, f=("lat lon", field(), {"grid_mapping": "pole"})), "rotated")
        self.check(self.write(lat=("lat", LATITUDES, {"standard_name": "grid_latitude"})), "rotated")
        x, y = np.meshgrid(LONGITUDES, LATITUDES)
        axes = {"y": ("y", LATITUDES, {"axis": "Y"}), "x": ("x", LONGITUDES, {"axis": "X"})}
        self.check(self.write(lat=("y x", y, NORTH), lon=("y x", x, EAST), f=("y x", field()), **axes), "curvilinear")
        points = {
            name: ("cell", values.ravel()) for name, values in (("lat", y), ("lon", x + np.eye(9, 16)), ("f", field()))
        }
        self.check(self.write(**points), "unstructured")
        self.check(self.write(lat=None), "no latitude")

    def test_requests_that_the_file_cannot_meet(self):
        path = self.write(g=("lat lon", field()))
        self.check(path, '"h"', "it has f, g", options=["--var", "h"])
        self.check(path, "truncation is 8", "can carry is 7", options=["--truncation", 8])
        self.refuse(["regrid", path, self.output, "--truncation", 7, "--grid", "F2"], "gauss 4 x 8 can carry is 3")
        self.refuse(["synthesize", path, self.output], "not a coefficient file")
        self.refuse(["wind", path, self.output], "no wind", "f, g", "--u and --v")
        self.refuse(["spectrum", path, "--at", "time=0"], "no leading dimension")
        self.check(self.write(f=("lat lon", field() * 1e300)), "overflow f32", options=["--dtype", "f32"])
        self.check(self.write(y=("y", LATITUDES[::2], NORTH), g=("y lon", field()[::2])), "different grids", "--var")

    def test_broken_files(self):
        self.check(self.folder / "absent.nc", "absent.nc", "No such file")
        for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"):
            for kept in (-8, 60):
                path = self.write(form=form)
                path.write_bytes(path.read_bytes()[:kept])
                self.check(path, "truncated")
        for text in ("lat,lon,f\n" * 100, ""):
            path.write_text(text)
            self.check(path, "not a NetCDF file")

    def test_a_cut_is_seen_behind_a_padded_header_and_padded_records(self):
        odd = {name: ("time", np.arange(9, dtype="i2")) for name in "ab"}
        path = self.write(
            unlimited=["time"], f=None, **odd, g=("time lat lon", np.ones((9, 9, 16)), {"note": "x" * 5000})
        )
        with netCDF4.Dataset(path, "a") as file:
            file["g"].delncattr("note")
        self.succeed("info", path)
        path.write_bytes(path.read_bytes()[:-1])
        self.check(path, "truncated")


if __name__ == "__main__":
    unittest.main()
