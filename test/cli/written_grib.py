"""The analytic fields of written_files.py as GRIB messages, which ecCodes writes."""

import eccodes
import numpy as np

from written_files import LATITUDES, LONGITUDES, FileTest, at_points, field, gauss_latitudes, pixels

ECMWF_RADIUS = 6371229
# By (degree, order), in ECMWF's convention.
FIELD = {(0, 0): 1, (1, 0): 3**-0.5, (1, 1): 6**-0.5, (2, 1): -1j * 30**-0.5}
VORTICITY = {(1, 0): 40 * 3**-0.5 / ECMWF_RADIUS, (1, 1): -10 * 6**-0.5 / ECMWF_RADIUS}
DIVERGENCE = {(1, 0): -6 * 3**-0.5 / ECMWF_RADIUS}
# What 24 bits and IBM's floats keep.
PACKED = {"rtol": 0, "atol": 3e-6}


def encode(sample, keys, values):
    handle = eccodes.codes_grib_new_from_samples(sample)
    packing = keys.pop("packingType", None)
    for key, value in keys.items():
        (eccodes.codes_set_array if isinstance(value, list) else eccodes.codes_set)(handle, key, value)
    eccodes.codes_set_values(handle, np.ravel(values))
    if packing:
        eccodes.codes_set(handle, "packingType", packing)
    message = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message


def spectral(coefficients=FIELD, edition=2, factor=1, levels="pl", **keys):
    """At T63, which is that of the samples."""
    triangle = np.zeros((64, 64), complex)
    for (degree, order), value in coefficients.items():
        triangle[order, degree] = factor * value
    return encode(f"sh_{levels}_grib{edition}", keys, triangle[np.triu_indices(64)].view(float))


def corners(latitudes, longitudes):
    return {
        "latitudeOfFirstGridPointInDegrees": float(latitudes[0]),
        "latitudeOfLastGridPointInDegrees": float(latitudes[-1]),
        "longitudeOfFirstGridPointInDegrees": float(longitudes[0]),
        "longitudeOfLastGridPointInDegrees": float(longitudes[-1]),
        "jScansPositively": int(latitudes[0] < latitudes[-1]),
        "bitsPerValue": 24,
    }


def full(latitudes, longitudes, values=None, edition=2, kind="ll", **keys):
    """The coordinates are in the order of the message, and `values` is [lat, lon] in that order."""
    values = np.array(field(latitudes, longitudes) if values is None else values)
    if keys.get("jPointsAreConsecutive"):
        values = values.T.copy()
    if keys.get("alternativeRowScanning"):
        values[1::2] = values[1::2, ::-1].copy()
    # The samples of the two editions hold different parameters.
    keys = {"shortName": "t"} | keys
    grid = {"Ni": len(longitudes), "Nj": len(latitudes), "iScansNegatively": int(longitudes[1] < longitudes[0])}
    grid["iDirectionIncrementInDegrees"] = float(abs(longitudes[1] - longitudes[0]))
    if kind == "gg":
        grid["N"] = len(latitudes) // 2
    else:
        grid["jDirectionIncrementInDegrees"] = float(abs(latitudes[1] - latitudes[0]))
    return encode(f"regular_{kind}_pl_grib{edition}", grid | corners(latitudes, longitudes) | keys, values)


def regular(factor=1, **keys):
    return full(LATITUDES, LONGITUDES, factor * field(), **keys)


def rain(first, last, factor=1, **keys):
    """The total from one hour of a forecast to another."""
    return regular(
        factor, **keys, typeOfLevel="surface", level=0, shortName="tp", stepType="accum", stepRange=f"{first}-{last}"
    )


def healpix(nside, nested=False):
    keys = {"gridType": "healpix", "Nside": nside, "ordering": int(nested), "numberOfDataPoints": 12 * nside**2}
    keys |= {"longitudeOfFirstGridPointInDegrees": 45.0, "bitsPerValue": 24}
    return encode("regular_ll_pl_grib2", keys, at_points(field, *pixels(nside, nested)))


def reduced(lengths, function=field, edition=2, northward=False, west=0, **keys):
    """Each row starts at its first point from the longitude `west` on."""
    latitudes = gauss_latitudes(len(lengths))[:: 1 if northward else -1]
    rows = [(np.ceil(west * count / 360) + np.arange(count)) * 360 / count for count in lengths]
    values = np.concatenate([function([latitude], row)[0] for latitude, row in zip(latitudes, rows)])
    grid = {"N": len(lengths) // 2, "Nj": len(lengths), "pl": lengths}
    if edition == 2:
        grid["numberOfDataPoints"] = sum(lengths)
    ends = corners(latitudes, [west, west + 360 - 360 / max(lengths)])
    return encode(f"reduced_gg_pl_grib{edition}", grid | ends | keys, values)


def section_start(message, number):
    """In edition 2."""
    start = 16
    while message[start + 4] != number:
        start += int.from_bytes(message[start : start + 4], "big")
    return start


def as_one_message(*messages):
    """GRIB 2 lets the sections from the fourth on repeat, as NCEP's winds do."""
    body = messages[0][16:-4] + b"".join(other[section_start(other, 4) : -4] for other in messages[1:]) + b"7777"
    return messages[0][:8] + (16 + len(body)).to_bytes(8, "big") + body


class GribTest(FileTest):
    def grib(self, *messages, name="a file.nc"):
        """The name says nothing of the format."""
        path = self.folder / name
        path.write_bytes(b"".join(messages))
        return path
