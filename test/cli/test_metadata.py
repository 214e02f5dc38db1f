"""What describes the fields goes with them, and users' text stays text."""

import csv
import io
import json
import os
import subprocess
import unittest
from xml.etree import ElementTree

import netCDF4
import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from program import run
from written_files import LATITUDES, NORTH, FileTest, field, read, wind

GRIB_KEYS = {"GRIB_Nx": 16, "GRIB_Ny": 9, "GRIB_gridType": "regular_ll", "GRIB_paramId": 130}


class Companions(FileTest):
    def model_output(self, **changes):
        variables = {
            "lat": ("lat", LATITUDES, NORTH | {"bounds": "lat_bnds"}),
            "lat_bnds": ("lat two", np.add.outer(LATITUDES, [11.25, -11.25]).clip(-90, 90)),
            "gw": ("lat", np.cos(np.radians(LATITUDES))),
            "lev": ("lev", [1.0, 2], {"formula_terms": "a: hyam b: hybm p0: P0 ps: ps"}),
            "hyam": ("lev", [0.25, 0.125]),
            "hybm": ("lev", [0, 0.5]),
            "hyai": ("ilev", [0.25, 0.25, 0]),
            "hybi": ("ilev", [0.0, 0, 1]),
            "P0": ("", 1e5),
            "ps": ("lat lon", 1e5 + field()),
            "t": ("lev lat lon", [field()] * 2, GRIB_KEYS | {"ancillary_variables": "f P0"}),
            "flux": ("ilev lat lon", [field()] * 3),
            "u": ("lev lat lon", [wind()[0]] * 2),
            "v": ("lev lat lon", [wind()[1]] * 2),
        }
        return self.write(**variables | changes)

    def test_levels_keep_their_meaning(self):
        path = self.model_output()
        for command in (["regrid", "--var", "t", "--grid", "F4"], ["wind"], ["analyze", "--var", "t"]):
            self.succeed(*command, path, self.output)
            with netCDF4.Dataset(self.output) as file:
                self.assertEqual(file["lev"].formula_terms, "a: hyam b: hybm p0: P0 ps: ps")
                self.assertLessEqual({"hyam", "hybm", "hyai", "hybi", "P0", "ps"}, set(file.variables))
                self.assertFalse({"f", "flux"} & set(file.variables))
            assert_array_equal(read(self.output, "hybi"), [0, 0, 1])
            if command[0] != "analyze":
                assert_allclose(read(self.output, "ps"), 1e5 + field(*self.coordinates()), rtol=1e-13)

    def test_a_surface_pressure_that_is_absent_or_incomplete_stops_nothing(self):
        self.assertIn("no ps", self.warnings("regrid", self.model_output(ps=None), self.output, "--var", "t"))
        self.assertNotIn("formula_terms", xarray.load_dataset(self.output).lev.attrs)
        path = self.model_output(ps=("lat lon", field() * np.nan))
        self.assertIn("ps has missing", self.warnings("regrid", path, self.output, "--var", "t"))

    def test_what_describes_the_grid_stays_only_while_it_is_true(self):
        path = self.model_output()
        self.succeed("regrid", path, self.output, "--var", "t", "--truncation", 3)
        made = xarray.load_dataset(self.output)
        self.assertEqual((made.lat.bounds, made.t.attrs), ("lat_bnds", GRIB_KEYS | {"ancillary_variables": "P0"}))
        for name in ("lat_bnds", "gw"):
            assert_array_equal(made[name], read(path, name))
        # The same sizes, and other latitudes.
        self.succeed("regrid", path, self.output, "--var", "t", "--grid", "gauss:9x16")
        made = xarray.load_dataset(self.output)
        self.assertFalse({"lat_bnds", "gw", "bounds"} & {*made.variables, *made.lat.attrs})
        self.assertEqual(made.t.attrs, {"GRIB_paramId": 130, "ancillary_variables": "P0"})

    def test_a_scalar_may_have_the_name_of_a_dimension(self):
        self.succeed(
            "regrid",
            self.write(f=("time lat lon", [field()]), time=("", 5.0), k=("n", [1, 2.0]), n=("", 3.0)),
            self.output,
        )
        self.assertEqual([read(self.output, name).tolist() for name in ("time", "k", "n")], [5, [1, 2], 3])

    def test_a_companion_with_a_name_that_the_output_needs_is_left_out(self):
        self.succeed("analyze", self.write(weights=("order", [1.0, 2]), degree=("", 5.0)), self.output)
        assert_array_equal(read(self.output, "degree"), np.arange(8))


