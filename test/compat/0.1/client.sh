#!/bin/sh
# A client of the program of version 0.1. Run it alone, with this folder as its argument.
# At time index t, coefficients.nc holds (t + 1) (1 + sin(lat) + cos(lat) (cos(lon) + 2 sin(lon))) at T3.
set -eu
stored=$(cd "$1" && pwd)/coefficients.nc
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python3 - <<'END'
import netCDF4
import numpy as np

with netCDF4.Dataset("wind.nc", "w") as file:
    for name, values in ("lat", np.linspace(90, -90, 9)), ("lon", np.arange(16) * 22.5):
        file.createDimension(name, len(values))
        file.createVariable(name, "f8", (name,))[:] = values
    for name, speed in ("east", 3), ("north", 6):
        variable = file.createVariable(name, "f8", ("lat", "lon"))
        variable.units = "m s-1"
        variable[:] = speed * np.cos(np.radians(file["lat"][:]))[:, None] * np.ones(16)
END

tesseral info >/dev/null
tesseral synthesize "$stored" fields.nc
tesseral info fields.nc --json >info.json
tesseral analyze fields.nc again.nc --truncation 3 --var height --threads 1
tesseral regrid fields.nc gauss.nc --grid gauss:4x8 --truncation 1 --dtype f32
tesseral wind wind.nc derived.nc --u east --v north --radius 2
tesseral spectrum "$stored" --at time=1 --json >power.json
tesseral spectrum "$stored" --csv --plot power.svg >power.csv
tesseral validate --grid gauss:8x16 --fields 2 --mesh 1x1 --json >validate.json
status=0
tesseral analyze fields.nc refused.nc --truncation 8 2>/dev/null || status=$?
test "$status" = 2
test ! -e refused.nc
grep -q '<svg' power.svg

python3 - "$stored" <<'END'
import json
import sys
from pathlib import Path

import netCDF4
import numpy as np


def expect(value, wanted, tolerance=1e-11):
    np.testing.assert_allclose(np.ma.filled(value[:], np.nan), wanted, rtol=0, atol=tolerance)


def open_height(path):
    file = netCDF4.Dataset(path)
    assert (file["height"].units, file["height"].long_name) == ("m", "analytic height")
    assert file["time"].units == "hours since 2000-01-01"
    expect(file["time"], [0, 6])
    return file


a = np.zeros((4, 4, 2))
a[0, 0, 0], a[1, 0, 0], a[1, 1] = np.sqrt(4 * np.pi), np.sqrt(4 * np.pi / 3), np.sqrt(2 * np.pi / 3) * np.array([-1, 2])
attributes = dict(tesseral_format_version=1, truncation=3, max_order=3, normalization="ortho", phase="condon_shortley")
source = dict(kind="equiangular", nlat=9, nlon=16, latitude_order="south_to_north", first_longitude=-180)
for path in sys.argv[1], "again.nc":
    with open_height(path) as file:
        assert file["height"].dimensions == ("time", "degree", "order", "complex")
        expect(file["height"], [a, 2 * a])
        expect(file["degree"], range(4))
        expect(file["order"], range(4))
        assert {key: file.getncattr(key) for key in attributes} == attributes
        assert {key: file.getncattr("source_grid_" + key) for key in source} == source

gauss = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(4)[0]))[::-1]
for path, lat, lon, dtype, tolerance in (
    ("fields.nc", np.linspace(-90, 90, 9), np.arange(16) * 22.5 - 180, np.float64, 1e-11),
    ("gauss.nc", gauss, np.arange(8) * 45, np.float32, 1e-5),
):
    with open_height(path) as file:
        _, rows, columns = (file[name] for name in file["height"].dimensions)
        assert (rows.units, columns.units, file["height"].dtype) == ("degrees_north", "degrees_east", dtype)
        expect(rows, lat)
        expect(columns, lon)
        lat, lon = np.radians(lat)[:, None], np.radians(lon)
        height = 1 + np.sin(lat) + np.cos(lat) * (np.cos(lon) + 2 * np.sin(lon))
        expect(file["height"], [height, 2 * height], tolerance)

with netCDF4.Dataset("derived.nc") as file:
    sine = np.sin(np.radians(np.linspace(90, -90, 9)))[:, None] * np.ones(16)
    for name, factor in dict(vorticity=3, divergence=-6, streamfunction=-6, velocity_potential=12).items():
        expect(file[name], factor * sine)

info, power, validate = (json.loads(Path(name + ".json").read_text()) for name in ("info", "power", "validate"))
assert source.items() <= info["grid"].items() and info["variables"] == ["height"]
expect(np.array(power["power"]["height"]["values"]), [4, 8, 0, 0])
expect(np.genfromtxt("power.csv", delimiter=",", names=True)["height"], [2.5, 5, 0, 0])
assert validate["passed"] and validate["ranks"] == 1 and validate["checks"]
END
