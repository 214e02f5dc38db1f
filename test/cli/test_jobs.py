"""An analyst's jobs, each in one command: selecting, joining grids, keeping a band, and plotting."""

import gzip
import unicodedata
import unittest
import xml.etree.ElementTree as ET
import zipfile

import numpy as np
import xarray
from numpy.polynomial.legendre import Legendre
from numpy.testing import assert_allclose, assert_array_equal

from written_files import LATITUDES, LONGITUDES, SINE, TIME, field, read, vorticity, wind
from written_grib import (
    DIVERGENCE,
    ECMWF_RADIUS,
    PACKED,
    VORTICITY,
    GribTest,
    rain,
    reduced,
    regular,
    section_start,
    spectral,
)

EXACT = {"rtol": 0, "atol": 1e-10}
FACTORS = np.arange(1, 19).reshape(6, 3)


class Selecting(GribTest):
    def series(self, calendar="standard", **variables):
        """Its times are 30 and 31 January at noon, and then 1 February at 0 and 6, 29 February and 1 March."""
        time = (
            "valid_time",
            np.float32([29.5, 30.5, 31, 31.25, 59, 60]),
            {"units": "days since 2020-1-1", "calendar": calendar},
        )
        return self.write(
            valid_time=time,
            plev=("plev", np.float32([850, 500, 0.1]), {"units": "hPa", "bounds": "edges"}),
            edges=("plev two", [[1.0, 2], [3, 4], [5, 6]]),
            f=("valid_time plev lat lon", np.multiply.outer(FACTORS, field())),
            g=("lat lon", field()),
            **variables,
        )

    def selected(self, path, *selections, ranks=1):
        options = [word for selection in selections for word in ("--select", selection)]
        self.succeed("regrid", path, self.output, *options, ranks=ranks)
        return np.round(read(self.output, "f")[..., 0, 0] / 2, 9).tolist()

    def test_values_lists_and_ranges(self):
        path = self.series()
        for selection, rows in {
            "time=2020-01": [0, 1],
            "time=2020-01-01/2020-01-31": [0, 1],
            "valid_time=2020-02-01": [2, 3],
            "TIME = 2020-02-01T06:00, 20200301": [3, 5],
            "time=2020-02-29/2020-02-01 06": [3, 4],
            "time=2020": list(range(6)),
        }.items():
            self.assertEqual(self.selected(path, selection), FACTORS[rows].tolist(), selection)
        for selection, columns in {"plev=500": [1], "level=0.1,850": [0, 2], "plev=0.1/600": [1, 2]}.items():
            self.assertEqual(self.selected(path, selection), FACTORS[:, columns].tolist(), selection)
        self.assertEqual(self.selected(path, "plev=850,0.1", "time=2020-01-31,2020-03", ranks=4), [[4, 6], [16, 18]])
        assert_array_equal(read(self.output, "edges"), [[1, 2], [5, 6]])
        assert_array_equal(read(self.output, "valid_time"), [30.5, 60])
        assert_allclose(read(self.output, "g"), field(), **EXACT)

    def test_levels_in_pascals(self):
        values = ("plev lat lon", np.multiply.outer([1, 2, 3], field()))
        path = self.write(plev=("plev", [92500.00000001, 50000.00000001, 500], {"units": "Pa"}), f=values)
        for selections, factors in ((["level=500"], [2]), (["plev=500"], [3]), (["plev=50000", "plev=92500"], [1, 2])):
            self.assertEqual(self.selected(path, *selections), factors)

    def test_each_calendar_has_its_own_dates(self):
        self.assertEqual(self.selected(self.series("360_day"), "time=2020-01-01/2020-01-31"), FACTORS[:1].tolist())
        self.assertEqual(self.selected(self.series("noleap"), "time=2020-03"), FACTORS[4:].tolist())
        self.refuse(["info", self.series("noleap"), "--select", "time=2020-02-29"], "no field has time=2020-02-29")

    def test_every_command_selects(self):
        u, v = (("level lat lon", [part, 2 * part], {"units": "m s-1"}) for part in wind())
        path, choice = self.write(level=("level", [200.0, 500]), f=None, u=u, v=v), ["--select", "level=500"]
        self.assertEqual(self.succeed("info", path, *choice)["coordinates"], {"level": "500"})
        self.assertTrue(self.succeed("validate", path, *choice)["passed"])
        self.succeed("wind", path, self.output, "--radius", 1, *choice)
        assert_allclose(read(self.output, "vorticity"), [2 * vorticity()], **EXACT)
        energies = [
            self.succeed("spectrum", path, "--var", "u,v", "--select", f"level={n}")["energy"] for n in (200, 500)
        ]
        assert_allclose([sum(one["kinetic_energy"]["values"]) for one in energies], np.array([1, 4]) * 434 / 3)
        self.succeed("analyze", path, self.folder / "spectra.nc")
        self.succeed("synthesize", self.folder / "spectra.nc", self.output, *choice)
        assert_allclose(read(self.output, "v"), [2 * wind()[1]], **EXACT)

    def test_a_value_that_is_not_there_is_refused_with_those_that_are(self):
        for selection, parts in {
            "plev=500,700": ["plev=700", "850, 500, 0.1 hPa"],
            "time=2021": ["2020-01-30T12:00", "2020-03-01T00:00"],
            "time=yesterday": ["no field has"],
            "height=2": ["there are valid_time, plev"],
            "plev=1/2/3": ["one slash"],
            "plev": ["DIMENSION=VALUE"],
        }.items():
            self.refuse(["regrid", self.series(), self.output, "--select", selection], *parts)

    def test_grib_is_decoded_only_where_it_is_selected(self):
        broken = bytearray(regular(level=850))
        # It claims 32 bits for each value, and has 24.
        broken[section_start(broken, 5) + 19] = 32
        others = [
            regular(shortName="2t"),
            regular(shortName="q", level=500),
            regular(shortName="q", level=300),
            rain(0, 6),
        ]
        path = self.grib(regular(3, level=500), bytes(broken), *others)
        self.refuse(["regrid", path, self.output], "the message at byte")
        self.assertIn("left out: 2t", self.warnings("regrid", path, self.output, "--select", "level=500"))
        made = xarray.load_dataset(self.output)
        self.assertEqual((list(made), made.q.shape[1]), (["q", "t", "tp"], 1))
        assert_allclose(made.t[0, 0], 3 * field(), **PACKED)
        self.refuse(["regrid", path, self.output, "--select", "level=500", "--var", "2t"], "2t has no field")
        self.assertEqual(self.succeed("regrid", path, self.output, "--select", "step=6", "--var", "tp")["fields"], 1)


