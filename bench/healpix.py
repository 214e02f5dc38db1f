"""Times HEALPix transforms beside healpy and ducc0 on one core, in interleaved rounds, and prints a Markdown table."""

import argparse
import os
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from cases import processor, time_calls
from compare import use_one_thread
from program import BUILD

use_one_thread()
sys.path.insert(0, str(BUILD / "python"))

import ducc0  # noqa: E402
import healpy  # noqa: E402
import numpy as np  # noqa: E402

import tesseral as ts  # noqa: E402

Calls = dict[str, Callable[[], Any]]
ITERATIONS = 3
PROMISED_ERRORS = {"float64": 1e-12, "float32": 1e-6}


class Problem:
    """Maps of white spectra, and each library's calls on them. Outputs are reused where a library takes them."""

    def __init__(self, nside: int, truncation: int, maps: int, dtype: str) -> None:
        parts = np.random.default_rng(1).standard_normal((maps, healpy.Alm.getsize(truncation), 2)).astype(dtype)
        parts[:, : truncation + 1, 1] = 0
        self.nside, self.truncation, self.dtype = nside, truncation, dtype
        self.spectra = parts.view(np.result_type(dtype, np.complex64))[..., 0]
        self.maps = self.transform(mode="quadrature").synthesis(self.spectra)
        self.ducc = {**ducc0.healpix.Healpix_Base(nside, "RING").sht_info(), "lmax": truncation, "spin": 0}

    def transform(self, nested: bool = False, **options: Any) -> ts.RealSHT:
        grid = ts.Grid.healpix(self.nside, nested)
        return ts.RealSHT(grid, self.truncation, dtype=self.dtype, layout="packed", threads=1, **options)

    def synthesis(self) -> Calls:
        ours, nested, theirs = (np.ones_like(self.maps) for _ in range(3))
        return {
            "Tesseral": partial(self.transform(mode="quadrature").synthesis, self.spectra, out=ours),
            "nested": partial(self.transform(True, mode="quadrature").synthesis, self.spectra, out=nested),
            "healpy": lambda: [healpy.alm2map(one, self.nside) for one in self.spectra],
            "ducc0": partial(ducc0.sht.synthesis, alm=self.spectra[:, None], map=theirs[:, None], **self.ducc),
        }

    def iterations(self) -> Calls:
        found, step, misfit = (np.ones_like(array)[:, None] for array in (self.spectra, self.spectra, self.maps))
        maps, weight = self.maps[:, None], np.full(4 * self.nside - 1, 4 * np.pi / self.maps.shape[-1])

        def with_ducc() -> Any:
            ducc0.sht.adjoint_synthesis(map=maps, alm=found, ringfactor=weight, **self.ducc)
            for _ in range(ITERATIONS):
                np.subtract(maps, ducc0.sht.synthesis(alm=found, map=misfit, **self.ducc), out=misfit)
                np.add(found, ducc0.sht.adjoint_synthesis(map=misfit, alm=step, ringfactor=weight, **self.ducc), found)
            return found

        return {
            **self.analyses(mode="quadrature", iterations=ITERATIONS),
            "healpy": lambda: [healpy.map2alm(one, self.truncation, iter=ITERATIONS) for one in self.maps],
            "ducc0": with_ducc,
        }

    def fit(self) -> Calls:
        """ducc0 gets the loosest tolerance that meets Tesseral's promise, or that is about as good as its tightest."""
        solve = partial(ducc0.sht.pseudo_analysis, maxiter=99, **self.ducc)
        promised, wanted = PROMISED_ERRORS[self.dtype], self.spectra[0]
        errors = {}
        for epsilon in (promised * 10.0**power for power in range(-3, 4)):
            found = solve(map=self.maps[:1], epsilon=epsilon)[0]
            errors[epsilon] = float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))
        loosest = max(epsilon for epsilon, error in errors.items() if error <= max(promised, 2 * min(errors.values())))
        return {**self.analyses(), "ducc0": lambda: [solve(map=one[None], epsilon=loosest)[0] for one in self.maps]}

    def analyses(self, **options: Any) -> Calls:
        nested = np.ascontiguousarray(self.maps[:, healpy.nest2ring(self.nside, np.arange(self.maps.shape[-1]))])
        return {
            "Tesseral": partial(self.transform(**options).analysis, self.maps, out=np.ones_like(self.spectra)),
            "nested": partial(self.transform(True, **options).analysis, nested, out=np.ones_like(self.spectra)),
        }


def race(calls: Calls, dtype: str, rounds: int) -> dict[str, float]:
    """Median milliseconds. A peer that was called wrongly must not be timed."""
    ours = np.ravel(calls["Tesseral"]())
    for peer in calls.keys() & {"healpy", "ducc0"}:
        error = np.linalg.norm(np.ravel(calls[peer]()) - ours) / np.linalg.norm(ours)
        if not error < (1e-10 if dtype == "float64" else 1e-5):
            raise RuntimeError(f"{peer} differs by {error:.1e}")
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            samples[name] += time_calls(call, 1)
    return {name: statistics.median(times) for name, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nside", type=int, default=256, help="a power of 2")
    parser.add_argument("--maps", type=int, nargs="+", default=[32, 1])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    nside = arguments.nside
    print(f"{processor()}. nside {nside}; T{2 * nside - 1}, and T{2 * nside} for the fit.\n")
    print("| Call | Maps | Precision | Tesseral, ms | Nested, ms | healpy, ms | ducc0, ms | Speed-up |")
    print("|---|---|---|---|---|---|---|---|")
    for title, truncation, calls_of in [
        ("synthesis", 2 * nside - 1, Problem.synthesis),
        ("three iterations", 2 * nside - 1, Problem.iterations),
        ("least-squares fit", 2 * nside, Problem.fit),
    ]:
        for maps in arguments.maps:
            for dtype in PROMISED_ERRORS:
                times = race(calls_of(Problem(nside, truncation, maps, dtype)), dtype, arguments.rounds)
                cells = [
                    f"{times[name]:.1f}" if name in times else "" for name in ("Tesseral", "nested", "healpy", "ducc0")
                ]
                ratio = min(times["ducc0"], times.get("healpy", np.inf)) / times["Tesseral"]
                print(f"| {title} | {maps} | {dtype} | {' | '.join(cells)} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
