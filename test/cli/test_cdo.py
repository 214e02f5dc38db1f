"""CDO reads what the program writes."""

import shutil
import subprocess
import unittest

import numpy as np
from numpy.testing import assert_allclose

from written_files import TIME, component, field, gauss_latitudes, read
from written_grib import DIVERGENCE, VORTICITY, GribTest, full, rain, reduced, regular, spectral


class InCdo(GribTest):
    @property
    def output(self):
        """CDO takes no space in a path."""
        return self.folder / "out.nc"

    def cdo(self, *words):
        command = [shutil.which("cdo"), "-s", *words, self.output]
        return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)

    def test_cdo_sees_the_grid_the_times_and_the_values(self):
        path = self.write(time=TIME, u=component(1), v=component(2))
        self.succeed("wind", path, self.output, "--grid", "F4", "--radius", 1)
        self.assertRegex(self.cdo("griddes"), "gridtype += gaussian")
        self.assertEqual(self.cdo("showtimestamp").split(), ["2000-01-01T00:00:00", "2000-01-02T12:00:00"])
        largest = self.cdo("outputf,%.15g", "-fldmax", "-selname,vorticity").split()
        assert_allclose(np.float64(largest), np.array([2, 6]) * np.sin(np.radians(gauss_latitudes(8)[-1])), rtol=1e-12)

    def test_cdos_spherical_harmonics_are_read(self):
        latitudes, longitudes = gauss_latitudes(16)[::-1], 11.25 * np.arange(32)
        path, spectra = self.write(latitudes, longitudes, file_name="in.nc"), self.folder / "spectra.nc"
        subprocess.run([shutil.which("cdo"), "-s", "gp2sp", path, spectra], check=True)
        self.succeed("synthesize", spectra, self.output, "--grid", "F8")
        assert_allclose(read(self.output, "f"), field(latitudes, longitudes), atol=1e-12)

    def test_model_levels_from_grib_go_on_to_pressure_levels(self):
        # The interfaces are at 0, 300, 700 and 1000 hPa, so 675 hPa is halfway between the lower two levels.
        levels = {"levels": "ml", "PVPresent": 1, "pv": [0.0, 10000, 10000, 0, 0, 0.2, 0.6, 1]}
        messages = [spectral({(0, 0): np.log(1e5)}, shortName="lnsp", level=1, **levels)]
        for level in (1, 2, 3):
            for name, coefficients in (("vo", VORTICITY), ("d", DIVERGENCE)):
                messages.append(spectral(coefficients, factor=level, shortName=name, level=level, **levels))
        self.succeed("wind", self.grib(*messages), self.output)
        self.assertRegex(self.cdo("griddes"), "gridtype += gaussian")
        mean = self.cdo("outputf,%.9g", "-fldmean", "-selname,v", "-ml2pl,67500")
        assert_allclose(float(mean), 2.5 * 3 * np.pi / 4, rtol=1e-3)

    def test_hybrid_levels_keep_what_they_need_when_one_variable_is_chosen(self):
        level = {
            "long_name": "hybrid level at layer midpoints",
            "units": "level",
            "formula_terms": "ap: hyam b: hybm ps: aps",
        }
        path = self.write(
            time=TIME,
            lev=("lev", [1.0, 2], level),
            hyai=("nhyi", [0.0, 0, 0]),
            hybi=("nhyi", [0.0, 0.5, 1]),
            hyam=("nhym", [0.0, 0]),
            hybm=("nhym", [0.25, 0.75]),
            aps=("time lat lon", np.full((2, 9, 16), 1e5), {"standard_name": "surface_air_pressure"}),
            q=("time lev lat lon", np.multiply.outer([[1, 3], [1, 3]], np.ones((9, 16)))),
        )
        self.succeed("regrid", path, self.output, "--var", "q", "--grid", "F4")
        assert_allclose(np.float64(self.cdo("outputf,%g", "-fldmean", "-selname,q", "-ml2pl,50000").split()), [2, 2])

    def test_cdo_decodes_the_same_times_levels_and_values_from_grib(self):
        latitudes, longitudes = gauss_latitudes(8)[::-1], 22.5 * np.arange(16)
        path = self.grib(
            *(
                full(
                    latitudes,
                    longitudes,
                    (step + level) * field(latitudes, longitudes),
                    kind="gg",
                    step=step,
                    level=level,
                )
                for step in (0, 6)
                for level in (500, 850)
            ),
            name="in.grib",
        )
        self.succeed("regrid", path, self.output)
        for question in ("showtimestamp", "showname", "nlevel"):
            theirs = subprocess.check_output([shutil.which("cdo"), "-s", "--eccodes", question, path], text=True)
            # It warns that it has no use for the coordinate `step`.
            self.assertEqual(self.cdo("-w", question), theirs)
        values = subprocess.check_output([shutil.which("cdo"), "-s", "outputf,%.9g", path], text=True).split()
        assert_allclose(read(self.output, "t").ravel(), np.float64(values), atol=1e-3)

    def test_cdo_reads_every_variable_though_one_lacks_the_first_step(self):
        messages = [regular(1 + step, step=step) for step in (0, 3, 6)] + [rain(0, step, step) for step in (3, 6)]
        self.succeed("regrid", self.grib(*messages, name="in.grib"), self.output)
        self.assertEqual(self.cdo("-w", "showname").split(), ["t", "tp"])
        largest = np.float64(self.cdo("-w", "outputf,%.9g", "-setmisstoc,0", "-fldmax").split()) / field().max()
        assert_allclose(largest, [1, 0, 4, 3, 7, 6], atol=1e-5)

    def test_cdo_reads_grib_outputs_and_those_on_lists_of_points(self):
        path = self.grib(
            *(regular(step, step=step, shortName=name) for name in "qt" for step in (3, 6)), name="in.grib"
        )
        self.succeed("regrid", path, self.folder / "out.grib", "--grid", "F8")
        means = [shutil.which("cdo"), "-s", "outputf,%.9g", "-fldmean", self.folder / "out.grib"]
        assert_allclose(np.float64(subprocess.check_output(means).split()), [3, 3, 6, 6], rtol=1e-4)
        for grid, points in (("O8", "544"), ("H4", "192")):
            self.succeed("regrid", path, self.output, "--grid", grid)
            self.assertEqual(self.cdo("-w", "ngridpoints").split(), [points] * 2)

    def test_cdo_weighs_a_reduced_grids_points_and_places_the_rows_of_edition_1(self):
        path = self.grib(spectral({(0, 0): 1, (2, 0): 1}, edition=1), name="in.grib")
        self.succeed("regrid", path, self.output, "--grid", "O8")
        assert_allclose(float(self.cdo("-w", "outputf,%.9g", "-fldmean")), 1, rtol=1e-6)
        self.succeed("regrid", path, self.folder / "out.grib", "--grid", 2.8125)
        described = subprocess.check_output([shutil.which("cdo"), "-s", "griddes", self.folder / "out.grib"], text=True)
        self.assertRegex(described, r"yinc += -2.8125\n")

    def test_cdos_reduced_grid_is_read(self):
        path = self.grib(reduced([20, 24, 28, 32, 32, 28, 24, 20], edition=1, shortName="t"), name="in.grib")
        subprocess.run(
            [shutil.which("cdo"), "-s", "-f", "nc", "-b", "F64", "copy", path, self.folder / "in.nc"], check=True
        )
        (name,) = self.succeed("regrid", self.folder / "in.nc", self.output, "--grid", 22.5)["variables"]
        assert_allclose(read(self.output, name).squeeze(), field(), atol=3e-6)


if __name__ == "__main__":
    unittest.main()
