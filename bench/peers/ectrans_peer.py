"""Debian's ecTrans, with FFTW and the system's BLAS, through ectrans_driver.F90."""

import os
import re
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from cases import Case, Contestant, Samples, Unavailable, check_features, check_fits, check_round_trip
from program import BUILD

# ecTrans allocates its work arrays in every call, and is faster if the C library keeps them.
BEST_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
# ecTrans compresses the tables of its fast Legendre transform to this accuracy, in float64 too.
FAST_TRANSFORM_ACCURACY = 1e-7


def installed(folder: str, pattern: str) -> Path:
    found = next(Path(folder).glob(pattern), None)
    if found is None:
        raise Unavailable("libectrans-dev and libfiat-dev are not installed")
    return found


@cache
def library_name() -> str:
    text = installed("/usr/lib", "*/cmake/ectrans/ectrans-config-version.cmake").read_text()
    return "ecTrans " + str(re.findall(r'PACKAGE_VERSION "([\d.]+)"', text)[0])


@cache
def driver(dtype: str) -> Path:
    precision = "sp" if dtype == "f32" else "dp"
    modules = installed("/usr/lib", "*/fortran/*/fiat").parent
    folders = [installed("/usr/include", "*/ectrans"), modules / "fiat", modules / f"parkind_{precision}"]
    target = BUILD / f"ectrans_driver_{precision}"
    source = Path(__file__).with_name("ectrans_driver.F90")
    libraries = [f"-ltrans_{precision}", "-lfiat", f"-lparkind_{precision}"]
    subprocess.run(["mpifort", "-O2", *(f"-I{f}" for f in folders), source, "-o", target, *libraries], check=True)
    return target


def contestant(
    case: Case,
    dtype: str,
    block: int,
    launcher: Sequence[str] = ("mpirun", "-n", "1"),
    wave_sets: int = 1,
    fast: bool = False,
) -> Contestant:
    case = case if case.kind == "octahedral" else case.on_gauss()
    command = [*launcher, str(driver(dtype)), *map(str, (case.truncation, case.nlat, case.nlon, case.fields))]
    name = library_name() + (", fast Legendre transform" if fast else "")

    def measure(repeats: int) -> Samples:
        settings = map(str, (repeats, block, wave_sets, int(fast)))
        output = subprocess.check_output([*command, *settings], text=True, env={**os.environ, **BEST_ALLOCATOR})
        rows = [list(map(float, line.split()[1:])) for line in output.splitlines() if line.startswith("figures")]
        if fast:
            check_round_trip(name, dtype, rows[-1][2], float64_limit=FAST_TRANSFORM_ACCURACY)
        else:
            check_round_trip(name, dtype, rows[-1][2])
        return {"analysis": [1e3 * row[0] for row in rows], "synthesis": [1e3 * row[1] for row in rows]}

    return Contestant(name, dtype, case, f"NPROMA {block or 'off'}, {wave_sets} wave sets", measure)


def contestants(case: Case) -> list[Contestant]:
    check_features(case, "reduced grids")
    check_fits(2 * (case.truncation + 1) ** 2 * case.nlat)
    return [contestant(case, dtype, block) for dtype in ("f32", "f64") for block in (0, case.nlon or 1280)]
