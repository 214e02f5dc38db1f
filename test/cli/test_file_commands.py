"""What regrid, wind and spectrum compute, and how the file commands write."""

import csv
import os
import pty
import resource
import signal
import subprocess
import time
import unittest
from xml.etree import ElementTree

import netCDF4
import numpy as np
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from program import run
from written_files import LATITUDES, LONGITUDES, SINE, TIME, FileTest, component, field, gauss_latitudes, read

PROGRAM = os.environ["TESSERAL_PROGRAM"]


class Results(FileTest):
    def test_regrid_moves_to_another_grid_at_the_lower_limit(self):
        path = self.write(LATITUDES[::-1], LONGITUDES - 180)
        for grid, truncation in (("F2", 3), ("cell-centered:20x33", 7)):
            self.assertEqual(
                self.succeed("regrid", path, self.output, "--grid", grid)["spectrum"]["truncation"], truncation
            )
            assert_allclose(
                read(self.output, "f"), field(*(read(self.output, name) for name in ("lat", "lon"))), atol=1e-13
            )
        self.succeed("regrid", path, self.output, "--truncation", 0, "--dtype", "f32")
        assert_allclose(read(self.output, "f"), np.ones((9, 16), "f4"), rtol=1e-6, strict=True)

    def test_the_plain_sum_defaults_to_the_truncation_at_which_it_is_exact(self):
        path = self.write()
        for command in ("analyze", "regrid"):
            report = self.succeed(command, path, self.output, "--mode", "quadrature")
            self.assertEqual(report["spectrum"]["truncation"], 4)
        assert_allclose(read(self.output, "f"), field(), atol=1e-13)

    def test_degrees_above_the_truncation_do_not_alias_into_it(self):
        latitudes, longitudes = np.linspace(90, -90, 73), 2.5 * np.arange(144)
        degree_38 = np.polynomial.legendre.Legendre.basis(38)(np.sin(np.radians(latitudes)))[:, None] + 0 * longitudes
        path = self.write(latitudes, longitudes, f=("lat lon", degree_38))
        for truncation in (20, 35, 36, 37):
            self.succeed("regrid", path, self.output, "--truncation", truncation)
            assert_allclose(read(self.output, "f"), 0, atol=1e-13)

    def test_synthesis_warns_of_rings_that_are_too_short(self):
        coefficients = self.folder / "coefficients.nc"
        self.succeed("analyze", self.write(), coefficients)
        self.assertIn(
            "alias those from 7",
            self.run_program("synthesize", coefficients, self.output, "--grid", "gauss:8x14").stderr,
        )
        self.assertEqual(self.run_program("synthesize", coefficients, self.output, "--grid", "gauss:8x15").stderr, "")

    def test_fields_keep_attributes_that_are_named_like_those_of_coefficients(self):
        path = self.write()
        with netCDF4.Dataset(path, "a") as file:
            file.phase = "CMIP6"
        self.succeed("regrid", path, self.output)
        self.assertEqual(xarray.load_dataset(self.output).phase, "CMIP6")

    def test_wind_finds_its_components(self):
        east, north = {"standard_name": "eastward_wind"}, {"standard_name": "northward_wind"}
        for variables, options in (
            ({"V": component(2), "U": component(1)}, []),
            ({"uwnd": component(1, units="m/s"), "vwnd": component(2, units="m s**-1")}, []),
            ({"u10": component(1), "v10": component(2)}, []),
            ({"a": component(2, **north), "b": component(1, **east)}, []),
            ({"a": component(2), "b": component(1)}, ["--u", "b", "--v", "a"]),
        ):
            self.succeed("wind", self.write(**variables), self.output, "--radius", 10, *options)
            for name, factor in (
                ("vorticity", 0.2),
                ("divergence", -0.4),
                ("streamfunction", -10),
                ("velocity_potential", 20),
            ):
                assert_allclose(read(self.output, name), [factor * SINE, 3 * factor * SINE], atol=1e-12)

    def test_wind_does_not_guess(self):
        path = self.write(**{name: component(1) for name in ("u10", "v10", "u100", "v100")})
        self.refuse(["wind", path, self.output], "u10 with v10, u100 with v100")
        self.refuse(["wind", path, self.output, "--u", "u10"], "--v")
        self.refuse(["wind", path, self.output, "--u", "u10", "--v", "u10"], "different")
        self.refuse(["wind", path, self.output, "--u", "u10", "--v", "f"], "different dimensions")
        self.refuse(
            ["wind", self.write(u=component(1, units="knots"), v=component(1, units="m/s")), self.output], "units"
        )
        self.succeed("wind", self.write(u=component(1, units="knots"), v=component(1, units="knots")), self.output)
        self.assertEqual(xarray.load_dataset(self.output).vorticity.units, "(knots) m-1")

    def test_spectrum_in_every_form(self):
        path = self.write(u=component(1, units="m/s"), v=component(2, units="m/s"))
        plot = self.folder / "a <plot>.svg"
        report = self.succeed("spectrum", path, "--truncation", 3, "--plot", plot)
        expected = {
            "kinetic_energy": [0, 25 / 3, 0, 0],
            "rotational": [0, 5 / 3, 0, 0],
            "divergent": [0, 20 / 3, 0, 0],
            "f": [1, 2 / 3, 1 / 15, 0],
        }
        rows = list(csv.DictReader(run("spectrum", path, "--truncation", 3, "--csv").stdout.splitlines()))
        for name, values in expected.items():
            assert_allclose((report["energy"] | report["power"])[name]["values"], values, atol=1e-13)
            assert_allclose([float(row[name]) for row in rows], values, atol=1e-13)
        self.assertRegex(run("spectrum", path, "--at", "time=1").stdout, r"sum +1\.500000000e\+01")
        picture = ElementTree.parse(plot).getroot()
        self.assertEqual(len(picture.findall(".//{*}polyline")), 4)
        self.assertLessEqual({"slope \u22123", "slope \u22125/3"}, set(picture.itertext()))
        self.succeed("analyze", path, self.output, "--truncation", 3)
        assert_allclose(
            self.succeed("spectrum", self.output, "--var", "f")["power"]["f"]["values"], expected["f"], atol=1e-13
        )

    def test_any_mesh_gives_the_same_values(self):
        u, v = np.random.default_rng(1).normal(size=(2, 67, 9, 16))
        path = self.write(longitudes=LONGITUDES[::-1], f=None, u=("time lat lon", u), v=("time lat lon", v))
        for dtype in ("f32", "f64"):
            results = []
            for ranks, mesh in ((1, "1x1"), (6, "2x3"), (3, "3x1")):
                options = ["--mesh", mesh, "--dtype", dtype]
                results.append([self.succeed("spectrum", path, *options, ranks=ranks)])
                for command in ("analyze", "regrid", "wind"):
                    self.succeed(command, path, self.output, *options, ranks=ranks)
                    results[-1].append(xarray.load_dataset(self.output).to_dict())
            self.assertTrue(results[0] == results[1] == results[2])

    def test_xarray_aligns_the_output_with_the_input(self):
        latitudes = gauss_latitudes(8)
        coordinates = {"Latitude": ("Latitude", latitudes.astype("f4")), "x": ("Longitude", LONGITUDES, {"axis": "X"})}
        f = ("Longitude time Latitude", np.stack([field(latitudes).T] * 2, 1), {"long_name": "a field"})
        path = self.write(form="NETCDF4", unlimited=["time"], lat=None, lon=None, time=TIME, f=f, **coordinates)
        self.succeed("regrid", path, self.output)
        given, made = xarray.load_dataset(path), xarray.load_dataset(self.output)
        self.assertEqual((made.f.dims, made.f.attrs), (("time", "Latitude", "Longitude"), given.f.attrs))
        self.assertEqual(
            (made.Conventions, made.Latitude.units, made.encoding["unlimited_dims"]),
            ("CF-1.8", "degrees_north", {"time"}),
        )
        assert_array_equal(made.time, given.time)
        assert_allclose(made.f - given.f, np.zeros((2, 8, 16)), atol=1e-13)


