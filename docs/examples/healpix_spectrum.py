"""A nested HEALPix field in xarray, as ICON and Destination Earth write them, becomes a spectrum."""

import healpy
import numpy as np
import xarray

import tesseral as ts

# In place of a file: two days of a temperature that falls toward the poles.
_, latitudes = healpy.pix2ang(32, np.arange(12 * 32**2), nest=True, lonlat=True)
data = xarray.Dataset({"tas": (("time", "cell"), [300 - 45 * np.sin(np.radians(latitudes)) ** 2] * 2)})

field = data.tas.transpose(..., "cell")
grid = ts.Grid.healpix(round((field.sizes["cell"] / 12) ** 0.5), nested=True)
sht = ts.RealSHT(grid, grid.max_exact_truncation, dtype=field.dtype)
power = ts.SpectralOperators(sht).power_spectrum(sht.analysis(field.values))
spectrum = xarray.DataArray(power, dims=(*field.dims[:-1], "degree"))

# The mean is 285, and the rest is 30 times a Legendre polynomial of degree 2, whose mean square is 1 / 5.
np.testing.assert_allclose(spectrum.isel(time=0, degree=slice(4)), [285**2, 0, 30**2 / 5, 0], atol=1e-6)
