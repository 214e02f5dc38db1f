"""Times Tesseral beside its peers on one core, in interleaved rounds, and prints Markdown tables."""

import argparse
import importlib
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import program
from cases import CASES, DIRECTIONS, Case, Contestant, Unavailable, processor, run_rounds

PEERS = ("shtns", "ducc", "torch", "ectrans")
DTYPES = ("f32", "f64")


def use_one_thread() -> None:
    """Child processes inherit this. It must come before a BLAS library is loaded."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMPI_MCA_hwloc_base_binding_policy="none")
    for name in program.SLOW_BLAS_VARIABLES:
        os.environ.pop(name, None)


def fastest(contestants: list[Contestant], direction: str) -> Contestant:
    return min(contestants, key=lambda contestant: contestant.median(direction))


def timing(contestant: Contestant, operation: str) -> str:
    return f"{contestant.median(operation):.1f} ± {50 * contestant.spread(operation):.0f}%"


def details(case: Case, contestants: list[Contestant]) -> str:
    """A row for each library and precision, with its best settings in each direction."""
    lines = ["| Library | Precision | Grid | Analysis, ms | Synthesis, ms | Settings |", "|---|---|---|---|---|---|"]
    for library, dtype in dict.fromkeys((c.library, c.dtype) for c in contestants):
        best = {d: fastest([c for c in contestants if (c.library, c.dtype) == (library, dtype)], d) for d in DIRECTIONS}
        first = best["analysis"]
        grid = "the same" if first.case.grid() == case.grid() else first.case.grid()
        times = " | ".join(timing(best[direction], direction) for direction in DIRECTIONS)
        settings = "; ".join(dict.fromkeys(contestant.settings for contestant in best.values()))
        lines.append(f"| {library} | {dtype} | {grid} | {times} | {settings} |")
        if "adjoint_analysis" in first.samples:
            adjoints = f"{timing(first, 'adjoint_synthesis')} | {timing(first, 'adjoint_analysis')}"
            lines.append(f"| {library}, adjoints in the same direction | {dtype} | {grid} | {adjoints} | {settings} |")
    return "\n".join(lines)


def speed_ups(title: str, own_runs: list[Contestant], peers: list[Contestant]) -> str:
    """One row of the summary. A peer's float64 stands in for its float32 where that is missing or slower."""
    cells = [title]
    for own in own_runs:
        rivals = [peer for peer in peers if own.dtype == "f32" or peer.dtype == "f64"]
        best = [fastest(rivals, direction) for direction in DIRECTIONS]
        ratios = " / ".join(f"{b.median(d) / own.median(d):.2f}" for b, d in zip(best, DIRECTIONS))
        cells.append(f"{ratios} over {', '.join(dict.fromkeys(f'{b.library} {b.dtype}' for b in best))}")
    return f"| {' | '.join(cells)} |"


def by_method(case: Case, method: str, dtype: str) -> Contestant:
    if method == "direct":
        return program.contestant(case, dtype)
    return replace(program.contestant(case, dtype, [f"--legendre={method}"]), library=f"Tesseral, {method}")


def race(name: str, arguments: argparse.Namespace) -> tuple[list[str], list[dict[str, object]]]:
    """The case's rows of the summary, and every contestant's samples."""
    case = CASES[name]
    by_methods = {method: [by_method(case, method, dtype) for dtype in DTYPES] for method in case.methods}
    baseline = [program.contestant(case, dtype, program=arguments.baseline) for dtype in DTYPES if arguments.baseline]
    ours = [*(own for runs in by_methods.values() for own in runs), *baseline]
    peers: list[Contestant] = []
    print(f"\n### {case}\n", flush=True)
    for peer in arguments.peers:
        try:
            peers += importlib.import_module(f"peers.{peer}_peer").contestants(case)
        except Unavailable as reason:
            print(f"{peer} is left out: {reason}.\n")
    run_rounds(ours, peers, arguments.rounds, arguments.repeats)
    print(details(case, ours + peers), flush=True)
    titles = {method: str(case) if method == "direct" else f"{case}, {method}" for method in by_methods}
    rows = [
        speed_ups(titles[m], runs, rivals) for rivals in (peers, baseline) if rivals for m, runs in by_methods.items()
    ]
    records: list[dict[str, object]] = [
        {"case": name, "library": c.library, "dtype": c.dtype, "settings": c.settings, "ms": c.samples}
        for c in ours + peers
    ]
    return rows, records


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--baseline", type=Path, metavar="PROGRAM", help="another build of tesseral to time too")
    parser.add_argument("--peers", nargs="*", choices=(*PEERS, "flt"), default=PEERS)
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N")
    parser.add_argument("--repeats", type=int, choices=range(2, 100), default=2, metavar="N", help="calls in a round")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample there")
    arguments = parser.parse_args()
    use_one_thread()
    print(f"{processor()}. Medians ± half the distance between the quartiles.", flush=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    summary = ["| Speed-up over the fastest peer, analysis / synthesis | float32 | float64 |", "|---|---|---|"]
    records = []
    for name in arguments.cases:
        # torch-harmonics keeps gigabytes of tables for as long as its process lives, so each case gets its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rows, samples = process.submit(race, name, arguments).result()
        summary += rows
        records += samples
    print("", *summary, sep="\n")
    if arguments.json:
        arguments.json.write_text(json.dumps({"processor": processor(), "runs": records}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
