"""GRIB files give the analytic answers, whatever their edition, packing and order, or are refused with the cause."""

import itertools
import os
import random
import struct
import subprocess
import unittest

import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from written_files import COEFFICIENTS, LATITUDES, LONGITUDES, field, gauss_latitudes, read, vorticity, wind
from written_grib import (
    DIVERGENCE,
    ECMWF_RADIUS,
    FIELD,
    PACKED,
    VORTICITY,
    GribTest,
    as_one_message,
    full,
    rain,
    reduced,
    regular,
    section_start,
    spectral,
)

OCTAHEDRAL = [20, 24, 28, 32, 32, 28, 24, 20]
CLASSIC = [15, 20, 25, 27, 27, 25, 20, 15]


class Spectral(GribTest):
    def test_it_goes_to_the_gaussian_grid_that_fits_or_any_other(self):
        for edition, command, ranks in ((1, "synthesize", 1), (2, "synthesize", 4), (1, "regrid", 4), (2, "regrid", 1)):
            path = self.grib(spectral(edition=edition))
            grid = self.succeed(command, path, self.output, ranks=ranks)["grid"]
            self.assertEqual((grid["kind"], grid["nlat"], grid["nlon"]), ("gauss", 64, 128))
            assert_allclose(read(self.output, "t")[0, 0], field(*self.coordinates()), **PACKED)
        self.succeed("regrid", path, self.output, "--grid", "equiangular:9x16", "--dtype", "f32")
        assert_allclose(read(self.output, "t")[0, 0], field(), **PACKED)
        self.assertTrue(self.succeed("validate", path, ranks=4)["passed"])

    def test_analyze_gives_the_coefficients_in_either_convention(self):
        self.succeed("analyze", self.grib(spectral()), self.output, "--truncation", 3, ranks=4)
        assert_allclose(read(self.output, "t")[0, 0], COEFFICIENTS, **PACKED)
        self.succeed("analyze", self.grib(regular()), self.output, "--truncation", 3, "--preset", "ecmwf")
        expected = [[FIELD.get((degree, order), 0) for order in range(4)] for degree in range(4)]
        assert_allclose(read(self.output, "t")[0, 0] @ [1, 1j], expected, **PACKED)
        self.succeed("synthesize", self.output, self.folder / "back.nc")
        assert_allclose(read(self.folder / "back.nc", "t")[0, 0], field(), **PACKED)

    def test_vorticity_and_divergence_give_the_wind_on_ecmwfs_sphere(self):
        for edition, ranks in ((1, 1), (2, 4)):
            path = self.grib(spectral(DIVERGENCE, edition, shortName="d"), spectral(VORTICITY, edition, shortName="vo"))
            self.assertEqual(self.succeed("wind", path, self.output, ranks=ranks)["radius"], ECMWF_RADIUS)
            made = xarray.load_dataset(self.output).squeeze()
            assert_allclose([made.u, made.v], wind(*self.coordinates()), rtol=0, atol=2e-5)
            assert_allclose(made.vorticity * ECMWF_RADIUS, vorticity(*self.coordinates()), rtol=0, atol=4e-5)
            assert_allclose(made.streamfunction / ECMWF_RADIUS, -vorticity(*self.coordinates()) / 2, rtol=0, atol=2e-5)
            self.assertEqual((made.u.units, made.streamfunction.units), ("m s-1", "m2 s-1"))
        self.assertIn("6371229 m: that of ECMWF's model", self.run_program("wind", path, self.output).stdout)
        self.succeed("wind", path, self.output, "--radius", 2 * ECMWF_RADIUS)
        assert_allclose(read(self.output, "u")[0, 0], 2 * wind(*self.coordinates())[0], rtol=0, atol=4e-5)
        energy = self.succeed("spectrum", path)["energy"]
        assert_allclose([sum(energy[part]["values"]) for part in ("rotational", "divergent")], [425 / 3, 3], rtol=1e-6)

    def test_hybrid_levels_keep_their_coefficients_and_their_surface_pressure(self):
        hybrid = {"levels": "ml", "PVPresent": 1, "pv": [0.0, 8, 4, 0, 0, 0.25, 0.5, 1]}
        messages = [spectral(shortName="lnsp", level=1, **hybrid), reduced(CLASSIC, shortName="q")]
        for level, (name, coefficients) in itertools.product((3, 2), (("vo", VORTICITY), ("d", DIVERGENCE))):
            messages.append(spectral(coefficients, factor=level, shortName=name, level=level, **hybrid))
        path = self.grib(*messages)
        self.succeed("wind", path, self.output)
        made = xarray.load_dataset(self.output)
        self.assertEqual(made.level.values.tolist(), [2, 3])
        assert_array_equal([made.hyai, made.hybi], np.reshape(hybrid["pv"], (2, 4)))
        assert_array_equal([made.hyam, made.hybm], [[4, 6, 2], [0.125, 0.375, 0.75]])
        assert_allclose(made.u.sel(level=3)[0], 3 * wind(*self.coordinates())[0], rtol=0, atol=1e-4)
        assert_allclose(made.lnsp.squeeze(), field(*self.coordinates()), **PACKED)
        self.assertEqual(
            [grid["variables"] for grid in self.succeed("info", path)["grids"]], [["d", "lnsp", "vo"], ["q"]]
        )
        self.refuse(["regrid", path, self.output], "different grids", "--var")
        self.assertIn("left out: q", self.warnings("synthesize", path, self.output))

    def test_spectral_u_is_not_passed_off_as_the_wind(self):
        path = self.grib(spectral(shortName="u"), spectral(shortName="v"))
        self.assertIn("cos(latitude)", self.warnings("synthesize", path, self.output))
        self.assertEqual(list(xarray.load_dataset(self.output)), ["u_coslat", "v_coslat"])
        self.refuse(["wind", self.output, self.folder / "derived.nc"], "no wind")