class Text(FileTest):
    def renamed(self, names, **attributes):
        """netCDF's library would not write such names, and it reads them."""
        stand_ins = {chr(ord("A") + i) * len(name): name for i, name in enumerate(names)}
        path = self.write(f=None, **{name: ("lat lon", field(), attributes) for name in stand_ins})
        stored = path.read_bytes()
        for stand_in, name in stand_ins.items():
            stored = stored.replace(stand_in.encode(), name.encode(), 1)
        path.write_bytes(stored)
        return path

    def test_no_name_is_a_formula_or_a_twin(self):
        names = ["=1+1", "+cmd", "-2+3", "@SUM(1)", "ab\rcd", "degree", "degree_2", "'=1+1"]
        command = [os.environ["TESSERAL_PROGRAM"], "spectrum", self.renamed(names), "--csv"]
        rows = list(csv.reader(io.StringIO(subprocess.check_output(command).decode(), newline="")))
        expected = ["degree", "'=1+1", "'+cmd", "'-2+3", "'@SUM(1)", "ab\rcd", "degree_2", "degree_2_2", "'=1+1_2"]
        self.assertEqual((rows[0], len(rows)), (expected, 9))

    def test_no_part_of_a_name_is_a_formula_where_cells_end_at_semicolons(self):
        heading = run("spectrum", self.renamed(["x;=1+1", "y\t@A1"]), "--csv").stdout.splitlines()[0]
        self.assertEqual(heading, 'degree,"x;\'=1+1","y\t\'@A1"')

    def test_control_characters_reach_no_terminal_and_no_svg(self):
        path = self.renamed(["a\x1b[2Jb"], units="K\x1b]0;x\x07\x9b\uffff<&" + "m" * 2000)
        plot = self.folder / "plot.svg"
        for arguments in (
            ["spectrum", "--plot", plot],
            ["info"],
            ["spectrum", "--var", "absent"],
            ["spectrum", "--csv"],
        ):
            result = run(*arguments, path)
            self.assertIn("a\\u001b[2Jb", result.stdout + result.stderr)
            self.assertNotRegex(result.stdout + result.stderr, "[\x1b\x07\x9b\uffff]")
        self.assertIn("\\uffff<&" + "m" * 2000, "".join(ElementTree.parse(plot).getroot().itertext()))
        self.assertIn("m" * 2000, run("spectrum", path).stdout)

    def test_json_holds_no_control_character(self):
        printed = run("spectrum", self.renamed(["a name"], units="K\x9b2J"), "--json").stdout
        self.assertNotIn("\x9b", printed)
        self.assertEqual(json.loads(printed)["power"]["a name"]["units"], "(K\x9b2J)2")

    def test_a_history_of_several_strings_is_kept(self):
        path = self.write(form="NETCDF4")
        with netCDF4.Dataset(path, "a") as file:
            file.setncattr_string("history", ["made", "moved"])
        self.succeed("regrid", path, self.output)
        self.assertEqual(xarray.load_dataset(self.output).history.splitlines()[1:], ["made", "moved"])


class Paths(FileTest):
    def test_a_backslash_is_never_taken_for_a_slash(self):
        path = self.write()
        for folder in ("d\\e", "d/e"):
            (self.folder / folder).mkdir(parents=True)
        self.refuse(["regrid", path, self.folder / "d\\e/o.nc"], "backslash")
        self.assertEqual([file for file in self.folder.rglob("*") if file.is_file()], [path])
        self.succeed("regrid", path, self.folder / "a\\b.nc")
        self.refuse(["info", self.folder / "a\\b.nc"], "backslash")
        assert_allclose(read((self.folder / "a\\b.nc").rename(self.output), "f"), field(), atol=1e-13)


if __name__ == "__main__":
    unittest.main()
