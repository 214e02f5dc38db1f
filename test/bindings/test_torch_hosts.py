"""anemoi's own transforms with and without the patch, and other packages' classes in torch-harmonics's places."""

import pickle
import sys
import types
import unittest
import unittest.mock

import torch
import torch_harmonics as th
from anemoi.models.layers import spectral_helpers, spectral_transforms
from torch.testing import assert_close

import tesseral as ts
import tesseral.torch as tt

torch.set_num_threads(1)
torch.manual_seed(1)
ORIGINAL = th.RealSHT


def results(module, x):
    x = x.clone().requires_grad_()
    y = module(x)
    return y, torch.autograd.grad(y, x, torch.randn(y.shape, dtype=y.dtype, generator=torch.Generator().manual_seed(1)))


class Anemoi(unittest.TestCase):
    def compare(self, build, x):
        theirs = build()
        stored = pickle.dumps(theirs)
        tt.patch_anemoi()
        try:
            made = build(), pickle.loads(stored)
        finally:
            tt.unpatch_anemoi()
        expected = results(theirs, x)
        for ours in (*made, pickle.loads(pickle.dumps(made[0]))):
            self.assertTrue(any(type(part).__module__.startswith("tesseral.") for part in ours.modules()))
            self.assertEqual((ours.state_dict(), list(ours.buffers())), (theirs.state_dict(), []))
            tolerance = 1e-12 if x.real.dtype == torch.float64 else 2e-5
            assert_close(results(ours, x), expected, rtol=0, atol=tolerance * expected[0].abs().max().item())

    def test_every_kind_of_grid_up_to_the_rings_last_orders(self):
        octahedral = ts.Grid.octahedral(8).ring_lengths().tolist()
        grids = [
            (octahedral, 7),
            (octahedral, 16),
            ([16] * 8, 8),
            ([15] * 7, 7),
            ([4, 9, 10, 9, 4], 5),
            ([6, 8, 12, 7], 4),
        ]
        for lengths, truncation in grids:
            with self.subTest(lengths=lengths, truncation=truncation):
                x, a = (
                    torch.randn(2, 3, sum(lengths)).double(),
                    torch.randn(2, truncation + 1, truncation + 1, dtype=torch.complex128),
                )
                self.compare(lambda: spectral_helpers.SphericalHarmonicTransform(lengths, truncation), x)  # noqa: B023
                self.compare(lambda: spectral_helpers.InverseSphericalHarmonicTransform(lengths, truncation), a)  # noqa: B023

    def test_its_modules_of_transposed_data(self):
        self.compare(lambda: spectral_transforms.OctahedralSHT(16), torch.randn(1, 2, 1, 544, 9))
        self.compare(lambda: spectral_transforms.InverseOctahedralSHT(16), torch.randn(3, 8, 8, dtype=torch.complex64))
        self.compare(lambda: spectral_transforms.InverseRegularSHT(4, 6), torch.randn(3, 7, 7, dtype=torch.complex64))


def package_with_forks(name):
    """Like ACE, it assigns classes of its own to torch-harmonics's names when it is imported."""
    module = sys.modules[name] = types.ModuleType(name)

    def construct(self, nlat, nlon, lmax=None, mmax=None, grid="lobatto", norm="ortho", csphase=True):
        raise AssertionError("the patch did not reach this class")

    for kind in ("RealSHT", "InverseRealSHT"):
        setattr(module, kind, type(kind, (), {"__module__": name, "__init__": construct}))
        setattr(th, kind, getattr(module, kind))
    return module


class OthersClasses(unittest.TestCase):
    def setUp(self):
        self.addCleanup(vars(th).update, RealSHT=th.RealSHT, InverseRealSHT=th.InverseRealSHT)
        self.addCleanup(tt.unpatch_torch_harmonics)

    def check_ace(self, forks):
        self.assertEqual((th.RealSHT, th.InverseRealSHT), (forks.RealSHT, forks.InverseRealSHT))
        sht, inverse = th.RealSHT(9, 20), th.InverseRealSHT(9, 20, grid="equiangular")
        self.assertEqual((sht.grid, sht.lmax, sht.mmax, inverse.lmax, inverse.mmax), ("lobatto", 8, 11, 9, 11))
        x = torch.randn(9, 20, dtype=torch.float64)
        assert_close(sht(x), tt.RealSHT(9, 20, 8, 11, "lobatto")(x.float()))
        self.assertEqual(inverse(torch.ones(9, 11, dtype=torch.complex128)).dtype, torch.float32)
        self.assertEqual(th.sht.RealSHT(9, 20).grid, "equiangular")
        tt.unpatch_torch_harmonics()
        self.assertEqual((th.RealSHT.__module__, th.sht.RealSHT), ("fme.sht_fix", ORIGINAL))

    def test_ace_before_the_patch(self):
        forks = package_with_forks("fme.sht_fix")
        tt.patch_torch_harmonics()
        self.check_ace(forks)

    def test_ace_after_the_patch(self):
        tt.patch_torch_harmonics()
        self.check_ace(package_with_forks("fme.sht_fix"))

    def test_an_unknown_class_is_an_error_in_either_order(self):
        tt.patch_torch_harmonics()
        self.assertRaisesRegex(ts.Error, "torch_harmonics.RealSHT is other.RealSHT", package_with_forks, "other")
        tt.unpatch_torch_harmonics()
        package_with_forks("other")
        self.assertRaisesRegex(ts.Error, "torch_harmonics.RealSHT is other.RealSHT", tt.patch_torch_harmonics)
        self.assertIs(th.sht.RealSHT, ORIGINAL)

    def test_tesseral_s_own_classes_may_take_a_place(self):
        tt.patch_torch_harmonics()
        th.RealSHT = tt.RealSHT
        self.assertIs(th.RealSHT, tt.RealSHT)

    def test_an_unknown_constructor_is_an_error(self):
        with unittest.mock.patch.object(th.RealSHT, "__init__", lambda self, grid, lmax=None: None):
            self.assertRaisesRegex(ts.Error, r"RealSHT takes \(grid, lmax\)", tt.patch_torch_harmonics)
        self.assertIs(th.RealSHT, ORIGINAL)

    def test_the_default_grid_is_the_installed_version_s(self):
        with unittest.mock.patch.object(th.RealSHT.__init__, "__defaults__", (None, None, "lobatto", "ortho", True)):
            tt.patch_torch_harmonics()
            self.assertEqual(th.RealSHT(9, 16).grid, "lobatto")

    def test_the_patch_takes_a_group_s_options(self):
        self.assertRaisesRegex(ValueError, "timeuot", tt.patch_torch_harmonics, timeuot=5)
        tt.patch_torch_harmonics(instruction_set="portable", threads=2)
        plan = th.RealSHT(9, 16)._plan
        group = plan.transform(plan.key(torch.float32, torch.device("cpu"))).mesh.group()
        self.assertEqual((group.instruction_set, group.threads), ("portable", 2))


if __name__ == "__main__":
    unittest.main()
