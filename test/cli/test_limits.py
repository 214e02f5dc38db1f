"""Sizes that are negative, past the limits or overflow are refused before they are allocated: here, within 1 GB."""

import json
import os
import resource
import subprocess
import sys
import unittest

import netCDF4

from written_grib import GribTest, full

CALLS = """
import numpy as np, tesseral as ts
group, grid = ts.Group(threads=1), ts.Grid.gauss(8, 16)
layer = ts.ColumnParallelLinear(group, 2, 3, bias=False)
sht = ts.RealSHT(grid, 7, threads=1)
for call in {calls}:
    try:
        eval(call)
    except ts.Error as error:
        assert error.status in ("invalid_argument", "limit_exceeded", "file", "shape_mismatch"), (call, error)
    else:
        raise AssertionError(call)
"""


def capped(*command):
    return subprocess.run(
        list(map(str, command)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
        # OpenBLAS reserves address space for each of its threads.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


class Limits(GribTest):
    def refuse_capped(self, *arguments):
        result = capped(os.environ["TESSERAL_PROGRAM"], *arguments, "--threads", 1)
        self.assertEqual(result.returncode, 2, f"{arguments}: {result.stderr}")
        self.assertRegex(result.stderr, "limit|must be|truncated|entries|multiply to")

    def test_options(self):
        for options in (
            "--grid gauss:32769x8",
            "--grid gauss:8x65537",
            "--grid gauss:-8x16",
            "--grid gauss:4294967296x4294967296",
            "--grid O1000000000",
            "--grid F9223372036854775807",
            "--grid H8193",
            "--grid H4611686018427387904:nested",
            "--grid 0.005",
            "--grid 1e-300",
            "--grid F4 --mode quadrature --iterations 1001",
            "--grid F4 --mode quadrature --truncation 16384",
            "--grid F4 --max-order 2147483647",
            "--fields -1",
            "--mesh 65536x65536",
        ):
            self.refuse_capped("bench", *options.split())

    def test_netcdf_files_that_claim_such_sizes(self):
        for sizes in ({"lat": 2**31}, {"lon": 2**33}, {"time": 2**31, "level": 2**31}, {"time": 2**30}):
            path = self.write(form="NETCDF4", f=None, **{name: None for name in ("lat", "lon") if name in sizes})
            with netCDF4.Dataset(path, "a") as file:
                for name, size in sizes.items():
                    file.createVariable(name, "f4", file.createDimension(name, size), chunksizes=[1])
                dimensions = list(dict.fromkeys([*sizes, "lat", "lon"]))
                file.createVariable("f", "f4", dimensions, chunksizes=[1] * len(dimensions))
            self.refuse_capped("analyze", path, self.output)

        self.succeed("analyze", self.write(), self.output)
        for claim in (
            {"truncation": 2**40},
            {"truncation": -1},
            {"truncation": 16383},
            {"truncation": 7, "source_grid_nlat": 2**31},
        ):
            with netCDF4.Dataset(self.output, "a") as file:
                file.setncatts(claim)
            self.refuse_capped("synthesize", self.output, self.folder / "back.nc")

    def test_stores_and_lists_of_points_that_claim_such_sizes(self):
        store = self.folder / "store"
        store.mkdir()
        (store / ".zgroup").write_text('{"zarr_format": 2}')
        for nside, chunk in ((2**14, 12), (2**28, 12), (2**13, 2**31), (4, 2**47)):
            array = {"zarr_format": 2, "shape": [12 * nside**2], "chunks": [chunk], "dtype": "<f4"}
            for name, form, attributes in (
                ("f", array, {"_ARRAY_DIMENSIONS": ["cell"]}),
                ("crs", array | {"shape": [], "chunks": []}, {"healpix_nside": nside, "healpix_order": "nest"}),
            ):
                (store / name).mkdir(exist_ok=True)
                (store / name / ".zarray").write_text(json.dumps(form))
                (store / name / ".zattrs").write_text(json.dumps(attributes))
            self.refuse_capped("regrid", store, self.output)
        self.refuse_capped("regrid", self.write(), self.output, "--band", "0-2147483647")

    def test_grib_files_that_claim_or_have_such_sizes(self):
        message = full([90, -90], [0, 180], [[1, 1], [1, 1]])
        # The third section starts at byte 37. It has the number of points from its byte 7, and that of columns from 31.
        claims = message[:43] + b"\x7f\xff\xff\xfe" + message[47:67] + b"\x3f\xff\xff\xff" + message[71:]
        self.refuse_capped("regrid", self.grib(claims), self.output)
        older = full([90, 30, -30, -90], [0, 60, 120, 180, 240, 300], edition=1)
        self.refuse_capped("info", self.grib((message + older + bytes(5)) * 1_000_000 + message))

    def test_the_library_and_checkpoints(self):
        calls = [
            "ts.Grid.gauss(2**62, 2**62)",
            "ts.Grid.octahedral(-1)",
            "ts.Grid.healpix(2**31)",
            "ts.Grid.from_rings([45, -45], [2**62, 2**62], [0, 0])",
            "ts.Grid.from_rings(np.linspace(90, -90, 32769), [4] * 32769, [0] * 32769)",
            "ts.RealSHT(grid, 2**62, mode='quadrature')",
            "ts.RealSHT(grid, 7, max_order=-1)",
            "ts.RealSHT(grid, 7, latitudes=[2**62, 2**62, 2**62, 2**62, 8])",
            "ts.RealSHT(grid, 7, segments=np.zeros((2**24 + 1, 3), int))",
            "ts.ModelSHT(grid, 7, threads=1).analysis([ts.Scalars(sht.make_coefficients(), sht.make_grid())] * 1025)",
            "sht.memory_use(-1)",
            "ts.SpectralConvolution(sht, sht, 2**40, 2**40)",
            "ts.SpectralConvolution(sht, sht, -1, 2)",
            "ts.Partition.padded(-1, 2)",
            "ts.Mesh(group, a=2**16, b=2**16)",
            "ts.ColumnParallelLinear(group, 2**40, 2**40)",
            "ts.ColumnParallelLinear(group, 2, 6, layout='merged_qkv', query_heads=2**62, kv_heads=1, head_size=4)",
            "ts.RowParallelLinear(group, -2, 3)",
        ]
        for length, shape, end in ((2**63, [3, 2], 48), (0, [2**62, 2**62], 48), (0, [-3, -2], 48), (0, [3, 2], 2**62)):
            header = json.dumps({"up.weight": {"dtype": "F64", "shape": shape, "data_offsets": [0, end]}}).encode()
            path = self.folder / str(len(calls))
            path.write_bytes((length or len(header)).to_bytes(8, "little") + header + bytes(48))
            calls.append(f"ts.load_safetensors(group, {str(path)!r}, {{'up': (layer, layer.make_parameters())}})")
        result = capped(sys.executable, "-c", CALLS.format(calls=calls))
        self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main()
