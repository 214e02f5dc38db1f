"""Tesseral, timed through `tesseral bench`: the public API, the default layouts, and a check of the result."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cases import DIRECTIONS, Case, Contestant, Samples

BUILD = Path(__file__).resolve().parent.parent / "build"
PROGRAM = BUILD / "tesseral"
SIMULATOR = BUILD / "bench" / "tesseral-simulated"
CLUSTER = Path(__file__).resolve().parent / "simulator" / "cluster.json"
OPERATIONS = (*DIRECTIONS, "adjoint_analysis", "adjoint_synthesis")

# These force slower BLAS kernels.
SLOW_BLAS_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

Report = dict[str, Any]


def case_options(case: Case) -> list[str]:
    return [
        f"--grid={case.grid()}" if case.kind == "octahedral" else f"--grid={case.kind}:{case.nlat}x{case.nlon}",
        *(["--winds"] if case.winds else []),
        *(["--layout=packed"] if case.packed else []),
        f"--truncation={case.truncation}",
        f"--max-order={case.max_order}",
        f"--fields={case.fields}",
    ]


def start_bench(
    options: Sequence[str],
    launcher: Sequence[str] = (),
    environment: dict[str, str] | None = None,
    program: Path = PROGRAM,
) -> "subprocess.Popen[str]":
    command = [*launcher, str(program), "bench", "--json", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


def start_simulated(cluster: Path, ranks: int, options: Sequence[str]) -> "subprocess.Popen[str]":
    """One rank runs at a time, and they change places fastest on one core."""
    core = str(max(os.sched_getaffinity(0)))
    command = ["taskset", "-c", core, str(SIMULATOR), str(cluster), str(ranks), "bench", "--json", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})


def finish_bench(process: "subprocess.Popen[str]", ranks: int = 1) -> Report:
    output, _ = process.communicate()
    if process.returncode != 0:
        raise RuntimeError(f"{process.args!r} ended with status {process.returncode}")
    report: Report = json.loads(output.splitlines()[0])
    # Another MPI's launcher starts separate jobs of one rank.
    if report["ranks"] != ranks:
        raise RuntimeError(f"{process.args!r} ran on {report['ranks']} ranks, not {ranks}")
    return report


def contestant(
    case: Case,
    dtype: str,
    options: Sequence[str] = (),
    launcher: Sequence[str] = (),
    ranks: int = 1,
    threads: int = 1,
    program: Path = PROGRAM,
) -> Contestant:
    def measure(repeats: int) -> Samples:
        arguments = [*case_options(case), f"--dtype={dtype}", f"--threads={threads}", f"--repeats={repeats}", *options]
        details = finish_bench(start_bench(arguments, launcher, program=program), ranks)["details"]
        return {operation: details[operation]["samples_ms"] for operation in OPERATIONS}

    return Contestant(
        "Tesseral" if program == PROGRAM else "The baseline", dtype, case, " ".join(options) or "defaults", measure
    )