class SeveralGrids(GribTest):
    def model_levels(self):
        hybrid = {"dataDate": 20200101, "dataTime": 0, "PVPresent": 1, "pv": [0.0, 8, 4, 0, 0, 0.25, 0.5, 1]}
        messages = [spectral(shortName="lnsp", level=1, levels="ml", **hybrid)]
        for level in (2, 3):
            for name, values in (("vo", VORTICITY), ("d", DIVERGENCE)):
                messages.append(spectral(values, factor=level, shortName=name, level=level, levels="ml", **hybrid))
            lengths = [20, 24, 28, 32, 32, 28, 24, 20]
            messages.append(reduced(lengths, shortName="q", typeOfLevel="hybrid", level=level, **hybrid))
        return self.grib(*messages)

    def test_model_levels_go_to_one_grid_with_their_wind(self):
        path = self.model_levels()
        for ranks in (1, 4):
            report = self.succeed("regrid", path, self.output, "--grid", 22.5, ranks=ranks)
            self.assertEqual(report["variables"], ["d", "lnsp", "q", "vo", "u", "v"])
            made = xarray.load_dataset(self.output).squeeze()
            assert_allclose([*made.q, made.lnsp], [field()] * 3, **PACKED)
            assert_allclose([made.u[1], made.v[1]], 3 * np.array(wind()), rtol=0, atol=1e-4)
            assert_allclose(made.vo[0] * ECMWF_RADIUS, 2 * vorticity(), rtol=0, atol=1e-4)
            self.assertEqual(
                (made.u.units, made.v.standard_name, made.u.dims), ("m s-1", "northward_wind", made.q.dims)
            )
        report = self.succeed("regrid", path, self.output, "--grid", "F4", "--var", "u,q", "--select", "level=3")
        self.assertEqual((report["variables"], report["fields"]), (["u", "q", "lnsp"], 3))
        self.refuse(["regrid", path, self.output], "different grids", "--grid")
        spectra = self.succeed("spectrum", path, ranks=2)
        self.assertEqual((list(spectra["power"]), spectra["degree"]), (["lnsp", "q"], [0, 1, 2, 3]))

    def test_all_grids_get_one_taper_and_end_where_they_must(self):
        path = self.grib(spectral(dataDate=20200101, dataTime=0), regular(shortName="q", dataDate=20200101, dataTime=0))
        result = self.run_program("regrid", path, self.output, "--grid", 5, "--band", "2-10", "--taper", 1e-9)
        self.assertIn("ends at T7", result.stdout)
        latitudes, longitudes = np.radians(self.coordinates()[0])[:, None], np.radians(self.coordinates()[1])
        expected = 1e-9 ** (6 / 110) ** 2 * np.sin(latitudes) * np.cos(latitudes) * np.sin(longitudes)
        assert_allclose([read(self.output, name).squeeze() for name in "qt"], [expected] * 2, **PACKED)
        self.assertIn("All end at T7", self.run_program("spectrum", path).stdout)

    def test_one_grid_from_two_longitudes(self):
        def period(name, latitudes, longitudes, day, variable):
            values = {"f": None, variable: ("time lat lon", [field(latitudes, longitudes)])}
            return self.write(latitudes, longitudes, file_name=name, time=("time", [day], TIME[2]), **values)

        first = period("a.nc", LATITUDES, LONGITUDES - 180, 0.0, "f")
        for other, shape in (
            (period("b.nc", LATITUDES[::-1], LONGITUDES, 1.0, "f"), 2),
            (period("c.nc", LATITUDES, LONGITUDES, 0.0, "g"), 1),
        ):
            for name in self.succeed("regrid", first, other, self.output)["variables"]:
                assert_allclose(read(self.output, name), [field(LATITUDES, LONGITUDES - 180)] * shape, **EXACT)

    def test_monthly_means_with_an_integer_date_are_joined(self):
        def months(*dates):
            values = ("date lat lon", [date % 1000 * field() for date in dates])
            return self.write(file_name=f"{dates[0]}.nc", date=("date", np.int32(dates)), f=values)

        paths = [months(20200301), months(20200101, 20200201)]
        self.succeed("regrid", *paths, self.output, "--select", "date=2020-02/20200301")
        assert_array_equal(read(self.output, "date"), [20200201, 20200301])
        assert_allclose(read(self.output, "f"), [201 * field(), 301 * field()], **EXACT)

    def test_many_variables_in_many_files(self):
        def day(number):
            variables = {name: ("time lat lon", [(number + 100 * i) * field()]) for i, name in enumerate("fgh")}
            return self.write(file_name=f"{number}.nc", time=("time", [float(number)], TIME[2]), **variables)

        self.succeed("regrid", *map(day, reversed(range(20))), self.output, ranks=2)
        for i, name in enumerate("fgh"):
            assert_allclose(read(self.output, name), np.multiply.outer(100 * i + np.arange(20), field()), **EXACT)


