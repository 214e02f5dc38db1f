"""Times Debian's unchanged ectrans-benchmark, and then each routine, on ecTrans and on the stand-in."""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile

from cases import processor
from compare import use_one_thread
from peers.ectrans_peer import BEST_ALLOCATOR
from program import BUILD

STEP = "--truncation 319 --grid O320 --nlev 32 --vordiv --scders --uvders --niter 3"
LIBRARIES = {"ecTrans": BEST_ALLOCATOR, "Tesseral": {"LD_LIBRARY_PATH": str(BUILD / "ectrans")}}


def measure(precision: str, ranks: int, block: int, library: str) -> tuple[float, float]:
    """The median milliseconds of a step there and back, and the peak megabytes of all ranks together."""
    program = [f"ectrans-benchmark-{precision}", *STEP.split(), *(["--nproma", str(block)] if block else [])]
    with tempfile.NamedTemporaryFile("r") as peaks:
        # On one terminal, the ranks' lines could run into each other.
        measured = ["/usr/bin/time", "--format", "%M", "--append", "--output", peaks.name]
        command = ["mpirun", "-n", str(ranks), "--bind-to", "core", *measured, *program]
        output = subprocess.check_output(command, env={**os.environ, **LIBRARIES[library]}, text=True)
        kilobytes = sum(map(float, peaks))
    return 1e3 * float(re.findall(r"med  \(s\): +(\S+)", output)[-1]), 1.024e-3 * kilobytes


def time_routines(precision: str, ranks: int, wave_sets: int, sizes: list[int], library: str) -> dict[str, float]:
    program = [str(BUILD / f"bench/routines_{precision}"), *map(str, sizes), str(wave_sets)]
    command = ["mpirun", "-n", str(ranks), "--bind-to", "core", *program]
    output = subprocess.check_output(command, env={**os.environ, **LIBRARIES[library]}, text=True)
    return {name: float(ms) for name, ms in re.findall(r"^timed (.+): *(\S+)$", output, re.M)}


def print_routines(arguments: argparse.Namespace) -> None:
    print(
        "O{}, {} fields, NPROMA {}. The stand-in's ms (its speed-up), by wave sets x level sets.\n".format(
            *arguments.sizes
        )
    )
    meshes = sorted({(ranks, wave_sets) for ranks in arguments.ranks for wave_sets in (1, ranks)})
    columns = {}
    for precision, (ranks, wave_sets) in itertools.product(("dp", "sp"), meshes):
        rounds = [
            [time_routines(precision, ranks, wave_sets, arguments.sizes, name) for name in LIBRARIES]
            for _ in range(arguments.rounds)
        ]
        theirs, ours = ({name: min(run[i][name] for run in rounds) for name in rounds[0][i]} for i in (0, 1))
        cells = {name: f"{ms:.3g} ({theirs[name] / ms:.1f})" for name, ms in ours.items()}
        columns[f"{precision}, {wave_sets} x {ranks // wave_sets}"] = cells
    print(f"| Routine | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


def print_steps(arguments: argparse.Namespace) -> None:
    print(f"ectrans-benchmark {STEP}\n")
    print("| Precision | Ranks | NPROMA | ecTrans, ms | Tesseral, ms | Speed-up | ecTrans, MB | Tesseral, MB |")
    print("|---" * 8 + "|")
    for precision, ranks, block in itertools.product(("dp", "sp"), arguments.ranks, arguments.blocks):
        rounds = [[measure(precision, ranks, block, name) for name in LIBRARIES] for _ in range(arguments.rounds)]
        times, peaks = ([statistics.median(run[i][part] for run in rounds) for i in (0, 1)] for part in (0, 1))
        cells = [precision, ranks, block or "all", *map(round, times), f"{times[0] / times[1]:.2f}", *map(round, peaks)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> int:
    parts = {"steps": print_steps, "routines": print_routines}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--blocks", nargs="+", type=int, default=[0, 32], help="the steps' NPROMA; 0 is one block")
    parser.add_argument(
        "--sizes",
        nargs=3,
        type=int,
        default=[160, 60, 32],
        metavar=("GRID", "FIELDS", "NPROMA"),
        help="of the routines",
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    arguments = parser.parse_args()
    use_one_thread()
    print(processor())
    for name in [arguments.only] if arguments.only else parts:
        print()
        parts[name](arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main())
