"""Times a whole step of dinosaur's primitive equations in float32 on one core, with each class of transforms."""

import argparse
import os
import statistics
import sys
from functools import partial
from typing import Any

from cases import processor, time_calls
from compare import use_one_thread
from program import BUILD

use_one_thread()
# XLA sizes its pool of threads by this.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
sys.path.insert(0, str(BUILD / "python"))

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
from dinosaur import spherical_harmonic  # noqa: E402

from baroclinic_wave import wave  # noqa: E402
from tesseral.jax import dinosaur as ours  # noqa: E402


class Twice(ours.SphericalHarmonics):
    """What it adds to a step is the transforms' time, and a little more. Without them, XLA compiles another step."""

    def transform(self, x: Any) -> jax.Array:
        return (super().transform(x) - super().transform(-x)) / 2

    def inverse_transform(self, x: Any) -> jax.Array:
        return (super().inverse_transform(x) - super().inverse_transform(-x)) / 2


CLASSES = {
    "dinosaur, Real": spherical_harmonic.RealSphericalHarmonics,
    "dinosaur, Fast": spherical_harmonic.FastSphericalHarmonics,
    "Tesseral": ours.SphericalHarmonics,
    "Tesseral, Fast": ours.FastSphericalHarmonics,
    "free transforms": Twice,
}


def _finished(step: Any, state: Any) -> Any:
    return jax.block_until_ready(step(state))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grids", nargs="+", default=["TL127", "TL255"])
    parser.add_argument("--levels", type=int, default=32)
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    arguments = parser.parse_args()
    print(f"{processor()}. Median milliseconds of a step with {arguments.levels} levels.\n")
    print(f"| Grid | {' | '.join(CLASSES)} | Speed-up |\n{'|---' * (len(CLASSES) + 2)}|")
    for name in arguments.grids:
        grids = [getattr(spherical_harmonic.Grid, name)(spherical_harmonics_impl=kind) for kind in CLASSES.values()]
        # A step is no check: in float32, dinosaur's own rounding changes its vorticity by 2e-3 at TL255.
        fields = jax.random.normal(jax.random.key(1), (arguments.levels, *grids[0].nodal_shape))
        expected, found = (grid.to_nodal(grid.to_modal(fields)) for grid in grids[0:3:2])
        if not jnp.linalg.norm(found - expected) <= 1e-5 * jnp.linalg.norm(expected):
            raise RuntimeError(f"{name}: the results differ")
        waves = (wave(grid, arguments.levels, 300) for grid in grids)
        calls = [partial(_finished, jax.jit(step), state) for state, step in waves]
        rounds = [[time_calls(call, 1)[0] for call in calls] for _ in range(arguments.rounds + 1)][1:]
        times = [statistics.median(samples) for samples in zip(*rounds)]
        times[-1] = 2 * times[2] - times[-1]
        print(f"| {name} | {' | '.join(f'{ms:.0f}' for ms in times)} | {min(times[:2]) / times[2]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
