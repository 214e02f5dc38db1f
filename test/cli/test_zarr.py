"""Zarr stores, as xarray and zarr write them, give the analytic field or are refused with the cause."""

import json
import shutil
import unittest
import warnings

import numcodecs
import numpy as np
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from written_files import EAST, LATITUDES, LONGITUDES, NORTH, FileTest, at_points, field, pixels, read

FACTORS = np.array([[0, 0, 0], [1, 2, 3], [4, 5, 6], [7, 8, 9], [1, 1, 2]])
VALUES = np.multiply.outer(FACTORS, field())
TIMES = np.arange("2020-01-01", "2020-01-06", dtype="datetime64[D]").astype("datetime64[ns]")


class Zarr(FileTest):
    def store(self, version=2, data=None, **encoding):
        coordinates = {
            "time": TIMES,
            "member": ["r1", "é2", "r10"],
            "lat": ("lat", LATITUDES, NORTH),
            "lon": ("lon", LONGITUDES, EAST),
        }
        if data is None:
            data = xarray.Dataset({"f": (list(coordinates), VALUES, {"units": "K", "extreme": np.nan})}, coordinates)
        path = self.folder / "a störe.zarr"
        shutil.rmtree(path, ignore_errors=True)
        with warnings.catch_warnings(action="ignore"):
            data.to_zarr(path, zarr_format=version, encoding={"f": encoding})
        return path

    def check(self, path, tolerance=1e-12):
        self.assertEqual(self.warnings("regrid", path, self.output), "")
        made = xarray.load_dataset(self.output)
        assert_allclose(made.f, VALUES, rtol=0, atol=tolerance)
        assert_array_equal(made.time, TIMES)
        self.assertEqual((made.member.values.tolist(), made.f.units), (["r1", "é2", "r10"], "K"))

    def test_the_usual_compressors_and_any_chunks(self):
        compressors = [numcodecs.Blosc(name, shuffle=shuffle) for name, shuffle in (("lz4", 1), ("zstd", 2))]
        for compressor in (*compressors, numcodecs.Zstd(), numcodecs.Zlib(), numcodecs.GZip(), None):
            self.check(self.store(compressors=compressor, chunks=(2, 2, 4, 5)))
        self.check(self.store(chunks=(1, 1, 9, 16), chunk_key_encoding={"name": "v2", "separator": "/"}))
        self.check(self.store(dtype=">f4"), 1e-5)
        self.check(self.store(dtype="f4", filters=[numcodecs.BitRound(20)]), 1e-4)
        self.check(self.store(dtype="i2", scale_factor=1e-3, add_offset=10.0, _FillValue=-32768), 3e-3)
        with zarr.config.set({"array.order": "F"}):
            path = self.store(chunks=(2, 2, 4, 5))
        self.assertEqual(json.loads((path / "f/.zarray").read_text())["order"], "F")
        self.check(path)

    def test_version_3(self):
        for compressors in ("auto", [zarr.codecs.BloscCodec()], [zarr.codecs.GzipCodec()], None):
            self.check(self.store(3, compressors=compressors, chunks=(2, 2, 4, 5)))
        self.refuse(["regrid", self.store(3, chunks=(1, 1, 9, 16), shards=(5, 1, 9, 16)), self.output], "sharding")

    def test_only_what_is_selected_is_read(self):
        path = self.store(chunks=(1, 1, 9, 16))
        (path / "f/1.0.0.0").write_bytes(b"no chunk")
        self.refuse(["regrid", path, self.output], "1.0.0.0", "damaged")
        self.succeed(
            "regrid", f"{path}/", self.output, "--select", "member=é2,r10", "--select", "time=2020-01-02", ranks=4
        )
        assert_allclose(read(self.output, "f"), VALUES[1:2, 1:], rtol=0, atol=1e-12)

    def test_marks_and_absent_chunks_are_missing_values(self):
        for version in (2, 3):
            path = self.store(version, chunks=(1, 1, 9, 16))
            (path / ("f/1.0.0.0" if version == 2 else "f/c/1/0/0/0")).unlink()
            self.refuse(["regrid", path, self.output], "144 missing", "time index 1")
            data = xarray.load_dataset(self.store(version), consolidated=False)
            data.f[2, 1, 3, 4] = np.nan
            self.refuse(["regrid", self.store(version, data, _FillValue=-999.0), self.output], "1 missing")

    def test_icons_healpix(self):
        crs = ("crs", [np.nan], {"grid_mapping_name": "healpix", "healpix_nside": 4, "healpix_order": "nest"})
        values = np.multiply.outer(FACTORS[:, 0], at_points(field, *pixels(4, True)))
        data = xarray.Dataset({"f": (("time", "cell"), values, {"grid_mapping": "crs"})}, {"time": TIMES, "crs": crs})
        self.succeed("regrid", self.store(data=data, chunks=(3, 48)), self.output, "--grid", 22.5)
        assert_allclose(read(self.output, "f"), VALUES[:, 0], rtol=0, atol=1e-10)

    def test_what_is_not_read_is_named(self):
        self.refuse(["regrid", self.store(compressors=numcodecs.BZ2()), self.output], "codec bz2")
        self.refuse(["regrid", self.store(filters=[numcodecs.Delta("f8")]), self.output], "codec delta")
        self.refuse(["regrid", self.store(dtype="f2"), self.output], "data type <f2")
        path = self.store()
        self.refuse(["info", path / "f"], "name the folder above")
        (path / "f/.zarray").write_text("{")
        self.refuse(["info", path], ".zarray", "damaged")
        self.refuse(["info", self.folder], "no Zarr store")


if __name__ == "__main__":
    unittest.main()
