"""Several files, with one variable or one period in each, give what one file would."""

import os
import resource
import subprocess
import unittest

import netCDF4
import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from written_files import LONGITUDES, field, read, vorticity, wind
from written_grib import GribTest, full

DAYS = {"units": "days since 2000-01-01", "calendar": "noleap"}


class SeveralInputs(GribTest):
    def period(self, name, times, pattern=None, factors=None, time=DAYS, **others):
        """Each field is the pattern times its day, unless factors are given."""
        values = np.multiply.outer(times if factors is None else factors, field() if pattern is None else pattern)
        variables = {
            "f": None,
            "time": ("time", np.float64(times), time | {"bounds": "time_bnds"}),
            "time_bnds": ("time two", np.add.outer(times, [0.0, 0.5])),
            name: ("time lat lon", values, others.pop("attributes", {})),
        }
        self.count = getattr(self, "count", 0) + 1
        return self.write(file_name=f"{name}_{self.count}.nc", unlimited=["time"], **variables | others)

    def test_variables_and_periods_in_any_order(self):
        u, v = wind()
        paths = [
            self.period(*given)
            for given in (("va", [3, 4], v), ("ua", [2, 3, 4], u), ("va", [1, 2], v), ("ua", [1], u))
        ]
        self.succeed("wind", *paths[:2], "--radius", 1, *paths[2:], self.output, ranks=4)
        assert_allclose(read(self.output, "vorticity"), np.multiply.outer([1, 2, 3, 4], vorticity()), atol=1e-11)
        assert_array_equal(read(self.output, "time_bnds"), np.add.outer([1, 2, 3, 4], [0, 0.5]))
        self.assertEqual(self.succeed("info", *paths)["leading_dimensions"], {"time": 4})
        self.assertTrue(self.succeed("validate", *paths)["passed"])
        energy = self.succeed("spectrum", *paths, "--at", "time=2")["energy"]
        assert_allclose(sum(energy["divergent"]["values"]), 27)

    def test_each_file_may_count_its_time_from_another_day(self):
        for calendar, earlier, later in (
            ("noleap", "days since 2000-02-27", "hours since 2000-3-1 06:00:0.0"),
            ("360_day", "days since 1999-12-30", "minutes since 2001-02-30T00:00:00Z"),
            ("gregorian", "days since 1-1-1 00:00:0.0", "seconds since 1900-03-01 12:00 +02:00"),
            ("all_leap", "days since 2001-02-27", "days since 2003-03-01"),
            ("julian", "days since 1900-02-27", "days since 1900-03-01"),
        ):
            paths = [
                self.period("t", [0, 1], factors=factors, time={"units": units, "calendar": calendar})
                for units, factors in ((later, [3, 4]), (earlier, [1, 2]))
            ]
            self.succeed("regrid", *paths[::-1], self.output)
            assert_allclose(read(self.output, "t"), np.multiply.outer([1, 2, 3, 4], field()), atol=1e-12)
            with netCDF4.Dataset(self.output) as file:
                expected = netCDF4.date2num(netCDF4.num2date([0, 1], later, calendar), earlier, calendar)
                assert_allclose([file["time"][2:], file["time_bnds"][2:, 0]], [expected] * 2, rtol=0, atol=1e-8)

    def test_what_every_file_repeats_is_taken_once_if_it_agrees(self):
        paths = [self.period("t", [day], orog=("lat lon", field())) for day in (1, 2)]
        self.succeed("regrid", *paths, self.output)
        assert_allclose(read(self.output, "orog"), field(), atol=1e-13)
        paths.append(self.period("t", [3], orog=("lat lon", field() + 1)))
        self.refuse(["regrid", *paths, self.output], "both have orog, with different values")
        self.succeed("regrid", *paths, self.output, "--var", "t")

    def test_the_files_of_both_components_may_carry_the_surface_pressure(self):
        def on_levels(name, day):
            levels = {
                "lev": ("lev", [0.5], {"formula_terms": "sigma: lev ps: ps"}),
                "ps": ("time lat lon", [day * field()]),
            }
            return self.period(name, [day], **levels, **{name: ("time lev lat lon", [[field()]])})

        self.succeed("wind", *(on_levels(name, day) for name in ("ua", "va") for day in (1, 2)), self.output)
        assert_allclose(read(self.output, "ps"), [field(), 2 * field()], atol=1e-13)

    def test_times_may_be_packed_unused_or_scalars(self):
        def packed(offset):
            time = ("time", np.int16([0, 2]), DAYS | {"scale_factor": 0.5, "add_offset": offset})
            return self.write(file_name=f"{offset}.nc", time=time, f=("time lat lon", [field()] * 2))

        static = self.write(f=None, orog=("lat lon", field()), time=("time", [7.0], DAYS))
        self.succeed("regrid", static, packed(0.0), packed(100.0), self.output)
        assert_array_equal(read(self.output, "time"), [0, 1, 100, 101])
        paths = [
            self.write(file_name=name, time=("", day, DAYS), **{name: ("lat lon", field())})
            for name, day in (("u", 0.0), ("v", 9.0))
        ]
        self.refuse(["wind", *paths, self.output], "time differs")

    def test_each_variable_keeps_its_own_height(self):
        def at(name, height):
            return self.period(name, [1], height=("", height), attributes={"coordinates": "height"})

        self.succeed("regrid", at("tas", 2.0), at("uas", 10.0), at("vas", 10.0), self.output)
        made = xarray.load_dataset(self.output, decode_coords=False)
        self.assertEqual([float(made[made[name].coordinates]) for name in ("tas", "uas", "vas")], [2, 10, 10])
        self.refuse(["wind", at("uas", 10.0), at("vas", 100.0), self.output], "different coordinates")

    def test_differing_coordinates_are_refused(self):
        def on_levels(name, levels, **others):
            return self.write(
                file_name=f"{name}.nc",
                f=None,
                plev=("plev", levels),
                **{name: ("plev lat lon", [field()] * 2)},
                **others,
            )

        ua = self.period("ua", [1, 2])
        for others, cause in (
            ([self.period("va", [1, 3])], "no file has ua at time 3 days since"),
            ([self.period("va", [1, 2], longitudes=LONGITUDES - 180)], "different grids"),
            ([self.period("va", [1, 2], time=DAYS | {"calendar": "360_day"})], "calendars"),
            ([self.period("va", [1, 2, 3]), self.period("ua", [2, 3], factors=[0, 3])], "different values at one time"),
            ([self.period("va", [1, 2, 3]), self.period("ua", [3], attributes={"units": "knots"})], "different units"),
        ):
            self.refuse(["wind", ua, *others, self.output], cause)
        self.refuse(["wind", on_levels("ua", [850.0, 200]), on_levels("va", [850.0, 500]), self.output], "along plev")
        differing = [on_levels(name, [1.0, 2], hyai=("nhyi", [0, top, 0])) for name, top in (("ua", 1.0), ("va", 2.0))]
        self.refuse(["wind", *differing, self.output], "hyai differs")
        self.assertFalse(self.output.exists())

    def test_a_pattern_cannot_destroy_the_last_file(self):
        paths = [self.period(name, [1]) for name in ("ua", "va", "zg")]
        before = paths[-1].read_bytes()
        self.refuse(["wind", *paths], "exists", "--overwrite")
        self.refuse(["wind", *paths[:2], paths[1]], "is the input")
        self.assertEqual((paths[-1].read_bytes(), set(self.folder.iterdir())), (before, set(paths)))

    def test_components_of_different_members_are_not_joined(self):
        def of_member(name, part, label):
            path = self.period(name, [1], wind()[part])
            with netCDF4.Dataset(path, "a") as file:
                file.variant_label = label
            return path

        u = of_member("ua", 0, "r1i1p1f1")
        for command in ("wind", "regrid", "analyze"):
            self.refuse([command, u, of_member("va", 1, "r2i1p1f1"), self.output], "r1i1p1f1 and r2i1p1f1")
        self.assertEqual(
            self.succeed("regrid", u, of_member("va", 1, "r1i1p1f1"), self.output)["winds"], [["ua", "va"]]
        )

    def test_more_files_than_can_be_open(self):
        paths = [self.period("t", [day], form="NETCDF4") for day in range(100, 0, -1)]
        subprocess.run(
            [os.environ["TESSERAL_PROGRAM"], "regrid", *paths, self.output],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
            stdout=subprocess.DEVNULL,
            check=True,
        )
        assert_allclose(read(self.output, "t"), np.multiply.outer(np.arange(1, 101), field()), atol=1e-11)

    def test_grib_beside_netcdf(self):
        path = self.write()
        self.succeed("regrid", path, self.grib(full(read(path, "lat"), LONGITUDES)), self.output)
        assert_allclose(read(self.output, "t")[0, 0], read(self.output, "f"), atol=1e-6)


if __name__ == "__main__":
    unittest.main()