class OnGrids(GribTest):
    def check(self, messages):
        """Each message holds the field in another form, and becomes one level."""
        path = self.grib(*(make(level=level) for level, make in enumerate(messages, 1)))
        self.succeed("analyze", path, self.output, "--truncation", 3)
        assert_allclose(read(self.output, "t")[0], [COEFFICIENTS] * len(messages), **PACKED)
        return path

    def test_every_scanning_order(self):
        for kind, latitudes in (("ll", LATITUDES), ("gg", gauss_latitudes(8))):
            forms = []
            for rows, columns, by_column, alternates, edition in itertools.product(
                (1, -1), (1, -1), (0, 1), (0, 1), (1, 2)
            ):
                keys = {"kind": kind, "edition": edition, "jPointsAreConsecutive": by_column}
                keys |= {"alternativeRowScanning": alternates} if edition == 2 else {}
                grid = latitudes[::rows], LONGITUDES[::columns]
                forms.append(lambda level, grid=grid, keys=keys: full(*grid, level=level, **keys))
            self.check(forms)

    def test_longitudes_from_anywhere_and_a_cyclic_column(self):
        for longitudes in (LONGITUDES - 180, LONGITUDES + 11.25, np.linspace(0, 360, 17), np.linspace(180, -180, 17)):
            self.check(
                [
                    lambda level, x=longitudes, e=edition: full(LATITUDES, x, edition=e, level=level)
                    for edition in (1, 2)
                ]
            )

    def test_every_packing(self):
        packings = ["grid_ieee", "grid_jpeg", "grid_ccsds", "grid_complex", "grid_complex_spatial_differencing"]
        self.check([lambda level, packing=packing: regular(level=level, packingType=packing) for packing in packings])

    def test_reduced_grids_go_to_the_full_one_with_their_rings(self):
        for lengths, ranks in ((OCTAHEDRAL, 1), (CLASSIC, 4)):
            forms = [{"edition": 1}, {"edition": 2}, {"northward": True}, {"west": -180, "edition": 1}]
            path = self.check([lambda level, n=lengths, form=form: reduced(n, level=level, **form) for form in forms])
            self.succeed("regrid", path, self.output, ranks=ranks)
            assert_allclose(read(self.output, "t")[0], [field(gauss_latitudes(8)[::-1], LONGITUDES)] * 4, **PACKED)
            self.assertTrue(self.succeed("validate", path, ranks=ranks)["passed"])

    def test_a_classic_reduced_grid_keeps_its_models_degrees(self):
        def degree_7(latitudes, longitudes):
            return np.polynomial.legendre.Legendre.basis(7)(np.sin(np.radians(latitudes)))[:, None] + 0 * longitudes

        path = self.grib(reduced([8, 12, 16, 16, 16, 16, 12, 8], degree_7))
        self.assertIn("by quadrature to T7", self.run_program("regrid", path, self.output).stdout)
        assert_allclose(read(self.output, "t")[0, 0], degree_7(*self.coordinates()), **PACKED)

    def test_complex_packing_without_groups_is_a_constant(self):
        message = bytearray(regular(packingType="grid_complex_spatial_differencing"))
        start = section_start(message, 5)
        message[start + 11 : start + 15] = struct.pack(">f", 2.5)
        message[start + 15 : start + 20], message[start + 31 : start + 35] = bytes(5), bytes(4)
        self.succeed("regrid", self.grib(bytes(message)), self.output)
        assert_allclose(read(self.output, "t"), 2.5, rtol=1e-13)

    def test_the_spread_of_a_wind_is_a_scalar(self):
        for keys in (
            {"productDefinitionTemplateNumber": 2, "derivedForecast": 4},
            {"productDefinitionTemplateNumber": 2, "derivedForecast": 2},
            {"edition": 1, "marsType": "es"},
        ):
            path = self.grib(*(full(LATITUDES, LONGITUDES, np.full((9, 16), 2.0), shortName=n, **keys) for n in "uv"))
            self.assertNotIn("winds", self.succeed("regrid", path, self.output))
            for made in xarray.load_dataset(self.output).data_vars.values():
                assert_allclose(made, 2, rtol=1e-13)
                self.assertEqual(made.cell_methods, "realization: standard_deviation")
                self.assertNotIn("standard_name", made.attrs)
            self.refuse(["wind", path, self.output, "--u", "u", "--v", "v"], "spread")

    def test_a_wind_on_a_reduced_grid_and_the_radius_of_each_edition(self):
        for keys, radius in (
            ({"edition": 1}, ECMWF_RADIUS),
            ({"edition": 1, "centre": "kwbc", "table2Version": 2}, 6367470),
            (
                {
                    "shapeOfTheEarth": 1,
                    "scaleFactorOfRadiusOfSphericalEarth": 0,
                    "scaledValueOfRadiusOfSphericalEarth": 3389500,
                },
                3389500,
            ),
        ):
            messages = [reduced(OCTAHEDRAL, lambda *at, i=i: wind(*at)[i], **keys, shortName="uv"[i]) for i in (0, 1)]
            self.assertEqual(self.succeed("wind", self.grib(*messages), self.output)["radius"], radius)
            assert_allclose(read(self.output, "vorticity")[0, 0] * radius, vorticity(*self.coordinates()), atol=1e-4)

    def test_several_fields_in_one_message(self):
        def pair(level):
            return [full(LATITUDES, LONGITUDES, level * wind()[i], shortName="uv"[i], level=level) for i in (0, 1)]

        path = self.grib(as_one_message(*pair(3)), as_one_message(*pair(2), *pair(1)[::-1]))
        self.assertEqual(self.succeed("regrid", path, self.output)["winds"], [["u", "v"]])
        for name, expected in zip("uv", wind()):
            assert_allclose(read(self.output, name)[0], np.multiply.outer([1, 2, 3], expected), atol=1e-4)


