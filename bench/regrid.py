"""Times `tesseral regrid` beside CDO's gp2sp and sp2gp: both truncate a 1 GB float32 file on a Gaussian grid."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from program import BUILD

FIELD_BYTES = 4 * 320 * 640
# CDO's two truncations for F160.
TRUNCATIONS = {"quadratic": 213, "linear": 319}


def seconds(command: str, folder: Path) -> float:
    subprocess.run(["sync"], check=True)
    start = time.perf_counter()
    subprocess.run(command, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--kind", choices=TRUNCATIONS, default="quadratic")
    arguments = parser.parse_args()
    kind, threads = arguments.kind, arguments.threads
    options = f"--dtype f32 --truncation {TRUNCATIONS[kind]} --threads {threads}"
    commands = {
        "tesseral": f"'{BUILD}/tesseral' regrid in.nc ours.nc --overwrite {options}",
        "cdo": f"cdo -s -P {threads} sp2gp,{kind} -gp2sp,{kind} in.nc theirs.nc",
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        steps = f"-settaxis,2000-01-01,00:00:00,1hour -duplicate,{10**9 // FIELD_BYTES + 1}"
        seconds(f"cdo -s -f nc2 -b F32 {steps} -random,F160 in.nc", folder)
        rounds = [{who: seconds(command, folder) for who, command in commands.items()} for _ in range(arguments.rounds)]
        compare = "cdo -s outputf,%g -timmax -fldmax -abs -sub ours.nc theirs.nc"
        difference = float(subprocess.check_output(compare, shell=True, cwd=folder, text=True))
    if not difference < 1e-4:
        raise RuntimeError(f"the results differ by {difference}")
    ours, theirs = (statistics.median(times[who] for times in rounds) for who in commands)
    print(f"Tesseral {ours:.1f} s, CDO {theirs:.1f} s: {theirs / ours:.1f} times as fast. Difference {difference:.1e}.")


if __name__ == "__main__":
    main()