class Writing(FileTest):
    def long_file(self, steps):
        latitudes, longitudes = gauss_latitudes(64), np.arange(128) * 360 / 128
        return self.write(
            latitudes, longitudes, unlimited=["time"], f=("time lat lon", np.ones((steps, 64, 128), "f4"))
        )

    def assert_earlier_work_is_whole(self, path):
        self.assertEqual(self.output.read_text(), "earlier work")
        self.assertEqual(set(self.folder.iterdir()), {path, self.output})

    def test_a_forgotten_output_destroys_no_input(self):
        first, second = self.write(file_name="1990.nc"), self.write(file_name="1991.nc")
        plot = self.folder / "plot.svg"
        plot.write_text("earlier work")
        before = second.read_bytes()
        for command in ("regrid", "analyze", "synthesize", "wind"):
            self.refuse([command, first, second], "1991.nc exists", "--overwrite")
        self.refuse(["spectrum", first, "--plot", plot], "plot.svg exists", "--overwrite")
        self.assertEqual((second.read_bytes(), plot.read_text()), (before, "earlier work"))
        self.succeed("regrid", first, second, "--grid", "F8", "--overwrite")
        self.assertEqual(read(second, "f").shape, (16, 32))

    def test_a_file_that_appears_meanwhile_is_kept(self):
        path = self.long_file(300)
        command = [PROGRAM, "regrid", path, self.output, "--mode", "quadrature", "--truncation", "500"]
        job = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.addCleanup(job.kill)
        while not any(self.folder.glob(".*.partial")):
            self.assertIsNone(job.poll())
            time.sleep(0.001)
        self.output.write_text("earlier work")
        self.assertIn("exists", job.communicate(timeout=120)[1])
        self.assert_earlier_work_is_whole(path)

    def test_an_output_is_not_named_as_another_format(self):
        path = self.write()
        for name in ("out.grib", "out.GRB2", "out.zarr", "out.zarr/"):
            self.refuse(["regrid", path, f"{self.folder}/{name}"], "is named as")
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_no_partial_file_outlives_the_rank_that_writes(self):
        """On Ctrl-C, mpirun may send SIGKILL before the rank has handled its SIGTERM."""
        path = self.long_file(3000)
        job = self.start_slow_job(path)
        while not any(file.stat().st_size > 1 << 20 for file in self.folder.glob(".*.partial")):
            self.assertIsNone(job.poll())
            time.sleep(0.01)
        job.kill()
        job.wait()
        deadline = time.monotonic() + 60
        while any(self.folder.glob(".*.partial")) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_a_run_without_a_launcher_does_not_start_mpi(self):
        """Many at once would race for Open MPI's session folder. With this setting, MPI_Init fails."""
        command = [PROGRAM, "regrid", self.write(), self.output]
        subprocess.run(command, env=os.environ | {"OMPI_MCA_pml": "absent"}, capture_output=True, check=True)
        assert_allclose(read(self.output, "f"), field(), atol=1e-13)

    def test_a_refusal_leaves_the_old_file(self):
        self.output.write_text("earlier work")
        path = self.write(f=("time lat lon", [field()] * 69 + [field() * np.nan]))
        self.refuse(["regrid", path, self.output, "--overwrite"], "144 missing", ranks=2)
        self.assert_earlier_work_is_whole(path)

    def test_a_write_that_fails_leaves_the_old_file(self):
        self.output.write_text("earlier work")
        path = self.long_file(300)
        for limit in (5 << 20, 19_670_000):
            result = subprocess.run(
                [PROGRAM, "regrid", path, self.output, "--overwrite"],
                preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertRegex(result.stderr, "cannot write .*: File too large")
            self.assert_earlier_work_is_whole(path)

    def start_slow_job(self, path, *launcher, **streams):
        # The orders of a huge truncation take long, and no room in the output.
        options = ["--mode", "quadrature", "--truncation", "500", "--threads", "1", "--overwrite"]
        job = subprocess.Popen([*launcher, PROGRAM, "regrid", path, self.output, *options], **streams)
        self.addCleanup(job.kill)
        return job

    def test_an_interrupt_or_a_killed_rank_leaves_the_old_file(self):
        self.output.write_text("earlier work")
        path = self.long_file(3000)
        self.output.chmod(0o600)
        caught = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
        for number, ranks in (*((number, 1) for number in caught), (signal.SIGKILL, 4)):
            # Each rank records its process before it becomes the program.
            record = ["sh", "-c", 'echo "$OMPI_COMM_WORLD_RANK $$"; exec "$0" "$@"']
            launcher = [os.environ["TESSERAL_MPIRUN"], "-n", "4", *record] if ranks > 1 else []
            job = self.start_slow_job(path, *launcher, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
            victim = int(dict(job.stdout.readline().split() for _ in range(4))["2"]) if ranks > 1 else job.pid
            while not any(file.stat().st_size > 1 << 20 for file in self.folder.glob(".*.partial")):
                self.assertIsNone(job.poll())
                time.sleep(0.01)
            self.assertEqual({file.stat().st_mode & 0o777 for file in self.folder.glob(".*.partial")}, {0o600})
            os.kill(victim, number)
            job.communicate(timeout=60)
            self.assertNotEqual(job.returncode, 0)
            self.assert_earlier_work_is_whole(path)

    def test_a_replaced_file_keeps_its_mode(self):
        self.output.write_text("earlier work")
        self.output.chmod(0o440)
        self.succeed("regrid", self.write(), self.output, "--overwrite")
        self.assertEqual(self.output.stat().st_mode & 0o777, 0o440)

    def test_progress_shows_on_a_terminal_and_nowhere_else(self):
        path = self.long_file(3000)
        for launcher in ([], [os.environ["TESSERAL_MPIRUN"], "-n", "2"]):
            screen, terminal = pty.openpty()
            job = self.start_slow_job(path, *launcher, stderr=terminal)
            os.close(terminal)
            with open(screen, "rb") as shown:
                self.assertRegex(shown.read(30), rb"\d+ of 3000 fields \(\d+%\)")
                job.terminate()
                job.wait(timeout=60)
        self.assertEqual(self.run_program("regrid", path, self.output).stderr, "")

    def test_ten_times_the_steps_take_no_more_memory(self):
        peaks = []
        for steps in (300, 3000):
            command = ["time", "-f", "%M", PROGRAM, "regrid", self.long_file(steps), self.output, "--overwrite"]
            peaks.append(int(subprocess.run(command, capture_output=True, text=True, check=True).stderr))
        self.assertLess(peaks[1], 1.05 * peaks[0])

    def test_the_input_is_never_the_output(self):
        path = self.write()
        (self.folder / "soft.nc").symlink_to(path)
        os.link(path, self.folder / "hard.nc")
        for name in (path, self.folder / "soft.nc", self.folder / "hard.nc"):
            self.refuse(["regrid", path, name], "is the input")
        self.refuse(["regrid", path, self.folder / "nowhere/out.nc"], "folder")
        self.refuse(["spectrum", path, "--plot", path], ".svg")


if __name__ == "__main__":
    unittest.main()