class Dimensions(GribTest):
    def test_time_step_member_and_level_in_any_order_and_any_number_of_files(self):
        places = list(itertools.product((0, 1200), (0, 6, 12), (0, 1), (500, 850)))
        messages = [
            regular(
                factor,
                productDefinitionTemplateNumber=1,
                dataDate=20240229,
                dataTime=time,
                step=step,
                number=member,
                level=level,
            )
            for factor, (time, step, member, level) in enumerate(places, 1)
        ]
        self.succeed("regrid", self.grib(*messages), self.output)
        made = xarray.load_dataset(self.output, decode_timedelta=True)
        self.assertEqual((made.t.dims, made.t.units), (("time", "step", "member", "level", "lat", "lon"), "K"))
        assert_array_equal(made.time, np.array(["2024-02-29T00", "2024-02-29T12"], "datetime64[ns]"))
        assert_array_equal(made.step, np.array([0, 6, 12], "timedelta64[h]"))
        self.assertEqual((made.level.values.tolist(), made.level.units), ([500, 850], "hPa"))
        assert_allclose(made.t.values.reshape(-1, 9, 16), np.multiply.outer(np.arange(1, 25), field()), atol=1e-4)
        random.Random(1).shuffle(messages)
        self.succeed("regrid", self.grib(*messages[:7], name="a"), self.grib(*messages[7:], name="b"), self.output)
        xarray.testing.assert_identical(xarray.load_dataset(self.output, decode_timedelta=True), made)

    def test_one_forecast_has_the_times_that_it_is_for(self):
        self.succeed(
            "regrid",
            self.grib(*(regular(dataDate=20231231, dataTime=1800, step=step) for step in (12, 3))),
            self.output,
        )
        made = xarray.load_dataset(self.output, decode_timedelta=True)
        assert_array_equal(made.time, np.array(["2023-12-31T21", "2024-01-01T06"], "datetime64[ns]"))
        assert_array_equal(made.t.step, np.array([3, 12], "timedelta64[h]"))

    def test_variables_with_one_name_are_told_apart_and_no_level_is_rounded(self):
        def at(pascals):
            return regular(scaleFactorOfFirstFixedSurface=0, scaledValueOfFirstFixedSurface=pascals)

        unknown = regular(parameterCategory=250, parameterNumber=251)
        path = self.grib(at(150), at(40), at(100), regular(typeOfLevel="tropopause"), unknown)
        self.succeed("regrid", path, self.output)
        made = xarray.load_dataset(self.output)
        self.assertEqual(list(made), ["param0_250_251", "t_isobaricInhPa", "t_tropopause"])
        self.assertEqual(made[made.t_isobaricInhPa.dims[1]].values.tolist(), [0.4, 1, 1.5])
        self.assertEqual(made.t_tropopause.dims, ("time", "lat", "lon"))

    def test_periods_statistics_and_negative_levels(self):
        statistics = [regular(productDefinitionTemplateNumber=2, derivedForecast=kind) for kind in (0, 4)]
        surface = {"typeOfFirstFixedSurface": 109, "scaleFactorOfFirstFixedSurface": 9}
        surfaces = [regular(shortName="q", **surface, scaledValueOfFirstFixedSurface=n) for n in (2000, 2**31 + 2000)]
        self.succeed("regrid", self.grib(rain(0, 3), rain(0, 6), rain(6, 9), *statistics, *surfaces), self.output)
        made = xarray.load_dataset(self.output, decode_timedelta=False)
        self.assertEqual(
            (list(made), made.tp.period.values[1:].tolist()), (["q", "t_mean", "t_spread", "tp"], [3, 6, 3])
        )
        assert_allclose(made[made.q.dims[1]], [-2e-6, 2e-6])

    def times(self, *messages):
        self.succeed("regrid", self.grib(*messages), self.output)
        made = xarray.load_dataset(self.output, decode_timedelta=False)
        periods = np.ravel(made.period).tolist() if "period" in made.coords else None
        return np.datetime_as_string(made.time, "m").tolist(), periods

    def test_months_and_minutes_have_their_true_lengths(self):
        def mean(date, length, unit, end, lead=0, lead_unit=1):
            parts = zip(("year", "month", "day", "hour", "minute", "second"), (*end, 0, 0, 0)[:6])
            return regular(
                productDefinitionTemplateNumber=8,
                typeOfStatisticalProcessing=0,
                dataDate=date,
                dataTime=0,
                indicatorOfUnitOfTimeRange=lead_unit,
                forecastTime=lead,
                indicatorOfUnitForTimeRange=unit,
                lengthOfTimeRange=length,
                **{f"{name}OfEndOfOverallTimeInterval": value for name, value in parts},
            )

        minutes, hours, months = 0, 1, 3
        found = self.times(*(mean(20200101, 1, months, (2020, lead + 2, 1), lead, months) for lead in range(3)))
        self.assertEqual(found, (["2020-02-01T00:00", "2020-03-01T00:00", "2020-04-01T00:00"], [744, 696, 744]))
        self.assertEqual(self.times(mean(20200101, 12, months, (2021, 1, 1))), (["2021-01-01T00:00"], [8784]))
        self.assertEqual(self.times(mean(20200101, 30, minutes, (2020, 1, 1, 1, 30), 1)), (["2020-01-01T01:30"], [0.5]))
        self.assertEqual(self.times(mean(20200102, 6, hours, (2020, 1, 2), -6)), (["2020-01-02T00:00"], [6]))
        for edition, keys in (
            (1, {"unitOfTimeRange": months, "P1": 12}),
            (2, {"indicatorOfUnitOfTimeRange": months, "forecastTime": 12}),
        ):
            self.assertEqual(
                self.times(regular(edition=edition, dataDate=20200101, dataTime=0, **keys))[0], ["2021-01-01T00:00"]
            )

    def test_hybrid_heights_are_in_metres(self):
        self.succeed(
            "regrid",
            self.grib(regular(typeOfFirstFixedSurface=118, level=1, PVPresent=1, pv=[20.0, 50, 1, 0.5])),
            self.output,
        )
        self.assertEqual(xarray.load_dataset(self.output).hyai.units, "m")

    def test_ten_times_the_messages_take_little_more_memory(self):
        latitudes, longitudes = np.linspace(90, -90, 91), np.arange(0, 360, 2)
        pair = as_one_message(*(full(latitudes, longitudes, shortName=name) for name in ("q", "t")))
        peaks = []
        for years in (100, 1000):
            # The year is in bytes 13 and 14 of the first section, which follows 16 bytes.
            path = self.grib(*(pair[:28] + (1000 + year).to_bytes(2, "big") + pair[30:] for year in range(years)))
            command = ["time", "-f", "%M", os.environ["TESSERAL_PROGRAM"], "analyze", path, self.output, "--overwrite"]
            # ASan would hold freed memory back.
            environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=0"}
            timed = subprocess.run([*command, "--truncation=3"], capture_output=True, env=environment, check=True)
            peaks.append(int(timed.stderr))
        self.assertLess(peaks[1], 1.05 * peaks[0])


