"""Times others' PyTorch modules, forward and backward, beside what Tesseral makes of them. A CPU gives one core."""

import argparse
import importlib.util
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from cases import processor
from compare import use_one_thread
from program import BUILD

Step = Callable[[], Any]
"""It returns a result, which must be the same on both sides."""


def compare(title: str, theirs: Step, ours: Step, rounds: int) -> None:
    import torch

    def timed(step: Step) -> tuple[float, Any]:
        start = time.perf_counter()
        result = step().detach()
        if result.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter() - start, result

    seconds = []
    for _ in range(2 + rounds):
        (their_time, expected), (our_time, found) = timed(theirs), timed(ours)
        if not (found - expected).norm() <= 1e-2 * expected.norm():
            raise RuntimeError(f"{title}: the results differ")
        seconds.append((their_time, our_time))
    before, after = (1e3 * statistics.median(side) for side in zip(*seconds[2:]))
    print(f"| {title} | {before:.2f} | {after:.2f} | {before / after:.2f} |", flush=True)


def there_and_back(function: Callable[[Any], Any], x: Any, *parameters: Any) -> Step:
    import torch

    gradient = torch.randn_like(function(x), generator=torch.Generator(x.device).manual_seed(1))
    return lambda: torch.autograd.grad(function(x), (x, *parameters), gradient)[0]


def kept_bytes(function: Callable[[], Any], *held_anyway: Any) -> int:
    """What autograd keeps for the backward pass, besides those tensors."""
    import torch

    storages = {}

    def note(tensor: Any) -> Any:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        function()
    return sum(storages.values()) - sum(storages.get(x.untyped_storage().data_ptr(), 0) for x in held_anyway)


def time_operator(options: argparse.Namespace) -> str:
    """Beside torch-harmonics's einsum between Tesseral's transforms."""
    import torch
    import torch_harmonics

    import tesseral.torch as tt

    shape, channels = options.shape or (120, 240), options.channels or 128
    grids = {"grid_in": "legendre-gauss", "grid_out": "legendre-gauss"}
    patched = torch_harmonics.SpectralConvS2(shape, shape, channels, channels, **grids)
    own = tt.SpectralConv(patched.sht, patched.isht, channels, channels)
    own.load_full_state_dict({"weight": torch.view_as_real(patched.weight.permute(3, 0, 1, 2))})
    x = torch.randn(1, channels, *shape, requires_grad=True)

    def with_einsum(x: Any) -> Any:
        return patched.isht(
            torch.einsum("bgixy,giox->bgoxy", patched.sht(x)[:, None], patched.weight)[:, 0].contiguous()
        )

    theirs, case = there_and_back(with_einsum, x, patched.weight), f"{channels} channels on {shape[0]} x {shape[1]}"
    compare(f"SpectralConv, {case}", theirs, there_and_back(own, x, own.weight), options.rounds)
    compare(f"SpectralConvS2, {case}", theirs, there_and_back(patched, x, patched.weight), options.rounds)
    before, after = (kept_bytes(lambda f=f: f(x), x, patched.weight) / 1e6 for f in (with_einsum, patched))  # type: ignore[misc]
    return f"For the backward pass, the einsum keeps {before:.1f} MB and the convolution {after:.1f} MB."


def training_step(options: argparse.Namespace) -> Step:
    import torch
    from torch_harmonics.examples.models import SphericalFourierNeuralOperator

    torch.manual_seed(0)
    shape = tuple(options.shape or (180, 360))
    model = SphericalFourierNeuralOperator(shape, scale_factor=options.scale, embed_dim=options.channels or 64)
    optimizer = torch.optim.Adam(model.to(options.device).parameters())
    x, target = torch.randn(2, 1, 3, *shape)

    def step() -> Any:
        optimizer.zero_grad()
        loss = (model(x) - target).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return step


def anemoi_step() -> Step:
    import torch
    from anemoi.models.layers.spectral_transforms import OctahedralSHT

    torch.manual_seed(0)
    sht = OctahedralSHT(192).to(torch.get_default_device())
    return there_and_back(sht, torch.randn(1, 1, 1, sht._sht.n_grid_points, 32, requires_grad=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, help="128 for the convolution, and 64 for the neural operator")
    parser.add_argument("--shape", type=int, nargs=2, help="120 240 for the one, and 180 360 for the other")
    parser.add_argument("--scale", type=int, default=1, help="the neural operator's grid over that of its inner layers")
    parser.add_argument("--device", default="cpu", help="with cuda, TF32 is on for both sides")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=7, metavar="N")
    options = parser.parse_args()
    use_one_thread()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.path.append(str(BUILD / "python"))
    import torch

    import tesseral.torch as tt

    torch.set_default_device(options.device)
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    print(f"{processor() if options.device == 'cpu' else torch.cuda.get_device_name()}.\n")
    print("| Case | Before, ms | With Tesseral, ms | Speed-up |\n" + "|---" * 4 + "|")
    unpatched = training_step(options)
    tt.patch_torch_harmonics()
    remarks = [time_operator(options)]
    compare("A training step of torch-harmonics's SFNO", unpatched, training_step(options), options.rounds)
    if importlib.util.find_spec("anemoi") is None:
        remarks.append("anemoi-models is not installed.")
    else:
        unpatched = anemoi_step()
        tt.patch_anemoi()
        compare("anemoi's transform, 32 variables on O96", unpatched, anemoi_step(), options.rounds)
    print("", *remarks, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
