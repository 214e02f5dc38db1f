"""An xarray wind becomes vorticity. The file is NCAR's, and its latitudes run from the south."""

import os

import xarray

import tesseral as ts

path = os.environ.get("TESSERAL_SAMPLE_DATA", "/usr/share/ncarg/data") + "/cdf/uv300.nc"

data = xarray.load_dataset(path, decode_times=False).transpose(..., "lat", "lon")
grid = ts.Grid.from_coordinates(data.lat, data.lon)
coefficients, _ = ts.VectorSHT(grid, 42, dtype="float32").analysis(data.U.values, data.V.values)
vorticity = data.U.copy(data=ts.RealSHT(grid, 42, dtype="float32").synthesis(coefficients)).drop_attrs(deep=False)

# North of the jet over Japan, the air turns with the Earth.
assert vorticity.isel(time=0).sel(lat=42, lon=140, method="nearest") > 2e-5
