"""Which values are missing, what the options do about them, and the true cause of a failed read."""

import os
import resource
import subprocess
import unittest

import netCDF4
import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from written_files import LONGITUDES, FileTest, field, read, vorticity, wind


def holed(values):
    values = np.array(values)
    values[3, 4:7] = np.nan
    return values


class Options(FileTest):
    def test_incomplete_fields_are_left_missing_and_the_rest_is_done(self):
        gone = field() * np.nan
        path = self.write(f=("level lat lon", [holed(field()), field(), gone]), land=("lat lon", holed(field())))
        self.refuse(["regrid", path, self.output], "--skip-incomplete")
        warnings = self.warnings("regrid", path, self.output, "--skip-incomplete")
        self.assertIn("f has missing values in 2 of 3 fields", warnings)
        made = xarray.load_dataset(self.output)
        assert_allclose([*made.f, made.land], [gone, field(), gone, gone], atol=1e-13)

        coefficients = self.folder / "coefficients.nc"
        self.succeed("analyze", path, coefficients, "--skip-incomplete", ranks=4)
        self.refuse(["synthesize", coefficients, self.output], "missing")
        self.succeed("synthesize", coefficients, self.output, "--skip-incomplete", "--dtype", "f32", ranks=4)
        assert_allclose(read(self.output, "f"), [gone, field(), gone], atol=1e-5)

        power = self.succeed("spectrum", path, "--skip-incomplete", "--truncation", 2, ranks=2)["power"]
        self.assertEqual(list(power), ["f"])
        assert_allclose(power["f"]["values"], [1, 2 / 3, 1 / 15])
        self.refuse(["spectrum", path, "--skip-incomplete", "--var", "land"], "every field")
        self.refuse(["regrid", path, self.output, "--skip-incomplete", "--fill", 0], "excludes")

    def test_a_wind_is_incomplete_where_either_component_is(self):
        u, v = wind()
        path = self.write(f=None, u=("level lat lon", [u, u]), v=("level lat lon", [holed(v), v]))
        self.succeed("wind", path, self.output, "--skip-incomplete", "--radius", 1)
        assert_allclose(read(self.output, "vorticity"), [u * np.nan, vorticity()], atol=1e-12)
        self.succeed("regrid", path, self.output, "--skip-incomplete")
        assert_allclose(read(self.output, "u"), [u * np.nan, u], atol=1e-12)
        energy = self.succeed("spectrum", path, "--skip-incomplete")["energy"]
        assert_allclose(sum(energy["kinetic_energy"]["values"]), 425 / 3 + 3)
        self.succeed("wind", path, self.output, "--fill", 0, "--keep-mask")
        assert_array_equal(np.isnan(read(self.output, "divergence")), np.isnan([holed(v), v]))

    def test_the_mask_goes_back_on_an_unchanged_grid(self):
        for longitudes in (LONGITUDES, np.linspace(360, 0, 17)):
            values = np.array([field(longitudes=longitudes)] * 70)
            values[[0, 69]] = holed(values[0])
            path = self.write(longitudes=longitudes, f=("time lat lon", values))
            self.succeed("regrid", path, self.output, "--fill", 1)
            filled = read(self.output, "f")
            self.succeed("regrid", path, self.output, "--fill", 1, "--keep-mask", ranks=2)
            assert_array_equal(read(self.output, "f"), np.where(np.isnan(values[..., :16]), np.nan, filled))
        self.refuse(["regrid", path, self.output, "--fill", 1, "--keep-mask", "--grid", "F4"], "grid of the input")
        self.refuse(["regrid", path, self.output, "--keep-mask"], "--fill")


class FillValues(FileTest):
    def test_the_sign_of_integers_is_as_xarray_reads_it(self):
        for kind, attributes in (
            ("i2", {"_Unsigned": "true", "missing_value": np.int32(65535)}),
            ("i2", {"_Unsigned": "true", "_FillValue": -1}),
            ("u1", {"_Unsigned": "false", "_FillValue": 255}),
            ("u1", {"_Unsigned": "false", "missing_value": np.int8(-1)}),
        ):
            stored = np.full((2, 9, 16), -100).astype(kind)
            stored[1, 0, 0] = np.array(-1).astype(kind)
            path = self.write(form="NETCDF4", f=("time lat lon", stored, attributes))
            self.assertIn("in 1 of 2 fields", self.warnings("regrid", path, self.output, "--skip-incomplete"))
            assert_allclose(read(self.output, "f")[0], xarray.load_dataset(path).f[0])

    def test_a_marker_that_is_text_gets_a_warning(self):
        for text, fate in (("-999.f", "is no number"), ("-999", "was read as a number")):
            path = self.write(f=("lat lon", field(), {"missing_value": text}))
            self.assertIn(f'is the text "{text}", which {fate}', self.warnings("regrid", path, self.output))


class Causes(FileTest):
    def test_a_missing_filter_is_named(self):
        path = self.write(form="NETCDF4", f=("lat lon", np.ones((9, 16)), {}, {"compression": "zstd"}))
        command = [os.environ["TESSERAL_PROGRAM"], "regrid", path, self.output]
        without_plugins = os.environ | {"HDF5_PLUGIN_PATH": str(self.folder / "none")}
        result = subprocess.run(command, env=without_plugins, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, "f is compressed with .*filter.* not installed")

    def test_a_lack_of_memory_is_named(self):
        path = self.write(form="NETCDF4", f=None)
        with netCDF4.Dataset(path, "a") as file:
            file.createDimension("time", 600_000)
            # One chunk of 690 MB, of which the reader would also need a copy.
            one_chunk = {"zlib": True, "complevel": 1, "chunksizes": (600_000, 9, 16), "fill_value": 1.0}
            file.createVariable("f", "f8", ("time", "lat", "lon"), **one_chunk)[0] = field()
        result = subprocess.run(
            [os.environ["TESSERAL_PROGRAM"], "spectrum", path, "--at", "time=0", "--threads", "1"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual((result.returncode, result.stderr), (1, "tesseral: out of memory\n"))

    def test_a_file_that_is_being_written_is_not_called_damaged(self):
        path = self.write(form="NETCDF4")
        with netCDF4.Dataset(path, "a"):
            self.refuse(["info", path], "locked")


if __name__ == "__main__":
    unittest.main()
