"""Draws the sweep: a panel for each grid and precision, and a cell for each truncation and field count."""

import itertools
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import TwoSlopeNorm


def draw(records: list[dict[str, Any]], path: Path) -> None:
    grids, truncations, fields = (sorted({r[key] for r in records}) for key in ("grid", "truncation", "fields"))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sweep", "font.size": 8})
    figure, panels = plt.subplots(len(grids), 2, figsize=(11, 3.2 * len(grids)), squeeze=False, layout="constrained")
    for panel, (grid, dtype) in zip(panels.flat, itertools.product(grids, ("f32", "f64"))):
        own = [r for r in records if (r["grid"], r["dtype"]) == (grid, dtype)]
        worst = np.full((len(fields), len(truncations)), np.nan)
        for row, column in np.ndindex(worst.shape):
            both = [r["speed_up"] for r in own if (r["fields"], r["truncation"]) == (fields[row], truncations[column])]
            if both:
                worst[row, column] = min(both)
                panel.text(column, row, "\n".join(f"{value:.2f}" for value in both), ha="center", va="center")
        edges = np.arange(len(truncations) + 1) - 0.5, np.arange(len(fields) + 1) - 0.5
        panel.pcolormesh(*edges, np.log2(worst), cmap="RdBu", norm=TwoSlopeNorm(0, -1.5, 5))
        panel.set_xticks(range(len(truncations)), [f"T{truncation}" for truncation in truncations])
        panel.set_yticks(range(len(fields)), fields)
        panel.set_ylabel("fields")
        peers = " and ".join(sorted({r["peer"] for r in own}))
        panel.set_title(f"{grid.capitalize()} grids, float{dtype[1:]}, over {peers}")
    figure.suptitle("Speed-up on one core: analysis above synthesis. Blue is faster than the fastest peer.")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
