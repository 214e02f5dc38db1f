"""Summarizes scaling_model.cpp, which counts each rank's costs on meshes larger than the machine."""

import json
import subprocess
from typing import Any

from program import BUILD, Report


def predict() -> Report:
    model: Report = json.loads(subprocess.check_output([BUILD / "bench" / "scaling_model"]))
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
