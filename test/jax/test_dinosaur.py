"""dinosaur on Tesseral's classes, against its own."""

import importlib
import sys
import unittest
from functools import partial
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from dinosaur import spherical_harmonic, time_integration
from dinosaur.spherical_harmonic import Grid

from tesseral.jax import dinosaur as ours

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from baroclinic_wave import wave  # noqa: E402

REAL = spherical_harmonic.RealSphericalHarmonics, ours.SphericalHarmonics
FAST = spherical_harmonic.FastSphericalHarmonics, ours.FastSphericalHarmonics


class Dinosaur(unittest.TestCase):
    def same(self, found, expected, bound=1e-12):
        for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
            self.assertEqual((one.shape, one.dtype), (other.shape, other.dtype))
            self.assertLessEqual(np.linalg.norm(one - other), bound * np.linalg.norm(other))

    def test_transforms_and_integrals_are_dinosaurs(self):
        padded = [partial(kind, base_shape_multiple=8) for kind in FAST]
        for classes in (REAL, FAST, padded):
            for spacing in spherical_harmonic.LATITUDE_SPACINGS:
                for is_wide in (False, True):
                    with self.subTest(classes=classes, spacing=spacing, is_wide=is_wide), jax.enable_x64(is_wide):
                        theirs, own = (Grid(9, 11, 26, 14, spacing, spherical_harmonics_impl=kind) for kind in classes)
                        for name, shape in (
                            ("to_modal", own.nodal_shape),
                            ("integrate", own.nodal_shape),
                            ("to_nodal", own.modal_shape),
                        ):
                            x = jnp.asarray(np.random.default_rng(1).standard_normal((2, 9, *shape)), np.float32)
                            self.same(getattr(own, name)(x), getattr(theirs, name)(x), 1e-12 if is_wide else 2e-6)

    def test_a_day_of_a_baroclinic_wave_and_its_gradient_are_dinosaurs(self):
        def results(kind):
            grid = Grid.T21(spherical_harmonics_impl=kind)
            state, step = wave(grid, 6, 1800)

            def enstrophy(first):
                last = time_integration.repeated(jax.checkpoint(step), 48)(first)
                return jnp.sum(last.vorticity**2), last

            return jax.jit(jax.grad(enstrophy, has_aux=True))(state)

        with jax.enable_x64(True):
            # The flow is nearly balanced, so its divergence is a small difference of large terms.
            self.same(results(REAL[1]), results(REAL[0]), 1e-8)

    def test_dinosaurs_own_tests_pass(self):
        with mock.patch.multiple(spherical_harmonic, RealSphericalHarmonics=REAL[1], FastSphericalHarmonics=FAST[1]):
            made = Grid.__init__

            def with_our_default(grid, *arguments, **keywords):
                made(grid, *arguments, **keywords)
                if grid.spherical_harmonics_impl is REAL[0]:
                    object.__setattr__(grid, "spherical_harmonics_impl", REAL[1])

            with (
                mock.patch.object(Grid, "__init__", with_our_default),
                mock.patch.object(ours, "transform", wraps=ours.transform) as calls,
            ):
                tests = importlib.import_module("dinosaur.spherical_harmonic_test")
                result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromModule(tests))
        self.assertTrue(result.wasSuccessful())
        self.assertGreater(calls.call_count, 100)


if __name__ == "__main__":
    unittest.main()
