"""One analytic field, written in the forms that files come in."""

import netCDF4
import numpy as np

from program import ProgramTest

LATITUDES = np.linspace(90, -90, 9)
LONGITUDES = 22.5 * np.arange(16)
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}

SINE = np.sin(np.radians(LATITUDES))[:, None] + 0 * LONGITUDES
COSINE = np.sqrt(1 - SINE**2)
TIME = ("time", [0.0, 1.5], {"units": "days since 2000-01-01"})

# Of the field below, to T3. The last term tells east from west, and north from south.
COEFFICIENTS = np.zeros((4, 4, 2))
COEFFICIENTS[0, 0, 0], COEFFICIENTS[1, :2, 0] = 3.5449077018110318, (2.046653415892977, -1.447202509116535)
COEFFICIENTS[2, 1, 1] = (2 * np.pi / 15) ** 0.5


def field(latitudes=LATITUDES, longitudes=LONGITUDES):
    y, x = np.radians(np.asarray(latitudes))[:, None], np.radians(longitudes)
    return 1 + np.sin(y) + np.cos(y) * np.cos(x) + np.sin(y) * np.cos(y) * np.sin(x)


def wind(latitudes=LATITUDES, longitudes=LONGITUDES):
    """u and v. It crosses the poles, and on a unit sphere its divergence is -6 sin(lat)."""
    y, x = np.radians(np.asarray(latitudes))[:, None], np.radians(longitudes)
    return 20 * np.cos(y) + 5 * np.sin(y) * np.cos(x), 3 * np.cos(y) - 5 * np.sin(x)


def vorticity(latitudes=LATITUDES, longitudes=LONGITUDES):
    """That wind's, on a unit sphere."""
    y, x = np.radians(np.asarray(latitudes))[:, None], np.radians(longitudes)
    return 40 * np.sin(y) - 10 * np.cos(y) * np.cos(x)


def at_points(function, latitudes, longitudes):
    """One of those functions along a list of points."""
    return np.stack([np.array(function([y], [x]))[..., 0, 0] for y, x in zip(latitudes, longitudes)], axis=-1)


def pixels(nside, nested=False):
    """HEALPix's latitudes and longitudes."""
    import healpy  # It takes a second.

    return healpy.pix2ang(nside, np.arange(12 * nside**2), nest=nested, lonlat=True)[::-1]


def component(factor, **attributes):
    return "time lat lon", [factor * COSINE, 3 * factor * COSINE], attributes


def gauss_latitudes(count):
    return np.degrees(np.arcsin(np.polynomial.legendre.leggauss(count)[0]))


def read(path, name):
    with netCDF4.Dataset(path) as file:
        return file[name][...].filled(np.nan)


class FileTest(ProgramTest):
    @property
    def output(self):
        return self.folder / "an óutput.nc"

    def run_program(self, *arguments, **options):
        """Tests write one output again and again, so the last one goes first."""
        if self.output in arguments[2:] and "--overwrite" not in arguments:
            self.output.unlink(missing_ok=True)
        return super().run_program(*arguments, **options)

    def coordinates(self):
        """Those of the output."""
        return read(self.output, "lat"), read(self.output, "lon")

    def warnings(self, *arguments):
        return "\n".join(self.succeed(*arguments).get("warnings", []))

    def write(
        self,
        latitudes=LATITUDES,
        longitudes=LONGITUDES,
        form="NETCDF3_CLASSIC",
        unlimited=(),
        file_name="a fiéld.nc",
        **variables,
    ):
        """A variable is (dimensions, stored values, attributes, storage), without the last ones, or None for none."""
        usual = {
            "lat": ("lat", latitudes, NORTH),
            "lon": ("lon", longitudes, EAST),
            "f": ("lat lon", None if "f" in variables else field(latitudes, longitudes)),
        }
        path = self.folder / file_name
        with netCDF4.Dataset(path, "w", format=form) as file:
            for name, given in (usual | variables).items():
                if given is None:
                    continue
                dimensions, values, attributes, storage = (*given, {}, {})[:4]
                values, attributes = np.asarray(values), dict(attributes)
                for dimension, length in zip(dimensions.split(), values.shape):
                    if dimension not in file.dimensions:
                        file.createDimension(dimension, None if dimension in unlimited else length)
                kind = str if values.dtype.kind == "U" else values.dtype
                fill = attributes.pop("_FillValue", None)
                variable = file.createVariable(name, kind, dimensions.split(), fill_value=fill, **storage)
                variable.set_auto_maskandscale(False)
                variable.setncatts(attributes)
                variable[...] = values
        return path
