"""Draws the measured sweeps as stacked bars, beside the model's prediction."""

from pathlib import Path

from prediction import most
from program import Report

PARTS = ("compute", "packing", "waiting")


def plot(measured: list[Report], model: Report, target: Path) -> None:
    # A cluster may lack it, and the table and the JSON are written by now.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    sweeps = list(dict.fromkeys((row["suite"], row["scaling"]) for row in measured))
    figure = Figure(figsize=(3 * len(sweeps) + 3, 3.6), layout="constrained")
    *panels, last = figure.subplots(1, len(sweeps) + 1)
    for panel, sweep in zip(panels, sweeps):
        rows = [row for row in measured if (row["suite"], row["scaling"]) == sweep]
        labels = [row["setting"] + ("\n(oversubscribed)" if row["oversubscribed"] else "") for row in rows]
        for index, part in enumerate(PARTS):
            below = [sum(row[lower] for lower in PARTS[:index]) for row in rows]
            panel.bar(labels, [row[part] for row in rows], bottom=below, label=part)
        panel.set(title="{}, {} scaling".format(*sweep), ylabel="ms, measured")
        panel.tick_params(axis="x", labelrotation=30)
    panels[0].legend()
    ranks = [len(mesh["ranks"]) for mesh in model["meshes"]]
    times = [most(mesh, "predicted_ms") for mesh in model["meshes"]]
    last.loglog(ranks, times, "o-", label="predicted")
    last.loglog(ranks, [times[0] * ranks[0] / count for count in ranks], ":", color="gray", label="ideal")
    last.set(title="a model of larger meshes", xlabel="ranks", ylabel="ms, predicted")
    last.legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(target, metadata={"Date": None, "Creator": None})
