"""Times the public calls on one core, each beside its peer or its floor, and prints the worst first.

The sizes are drawn from a seed, so that they are not those that anything was tuned on.
"""

import argparse
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from cases import DIRECTIONS, Case, Contestant, processor, time_calls
from compare import use_one_thread
from program import BUILD

use_one_thread()
sys.path.insert(0, str(BUILD / "python"))

import numpy as np  # noqa: E402
import torch  # noqa: E402

import tesseral as ts  # noqa: E402
import tesseral.torch as tt  # noqa: E402
from peers import shtns_peer, tesseral_c  # noqa: E402

Call = Callable[[], object]
DTYPES = ("float32", "float64")


@dataclass(frozen=True)
class SelfTimed:
    """A call that finds its own best milliseconds."""

    measure: Callable[[], float]


@dataclass(frozen=True)
class Race:
    title: str
    call: Call | SelfTimed
    yardstick: str
    other: Call | SelfTimed


@dataclass(frozen=True)
class Sizes:
    truncation: int
    fields: int
    features: tuple[int, int]
    rows: tuple[int, ...]
    tokens: int

    @staticmethod
    def drawn(draw: random.Random, is_large: bool) -> "Sizes":
        def between(small: tuple[int, int], large: tuple[int, int]) -> int:
            return draw.randint(*(large if is_large else small))

        features = (8 * between((24, 48), (100, 160)), 8 * between((48, 96), (400, 560)))
        rows = (1, draw.randint(2, 12), between((30, 100), (500, 1100)))
        return Sizes(
            between((55, 95), (230, 330)),
            between((6, 12), (25, 45)),
            features,
            rows,
            between((3000, 6000), (28000, 36000)),
        )


def noise(like: Any) -> Any:
    parts = np.random.default_rng(1).standard_normal((*like.shape, 2 if np.iscomplexobj(like) else 1))
    return parts.astype(like.real.dtype).view(like.dtype)[..., 0]


def copy_of(touched_bytes: int) -> Call:
    """A call that reads and writes its array touches it once, as a copy does."""
    source = np.ones(touched_bytes, np.uint8)
    return partial(np.copyto, source.copy(), source)


def reordered(array: Any, slowest_first: tuple[int, ...]) -> Any:
    """The same entries, in another order in memory."""
    return np.ascontiguousarray(array.transpose(slowest_first)).transpose(np.argsort(slowest_first))


def level_last(spectra: Any) -> Any:
    return np.ascontiguousarray(np.moveaxis(spectra.view(spectra.real.dtype), 0, -1))


def transform_of(truncation: int, dtype: str, kind: Any = ts.RealSHT, **options: Any) -> Any:
    return kind(ts.Grid.gauss(truncation + 1, 2 * truncation + 2), truncation, dtype=dtype, **options)


