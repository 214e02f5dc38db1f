"""NCAR's sample files, from Debian's libncarg-data."""

import re
import unittest

import netCDF4
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from program import SAMPLES
from written_files import FileTest, read

UV300 = SAMPLES / "cdf/uv300.nc"

# Each cause, and the names of the files that have it. The others are global.
CAUSES = {
    "unstructured": r".*_sao|ct.*|hswm.*|atm_phy.*|camse.*|triangular.*",
    "rotated": r".*regional_model.*|tas_rotated.*|(orog|sftlf)_mod[23].*",
    "curvilinear": r"pop|seam|tos_ocean.*",
    "regional": r".*storm|contour|panel2|trinidad|fice",
    "regional.* masked": r"sstanom.*",
    "1 x 1 points": r"tas_mod.*",
    "equal steps": r"meccatemp",
    "gridlat_6, which is not in the file": r"ced1.*",
    "no variable on both": r"chi200.*",
    "no longitude": r"ocean",
    "no latitude": r"climdiv.*|cn10n|color|meteo_data|scatter1|traj_data",
    "groups": r"MLS.*",
    "one component of a vector": r"[uv]as_rectilinear.*",
}


def gauss_mean(values):
    return np.polynomial.legendre.leggauss(len(values))[1] @ values.mean(-1) / 2


class KnownAnswers(FileTest):
    def test_the_coefficients_of_uv300_on_a_2x3_mesh(self):
        self.succeed("analyze", UV300, self.output, "--mesh", "2x3", "--truncation", 42, "--winds-as-scalars", ranks=6)
        u = read(self.output, "U")[0]
        expected = [53.82172637611603, 5.141783021240691, 1.4988463458603, -0.7027783292518]
        assert_allclose([u[0, 0, 0], u[1, 0, 0], *u[1, 1]], expected, rtol=0, atol=1e-12)
        with netCDF4.Dataset(self.output) as file:
            self.assertEqual((file["V"].dimensions, file["V"].units), (("time", "degree", "order", "complex"), "m/s"))
            self.assertEqual(
                (file.source_grid_latitude_order, file.source_grid_first_longitude), ("south_to_north", -180)
            )

    def test_the_winds_of_uv300(self):
        self.succeed("wind", UV300, self.output, "--truncation", 42, ranks=4)
        names = ("vorticity", "divergence", "streamfunction", "velocity_potential")
        norms = [gauss_mean(read(self.output, name)[0] ** 2) ** 0.5 for name in names]
        assert_allclose(norms, [1.328546670e-5, 1.240197658e-6, 6.781522745e7, 2.869709113e6], rtol=1e-9)
        energy = self.succeed("spectrum", UV300, "--truncation", 42, "--at", "time=0")["energy"]
        assert_allclose(
            [sum(energy[part]["values"]) for part in ("rotational", "divergent")],
            [204.758757707, 0.717533061],
            rtol=1e-9,
        )

    def test_the_two_files_of_a_wind_are_one_vector(self):
        paths = [SAMPLES / f"nug/{name}_rectilinear_grid_2D.nc" for name in ("uas", "vas")]
        self.assertEqual(self.succeed("regrid", *paths, self.output)["winds"], [["uas", "vas"]])

    def test_the_heights_at_t21(self):
        path = SAMPLES / "cdf/hgt.nc"
        self.succeed("regrid", path, self.output, "--truncation", 21, "--mode", "quadrature")
        assert_array_equal(read(self.output, "lat"), read(path, "lat"))
        first = read(self.output, "HGT")[0]
        mean = self.succeed("spectrum", self.output, "--at", "time=0")["power"]["HGT"]["values"][0] ** 0.5
        assert_allclose([mean, first.min(), first.max()], [5636.098365268, 5061.5688370, 5887.9645406], rtol=1e-10)

    def test_the_temperatures_on_another_grid(self):
        self.succeed(
            "regrid",
            SAMPLES / "nug/tas_rectilinear_grid_2D.nc",
            self.output,
            "--truncation",
            42,
            "--grid",
            "gauss:64x128",
        )
        first = read(self.output, "tas")[0]
        assert_allclose(
            [gauss_mean(first), first.min(), first.max()], [285.437090800, 229.359858897, 305.287765214], rtol=1e-11
        )

    def test_info_names_the_grid(self):
        facts = self.succeed("info", UV300)
        grid = {"kind": "gauss", "nlat": 64, "nlon": 128, "latitude_order": "south_to_north", "first_longitude": -180}
        self.assertEqual((facts["grid"], facts["variables"], facts["winds"]), (grid, ["U", "V"], [["U", "V"]]))


class EveryFile(FileTest):
    def check_degree_one(self, path):
        """Against plain sums over the file's own coordinates, which depend on its order of rows and columns."""
        with netCDF4.Dataset(path) as source:
            lat, lon = (next(v for n, v in source.variables.items() if n.lower() == axis) for axis in ("lat", "lon"))
            y, x = np.radians(np.float64(lat[:]))[:, None], np.radians(np.float64(lon[:]))
            weights = np.cos(y) * (np.abs(x - x[0]) < 2 * np.pi - 1e-3)
            shapes = [1 + 0 * y, 3**0.5 * np.sin(y), -(1.5**0.5) * np.cos(y) * np.exp(-1j * x)]
            for name in self.succeed("analyze", path, self.output, "--winds-as-scalars")["variables"]:
                self.assertEqual(source[name].dimensions[-2:], lat.dimensions + lon.dimensions)
                values = np.float64(source[name][:])
                anomaly = values - values.mean((-2, -1), keepdims=True)
                a = (read(self.output, name) @ [1, 1j]) / (4 * np.pi) ** 0.5
                found = [a[..., 0, 0] - values.mean((-2, -1)), a[..., 1, 0], a[..., 1, 1]]
                sums = [(anomaly * shape * weights).sum((-2, -1)) / weights.sum() for shape in shapes]
                assert_allclose(found, sums, rtol=0, atol=2e-3 * values.std(), err_msg=f"{path} {name}")

    def test_is_read_rightly_or_refused_with_its_cause(self):
        paths = [path for path in SAMPLES.rglob("*") if path.suffix in (".nc", ".cdf", ".he5")]
        self.assertGreater(len(paths), 90)
        for path in paths:
            with self.subTest(path.name):
                cause = next((cause for cause, names in CAUSES.items() if re.fullmatch(names, path.stem)), None)
                result = self.run_program("regrid", path, self.output)
                self.assertEqual(result.returncode, 2 if cause else 0, result.stderr)
                if cause:
                    self.assertRegex(result.stderr.removeprefix(f"tesseral: {path}"), cause)
                else:
                    self.check_degree_one(path)


if __name__ == "__main__":
    unittest.main()
