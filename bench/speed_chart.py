"""Draws the README's chart: the reference case beside the peers, from the JSON of compare.py and from docs/cuda.md."""

import argparse
import json
import re
import statistics
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from cases import DIRECTIONS

GPU_PAGE = Path(__file__).resolve().parent.parent / "docs" / "cuda.md"


def on_cpu(runs: list[dict[str, Any]], dtype: str) -> dict[str, float]:
    """Each library's best analysis plus its best synthesis. Its float64 stands in for a missing or slower one."""
    own = [run for run in runs if run["case"] == "reference" and run["dtype"] in (dtype, "f64")]
    return {
        library: sum(
            min(statistics.median(run["ms"][way]) for run in own if run["library"] == library) for way in DIRECTIONS
        )
        for library in dict.fromkeys(run["library"] for run in own)
    }


def on_gpu() -> dict[str, float]:
    table = GPU_PAGE.read_text().split("## Speed")[1].split("## ")[0]
    rows = re.findall(r"\| ([^|]+) \| ([\d.]+) \| ([\d.]+) \|", table)
    return {library: float(analysis) + float(synthesis) for library, analysis, synthesis in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, metavar="FILE.json")
    parser.add_argument("chart", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    runs = json.loads(arguments.times.read_text())["runs"]
    titles = {
        "One CPU core, float64": on_cpu(runs, "f64"),
        "One CPU core, float32 (SHTns: float64)": on_cpu(runs, "f32"),
        "H200, float32, an earlier back end": on_gpu(),
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9})
    figure, panels = plt.subplots(
        len(titles), figsize=(7.5, 5), height_ratios=[*map(len, titles.values())], layout="constrained"
    )
    for panel, (title, times) in zip(panels, titles.items()):
        libraries = sorted(times, key=times.__getitem__, reverse=True)
        colours = ["#0072b2" if library.startswith("Tesseral") else "#aaaaaa" for library in libraries]
        panel.bar_label(
            panel.barh(libraries, [times[name] for name in libraries], color=colours),
            fmt=lambda ms: f"{ms:.{0 if ms > 20 else 2}f} ms",
            padding=3,
        )
        panel.set_title(title, loc="left", fontsize=9, fontweight="bold")
        panel.set_xticks([])
        panel.margins(x=0.12)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Analysis and synthesis of 8 fields of 721 x 1440 at T719. Shorter is faster.")
    figure.savefig(arguments.chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
