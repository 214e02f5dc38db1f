"""Summarizes scaling_model.cpp and collective_model.cpp, which count costs on meshes larger than the machine."""

import json
import math
import subprocess
from typing import Any

from program import BUILD, Report


def predict(*options: str) -> Report:
    model: Report = json.loads(subprocess.check_output([BUILD / "bench" / "scaling_model", *options]))
    return model


def most(mesh: Report, cost: str) -> Any:
    return max(rank[cost] for rank in mesh["ranks"])


def total(mesh: Report, cost: str) -> Any:
    return sum(rank[cost] for rank in mesh["ranks"])


def table(model: Report) -> str:
    assumed = model["assumed"]
    lines = [
        f"A model, not a measurement: {model['case']}. It assumes {assumed['latency_us']:g} µs a message, and for a "
        f"rank {assumed['network_gb_s']:g} GB/s, {assumed['legendre_gflops']:g} GFLOP/s in the Legendre sums and "
        f"{assumed['fft_gflops']:g} in the FFTs. Figures are the largest of any rank.\n",
        "| Ranks | GFLOP | Legendre work over the mean | MB sent | All bytes over four dense transposes | Messages "
        "| Memory, MB | Schedule, ms | Predicted, ms |",
        "|---" * 9 + "|",
    ]
    for mesh in model["meshes"]:
        ranks = len(mesh["ranks"])
        cells = [
            str(ranks),
            f"{max(rank['legendre_flops'] + rank['fft_flops'] for rank in mesh['ranks']) / 1e9:.3g}",
            f"{most(mesh, 'legendre_flops') * ranks / total(mesh, 'legendre_flops'):.2f}",
            f"{most(mesh, 'bytes_sent') / 1e6:.3g}",
            f"{total(mesh, 'bytes_sent') / mesh['dense_transpose_bytes']:.0%}",
            str(most(mesh, "messages_sent")),
            f"{(most(mesh, 'workspace_bytes') + mesh['first_rank_table_bytes']) / 1e6:.3g}",
            f"{1e3 * mesh['schedule_s']:.1f}",
            f"{most(mesh, 'predicted_ms'):.1f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def step_table() -> str:
    model = predict("--step=1280")
    lines = [
        f"The same model for {model['case']}.\n",
        "| Ranks | GFLOP | MB sent | Messages | Memory, MB | Schedule, ms | Predicted, ms |",
        "|---" * 7 + "|",
    ]
    for mesh in model["meshes"]:
        cells = [
            str(math.prod(mesh["mesh"])),
            f"{max(rank['legendre_flops'] + rank['fft_flops'] for rank in mesh['ranks']) / 1e9:.3g}",
            f"{most(mesh, 'bytes_sent') / 1e6:.0f}",
            str(most(mesh, "messages_sent")),
            f"{(most(mesh, 'workspace_bytes') + mesh['first_rank_table_bytes']) / 1e6:.0f}",
            f"{1e3 * mesh['schedule_s']:.1f}",
            f"{most(mesh, 'predicted_ms'):.0f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def collective_table(assumed: Report) -> str:
    rank_counts, sizes = (4, 64, 1024, 4096), {2**14: "16 KiB", 2**24: "16 MiB"}
    rows: dict[str, list[str]] = {}
    for ranks in rank_counts:
        output = subprocess.check_output([BUILD / "bench" / "collective_model", *map(str, (ranks, *sizes))])
        for run in map(json.loads, output.splitlines()):
            messages, sent = max(run["messages_sent"]), max(run["bytes_sent"])
            ms = 1e-3 * assumed["latency_us"] * messages + 1e-6 * sent / assumed["network_gb_s"]
            cell = f"{messages}, {sent / run['bytes']:.1f}, {ms:.3g}"
            rows.setdefault(f"{run['name']}, {sizes[run['bytes']]}", []).append(cell)
    lines = [
        "The same for the collectives: a rank's messages, its bytes over the tensor's, and the ms to send them.\n",
        f"| Collective | {' | '.join(f'{ranks} ranks' for ranks in rank_counts)} |",
        "|---" * 5 + "|",
    ]
    return "\n".join(lines + [f"| {title} | {' | '.join(cells)} |" for title, cells in rows.items()])
