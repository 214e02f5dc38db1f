"""Messages that fill no box, repeat each other, or differ by a further key all arrive, each with its coordinates."""

import itertools
import os
import random
import struct
import unittest

import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from written_files import LATITUDES, LONGITUDES, field
from written_grib import PACKED, GribTest, full, healpix, rain, regular, section_start


class Axes(GribTest):
    def regrid(self, *messages, options=(), ranks=1):
        messages = random.Random(2).sample(messages, len(messages))
        self.report = self.succeed("regrid", self.grib(*messages), self.output, *options, ranks=ranks)
        return xarray.load_dataset(self.output, decode_timedelta=False)

    def check_factors(self, made, expected):
        """Each field is the analytic one times a factor, or missing for NaN."""
        assert_allclose(made, np.multiply.outer(expected, field()), rtol=0, atol=2e-6 * np.nanmax(expected))

    def test_a_day_of_era5_has_its_valid_times(self):
        hourly = [regular(hour + 1, shortName="2t", dataDate=20200102, dataTime=100 * hour) for hour in range(24)]
        forecasts = [(20200101, 18, range(6, 13), -6), (20200102, 6, range(1, 13), 6), (20200102, 18, range(1, 6), 18)]
        totals = [
            rain(step - 1, step, 100 + start + step, dataDate=date, dataTime=100 * hour)
            for date, hour, steps, start in forecasts
            for step in steps
        ]
        made = self.regrid(*hourly, *totals, ranks=4)
        assert_array_equal(made.time, np.arange("2020-01-02T00", "2020-01-03T00", dtype="datetime64[h]"))
        self.check_factors(made["2t"].squeeze(), np.arange(1, 25))
        self.check_factors(made.tp, np.arange(100, 124))
        assert_array_equal(made.tp.step, [*range(6, 13), *range(1, 13), *range(1, 6)])
        self.assertNotIn("warnings", self.report)
        # Two whole forecasts that follow each other are one series too.
        whole = [rain(s - 1, s, dataTime=t) for t in (600, 1800) for s in range(1, 13)]
        self.assertEqual(dict(self.regrid(*whole).tp.sizes), {"time": 24, "lat": 9, "lon": 16})

    def test_some_hours_of_some_days_are_a_series_too(self):
        days = (20200102, 20200103, 20200112)
        totals = [
            rain(s - 1, s, 10 * i + s, dataDate=day - 1, dataTime=1800) for i, day in enumerate(days) for s in (6, 9)
        ]
        self.check_factors(self.regrid(*totals, options=["--select", "time=2020-01-03"]).tp, [16, 19])

    def test_starts_and_valid_times_are_selected_by_their_own_names(self):
        messages = [
            regular(day + step, dataDate=20200100 + day, dataTime=0, step=step) for day in (1, 2) for step in (24, 48)
        ]
        messages += [regular(day, shortName="q", dataDate=20200100 + day, dataTime=0) for day in (2, 3)]
        self.refuse(["info", self.grib(*messages), "--select", "time=2020-01-02"], "valid_time")
        self.assertIn("2020-01-04T00:00", self.succeed("info", self.grib(*messages))["coordinates"]["valid_time"])
        made = self.regrid(*messages, options=["--select", "valid_time=2020-01-03"])
        self.check_factors(made.t.squeeze(), [[np.nan, 49], [26, np.nan]])
        self.check_factors(made.q, [[3]])

    def test_a_single_member_and_the_step_0_are_selected_like_others(self):
        members = [
            regular(productDefinitionTemplateNumber=1, shortName=name, number=n)
            for name, n in (("t", 1), ("t", 2), ("q", 1))
        ]
        for selection, names in (("member=2", ["t"]), ("member=1", ["q", "t"]), ("step=0", ["q", "t"])):
            self.assertEqual(list(self.regrid(*members, options=["--select", selection])), names)
        steps = [regular(1 + step, step=step) for step in (0, 6)] + [regular(9, shortName="q", dataTime=1800)]
        self.assertEqual(list(self.regrid(*steps, options=["--select", "step=6"])), ["t"])
        made = self.regrid(*steps, options=["--select", "step=0"])
        self.check_factors([made.t.squeeze(), made.q.squeeze()], [[1, np.nan], [np.nan, 9]])

    def test_all_variables_share_the_times(self):
        messages = [regular(1 + step, step=step) for step in (0, 3, 6)] + [rain(0, step, step) for step in (3, 6)]
        made = self.regrid(*messages)
        self.assertEqual((made.tp.dims[0], made.t.dims[0], self.report["fields"]), ("time", "time", 5))
        self.check_factors(made.tp, [np.nan, 3, 6])
        self.check_factors(self.regrid(*messages, options=["--var", "tp"]).tp, [3, 6])
        power = self.succeed("spectrum", self.grib(*messages))["power"]
        assert_allclose(power["tp"]["values"][0], (9 + 36) / 2, rtol=1e-6)

    def test_equal_messages_merge(self):
        other_process = regular(level=850, generatingProcessIdentifier=7)
        made = self.regrid(regular(level=850), regular(level=850), other_process, regular(2, level=500))
        self.check_factors(made.t, [[2, 1]])

    def test_totals_since_the_start_beside_those_of_six_hours(self):
        ranges = ((0, 3), (0, 3), (0, 6), (0, 6), (6, 9), (0, 9), (6, 12), (0, 12))
        made = self.regrid(*(rain(first, last, 100 * first + last) for first, last in ranges))
        self.check_factors(made.tp, [3, 6, 609, 612])
        self.check_factors(made.tp_since_start, [3, 6, 9, 12])
        for name, hours in (("tp", [3, 6, 3, 6]), ("tp_since_start", [3, 6, 9, 12])):
            assert_array_equal(made[made[name].encoding["coordinates"].split()[-1]], hours)
        made = self.regrid(rain(42, 48, 1), rain(24, 48, 2))
        self.check_factors([made.tp_period6h, made.tp_period24h], [[1], [2]])

    def test_further_keys_give_names(self):
        percentiles = [regular(n, productDefinitionTemplateNumber=6, percentileValue=n) for n in (1, 50)]
        made = self.regrid(*percentiles, regular(7))
        self.check_factors([made.t_percentile1, made.t_percentile50, made.t_member], [[[1]], [[50]], [[7]]])
        self.assertEqual(made.t_percentile50.GRIB_percentileValue, 50)
        optical = {"productDefinitionTemplateNumber": 48, "parameterCategory": 20, "parameterNumber": 102}
        # They are of different times, so only the key keeps them from being taken for one series.
        made = self.regrid(
            *(
                regular(n, **optical, scaleFactorOfFirstWavelength=9, scaledValueOfFirstWavelength=n, dataTime=time)
                for n, time in ((550, 0), (800, 1200))
            )
        )
        self.assertEqual([name.split("_")[-1] for name in made], ["wavelength550nm", "wavelength800nm"])
        self.check_factors([one.squeeze() for one in made.values()], [[550, np.nan], [np.nan, 800]])

    def test_any_key_tells_apart_what_would_be_duplicates(self):
        made = self.regrid(*(regular(n, edition=1, experimentVersionNumber=f"000{n}") for n in (1, 5)))
        self.check_factors([made.t_experimentversion0001, made.t_experimentversion0005], [[[1]], [[5]]])

    def test_nceps_ensemble_mean_beside_its_spread_in_edition_1(self):
        def extended(factor, name, product):
            message = regular(
                factor,
                edition=1,
                deleteLocalDefinition=1,
                centre="kwbc",
                table2Version=2,
                indicatorOfParameter={"t": 11, "u": 33}[name],
            )
            # NCEP's extension: an ensemble, all of it, number 1, the product, and no smoothing.
            section = bytearray(message[8:36] + bytes(12) + bytes([1, 5, 1, product, 255]))
            section[2], section[25] = len(section), 2
            return b"GRIB" + (len(message) + 17).to_bytes(3, "big") + b"\1" + section + message[36:]

        made = self.regrid(extended(1, "t", 1), extended(2, "t", 11), extended(3, "u", 11))
        self.check_factors([made.t_mean, made.t_spread, made.u], [[[1]], [[2]], [[3]]])

    def test_seasonal_means_go_by_start_lead_and_member(self):
        hours = {2019: (744, 1416, 2160), 2020: (744, 1440, 2184)}
        places = list(itertools.product(hours, range(3), range(2)))
        made = self.regrid(
            *(
                regular(
                    n,
                    edition=1,
                    dataDate=10000 * y + 101,
                    dataTime=0,
                    timeRangeIndicator=10,
                    step=hours[y][m],
                    number=k,
                )
                for n, (y, m, k) in enumerate(places, 1)
            )
        )
        self.assertEqual((made.t.dims[:3], made.lead.values.tolist()), (("time", "lead", "member"), [1, 2, 3]))
        self.check_factors(made.t.squeeze(), np.arange(1, 13).reshape(2, 3, 2))
        assert_array_equal(made.step, list(hours.values()))
        self.assertEqual(made.valid_time[1, 1], np.datetime64("2020-03-01"))

    def test_a_lagged_ensemble_goes_by_its_nominal_start(self):
        def member(number, month):
            lagged = {"localDefinitionNumber": 12, "marsStream": "msmm", "marsType": "fcmean", "number": number}
            return regular(
                10 * month + number,
                edition=1,
                **lagged,
                indexingDate=20210901,
                indexingTime=0,
                dataDate=(20210901, 20210831)[number],
                dataTime=0,
                timeRangeIndicator=10,
                step=(720, 1464)[month - 1] + 24 * number,
                verifyingMonth=202108 + month,
            )

        made = self.regrid(*(member(number, month) for number in (0, 1) for month in (1, 2)))
        self.check_factors(made.t.squeeze(), [[10, 11], [20, 21]])
        assert_array_equal(made.start[0, 0], np.array(["2021-09-01", "2021-08-31"], "datetime64[ns]"))

    def test_a_box_with_a_few_gaps_has_missing_fields(self):
        messages = [regular(level, dataTime=time, level=level) for time in (0, 600) for level in (500, 850)]
        self.check_factors(self.regrid(*messages[:2], messages[3], ranks=4).t, [[500, 850], [np.nan, 850]])
        self.assertIn("no message for 1 of the 4", self.report["warnings"][0])

    def test_a_wind_needs_both_messages(self):
        wind = [regular(shortName=name, level=level, step=step) for name in "uv" for level in (1, 2) for step in (0, 6)]
        self.refuse(["regrid", self.grib(*wind[:-1]), self.output], "v has no message", "--skip-incomplete")
        made = self.regrid(*wind[:-1], options=["--skip-incomplete"])
        assert_array_equal(made.u.isnull().all(["lat", "lon"]), [[False, False], [False, True]])

    def test_what_forms_no_box_has_a_flat_axis(self):
        messages = [regular(i + 1, dataDate=20200101, dataTime=100 * i, step=i, level=i + 1) for i in range(20)]
        made = self.regrid(*messages)
        self.assertEqual(made.t.dims, ("field", "lat", "lon"))
        self.check_factors(made.t, np.arange(1, 21))
        assert_array_equal([made.level - 1, made.step], [np.arange(20)] * 2)
        assert_array_equal(made.time, np.datetime64("2020-01-01T00") + 2 * np.arange(20))
        self.check_factors(self.regrid(*messages, options=["--select", "level=3/5"]).t, [3, 4, 5])

    def test_one_grid_from_two_longitudes_is_one_variable(self):
        starts = (-180, 0, 90)
        made = self.regrid(*(full(LATITUDES, LONGITUDES + start, dataTime=100 * i) for i, start in enumerate(starts)))
        self.check_factors(made.t, np.ones((3, 1)))


