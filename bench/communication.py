"""Times 2 ranks: the collectives beside MPI's own, how much of a slow link's time is hidden, and the speed-up."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import replace

import program
import two_cores
from cases import CASES, DIRECTIONS, processor
from compare import use_one_thread
from peers.ectrans_peer import BEST_ALLOCATOR
from two_cores import LAUNCHER

PARTS = ("collectives", "overlap", "two_cores")
MEGABYTES = (1, 10, 100)


def collectives(*options: str) -> str:
    sizes = (str(size * 10**6) for size in MEGABYTES)
    command = [*LAUNCHER, str(program.BUILD / "bench/collectives"), *options, *sizes]
    # MPI allocates in its reductions, and would otherwise pay for fresh pages in each.
    output = subprocess.check_output(command, text=True, env={**os.environ, **BEST_ALLOCATOR})
    cells: dict[str, list[str]] = {}
    for run in map(json.loads, output.splitlines()):
        ours, theirs = statistics.median(run["ms"]), statistics.median(run["mpi_ms"])
        cells.setdefault(run["name"], []).append(f"{ours / theirs:.2f} ({ours:.3g} ms)")
    lines = [f"| Time over MPI's | {' | '.join(f'{size} MB' for size in MEGABYTES)} |", "|---" * 4 + "|"]
    return "\n".join(lines + [f"| {name} | {' | '.join(row)} |" for name, row in cells.items()])


def over_tcp(options: list[str], bytes_a_second: float | None) -> program.Report:
    """Both ranks are in a new network namespace, whose loopback link is all that they can reach."""
    setup = "ip link set lo up"
    if bytes_a_second is not None:
        setup += f" && tc qdisc add dev lo root tbf rate {8 * bytes_a_second:.0f}bit burst 256kb limit 16mb"
    alone = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    launcher = [*alone, "sh", "-c", f'{setup} && exec "$@"', "sh", *LAUNCHER]
    environment = {
        **os.environ,
        "PATH": os.environ["PATH"] + ":/usr/sbin",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "lo",
    }
    return program.finish_bench(program.start_bench(options, launcher, environment), ranks=2)


def overlap_row(fields: int, mesh: str, rounds: int) -> str:
    options = [*program.case_options(replace(CASES["model"], fields=fields)), f"--mesh={mesh}", "--repeats=3"]

    def fastest(reports: list[program.Report], direction: str) -> float:
        """Either rank waits whenever another guest slows the other's core, so a median would mostly measure those."""
        return float(min(ms for report in reports for ms in report["details"][direction]["samples_ms"]))

    unlimited = [over_tcp(options, None) for _ in range(2)]
    # Both ways share the link. Its rate makes the wire time about equal to the time without a limit.
    sent = {direction: sum(unlimited[0]["details"][direction]["bytes_sent"]) for direction in DIRECTIONS}
    rate = sum(sent.values()) / sum(1e-3 * fastest(unlimited, direction) for direction in DIRECTIONS)
    slowed = []
    for _ in range(rounds):
        slowed.append(over_tcp(options, rate))
        unlimited.append(over_tcp(options, None))
    columns = []
    for direction in DIRECTIONS:
        free, limited = fastest(unlimited, direction), fastest(slowed, direction)
        wire = 1e3 * sent[direction] / rate
        columns.append([f"{free:.0f}", f"{wire:.0f}", f"{limited:.0f}", f"{(free + wire - limited) / wire:.0%}"])
    return f"| {fields} | {mesh} | {rate / 1e9:.2f} | {' | '.join(' / '.join(pair) for pair in zip(*columns))} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--fields", nargs="+", type=int, default=[64, 137], help="of F320, for the overlap")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    parser.add_argument("--without-ectrans", action="store_true")
    arguments = parser.parse_args()
    use_one_thread()
    print(f"{processor()}.\n")
    if "collectives" in arguments.parts:
        print(collectives(), "With lend_arrays:", collectives("--lend-arrays"), "", sep="\n\n", flush=True)
    if "overlap" in arguments.parts:
        print("| Fields | Mesh | Link, GB/s | Without a limit, ms | Wire, ms | With it, ms | Hidden |")
        print("|---" * 7 + "|")
        for fields in arguments.fields:
            for mesh in ("2x1", "1x2"):
                print(overlap_row(fields, mesh, arguments.rounds), flush=True)
    if "two_cores" in arguments.parts:
        print(f"\n{two_cores.compare(2 * arguments.rounds, 3, not arguments.without_ectrans)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
