"""Sweeps meshes for strong and weak scaling, on real ranks or simulated ones, and writes a table, JSON and a plot."""

import argparse
import json
import os
import shlex
import statistics
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import program
from cases import CASES, Case, processor
from scaling_plot import STAGES, plot

SIMULATED_RANKS = (4, 16, 64, 256)


@dataclass(frozen=True)
class Suite:
    """A problem whose work is proportional to its size, unless it has no weak scaling."""

    operations: tuple[str, str]
    size: int
    options: Callable[[int], list[str]]
    grows: bool = True


def suites_of(case: Case) -> dict[str, Suite]:
    step = ["--step", "--grid=O320", "--truncation=319", "--layout=packed-by-level", "--ownership=equal-regions"]
    convolution = ["--suite=convolution", "--grid=gauss:360x720", "--truncation=179"]
    layers = ["--suite=linear", "--samples=512", "--features=1024"]
    return {
        "transform": Suite(
            ("analysis", "synthesis"), case.fields, lambda size: program.case_options(replace(case, fields=size))
        ),
        "step": Suite(("analysis", "synthesis"), 137, lambda size: [*step, f"--fields={size}"]),
        "convolution": Suite(
            ("spectral_forward", "spectral_backward"), 128, lambda size: [*convolution, f"--fields={size}"], False
        ),
        "layers": Suite(("column_forward", "column_backward"), 32768, lambda size: [*layers, f"--hidden={size}"]),
    }


@dataclass(frozen=True)
class Setting:
    ranks: int
    mesh: str | None = None
    """Without one, Tesseral chooses."""
    threads: int = 1

    def cores(self) -> int:
        return self.ranks * self.threads


def parse_setting(typed: str) -> Setting:
    sizes = [int(size) for size in typed.lower().split("x")]
    if len(sizes) > 3 or min(sizes) < 1:
        raise ValueError(typed)
    return Setting(sizes[0]) if len(sizes) == 1 else Setting(sizes[0] * sizes[1], "{}x{}".format(*sizes), *sizes[2:])


def default_settings(cores: int) -> list[Setting]:
    """For each power of two: threads alone, and ranks alone."""
    powers = (2**power for power in range(1, cores.bit_length()))
    return [setting for count in powers for setting in (Setting(1, threads=count), Setting(count))]


@dataclass
class Run:
    """The milliseconds are the sum of a suite's two operations."""

    name: str
    cores: int
    size: int
    oversubscribed: bool
    total: float
    by_rank: dict[str, list[float]]
    """For each stage."""
    link: float
    """The bytes through the busiest link over its rate, if the cluster is simulated."""

    def imbalance(self) -> float:
        work = [sum(times) for times in zip(*(self.by_rank[stage] for stage in STAGES if stage != "messages"))]
        return max(work) / statistics.mean(work)


@dataclass
class Row:
    suite: str
    scaling: str
    run: Run
    ideal: float
    """The serial time for the run's size, over the cores."""
    floor: float


def run_once(suite: Suite, size: int, setting: Setting, arguments: argparse.Namespace) -> Run:
    options = [*suite.options(size), f"--threads={setting.threads}", f"--repeats={arguments.repeats}"]
    options += [f"--mesh={setting.mesh}"] if setting.mesh else []
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": str(setting.threads)}
    if arguments.simulate:
        process = program.start_simulated(arguments.simulate, setting.ranks, options)
    else:
        launcher = shlex.split(arguments.launcher.format(ranks=setting.ranks, threads=setting.threads))
        process = program.start_bench(options, launcher, environment)
    report = program.finish_bench(process, setting.ranks)
    details = [report["details"][name] for name in suite.operations]
    by_rank = {
        stage: [1e-3 * sum(us) for us in zip(*(one["by_rank"][f"{part}_us"] for one in details for part in parts))]
        for stage, parts in STAGES.items()
    }
    link = 0.0
    if arguments.simulate:
        cluster = json.loads(arguments.simulate.read_bytes())
        count = cluster["ranks_per_node"]
        for sent in (one["bytes_between_nodes"] for one in details):
            busiest = max(sum(sent[first : first + count]) for first in range(0, len(sent), count))
            link += 1e-6 * busiest / cluster["link_gb_s"]
    name = report.get("mesh", str(setting.ranks)) + (f", {setting.threads} threads" if setting.threads > 1 else "")
    total = sum(report[f"{operation}_ms"] for operation in suite.operations)
    return Run(name, setting.cores(), size, report["oversubscribed"], total, by_rank, link)


