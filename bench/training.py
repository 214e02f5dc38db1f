"""Times a training step of torch-harmonics's own neural operator on one core, with the patch and without it."""

import argparse
import os
import statistics
import sys
import time
from typing import Any

from cases import processor
from compare import use_one_thread
from program import BUILD

SHAPE = (256, 512)


class Stopwatch:
    """The seconds that some modules spend in their forward and backward passes."""

    def __init__(self, modules: list[Any]) -> None:
        self.seconds = 0.0
        for module in modules:
            module.register_forward_pre_hook(self._start)
            module.register_forward_hook(self._stop)
            module.register_full_backward_pre_hook(self._start)
            module.register_full_backward_hook(self._stop)

    def _start(self, *_: Any) -> None:
        self._started = time.perf_counter()

    def _stop(self, *_: Any) -> None:
        self.seconds += time.perf_counter() - self._started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=32)
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 3], help="the grid over the inner layers' grid")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N")
    arguments = parser.parse_args()
    use_one_thread()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.path.insert(0, str(BUILD / "python"))
    import torch
    from torch_harmonics.examples.models import SphericalFourierNeuralOperator

    import tesseral.torch

    def prepare(scale: int) -> tuple[Any, Any, Stopwatch]:
        torch.manual_seed(0)
        model = SphericalFourierNeuralOperator(SHAPE, scale_factor=scale, embed_dim=arguments.channels)
        transforms = [module for module in model.modules() if type(module).__name__.endswith("SHT")]
        return model, torch.optim.Adam(model.parameters()), Stopwatch(transforms)

    def step(model: Any, optimizer: Any, stopwatch: Stopwatch) -> tuple[float, float, float]:
        stopwatch.seconds, start = 0.0, time.perf_counter()
        optimizer.zero_grad()
        loss = (model(x) - target).square().mean()
        loss.backward()
        optimizer.step()
        return time.perf_counter() - start, stopwatch.seconds, loss.item()

    x, target = torch.randn(2, 1, 3, *SHAPE)
    print(f"{processor()}. One sample of {SHAPE[0]} x {SHAPE[1]}, {arguments.channels} channels, 4 layers.\n")
    print("| Scale factor | torch-harmonics, ms | Transforms' share | Patched, ms | Transforms' share | Speed-up |")
    print("|---" * 6 + "|")
    for scale in arguments.scales:
        runs = [prepare(scale)]
        tesseral.torch.patch_torch_harmonics()
        runs.append(prepare(scale))
        tesseral.torch.unpatch_torch_harmonics()
        rounds = [[step(*run) for run in runs] for _ in range(1 + arguments.rounds)][1:]
        if any(abs(ours[2] / theirs[2] - 1) > 1e-3 for theirs, ours in rounds):
            raise RuntimeError("the patched model's losses differ")
        medians = [[statistics.median(one[index][part] for one in rounds) for part in (0, 1)] for index in (0, 1)]
        cells = " | ".join(f"{1e3 * whole:.0f} | {transforms / whole:.0%}" for whole, transforms in medians)
        print(f"| {scale} | {cells} | {medians[0][0] / medians[1][0]:.2f} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