class Jobs(GribTest):
    def test_a_band_with_and_without_a_taper(self):
        degrees = [Legendre.basis(degree)(SINE) for degree in range(8)]
        path = self.write(f=("lat lon", sum(degrees)))
        self.succeed("regrid", path, self.output, "--band", "T2-5", ranks=4)
        assert_allclose(read(self.output, "f"), sum(degrees[2:6]), **EXACT)
        self.succeed("regrid", path, self.output, "--band", "2-5", "--taper", 0.1)
        constant = np.log(10) / 30**2
        expected = sum(np.exp(-constant * (n * (n + 1)) ** 2) * degrees[n] for n in range(2, 6))
        assert_allclose(read(self.output, "f"), expected, **EXACT)
        self.succeed("regrid", path, self.output, "--truncation", "T3")
        assert_allclose(read(self.output, "f"), sum(degrees[:4]), **EXACT)
        for options in (["--band", "5-2"], ["--band", "5"], ["--taper", "0"], ["--band", "1-2", "--truncation", "3"]):
            self.refuse(["regrid", path, self.output, *options], options[0])

    def test_a_band_of_a_wind(self):
        # Degree 2 is the flow with the streamfunction -1.5 sin(lat)^2.
        second = 3 * SINE * np.sqrt(1 - SINE**2)
        path = self.write(f=None, u=("lat lon", wind()[0] + second), v=("lat lon", wind()[1]))
        self.succeed("regrid", path, self.output, "--band", "2-7")
        assert_allclose([read(self.output, "u"), read(self.output, "v")], [second, 0 * second], **EXACT)
        self.succeed("wind", path, self.output, "--band", "2-7", "--radius", 1)
        assert_allclose(read(self.output, "vorticity"), 9 * SINE**2 - 3, **EXACT)

    def test_names_as_they_are_typed(self):
        path = self.write(**{name: ("lat lon", field()) for name in ("température", "a,b", "a", "b")})
        for typed, names in {
            unicodedata.normalize("NFD", "température"): ["température"],
            "a,b": ["a,b"],
            "b, f": ["b", "f"],
        }.items():
            self.assertEqual(self.succeed("regrid", path, self.output, "--var", typed)["variables"], names)

    def test_attributes_that_netcdf_4_reserves(self):
        self.succeed("regrid", self.write(f=("lat lon", field(), {"NAME": "one", "CLASS": "two"})), self.output)
        self.assertEqual(xarray.load_dataset(self.output).f.attrs, {"original_NAME": "one", "original_CLASS": "two"})

    def test_a_download_that_is_no_data_file_is_named(self):
        path = self.folder / "download.nc"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("data.grib", regular())
        self.refuse(["info", path], "zip archive")
        for contents, cause in ((gzip.compress(regular()), "gunzip"), (b"\n<!DOCTYPE HTML><p>Log in", "web page")):
            path.write_bytes(contents)
            self.refuse(["info", path], cause)

    def test_a_plot_has_a_panel_for_each_unit_and_says_what_it_shows(self):
        values = np.ones((2, 3, 1, 1)) * field()
        variables = {
            name: ("time level lat lon", values, {"units": unit}) for name, unit in zip("fgh", ("K", "m", "K"))
        }
        path = self.write(time=TIME, level=("level", [1.0, 2, 3]), **variables)
        self.succeed("spectrum", path, "--select", "level=2", "--plot", self.folder / "plot.svg")
        root = ET.parse(self.folder / "plot.svg").getroot()
        panels = [
            [text for text in panel.itertext() if text in "fgh" or "power" in text] for panel in root.findall("{*}g")
        ]
        self.assertEqual(panels, [["power, (K)2", "f", "h"], ["power, (m)2", "g"]])
        self.assertLessEqual({"Selected: level=2", "Mean over time (2)"}, set(root.itertext()))

    def test_the_help_begins_with_the_commonest_jobs(self):
        start = self.run_program("--help").stdout.split("Usage")[0]
        self.assertEqual(
            [line.split()[1] for line in start.splitlines() if line.startswith("    tesseral ")],
            ["info", "regrid", "regrid", "wind", "spectrum"],
        )


if __name__ == "__main__":
    unittest.main()
