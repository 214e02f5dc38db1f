"""SpectralConv on one rank, against an einsum between the transforms, and under PyTorch's tools."""

import copy
import pickle
import unittest
import warnings

import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import functional_call, grad, vmap
from torch.testing import assert_close

import tesseral as ts
import tesseral.torch as tt

warnings.filterwarnings("ignore", ".*(complex operators|torch.jit|performance drop)")
torch.set_num_threads(1)
torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
SHT, INVERSE = tt.RealSHT(6, 12, 5, 4, "legendre-gauss", "schmidt"), tt.InverseRealSHT(7, 10, 5, 4, norm="schmidt")
FORMS = [
    {"in_channels": 3, "out_channels": 4},
    {"in_channels": 6, "out_channels": 4, "groups": 2, "complex_weights": False},
    {"in_channels": 3, "out_channels": 3, "groups": 3},
]


def cases():
    for form in FORMS:
        yield tt.SpectralConv(SHT, INVERSE, **form), torch.randn(2, form["in_channels"], 6, 12, requires_grad=True)


def dense(module, x, weight=None):
    weight = module.weight if weight is None else weight
    weight = torch.view_as_complex(weight) if weight.dim() == 5 else weight + 0j
    a = module.analysis(x).unflatten(-3, (module.groups, -1))
    return module.synthesis(torch.einsum("...gilm,lgio->...golm", a, weight).flatten(-4, -3))


def results(call, module, x):
    y = call(x)
    return y, *torch.autograd.grad(y.square().sum(), [x, module.weight])


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=1e-11, atol=1e-12)


class Convolution(unittest.TestCase):
    def test_it_is_the_einsum(self):
        for module, x in cases():
            for given in (x, x[0], x[:0], x.expand(3, *x.shape), x.flip(0).mT.contiguous().mT):
                assert_same(results(module, module, given), results(lambda x: dense(module, x), module, given))  # noqa: B023

    def test_on_other_grids(self):
        analysis, synthesis = tt.Analysis(ts.Grid.healpix(4), 5), tt.Synthesis(ts.Grid.octahedral(6), 5, phase=False)
        module, x = tt.SpectralConv(analysis, synthesis, 2, 3), torch.randn(2, 192, requires_grad=True)
        assert_same(results(module, module, x), results(lambda x: dense(module, x), module, x))

    def test_derivatives_of_every_kind(self):
        for module, x in cases():

            def call(x, weight, module=module):
                return functional_call(module, {"weight": weight}, x)

            self.assertTrue(gradcheck(call, (x, module.weight), check_forward_ad=True, fast_mode=True))
            self.assertTrue(gradgradcheck(call, (x, module.weight), check_fwd_over_rev=True, fast_mode=True))

    def test_torch_func(self):
        for module, x in cases():
            weight = module.weight.detach()
            weights = torch.randn(2, *weight.shape)
            found = []
            for call in (lambda w, x: functional_call(module, {"weight": w}, x), lambda w, x: dense(module, x, w)):  # noqa: B023
                by_sample = vmap(grad(lambda w, x: call(w, x).square().sum(), (0, 1)), (None, 0))  # noqa: B023
                found.append((by_sample(weight, x), vmap(call)(weights, x), vmap(call, (0, None))(weights, x)))
            assert_same(*found)
            self.assertRaisesRegex(ValueError, "must end in", vmap(module), x[0])

    def test_opcheck(self):
        for module, x in cases():
            name, lines = module._plan.name, module._plan.lines[0]
            spectra = torch.ops.tesseral.convolution_transform(x, name, "analysis", lines).detach().requires_grad_()
            weight = module._numbers(module.weight).detach().requires_grad_()
            mixed = torch.ops.tesseral.mix_channels(spectra, weight, name, True).detach().requires_grad_()
            for operator, arguments in [
                ("convolution_transform", (x, name, "analysis", lines)),
                ("convolution_transform", (mixed, name, "synthesis", lines)),
                ("mix_channels", (spectra, weight, name, True)),
                ("mix_channels_backward", (spectra, weight, mixed, name, True, [True, True])),
            ]:
                torch.library.opcheck(getattr(torch.ops.tesseral, operator).default, arguments)

    def test_compiled_exported_and_copied(self):
        module, x = next(cases())
        compiled = torch.compile(module, fullgraph=True)
        for given in (x, torch.cat([x, x[:1]]).detach().requires_grad_()):
            assert_same(results(compiled, module, given), results(module, module, given))
        for twin in (
            torch.export.export(module, (x,)).module(),
            pickle.loads(pickle.dumps(module)),
            copy.deepcopy(module),
        ):
            assert_same(twin(x), module(x))

    def test_it_keeps_only_the_triangle(self):
        sht, inverse = tt.RealSHT(20, 40, grid="legendre-gauss"), tt.InverseRealSHT(20, 40, grid="legendre-gauss")
        module, kept = tt.SpectralConv(sht, inverse, 3, 5), []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x):
            module(torch.randn(3, 20, 40, requires_grad=True))
        self.assertEqual(sorted(kept), [20 * 3 * 5, 3 * 20 * 21 // 2])

    def test_precisions(self):
        module, x = next(cases())
        expected, single = module(x).float(), copy.deepcopy(module).float()
        assert_close(single(x.float()), expected)
        with torch.autocast("cpu"):
            assert_close(single(x.float()), expected)
        assert_close(single.bfloat16()(x.bfloat16()), expected, rtol=0, atol=0.02 * expected.abs().max().item())
        self.assertRaisesRegex(TypeError, "precision of the weight", module, x.float())

    def test_seeds_and_the_meta_device(self):
        module = tt.SpectralConv(SHT, INVERSE, 3, 4, seed=5)
        with torch.device("meta"):
            late = tt.SpectralConv(SHT, INVERSE, 3, 4, seed=5)
        late.to_empty(device="cpu").reset_parameters()
        assert_same(late.weight, module.weight)
        self.assertFalse(torch.equal(*(tt.SpectralConv(SHT, INVERSE, 3, 4).weight for _ in range(2))))

    def test_bad_arguments(self):
        self.assertRaisesRegex(ValueError, "Analysis or RealSHT", tt.SpectralConv, INVERSE, SHT, 2, 2)
        self.assertRaisesRegex(ValueError, "norms", tt.SpectralConv, SHT, tt.InverseRealSHT(7, 10, 5, 4), 2, 2)
        self.assertRaisesRegex(
            ValueError, "mmax", tt.SpectralConv, tt.RealSHT(6, 4, 5, 4, norm="schmidt"), INVERSE, 2, 2
        )
        self.assertRaisesRegex(
            ValueError, "truncation", tt.SpectralConv, tt.RealSHT(6, 12, norm="schmidt"), INVERSE, 2, 2
        )
        self.assertRaisesRegex(ValueError, "multiple", tt.SpectralConv, SHT, INVERSE, 2, 3, groups=2)
        module, x = next(cases())
        self.assertRaisesRegex(ValueError, r"must end in \[3, 6, 12\]", module, x[:, :2])
        self.assertRaisesRegex(TypeError, "must be real", module, x + 0j)


if __name__ == "__main__":
    unittest.main()
