"""Others' models, unchanged, with and without the patch."""

import contextlib
import io
import pickle
import sys
import types
import unittest
import unittest.mock
import warnings

import torch
import torch_harmonics as th
import torch_harmonics.distributed
from neuralop.models import SFNO
from torch.testing import assert_close
from torch_harmonics.examples import ShallowWaterSolver
from torch_harmonics.examples.models import SphericalFourierNeuralOperator
from torch_harmonics.examples.models._layers import SpectralConvS2
from torch_harmonics.random_fields import GaussianRandomFieldS2

import tesseral.torch as tt

warnings.filterwarnings("ignore", "Default SHT truncation")
torch.set_num_threads(1)
NAMES = ("RealSHT", "InverseRealSHT", "RealVectorSHT", "InverseRealVectorSHT")
OURS = tuple(getattr(tt, name) for name in NAMES)
THEIRS = tuple(getattr(th, name) for name in NAMES)


@contextlib.contextmanager
def patched():
    tt.patch_torch_harmonics()
    try:
        yield
    finally:
        tt.unpatch_torch_harmonics()


def count(model, kinds):
    return sum(isinstance(module, kinds) for module in model.modules())


class Models(unittest.TestCase):
    def compare(self, build, run, tolerance, assign=False):
        """The patched model loads the other's checkpoint, and must then give its outputs and gradients."""
        torch.manual_seed(1)
        theirs, file = build(), io.BytesIO()
        torch.save(theirs.state_dict(), file)
        torch.manual_seed(2)
        expected = run(theirs)
        with patched():
            ours = build()
            file.seek(0)
            ours.load_state_dict(torch.load(file, weights_only=False), assign=assign)
            torch.manual_seed(2)
            actual = run(ours)
        self.assertGreater(count(ours, OURS), 0)
        self.assertEqual((count(ours, OURS), count(ours, THEIRS)), (count(theirs, THEIRS), 0))
        for found, wanted in zip(actual, expected, strict=True):
            self.assertGreater(wanted.norm(), 0)
            self.assertLess((found - wanted).norm() / wanted.norm(), tolerance)

    @staticmethod
    def training_step(model):
        x = torch.randn(2, 3, 16, 32, requires_grad=True)
        y = model(x)
        (y * torch.randn_like(y)).sum().backward()
        return y, x.grad, *(parameter.grad for parameter in model.parameters())

    def test_its_own_neural_operator(self):
        for grid, scale in (("equiangular", 2), ("legendre-gauss", 1)):
            sizes = {"img_size": (16, 32), "embed_dim": 8, "num_layers": 3, "scale_factor": scale}
            self.compare(lambda: SphericalFourierNeuralOperator(**sizes, grid=grid), self.training_step, 1e-5)  # noqa: B023

    def test_its_own_convolutions_run_as_one_operator(self):
        def run(model):
            x = torch.randn(2, 4, 16, 32, requires_grad=True)
            with (
                torch.compiler.set_stance("force_eager"),
                unittest.mock.patch("torch.einsum", wraps=torch.einsum) as used,
            ):
                results = model(x)
            einsums.append(used.call_count)
            results = results if isinstance(results, tuple) else [results]
            loss = sum((y * torch.randn_like(y)).square().sum() for y in results)
            # With a penalty on the gradient, which takes second derivatives.
            (loss + torch.autograd.grad(loss, x, create_graph=True)[0].square().sum()).backward()
            return *results, x.grad, *(parameter.grad for parameter in model.parameters())

        def of_examples(norm="ortho", nlon=24, **options):
            ends = th.RealSHT(16, 32, 8, 8, norm=norm), th.InverseRealSHT(12, nlon, 8, 8, "legendre-gauss", norm)
            return SpectralConvS2(*ends, 4, 6, **options)

        for build, is_routed in [
            (lambda: th.SpectralConvS2((16, 32), (12, 24), 4, 6, 2, grid_out="legendre-gauss"), True),
            (lambda: of_examples("schmidt", bias=True), True),
            (lambda: th.SpectralConvS2((16, 32), (16, 32), 4, 4, bias=True), False),
            (lambda: of_examples(operator_type="diagonal"), False),
            (lambda: of_examples(nlon=10), False),
        ]:
            einsums = []
            self.compare(build, run, 1e-5)
            self.assertEqual(einsums[1] == 0, is_routed)

    def test_a_patched_model_compiles_whole_and_pickles(self):
        with patched():
            model = SphericalFourierNeuralOperator((16, 32), embed_dim=4, num_layers=2, scale_factor=2)
            x = torch.randn(1, 3, 16, 32)
            found = torch.compile(model, fullgraph=True, backend="aot_eager")(x)
            stored = pickle.dumps(model)
            assert_close(found, model(x))
            assert_close(
                torch.compile(lambda x: x * th.distributed.polar_group_size(), fullgraph=True, backend="eager")(x), x
            )
        assert_close(pickle.loads(stored)(x), found)

    def test_neuraloperator_s(self):
        self.compare(lambda: SFNO((8, 16), 3, 3, hidden_channels=8, n_layers=2), self.training_step, 1e-5)

    def test_its_shallow_water_solver(self):
        def run(solver):
            start = solver.random_initial_condition(mach=0.2).requires_grad_()
            end = solver.spec2grid(solver.timestep(start.clone(), 5))
            (end / end.detach().std((1, 2), keepdim=True) * torch.randn_like(end)).sum().backward()
            return *end, *start.grad, *solver.galewsky_initial_condition()[:2]

        # Its vector analysis has factors in float32, and one of its buffers is expanded, so nothing can be copied in.
        self.compare(lambda: ShallowWaterSolver(24, 48, 200, lmax=8, mmax=8, grid="legendre-gauss"), run, 1e-6, True)

    def test_its_random_fields(self):
        self.compare(lambda: GaussianRandomFieldS2(12, grid="legendre-gauss"), lambda fields: [fields(3)], 1e-5)