class Refused(GribTest):
    def check(self, path, *parts, ranks=1):
        self.refuse(["regrid", path, self.output], *parts, ranks=ranks)
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_missing_values(self):
        values = field()
        values[2, 3] = 1e20
        for keys in ({"edition": 1}, {"edition": 2}):
            path = self.grib(
                full(LATITUDES[::-1], LONGITUDES, values[::-1], bitmapPresent=1, missingValue=1e20, **keys)
            )
            self.check(path, "t has 1 missing", "latitude 45, longitude 67.5", "--skip-incomplete", "--fill")
        # ecCodes's own mark for a missing value is an ordinary one here.
        self.succeed("regrid", self.grib(full(LATITUDES, LONGITUDES, np.full((9, 16), 9999.0))), self.output)
        assert_allclose(read(self.output, "t"), 9999)

    def test_duplicates_with_different_values(self):
        messages = [regular(dataDate=20240101, dataTime=time, level=level) for time in (0, 600) for level in (500, 850)]
        path = self.grib(*messages, regular(2, dataDate=20240101, dataTime=0, level=850), regular(shortName="q"))
        self.check(
            path,
            "t has duplicate messages with different values for 2024-01-01 00:00, level 850",
            f"byte {len(messages[0])} and",
        )
        self.assertIn("duplicate", self.warnings("info", path))
        self.succeed("spectrum", path, "--var", "q")

    def test_grids_that_are_not_global(self):
        self.check(self.grib(full(LATITUDES[2:7], LONGITUDES)), "regional")
        self.check(self.grib(full(LATITUDES, LONGITUDES[:9])), "regional")
        self.check(self.grib(full(gauss_latitudes(8)[2:6], LONGITUDES, kind="gg", N=4)), "regional", "4 of the 8 rings")
        self.check(self.grib(reduced(CLASSIC, longitudeOfLastGridPointInDegrees=180)), "regional")
        self.check(self.grib(regular(gridType="rotated_ll")), "rotated_ll")

    def test_rows_that_are_offset(self):
        for mode in (8, 4, 2):
            self.check(self.grib(regular(scanningMode=mode)), "scanning mode offsets")

    def test_a_corner_that_is_off_the_globe(self):
        self.check(self.grib(reduced(CLASSIC, latitudeOfFirstGridPointInDegrees=2000)), "damaged", "2000 degrees")
        self.check(self.grib(regular(latitudeOfLastGridPointInDegrees=-2000)), "damaged", "-2000 degrees")

    def test_a_file_that_is_cut_off_or_damaged(self):
        for edition in (1, 2):
            first, second = regular(edition=edition, level=500), regular(edition=edition, level=850)
            for kept in (1, 4, 10, 200, len(second) - 1):
                self.check(self.grib(first, second[:kept]), "truncated")
            self.check(self.grib(first[:6]), "truncated")
            self.check(self.grib(first[:200], second), "truncated or damaged")
            self.check(self.grib(first, b"xxxx" + second[4:], regular(level=200)), "damaged", "without its start")
            self.check(self.grib(first, b"xxxx" + second[4:]), "damaged", "without its start")
            self.check(self.grib(first, bytes(64) + second[64:]), "damaged", "without its start")
            self.check(self.grib(first, second[16:]), "damaged", "without its start")
            self.check(self.grib(first, second[40:], bytes(7)), "damaged", "without its start")

    def test_a_section_with_a_wrong_length_or_number(self):
        message = regular()
        # The third section starts at byte 37.
        for at, byte in ((18, 255), (19, 0), (40, 0), (39, 1), (41, 5), (10, 1)):
            self.check(self.grib(message[:at] + bytes([byte]) + message[at + 1 :]), "damaged")

    def test_components_of_different_members_or_spheres(self):
        for other, cause in (
            ({"productDefinitionTemplateNumber": 1, "number": 2}, "members"),
            ({"shapeOfTheEarth": 0}, "radii"),
        ):
            path = self.grib(
                regular(shortName="u", shapeOfTheEarth=6), regular(shortName="v", **{"shapeOfTheEarth": 6} | other)
            )
            self.refuse(["wind", path, self.output], cause)

    def test_but_padding_headers_and_leftovers_are_no_damage(self):
        header = b"\x01\r\r\n001\r\r\nHTRA85 KWBC 011200\r\r\n"
        path = self.grib(header, regular(level=500), bytes(120), header, regular(level=850), regular()[250:])
        self.assertIn("after the last message", self.warnings("regrid", path, self.output))
        assert_allclose(read(self.output, "t")[0], [field()] * 2, **PACKED)


if __name__ == "__main__":
    unittest.main()