class OldEccodes(GribTest):
    """Debian's library takes the place of the one that the program was built with."""

    def run_program(self, *arguments, **options):
        result = super().run_program(*arguments, preload="libeccodes.so.0", **options)
        self.assertNotIn("cannot be preloaded", result.stderr)
        return result

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "ASan must be the first library")
    def test_it_reads_what_is_new_or_names_the_template(self):
        constant = bytearray(regular(packingType="grid_complex_spatial_differencing"))
        start = section_start(constant, 5)
        constant[start + 11 : start + 20], constant[start + 31 : start + 35] = struct.pack(">f", 2) + bytes(5), bytes(4)
        for message, template, mean in (
            (healpix(4), "3.150", 1),
            (regular(productDefinitionTemplateNumber=107), "4.107", 1),
            (regular(productDefinitionTemplateNumber=103), "4.103", 1),
            (bytes(constant), None, 2),
            *((regular(packingType=f"grid_{name}"), None, 1) for name in ("ccsds", "jpeg", "ieee")),
        ):
            result = self.run_program("spectrum", self.grib(message), "--csv")
            if template is None or result.returncode == 0:
                assert_allclose(float(result.stdout.splitlines()[1].split(",")[1]), mean**2, **PACKED)
            else:
                self.assertRegex(result.stderr, f"ecCodes 2.\\d+ does not know .*{template}")


if __name__ == "__main__":
    unittest.main()
