"""Times `tesseral wind` beside CDO's dv2uv, on spectral vorticity and divergence like ERA5's model levels."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

import eccodes
import numpy as np

from program import BUILD
from regrid import seconds

TRUNCATION = 639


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


def first_level(variable: str, name: str, folder: Path) -> np.ndarray:
    command = ["cdo", "-s", "outputf,%.9g", "-sellevel,1", f"-selname,{variable}", name]
    return np.array(subprocess.check_output(command, cwd=folder).split(), float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--levels", type=int, default=137)
    arguments = parser.parse_args()
    commands = {
        "f64": f"'{BUILD}/tesseral' wind in.grib f64.nc --overwrite --threads 1",
        "f32": f"'{BUILD}/tesseral' wind in.grib f32.nc --overwrite --threads 1 --dtype f32",
        "cdo": "cdo -s -P 1 dv2uv,linear in.grib theirs.grib",
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_levels(folder / "in.grib", arguments.levels)
        rounds = [{who: seconds(command, folder) for who, command in commands.items()} for _ in range(arguments.rounds)]
        theirs = first_level("code131", "theirs.grib", folder)
        for dtype in ("f64", "f32"):
            # CDO's radius is 229 m shorter, and its output has 16 bits.
            difference = np.abs(first_level("u", f"{dtype}.nc", folder) - theirs).max() / np.abs(theirs).max()
            if not difference < 2e-4:
                raise RuntimeError(f"the results differ by {difference}")
            own, peer = (statistics.median(times[who] for times in rounds) for who in (dtype, "cdo"))
            print(f"{dtype}: Tesseral {own:.1f} s, CDO {peer:.1f} s: {peer / own:.1f} times as fast.", end=" ")
            print(f"Difference {difference:.1e}.")


if __name__ == "__main__":
    main()
