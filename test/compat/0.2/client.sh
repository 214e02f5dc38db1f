#!/bin/sh
# A client of what the program gained in version 0.2. Run it alone, with this folder as its argument.
# ecmwf.nc holds the vorticity and divergence of u = 3 cos(lat), v = 6 cos(lat) on a sphere of radius 2, in ECMWF's
# convention. Its second level is missing. wind.grib holds that wind on a reduced grid.
set -eu
stored=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

tesseral wind "$stored/ecmwf.nc" stored.nc --skip-incomplete --vorticity vorticity --divergence divergence --json >wind.json
tesseral regrid "$stored/wind.grib" u.nc --var u --winds-as-scalars 2>/dev/null
tesseral regrid "$stored/wind.grib" moved.nc --grid equiangular:9x16 --json >regrid.json
tesseral regrid moved.nc east.nc --var u --fill 0 --keep-mask 2>/dev/null
tesseral wind moved.nc derived.nc --keep-pole-rows
tesseral analyze derived.nc first.nc --var vorticity --preset ecmwf
tesseral analyze derived.nc second.nc --var divergence --preset ecmwf
tesseral wind first.nc second.nc joined.nc
tesseral info u.nc moved.nc --var v --json >info.json
tesseral validate --step --grid O4 --fields 2 --block-length 5 --ownership equal-regions --legendre butterfly >/dev/null

python3 - <<'END'
import json
from pathlib import Path

import netCDF4
import numpy as np

wind, regrid, info = (json.loads(Path(name + ".json").read_text()) for name in ("wind", "regrid", "info"))
assert (wind["radius"], regrid["winds"], info["radius"]) == (2, [["u", "v"]], 2)
for path in "stored.nc", "moved.nc", "joined.nc":
    with netCDF4.Dataset(path) as file:
        cosine = np.cos(np.radians(file["lat"][:]))[:, None] + 0 * file["lon"][:]
        np.testing.assert_allclose([file["u"][0, 0], file["v"][0, 0]], [3 * cosine, 6 * cosine], rtol=0, atol=1e-5)
        assert (file["u"].dimensions, file["u"].earth_radius) == (("time", "level", "lat", "lon"), 2)
        assert path != "stored.nc" or file["u"][0, 1].mask.all()
END
