"""Times Debian's unchanged ectrans-benchmark on ecTrans and on the stand-in, in interleaved rounds."""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys

from cases import processor
from compare import use_one_thread
from peers.ectrans_peer import BEST_ALLOCATOR
from program import BUILD

STEP = "--truncation 319 --grid O320 --nlev 32 --vordiv --scders --uvders --niter 3"
LIBRARIES = {"ecTrans": BEST_ALLOCATOR, "Tesseral": {"LD_LIBRARY_PATH": str(BUILD / "ectrans")}}


def measure(precision: str, ranks: int, block: int, library: str) -> tuple[float, float]:
    """The median milliseconds of a step there and back, and the peak megabytes of all ranks together."""
    program = [f"ectrans-benchmark-{precision}", *STEP.split(), *(["--nproma", str(block)] if block else [])]
    command = ["mpirun", "-n", str(ranks), "--bind-to", "core", "/usr/bin/time", "-f", "peak %M", *program]
    output = subprocess.check_output(
        command, env={**os.environ, **LIBRARIES[library]}, stderr=subprocess.STDOUT, text=True
    )
    seconds = float(re.findall(r"med  \(s\): +(\S+)", output)[-1])
    return 1e3 * seconds, 1.024e-3 * sum(map(float, re.findall(r"peak (\d+)", output)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--blocks", nargs="+", type=int, default=[0, 32], help="NPROMA; 0 is one block")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    arguments = parser.parse_args()
    use_one_thread()
    print(f"{processor()}. ectrans-benchmark {STEP}\n")
    print("| Precision | Ranks | NPROMA | ecTrans, ms | Tesseral, ms | Speed-up | ecTrans, MB | Tesseral, MB |")
    print("|---" * 8 + "|")
    for precision, ranks, block in itertools.product(("dp", "sp"), arguments.ranks, arguments.blocks):
        rounds = [[measure(precision, ranks, block, name) for name in LIBRARIES] for _ in range(arguments.rounds)]
        times, peaks = ([statistics.median(run[i][part] for run in rounds) for i in (0, 1)] for part in (0, 1))
        cells = [precision, ranks, block or "all", *map(round, times), f"{times[0] / times[1]:.2f}", *map(round, peaks)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
