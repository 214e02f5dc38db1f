"""Sweeps meshes and threads for strong and weak scaling, and writes a table, JSON and a plot."""

import argparse
import json
import os
import shlex
import statistics
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import prediction
import program
from cases import CASES, processor
from scaling_plot import PARTS, plot

SUITES = {"transform": ("analysis", "synthesis"), "layers": ("column_forward", "column_backward")}
SAMPLES = 4096
HIDDEN = 4096


@dataclass(frozen=True)
class Setting:
    height: int
    width: int
    threads: int

    def cores(self) -> int:
        return self.height * self.width * self.threads

    def __str__(self) -> str:
        return f"{self.height}x{self.width}" + (f", {self.threads} threads" if self.threads > 1 else "")


@dataclass
class Row:
    """The milliseconds are the sum of a suite's two operations."""

    suite: str
    scaling: str
    setting: str
    cores: int
    oversubscribed: bool
    total: float
    compute: float
    packing: float
    waiting: float
    speed_up: float | None = None


def parse_setting(typed: str) -> Setting:
    sizes = [int(size) for size in typed.lower().split("x")]
    if len(sizes) not in (2, 3) or min(sizes) < 1:
        raise ValueError(typed)
    return Setting(*[*sizes, 1][:3])


def default_settings(cores: int) -> list[Setting]:
    """For each power of two: threads alone, and the two meshes nearest to a square."""
    settings = []
    for power in range(1, cores.bit_length()):
        long, short = 2 ** (power - power // 2), 2 ** (power // 2)
        settings += [Setting(1, 1, 2**power), Setting(long, short, 1), Setting(short, long, 1)]
    return list(dict.fromkeys(settings))


def run(suite: str, scaling: str, setting: Setting, arguments: argparse.Namespace) -> Row:
    """Weak scaling grows the fields, or the layer's width, with the cores."""
    growth = setting.cores() if scaling == "weak" else 1
    case = CASES[arguments.case]
    if suite == "transform":
        options = program.case_options(replace(case, fields=case.fields * growth))
    else:
        options = ["--suite=linear", f"--samples={SAMPLES}", f"--hidden={HIDDEN * growth}"]
    ranks = setting.height * setting.width
    options += [f"--mesh={setting.height}x{setting.width}", f"--threads={setting.threads}"]
    launcher = shlex.split(arguments.launcher.format(ranks=ranks, threads=setting.threads))
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": str(setting.threads)}
    process = program.start_bench([*options, f"--repeats={arguments.repeats}"], launcher, environment)
    report = program.finish_bench(process, ranks)

    def summed(*stages: str) -> float:
        return float(sum(report["details"][name][f"{stage}_ms"] for name in SUITES[suite] for stage in stages))

    total = sum(report[f"{name}_ms"] for name in SUITES[suite])
    parts = summed("fft", "legendre", "gemm"), summed("pack"), summed("exchange", "check")
    return Row(suite, scaling, str(setting), setting.cores(), report["oversubscribed"], total, *parts)


def sweep(suite: str, scaling: str, settings: list[Setting], arguments: argparse.Namespace) -> list[Row]:
    rounds = [[run(suite, scaling, setting, arguments) for setting in settings] for _ in range(arguments.rounds)]
    rows = []
    for tries in zip(*rounds):
        middle = statistics.median_low(row.total for row in tries)
        rows.append(next(row for row in tries if row.total == middle))
    for row in rows:
        if not row.oversubscribed:
            row.speed_up = rows[0].total / row.total * (row.cores if scaling == "weak" else 1)
    return rows


def table(rows: list[Row]) -> str:
    lines = ["| Suite | Scaling | Mesh | Total, ms | Compute | Packing | Waiting | Speed-up |", "|---" * 8 + "|"]
    for row in rows:
        times = " | ".join(f"{getattr(row, part):.1f}" for part in ("total", *PARTS))
        gain = "oversubscribed" if row.speed_up is None else f"{row.speed_up:.2f}"
        lines.append(f"| {row.suite} | {row.scaling} | {row.setting} | {times} | {gain} |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", type=parse_setting, metavar="HxW[xTHREADS]", help="after 1x1")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--case", choices=CASES, default="model")
    parser.add_argument(
        "--launcher",
        default="mpirun -n {ranks} --bind-to none",
        help="such as 'srun -n {ranks} -c {threads}' [%(default)s]",
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    parser.add_argument("--repeats", type=int, choices=range(1, 100), default=3, metavar="N", help="calls in a round")
    parser.add_argument("--out", type=Path, default=program.BUILD / "scaling", metavar="FOLDER")
    arguments = parser.parse_args()
    for name in program.SLOW_BLAS_VARIABLES:
        os.environ.pop(name, None)

    wanted = arguments.settings or default_settings(len(os.sched_getaffinity(0)))
    settings = list(dict.fromkeys([Setting(1, 1, 1), *wanted]))
    rows = [
        row
        for suite in arguments.suites
        for scaling in ("strong", "weak")
        for row in sweep(suite, scaling, settings, arguments)
    ]
    model = prediction.predict()
    print(f"Measured on {processor()}. {CASES[arguments.case]}, float32.\n\n{table(rows)}\n\n{prediction.table(model)}")
    print(f"\n{prediction.step_table()}\n\n{prediction.collective_table(model['assumed'])}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    measured = [asdict(row) for row in rows]
    results = {"processor": processor(), "measured": measured, "model": model}
    (arguments.out / "scaling.json").write_text(json.dumps(results))
    plot(measured, model, arguments.out / "scaling.svg")
    print(f"\nWrote scaling.json and scaling.svg in {arguments.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