class Patch(unittest.TestCase):
    def test_mode_counts_are_the_installed_version_s(self):
        for name, theirs in zip(NAMES, THEIRS):
            for size in [(33, 64, 30, 31), (33, 64, 31, 12), (9, 16), (9, 16, None, 3)]:
                for grid in ("equiangular", "legendre-gauss", "lobatto"):
                    with patched():
                        ours = getattr(th, name)(*size, grid=grid)
                    expected = theirs(*size, grid=grid)
                    self.assertEqual((ours.lmax, ours.mmax), (expected.lmax, expected.mmax))

    def test_it_reaches_earlier_imports_and_can_be_undone(self):
        user = sys.modules["a_users_module"] = types.ModuleType("a_users_module")
        user.Forward, spread = th.RealSHT, th.distributed.DistributedRealSHT
        with patched():
            tt.patch_torch_harmonics()
            made = user.Forward(6, 12)
            self.assertIsInstance(made, tt.RealSHT)
            self.assertIsInstance(made, th.sht.RealSHT)
            self.assertNotIsInstance(made, th.distributed.DistributedRealSHT)
            self.assertIsInstance(th.distributed.DistributedRealSHT(6, 12), tt.distributed.DistributedRealSHT)
            user.Later = th.InverseRealSHT
            self.assertRaisesRegex(ValueError, "norm is 'forward'", th.RealSHT, 6, 12, norm="forward")
        self.assertEqual((user.Forward, user.Later, th.distributed.DistributedRealSHT), (*THEIRS[:2], spread))
        x = torch.randn(6, 12)
        assert_close(pickle.loads(pickle.dumps(made))(x), user.Forward(6, 12)(x))

    def test_what_was_saved_without_it_loads(self):
        theirs, x = torch.nn.Sequential(th.RealSHT(9, 16, norm="schmidt")), torch.randn(9, 16)
        stored = pickle.dumps(theirs)
        with patched():
            ours = pickle.loads(stored)
        self.assertEqual((count(ours, OURS), list(ours.buffers())), (1, []))
        assert_close(ours(x), theirs(x))
        ours.load_state_dict({"0.weights": theirs[0].weights})


if __name__ == "__main__":
    unittest.main()
