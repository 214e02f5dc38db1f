"""Times Tesseral beside its peers from T30 to T2047, on one core, and draws the map of speed-ups."""

import argparse
import importlib
import json
import os
import sys
from pathlib import Path

from cases import DIRECTIONS, Case, Contestant, Unavailable, processor, run_rounds
from compare import DTYPES, fastest, use_one_thread

TRUNCATIONS = (30, 42, 63, 127, 255, 511, 1023, 2047)
FIELDS = (1, 2, 3, 8, 26, 128)
# On a full grid ducc0 and ecTrans are slower than SHTns, which has no reduced grids.
PEERS = {"gauss": ("shtns",), "octahedral": ("ducc", "ectrans")}
# Above this, ecTrans takes minutes to set up each case.
LAST_FOR_ECTRANS = 511
ROUND_MS = 10


def case_of(kind: str, truncation: int, fields: int) -> Case:
    if kind == "octahedral":
        return Case("Sweep", fields, kind, 2 * (truncation + 1), 0, truncation, truncation)
    # The usual grids of those two truncations, 32 x 64 and 48 x 96, have a little to spare.
    nlat = -(-(truncation + 1) // 16) * 16
    return Case("Sweep", fields, kind, nlat, 2 * nlat, truncation, truncation)


def race(case: Case, names: list[str], rounds: int) -> list[dict[str, object]]:
    """A record for each precision and direction."""
    ours = [importlib.import_module("peers.tesseral_c").contestant(case, dtype) for dtype in DTYPES]
    peers: list[Contestant] = []
    for name in names:
        if name == "ectrans" and case.truncation > LAST_FOR_ECTRANS:
            continue
        try:
            peers += importlib.import_module(f"peers.{name}_peer").contestants(case)
        except Unavailable as reason:
            print(f"{name} is left out of {case}: {reason}.")
    repeats = max(1, min(500, int(ROUND_MS / ours[0].measure(1)["analysis"][0])))
    run_rounds(ours, peers, rounds, repeats)
    records: list[dict[str, object]] = []
    for own in ours if peers else []:
        for direction in DIRECTIONS:
            best = fastest([peer for peer in peers if own.dtype == "f32" or peer.dtype == "f64"], direction)
            place = {"grid": case.kind, "truncation": case.truncation, "fields": case.fields, "dtype": own.dtype}
            times = {"ms": own.median(direction), "peer_ms": best.median(direction)}
            speed_up = times["peer_ms"] / times["ms"]
            records.append({**place, "direction": direction, "peer": best.library, **times, "speed_up": speed_up})
    return records


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grids", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--truncations", nargs="+", type=int, default=TRUNCATIONS)
    parser.add_argument("--fields", nargs="+", type=int, default=FIELDS)
    parser.add_argument("--without", nargs="+", default=[], metavar="PEER")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N")
    parser.add_argument("--megabytes", type=float, default=600, help="the largest float64 grid array")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the times there")
    parser.add_argument("--map", type=Path, metavar="FILE.svg", help="draw the map there")
    arguments = parser.parse_args()
    use_one_thread()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{processor()}. Speed-up over the fastest peer, analysis / synthesis.\n")
    print("| Case | float32 | float64 | float64, ms |\n|---|---|---|---|")
    records = []
    for kind in arguments.grids:
        names = [name for name in PEERS[kind] if name not in arguments.without]
        for case in (case_of(kind, t, fields) for t in arguments.truncations for fields in arguments.fields):
            if 8e-6 * case.fields * case.points() > arguments.megabytes or not (
                cell := race(case, names, arguments.rounds)
            ):
                continue
            pairs = [f"{a['speed_up']:.2f} / {b['speed_up']:.2f}" for a, b in (cell[:2], cell[2:])]
            times = f"{cell[2]['ms']:.4g} / {cell[3]['ms']:.4g}"
            print(f"| {case.fields} x {case.grid()}, T{case.truncation} | {' | '.join(pairs)} | {times} |", flush=True)
            records += cell
    if arguments.json:
        arguments.json.write_text(json.dumps({"processor": processor(), "cells": records}))
    if arguments.map:
        importlib.import_module("sweep_map").draw(records, arguments.map)
    return 0


if __name__ == "__main__":
    sys.exit(main())
