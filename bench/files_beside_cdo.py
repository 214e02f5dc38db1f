"""Times whole commands beside CDO. Both have every core, and write the same variables in one format and precision."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import eccodes
import numpy as np

from program import BUILD

TRUNCATION = 639
FIELD_BYTES = 4 * 320 * 640
# Our arguments and CDO's, each before the output's name; its ending; and the difference that rounding explains.
# CDO's radius is 229 m shorter than ECMWF's.
JOBS = {
    "Winds from T639, as 16-bit GRIB": ("regrid levels.grib --var u,v", "dv2uv,linear levels.grib", "grib", 2e-4),
    "Winds from T639, as float32": (
        "regrid levels.grib --var u,v --dtype f32",
        "--eccodes -f nc4 -b F32 dv2uv,linear levels.grib",
        "nc",
        2e-4,
    ),
    "1 GB on F160 to T213, as float32": (
        "regrid series.nc --truncation 213 --dtype f32",
        "-f nc4 -b F32 sp2gp -gp2sp series.nc",
        "nc",
        1e-4,
    ),
}


def seconds(command: str, folder: Path) -> float:
    subprocess.run(["sync"], check=True)
    start = time.perf_counter()
    subprocess.run(command, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def write_levels(path: Path, levels: int) -> None:
    """Noise with a wind's spectrum, packed as ERA5 is. The last degree is 0, since CDO drops it."""
    degrees = np.triu_indices(TRUNCATION + 1)[1]
    amplitudes = np.where((degrees > 0) & (degrees < TRUNCATION), 1e-6 / np.sqrt(degrees + 1), 0)
    random = np.random.default_rng(1)
    message = eccodes.codes_grib_new_from_samples("sh_ml_grib2")
    eccodes.codes_set_key_vals(message, dict.fromkeys("JKM", TRUNCATION) | {"bitsPerValue": 16})
    eccodes.codes_set_array(message, "pv", np.concatenate([np.zeros(138), np.linspace(0, 1, 138)]))
    with path.open("wb") as file:
        for name in ("vo", "d"):
            values = amplitudes[:, None] * random.normal(size=(len(degrees), 2))
            values[: TRUNCATION + 1, 1] = 0
            eccodes.codes_set(message, "shortName", name)
            eccodes.codes_set_values(message, values.ravel())
            for level in range(1, levels + 1):
                eccodes.codes_set(message, "level", level)
                eccodes.codes_write(message, file)


def first_fields(name: str, folder: Path) -> np.ndarray:
    """That of each variable, in the order of their names."""
    command = ["cdo", "-s", "-w", "outputf,%.9g", "-sortname", "-sellevidx,1", "-seltimestep,1", name]
    return np.array(subprocess.check_output(command, cwd=folder).split(), float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--levels", type=int, default=137)
    arguments = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    print(f"On {cores} cores:\n\n| Job | CDO, s | Tesseral, s | Speed-up | Difference |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_levels(folder / "levels.grib", arguments.levels)
        steps = f"-settaxis,2000-01-01,00:00:00,1hour -duplicate,{10**9 // FIELD_BYTES + 1}"
        seconds(f"cdo -s -f nc2 -b F32 {steps} -random,F160 series.nc", folder)
        for job, (ours, theirs, ending, tolerance) in JOBS.items():
            commands = (
                f"'{BUILD}/tesseral' {ours} ours.{ending}",
                f"cdo -s -w -P {cores} {theirs} theirs.{ending}",
            )
            rounds = []
            for _ in range(arguments.rounds):
                subprocess.run("rm -f ours.* theirs.*", shell=True, cwd=folder, check=True)
                rounds.append([seconds(command, folder) for command in commands])
            made, expected = (first_fields(f"{who}.{ending}", folder) for who in ("ours", "theirs"))
            difference = np.abs(made - expected).max() / np.abs(expected).max()
            if not difference < tolerance:
                raise RuntimeError(f"{job}: the results differ by {difference}")
            own, peer = map(statistics.median, zip(*rounds))
            print(f"| {job} | {peer:.1f} | {own:.1f} | {peer / own:.1f} | {difference:.0e} |", flush=True)


if __name__ == "__main__":
    main()