def spectral_races(sizes: Sizes, dtype: str) -> Iterator[Race]:
    forms: list[tuple[str, str, Callable[[Any], Any]]] = [
        ("rectangular", "rectangular", np.copy),
        ("degree fastest", "rectangular", partial(reordered, slowest_first=(0, 2, 1))),
        ("packed", "packed", np.copy),
        ("packed, level last", "packed", level_last),
    ]
    for form, layout, arrange in forms:
        sht, cut = (
            transform_of(degree, dtype, layout=layout) for degree in (sizes.truncation, sizes.truncation * 2 // 3)
        )
        operators, target = ts.SpectralOperators(sht), ts.SpectralOperators(cut)
        a, b, out, small = (arrange(noise(one.make_coefficients(sizes.fields))) for one in (sht, sht, sht, cut))
        triangle = a.nbytes // (2 if layout == "rectangular" else 1)
        by_degree = np.ones(sizes.truncation + 1)
        calls = {
            "laplacian": (partial(operators.laplacian, a, out=out), a.nbytes),
            "scale_by_degree": (partial(operators.scale_by_degree, by_degree, a, out=out), a.nbytes),
            "weighted_norm": (partial(operators.weighted_norm, by_degree, a), triangle),
            "change_truncation": (partial(operators.change_truncation, a, target, out=small), small.nbytes),
            "power_spectrum": (partial(operators.power_spectrum, a), triangle),
            "cross_spectrum": (partial(operators.cross_spectrum, a, b), 2 * triangle),
            "kinetic_energy_spectrum": (partial(operators.kinetic_energy_spectrum, a, b), 2 * triangle),
            "norm": (partial(operators.norm, a), triangle),
        }
        if arrange is np.copy:
            calls["scatter"] = partial(sht.coefficient_layout.scatter, a, out=out), a.nbytes
            calls["gather"] = partial(sht.coefficient_layout.gather, a, out=out), a.nbytes
        for name, (call, touched) in calls.items():
            yield Race(f"{name}, {form}", call, "a copy", copy_of(touched))


def order_races(sizes: Sizes, dtype: str) -> Iterator[Race]:
    sht = transform_of(sizes.truncation, dtype)
    x, a = noise(sht.make_grid(sizes.fields)), noise(sht.make_coefficients(sizes.fields))
    orders = {
        "latitude fastest": (reordered(x, (0, 2, 1)), a),
        "grid's field fastest": (reordered(x, (1, 2, 0)), a),
        "degree fastest": (x, reordered(a, (0, 2, 1))),
        "spectra's field fastest": (x, reordered(a, (1, 2, 0))),
    }
    for order, (grid, spectra) in orders.items():
        yield Race(
            f"analysis, {order}",
            partial(sht.analysis, grid, out=spectra),
            "plain arrays",
            partial(sht.analysis, x, out=a),
        )
        yield Race(
            f"synthesis, {order}",
            partial(sht.synthesis, spectra, out=grid),
            "plain arrays",
            partial(sht.synthesis, a, out=x),
        )
    fast = transform_of(sizes.truncation, dtype, legendre="butterfly")
    yield Race("analysis, butterfly", partial(fast.analysis, x, out=a), "direct sums", partial(sht.analysis, x, out=a))
    yield Race(
        "synthesis, butterfly", partial(fast.synthesis, a, out=x), "direct sums", partial(sht.synthesis, a, out=x)
    )


def best_of(contestants: list[Contestant], direction: str) -> SelfTimed:
    return SelfTimed(lambda: min(min(one.measure(4)[direction]) for one in contestants))


def peer_races(sizes: Sizes, dtype: str) -> Iterator[Race]:
    """SHTns has only float64, and its FFTs are slow unless a ring's length is smooth."""
    rings = next(count for count in (64, 80, 96, 240, 256, 288, 320, 384) if count > sizes.truncation)
    for fields in (1, sizes.fields):
        case = Case("", fields, "gauss", rings, 2 * rings, sizes.truncation, sizes.truncation)
        ours, theirs = [tesseral_c.contestant(case, dtype.replace("loat", ""))], shtns_peer.contestants(case)
        for direction in DIRECTIONS:
            title = f"{direction} from C" + (", of one field" if fields == 1 else "")
            yield Race(title, best_of(ours, direction), "SHTns", best_of(theirs, direction))


def interface_races(sizes: Sizes, dtype: str) -> Iterator[Race]:
    rings = sizes.truncation + 1
    case = Case("", sizes.fields, "gauss", rings, 2 * rings, sizes.truncation, sizes.truncation)
    from_c = [tesseral_c.contestant(case, dtype.replace("loat", ""))]
    sht = transform_of(sizes.truncation, dtype)
    x, a = noise(sht.make_grid(sizes.fields)), noise(sht.make_coefficients(sizes.fields))
    modules = (kind(rings, 2 * rings, rings, rings, "legendre-gauss") for kind in (tt.RealSHT, tt.InverseRealSHT))
    for direction, source, module in zip(DIRECTIONS, (x, a), modules):
        for name, call in {
            "NumPy": partial(getattr(sht, direction), source),
            "PyTorch": partial(module, torch.from_numpy(source)),
        }.items():
            yield Race(f"{direction} from {name}, into a new array", call, "C", best_of(from_c, direction))
    if dtype != "float64":
        return

    def from_fortran(name: str) -> float:
        command = [str(BUILD / "bench/fortran_calls"), str(sizes.truncation), str(sizes.fields)]
        words = subprocess.check_output(command, text=True).split()
        return float(words[words.index(name) + 1])

    operators = ts.SpectralOperators(sht)
    yardsticks: dict[str, tuple[str, Call | SelfTimed]] = {
        **{direction: ("C", best_of(from_c, direction)) for direction in DIRECTIONS},
        "laplacian": ("NumPy", partial(operators.laplacian, a, out=a.copy())),
        "power_spectrum": ("NumPy", partial(operators.power_spectrum, a)),
    }
    for name, yardstick in yardsticks.items():
        yield Race(f"{name} from Fortran", SelfTimed(partial(from_fortran, name)), *yardstick)


def other_transform_races(sizes: Sizes, dtype: str) -> Iterator[Race]:
    """Each stands beside the analysis or the synthesis of as many scalar fields as it has grid arrays."""
    sht, winds, model = (
        transform_of(sizes.truncation, dtype, kind) for kind in (ts.RealSHT, ts.VectorSHT, ts.ModelSHT)
    )
    x, a = noise(sht.make_grid(2, sizes.fields)), noise(sht.make_coefficients(2, sizes.fields))
    y, b = x.copy(), a.copy()
    to_spectra = {
        "adjoint_synthesis": partial(sht.adjoint_synthesis, x, out=b),
        "analysis of winds": partial(winds.analysis, *x, out=tuple(b)),
        "adjoint_synthesis of winds": partial(winds.adjoint_synthesis, *x, out=tuple(b)),
        "adjoint_horizontal_gradient": partial(winds.adjoint_horizontal_gradient, *x, out=b[0]),
        "analysis of a step": partial(model.analysis, [ts.Winds(*b, *x)]),
    }
    to_grid = {
        "adjoint_analysis": partial(sht.adjoint_analysis, a, out=y),
        "synthesis of winds": partial(winds.synthesis, *a, out=tuple(y)),
        "adjoint_analysis of winds": partial(winds.adjoint_analysis, *a, out=tuple(y)),
        "horizontal_gradient": partial(winds.horizontal_gradient, a[0], out=tuple(y)),
        "synthesis of a step": partial(model.synthesis, [ts.Winds(*a, *y)]),
    }
    for calls, plain in ((to_spectra, partial(sht.analysis, x, out=b)), (to_grid, partial(sht.synthesis, a, out=y))):
        for name, call in calls.items():
            yield Race(name, call, "scalars", plain)
    moves = {name: getattr(sht.grid_layout, name) for name in ("scatter", "gather")}
    for name, move in {**moves, "all_reduce": partial(ts.collectives.all_reduce, ts.Group())}.items():
        yield Race(f"{name} of grids", partial(move, x, out=y), "a copy", copy_of(x.nbytes))


def there_and_back(forward: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor, *parameters: torch.Tensor) -> Call:
    gradient = torch.ones_like(forward(x))
    return lambda: torch.autograd.grad(forward(x), [x, *parameters], gradient)


def torch_races(sizes: Sizes, dtype_name: str) -> Iterator[Race]:
    dtype = getattr(torch, dtype_name)
    ours, theirs = (
        tt.ColumnParallelLinear(*sizes.features, group=ts.Group(), dtype=dtype),
        torch.nn.Linear(*sizes.features, dtype=dtype),
    )
    for rows in sizes.rows:
        x = torch.randn(rows, sizes.features[0], dtype=dtype, requires_grad=True)
        title = "a layer, {} x {} to {}".format(rows, *sizes.features)
        yield Race(title, partial(torch.no_grad()(ours), x), "PyTorch", partial(torch.no_grad()(theirs), x))
        passes = (there_and_back(layer, x, *layer.parameters()) for layer in (ours, theirs))
        yield Race(f"{title}, and back", next(passes), "PyTorch", next(passes))
    head = tt.ParallelLMHead(8, sizes.tokens, group=ts.Group(), dtype=dtype)
    logits = torch.randn(sizes.rows[-1] // 4, sizes.tokens, dtype=dtype, requires_grad=True)
    targets = torch.randint(sizes.tokens, logits.shape[:1])
    losses = (
        there_and_back(partial(lambda loss, given: loss(given, targets).mean(), loss), logits)
        for loss in (head.cross_entropy, torch.nn.functional.cross_entropy)
    )
    yield Race(
        "argmax, {} x {}".format(*logits.shape), partial(head.argmax, logits), "PyTorch", partial(logits.argmax, -1)
    )
    yield Race("cross_entropy, {} x {}, and back".format(*logits.shape), next(losses), "PyTorch", next(losses))


def timed(race: Race, rounds: int) -> tuple[float, float]:
    """The best milliseconds of each, over interleaved rounds."""

    def best(call: Call | SelfTimed) -> float:
        return call.measure() if isinstance(call, SelfTimed) else min(time_calls(call, 2))

    samples = [[best(call) for call in (race.call, race.other)] for _ in range(rounds)]
    return min(ours for ours, _ in samples), min(other for _, other in samples)


def main() -> None:
    parts = {
        "peer": (peer_races, DTYPES),
        "interfaces": (interface_races, DTYPES),
        "transforms": (other_transform_races, DTYPES),
        "operators": (spectral_races, DTYPES),
        "orders": (order_races, DTYPES),
        "layers": (torch_races, ("float32", "bfloat16")),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=2, metavar="N")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    draw = random.Random(arguments.seed)
    lines = []
    for sizes in (Sizes.drawn(draw, False), Sizes.drawn(draw, True)):
        for part in arguments.only:
            races_of, dtypes = parts[part]
            size = "" if part == "layers" else f"{sizes.fields} x T{sizes.truncation}, "
            for dtype in dtypes:
                for race in races_of(sizes, dtype):
                    ours, other = timed(race, arguments.rounds)
                    lines.append(
                        (
                            ours / other,
                            f"| {race.title} | {size}{dtype} | {ours:.3g} | {race.yardstick} | {other:.3g} |",
                        )
                    )
    print(f"{processor()}. Seed {arguments.seed}.\n\n| Call | Case | ms | Beside | ms | Ratio |\n{'|---' * 6}|")
    for ratio, line in sorted(lines, reverse=True):
        print(f"{line} {ratio:.2f} |")


if __name__ == "__main__":
    main()
