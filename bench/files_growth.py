"""Times `tesseral regrid` on a usual number of messages, variables and files, and on ten times as many."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import eccodes
import netCDF4
import numpy as np

from program import BUILD

FIELD = np.random.default_rng(1).normal(size=(37, 72)).astype(np.float32)


def write_grib(folder: Path, messages: int, parameters: int) -> list[Path]:
    """Each parameter has ten levels, for as many hours as it takes."""
    message = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib2")
    keys = {"Nj": 37, "Ni": 72, "latitudeOfFirstGridPointInDegrees": 90, "latitudeOfLastGridPointInDegrees": -90}
    keys |= {
        "longitudeOfLastGridPointInDegrees": 355,
        "iDirectionIncrementInDegrees": 5,
        "jDirectionIncrementInDegrees": 5,
    }
    eccodes.codes_set_key_vals(message, keys | {"bitsPerValue": 16})
    eccodes.codes_set_values(message, FIELD.ravel())
    with (folder / "in.grib").open("wb") as file:
        for hour, parameter, level in np.ndindex(messages // 10 // parameters, parameters, 10):
            place = {"parameterCategory": 100 + parameter // 100, "parameterNumber": parameter % 100}
            eccodes.codes_set_key_vals(
                message, place | {"forecastTime": hour, "scaledValueOfFirstFixedSurface": 1000 * (1 + level)}
            )
            eccodes.codes_write(message, file)
    return [folder / "in.grib"]


def write_netcdf(folder: Path, files: int, variables: int) -> list[Path]:
    """Each file has one day."""
    paths = [folder / f"{day}.nc" for day in range(files)]
    for day, path in enumerate(paths):
        with netCDF4.Dataset(path, "w") as file:
            coordinates = {
                "time": np.full(1, float(day)),
                "lat": np.linspace(90, -90, 37),
                "lon": np.linspace(0, 355, 72),
            }
            for name, values in coordinates.items():
                file.createVariable(name, "f8", file.createDimension(name, len(values)))[:] = values
            file["time"].units = "days since 2000-01-01"
            for field in [file.createVariable(f"f{i}", "f4", ("time", "lat", "lon")) for i in range(variables)]:
                field[0] = FIELD
    return paths


CASES: dict[str, Callable[[Path, int], list[Path]]] = {
    "5,000 messages": lambda folder, times: write_grib(folder, 5000 * times, 10),
    "100 variables in GRIB": lambda folder, times: write_grib(folder, 1000 * times, 100 * times),
    "100 variables in 9 NetCDF files": lambda folder, times: write_netcdf(folder, 9, 100 * times),
    "100 NetCDF files of 20 variables": lambda folder, times: write_netcdf(folder, 100 * times, 20),
}


def measure(write: Callable[[Path, int], list[Path]], times: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as name:
        command = [BUILD / "tesseral", "regrid", *write(Path(name), times), Path(name) / "out.nc"]
        timed = subprocess.run(["time", "-f", "%e %M", *map(str, command)], capture_output=True, text=True, check=True)
    seconds, kilobytes = map(float, timed.stderr.split()[-2:])
    return seconds, kilobytes / 1000


def main() -> None:
    print("| Input | s | MB | Ten times as many, s | MB |\n|---|---|---|---|---|")
    for case, write in CASES.items():
        cells = [f"{seconds:.2f} | {megabytes:.0f}" for seconds, megabytes in (measure(write, 1), measure(write, 10))]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
