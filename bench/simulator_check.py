"""Holds the simulator against real runs of 2 ranks: through shared memory, and over TCP on a link with a rate limit."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import program
from cases import CASES, DIRECTIONS, processor
from communication import over_tcp
from compare import use_one_thread
from two_cores import LAUNCHER


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--link-gb-s", type=float, default=1.5)
    rate = parser.parse_args().link_gb_s
    use_one_thread()
    print(f"{processor()}. {CASES['model']}, analysis and synthesis.\n")
    print("| Messages | Mesh | Real, ms | Simulated, ms | Simulated over real |\n|---|---|---|---|---|")
    for is_limited in (False, True):
        cluster = {**json.loads(program.CLUSTER.read_bytes()), "link_gb_s": rate}
        cluster.update(loopback=is_limited, cores_copy=is_limited)
        for mesh in ("2x1", "1x2"):
            options = [*program.case_options(CASES["model"]), f"--mesh={mesh}", "--threads=1", "--repeats=5"]
            if is_limited:
                real = over_tcp(options, 1e9 * rate)
            else:
                real = program.finish_bench(program.start_bench(options, LAUNCHER), 2)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "cluster.json"
                path.write_text(json.dumps(cluster))
                simulated = program.finish_bench(program.start_simulated(path, 2, options), 2)
            times = [
                sum(statistics.median(report["details"][name]["samples_ms"]) for name in DIRECTIONS)
                for report in (real, simulated)
            ]
            way = f"TCP, {rate} GB/s" if is_limited else "shared memory"
            print(f"| {way} | {mesh} | {times[0]:.0f} | {times[1]:.0f} | {times[1] / times[0]:.2f} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
