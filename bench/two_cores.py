"""Times 2 threads and 2 ranks beside two independent copies, which get all that two cores can give, and ecTrans."""

import os

import program
from cases import CASES, DIRECTIONS, Contestant, Samples, Unavailable, run_rounds
from peers import ectrans_peer

CASE = CASES["model"]
LAUNCHER = ("mpirun", "-n", "2", "--bind-to", "core")


def two_copies(cores: list[int]) -> Contestant:
    def measure(repeats: int) -> Samples:
        options = [*program.case_options(CASE), "--threads=1", f"--repeats={repeats}"]
        processes = [program.start_bench(options, ("taskset", "-c", str(core))) for core in cores]
        details = [program.finish_bench(process)["details"] for process in processes]
        # Together they do twice the work.
        return {name: [ms / 2 for one in details for ms in one[name]["samples_ms"]] for name in DIRECTIONS}

    return Contestant("two independent copies", "f32", CASE, "", measure)


def compare(rounds: int, repeats: int, with_ectrans: bool) -> str:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        return "Two cores are needed to time threads and ranks."
    ours = {
        "1 rank": program.contestant(CASE, "f32"),
        "2 independent copies": two_copies(cores),
        # Pinned like the others. Left to the system, both threads often spend their first calls on one core.
        "2 threads": program.contestant(CASE, "f32", launcher=("env", "OMP_PROC_BIND=true"), threads=2),
        "2 ranks, 2x1": program.contestant(CASE, "f32", ["--mesh=2x1"], LAUNCHER, ranks=2),
        "2 ranks, 1x2": program.contestant(CASE, "f32", ["--mesh=1x2"], LAUNCHER, ranks=2),
    }
    peers = []
    note = ""
    try:
        if with_ectrans:
            settings = [(block, sets) for block in (0, CASE.nlon) for sets in (1, 2)]
            peers = [ectrans_peer.contestant(CASE, "f32", block, LAUNCHER, sets) for block, sets in settings]
    except Unavailable as reason:
        note = f"\n\nectrans is left out: {reason}."
    run_rounds(list(ours.values()), peers, rounds, repeats)

    # A run on two cores waits for the slower one, so a median would mostly measure the machine's other guests.
    def best(contestant: Contestant, direction: str) -> float:
        return min(contestant.samples[direction])

    def over(rivals: list[Contestant], own: Contestant, form: str) -> str:
        return " / ".join(format(min(best(rival, d) for rival in rivals) / best(own, d), form) for d in DIRECTIONS)

    lines = [
        f"| {CASE}, float32, analysis / synthesis | Best, ms | Speed-up | Of the copies' | Over ecTrans on 2 ranks |",
        "|---" * 5 + "|",
    ]
    for title, own in ours.items():
        cells = [
            " / ".join(f"{best(own, direction):.1f}" for direction in DIRECTIONS),
            over([ours["1 rank"]], own, ".2f"),
            over([ours["2 independent copies"]], own, ".0%"),
            over(peers, own, ".1f") if peers and "ranks" in title else "",
        ]
        lines.append(f"| {title} | {' | '.join(cells)} |")
    return "\n".join(lines) + note
