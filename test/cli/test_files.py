"""analyze and synthesize, on NCAR's sample data and on files written here."""

import math
import subprocess
import unittest

from program import SAMPLES, ProgramTest, header, values

UV300 = SAMPLES / "cdf/uv300.nc"
LATITUDES = [90 - 22.5 * j for j in range(9)]
LONGITUDES = [22.5 * k for k in range(16)]


def field(latitude, longitude):
    return 1 + math.sin(math.radians(latitude)) + math.cos(math.radians(latitude)) * math.cos(math.radians(longitude))


def coefficients_of_field():
    expected = [0.0] * 32
    expected[0], expected[8], expected[10] = 3.5449077018110318, 2.046653415892977, -1.447202509116535
    return expected


def listed(numbers):
    return ", ".join(map(str, numbers))


class FileTest(ProgramTest):
    def write(self, latitudes=LATITUDES, longitudes=LONGITUDES, declaration="double f(lat, lon);", data=None):
        if data is None:
            data = [field(y, x) for y in latitudes for x in longitudes]
        path = self.folder / "a fi\N{LATIN SMALL LETTER E WITH ACUTE}ld.nc"
        text = f"""netcdf field {{
            dimensions: lat = {len(latitudes)}; lon = {len(longitudes)};
            variables: double lat(lat); lat:units = "degrees_north"; double lon(lon); {declaration}
            data: lat = {listed(latitudes)}; lon = {listed(longitudes)}; f = {listed(data)}; }}"""
        subprocess.run(["ncgen", "-o", path], input=text, text=True, check=True)
        return path

    @property
    def output(self):
        return self.folder / "out.nc"


class RealFiles(FileTest):
    def test_uv300_gives_the_published_coefficients_on_a_2x3_mesh(self):
        self.succeed("analyze", UV300, self.output, "--mesh", "2x3", "--truncation", 42, ranks=6)
        u = values(self.output, "U")
        self.assertEqual(len(u), 2 * 43 * 43 * 2)
        expected = [53.82172637611603, 5.141783021240691, 1.4988463458603, -0.7027783292518]
        self.assert_close([u[0], u[86], u[88], u[89]], expected, 1e-12)
        for part in ("double V(time, degree, order, complex)", 'U:units = "m/s"', "south_to_north", "= -180."):
            self.assertIn(part, header(self.output))
        self.assertEqual(values(self.output, "time"), values(UV300, "time"))
        self.succeed("analyze", UV300, self.folder / "serial.nc", "--truncation", 42)
        self.assertEqual(values(self.folder / "serial.nc", "U"), u)

    def test_synthesis_returns_to_the_source_grid(self):
        fields = self.folder / "fields.nc"
        self.succeed("analyze", SAMPLES / "cdf/hgt.nc", self.output, "--truncation", 21)
        self.succeed("synthesize", self.output, fields, ranks=4)
        self.assertEqual(values(fields, "lat"), values(SAMPLES / "cdf/hgt.nc", "lat"))
        first = values(fields, "HGT")[: 73 * 144]
        self.assert_close([min(first), max(first)], [5061.5688370, 5887.9645406], 1e-6)

    def test_synthesis_onto_another_grid(self):
        fields = self.folder / "fields.nc"
        self.succeed("analyze", SAMPLES / "nug/tas_rectilinear_grid_2D.nc", self.output, "--truncation", 42)
        self.succeed("synthesize", self.output, fields, "--grid", "gauss:64x128")
        first = values(fields, "tas")[: 64 * 128]
        self.assert_close([min(first), max(first)], [229.359858897, 305.287765214], 1e-8)

    def test_info_names_the_grid(self):
        facts = self.succeed("info", UV300)
        expected = {
            "kind": "gauss",
            "nlat": 64,
            "nlon": 128,
            "latitude_order": "south_to_north",
            "first_longitude": -180,
        }
        self.assertEqual((facts["grid"], facts["variables"]), (expected, ["U", "V"]))

    def test_files_that_are_not_global_grids_are_refused(self):
        for name in ("sstanom.robinsonproj.nc", "seam.nc", "trinidad.nc"):
            self.refuse(["analyze", SAMPLES / "cdf" / name, self.output], name)


class WrittenFiles(FileTest):
    def check(self, path, tolerance=1e-13):
        self.succeed("analyze", path, self.output, "--truncation", 3)
        self.assert_close(values(self.output, "f"), coefficients_of_field(), tolerance)

    def test_the_coordinates_decide_the_geography(self):
        self.check(self.write())
        self.check(self.write(LATITUDES[::-1], [x - 180 for x in LONGITUDES]))
        self.check(self.write([78.75 - 22.5 * j for j in range(8)], [x + 0.003 for x in LONGITUDES]))

    def test_longitude_may_come_first(self):
        self.check(
            self.write(declaration="double f(lon, lat);", data=[field(y, x) for x in LONGITUDES for y in LATITUDES])
        )

    def test_packed_integers_are_unpacked(self):
        packed = [round((field(y, x) - 1) * 1e4) for y in LATITUDES for x in LONGITUDES]
        self.check(
            self.write(declaration="short f(lat, lon); f:scale_factor = 1e-4; f:add_offset = 1.;", data=packed), 1e-4
        )
        self.assertNotIn("scale_factor", header(self.output))

    def test_a_failure_leaves_the_old_output_whole(self):
        self.output.write_text("earlier work")
        for declaration, hole in (
            ("float f(lat, lon); f:_FillValue = -9.f;", -9),
            ("float f(lat, lon);", "_"),
            ("double f(lat, lon);", "NaN"),
        ):
            path = self.write(declaration=declaration, data=[hole] * 2 + [1] * 142)
            self.refuse(["analyze", path, self.output], "f has 2 missing", ranks=2)
        self.assertEqual(self.output.read_text(), "earlier work")
        self.assertEqual(set(self.folder.iterdir()), {path, self.output})

    def test_bad_input_is_refused_with_its_cause(self):
        self.refuse(["analyze", self.write(longitudes=LONGITUDES[:9]), self.output], "longitudes", "around the globe")
        self.refuse(["analyze", self.write([y / 2 for y in LATITUDES]), self.output], "latitudes", "nearest")
        path = self.write()
        self.refuse(["analyze", path, self.output, "--var", "g"], '"g"', "it has f")
        self.refuse(["analyze", path, self.output, "--truncation", 8], "truncation is 8")
        self.refuse(["analyze", path, path], "is the input")
        self.refuse(["analyze", path, self.folder / "nowhere/out.nc"], "folder")
        self.refuse(["analyze", self.folder / "absent.nc", self.output], "absent.nc", "No such file")
        self.refuse(["synthesize", path, self.output], "not a coefficient file")
        path.write_bytes(path.read_bytes()[:-8])
        self.refuse(["analyze", path, self.output], "truncated")
        path.write_text("lat,lon,f\n" * 100)
        self.refuse(["analyze", path, self.output], "not a NetCDF file")
        self.assertFalse(self.output.exists())


if __name__ == "__main__":
    unittest.main()