def sweep(name: str, suite: Suite, settings: list[Setting], arguments: argparse.Namespace) -> list[Row]:
    """In weak scaling the size grows with the cores, up to the suite's own or to one for two cores."""
    most = max(setting.cores() for setting in settings)
    plans = [("strong", suite.size, setting) for setting in settings]
    if suite.grows:
        largest = max(suite.size, most // 2)
        plans += [("weak", -(-largest * setting.cores() // most), setting) for setting in settings]
    wanted = list(dict.fromkeys(plan[1:] for plan in plans))
    rounds = [[run_once(suite, *one, arguments) for one in wanted] for _ in range(arguments.rounds)]
    medians = [sorted(tries, key=lambda run: run.total)[(len(tries) - 1) // 2] for tries in zip(*rounds)]
    rows = []
    for scaling, size, setting in plans:
        run = medians[wanted.index((size, setting))]
        ideal = medians[0].total * size / suite.size / run.cores
        rows.append(Row(name, scaling, run, ideal, max(ideal, run.link)))
    return rows


def table(rows: list[Row]) -> str:
    heads = ["Suite", "Scaling", "Mesh", "Size", "Time, ms", "Floor, ms", "Efficiency", "Slowest rank over the mean"]
    lines = [f"| {' | '.join([*heads, *STAGES])} |", "|---" * (len(heads) + len(STAGES)) + "|"]
    for row in rows:
        run = row.run
        efficiency = "oversubscribed" if run.oversubscribed else f"{row.ideal / run.total:.0%}"
        cells = [row.suite, row.scaling, run.name, str(run.size), f"{run.total:.4g}", f"{row.floor:.4g}", efficiency]
        means = (f"{statistics.mean(run.by_rank[stage]):.3g}" for stage in STAGES)
        lines.append(f"| {' | '.join([*cells, f'{run.imbalance():.2f}', *means])} |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", type=parse_setting, metavar="RANKS|HxW[xTHREADS]", help="after 1 rank")
    parser.add_argument("--suites", nargs="+", choices=suites_of(CASES["reference"]))
    parser.add_argument("--case", choices=CASES, default="reference", help="of the suite transform")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--launcher",
        default="mpirun -n {ranks} --bind-to none",
        help="such as 'srun -n {ranks} -c {threads}' [%(default)s]",
    )
    where.add_argument(
        "--simulate", nargs="?", type=Path, const=program.CLUSTER, metavar="CLUSTER.json", help="run under SimGrid"
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=1, metavar="N")
    parser.add_argument("--repeats", type=int, choices=range(1, 100), default=3, metavar="N", help="calls in a round")
    parser.add_argument("--out", type=Path, default=program.BUILD / "scaling", metavar="FOLDER")
    arguments = parser.parse_args()
    for name in program.SLOW_BLAS_VARIABLES:
        os.environ.pop(name, None)

    usual = [*map(Setting, SIMULATED_RANKS)] if arguments.simulate else default_settings(len(os.sched_getaffinity(0)))
    settings = list(dict.fromkeys([Setting(1), *(arguments.settings or usual)]))
    suites = suites_of(CASES[arguments.case])
    try:
        rows = [row for name in arguments.suites or suites for row in sweep(name, suites[name], settings, arguments)]
    except RuntimeError as error:
        parser.exit(1, f"{error}\n")
    title = f"{'Simulated' if arguments.simulate else 'Measured'} on {processor()}, in float32"
    print(f"{title}. The stages are the ranks' mean milliseconds.\n\n{table(rows)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    records = [asdict(row) for row in rows]
    (arguments.out / "scaling.json").write_text(json.dumps({"title": title, "rows": records}))
    plot(title, records, arguments.out / "scaling.svg")
    print(f"\nWrote scaling.json and scaling.svg in {arguments.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
