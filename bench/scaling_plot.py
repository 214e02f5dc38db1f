"""Draws each suite's strong and weak scaling beside its floor, and the ranks' times by stage in its largest run."""

from pathlib import Path

from program import Report

# What `tesseral bench` calls their parts. Messages include waiting, and the copies that MPI makes.
STAGES = {"FFTs": ("fft",), "sums": ("legendre", "gemm"), "packing": ("pack",), "messages": ("exchange", "check")}


def plot(title: str, rows: list[Report], target: Path) -> None:
    # A cluster may lack it, and the table and the JSON are written by now.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    suites = list(dict.fromkeys(row["suite"] for row in rows))
    figure = Figure(figsize=(max(6, 3 * len(suites)), 8), layout="constrained")
    figure.suptitle(title)
    for suite, panels in zip(suites, figure.subplots(3, len(suites), squeeze=False).T):
        for scaling, panel in zip(("strong", "weak"), panels):
            own = [row for row in rows if (row["suite"], row["scaling"]) == (suite, scaling)]
            if not own:
                panel.set_axis_off()
                continue
            cores = [row["run"]["cores"] for row in own]
            panel.loglog(cores, [row["run"]["total"] for row in own], "o-", label="time")
            panel.loglog(cores, [row["floor"] for row in own], ".:", color="gray", label="floor")
            panel.set(title=f"{suite}, {scaling}", xlabel="cores", ylabel="ms", xticks=cores, xticklabels=cores)
            panel.set_xticks([], minor=True)
            if scaling == "weak":
                panel.set(yscale="linear", ylim=(0, None))
            panel.legend()
        strong = (row for row in rows if (row["suite"], row["scaling"]) == (suite, "strong"))
        largest = max(strong, key=lambda row: row["run"]["cores"])
        times = [[*stage, stage[-1]] for stage in largest["run"]["by_rank"].values()]
        panels[2].stackplot(range(len(times[0])), times, labels=list(STAGES), step="post", rasterized=True)
        panels[2].axhline(largest["floor"], linestyle=":", color="black")
        panels[2].set(title=f"each rank of {largest['run']['name']}", xlabel="rank", ylabel="ms", xmargin=0)
    figure.legend(*panels[2].get_legend_handles_labels(), loc="outside lower center", ncols=len(STAGES))
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(target, metadata={"Date": None, "Creator": None})
