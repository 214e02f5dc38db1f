"""tesseral.torch against torch-harmonics and torch.nn. Transforms run on 1 and 4 ranks, and layers on 1, 3 and 4."""

import copy
import inspect
import itertools
import pickle
import unittest
import warnings

import torch
import torch_harmonics
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import ranks
import tesseral as ts
import tesseral.torch as tt
from ranks import COMM

warnings.filterwarnings("ignore", "Default SHT truncation")
torch.set_num_threads(1)
torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
WORLD = ts.Group(COMM, timeout=60, threads=1)
MESH = ts.Mesh(WORLD, h=2, w=2) if WORLD.size == 4 else None
NAMES = ("RealSHT", "InverseRealSHT", "RealVectorSHT", "InverseRealVectorSHT")
GRIDS = ("equiangular", "legendre-gauss", "lobatto")


def noise_for(module, name, leading=(3,)):
    shape = (*leading, *[2] * ("Vector" in name))
    if "Inverse" in name:
        return torch.randn(*shape, module.lmax, module.mmax, dtype=torch.complex128, requires_grad=True)
    return torch.randn(*shape, module.nlat, module.nlon, requires_grad=True)


def own(module, whole):
    block = module.coefficient_block if whole.is_complex() else module.grid_block
    part = whole.detach()[(..., *block.slices)]
    return torch.nn.functional.pad(part, (0, block.stored[1] - block.count[1], 0, block.stored[0] - block.count[0]))


@unittest.skipIf(WORLD.size == 3, "3 ranks are for the layers")
class AgainstTorchHarmonics(unittest.TestCase):
    def compare(self, name, *arguments, split="balanced", **keywords):
        theirs = getattr(torch_harmonics, name)(*arguments, **keywords)
        ours = getattr(tt, name)(*arguments, **keywords, mesh=MESH, split=split)
        self.assertEqual((ours.lmax, ours.mmax), (theirs.lmax, theirs.mmax))
        x = noise_for(theirs, name)
        y = theirs(x)
        dy = torch.randn_like(y)
        y.backward(dy)
        local = own(ours, x).requires_grad_()
        result = ours(local)
        result.backward(own(ours, dy))
        for actual, expected in ((result, y), (local.grad, x.grad)):
            bound = (1e-7 if "Vector" in name else 1e-12) * expected.abs().max().item()
            assert_close(actual, own(ours, expected), rtol=0, atol=bound, msg=f"{name} {arguments} {keywords}")

    def test_outputs_and_gradients(self):
        for name, grid, norm, phase in itertools.product(
            NAMES, GRIDS, ("ortho", "schmidt", "unnorm", "four-pi", "backward"), (0, 1)
        ):
            self.compare(name, 9, 20, grid=grid, norm=norm, csphase=phase, split=("padded", "balanced")[phase])

    def test_sizes_and_defaults(self):
        sizes = [(9, 16), (12, 9), (9, 16, 9), (9, 16, None, 3), (9, 16, 14, 14), (8, 15, 10, 10), (6, 8, 1)]
        for name, grid, size in itertools.product(NAMES, GRIDS, sizes):
            self.compare(name, *size, grid=grid)

    def test_the_arguments_are_the_same(self):
        for name in NAMES:
            theirs, ours = (inspect.signature(getattr(m, name)).parameters.values() for m in (torch_harmonics, tt))
            self.assertEqual([(p.name, p.default) for p in theirs], [(p.name, p.default) for p in ours][:7])

    def test_a_fault_on_one_rank_fails_all(self):
        for name in NAMES:
            module = getattr(tt, name)(9, 16, mesh=MESH, norm="schmidt")
            good = own(module, noise_for(module, name))
            for bad in (None, good.real.long(), good[..., :1], good.flatten()):
                with self.assertRaises(ts.Error):
                    module(good if WORLD.rank else bad)
                module(good)


@unittest.skipIf(WORLD.size > 1, "serial")
class Serial(unittest.TestCase):
    def test_gradcheck_to_the_second_order(self):
        for name, norm in itertools.product(NAMES, ("ortho", "schmidt")):
            module = getattr(tt, name)(5, 8, 5, 5, norm=norm)
            x = noise_for(module, name, ())
            self.assertTrue(gradcheck(module, x, check_forward_ad=True))
            self.assertTrue(gradgradcheck(lambda x, module=module: module(x) ** 2, x))

    def test_gradcheck_of_the_layers(self):
        for kind in (tt.ColumnParallelLinear, tt.RowParallelLinear, tt.ParallelLMHead):
            layer = kind(3, 4, group=WORLD)

            def call(x, weight, bias, layer=layer):
                return torch.func.functional_call(layer, {"weight": weight, "bias": bias}, x)

            self.assertTrue(gradcheck(call, (torch.randn(2, 3, requires_grad=True), layer.weight, layer.bias)))
        logits, targets = torch.randn(3, 4, requires_grad=True), torch.tensor([1, -100, 3])
        self.assertTrue(
            gradcheck(lambda x: layer.cross_entropy(x, targets, label_smoothing=0.1, reduction="none"), logits)
        )

    def test_the_two_differences(self):
        module = tt.RealSHT(9, 16, lmax=8, mmax=3)
        x = torch.randn(9, 16)
        assert_close(module(x), torch_harmonics.RealSHT(9, 16, 8, 8)(x)[:, :3])
        self.assertRaisesRegex(ValueError, "norm is 'ortoh'", tt.RealSHT, 9, 16, norm="ortoh")

    def test_a_module_follows_its_input_and_can_be_copied(self):
        module, x = tt.RealSHT(9, 16, norm="unnorm"), torch.randn(2, 16, 9).mT
        with torch.inference_mode():
            expected = module(x)
        module(x.clone().requires_grad_()).real.sum().backward()
        self.assertEqual(module.state_dict(), {})
        assert_close(module(x.float()), expected.to(torch.complex64))
        for other in (
            copy.deepcopy(module),
            pickle.loads(pickle.dumps(module)),
            torch.compile(module, backend="eager"),
        ):
            assert_close(other(x), expected)
        inverse = tt.InverseRealSHT(9, 16)
        assert_close(inverse(expected.conj()), inverse(expected.conj().resolve_conj()))

    def test_bad_tensors_raise_the_ordinary_errors(self):
        module, x = tt.RealSHT(9, 16), torch.randn(9, 16)
        self.assertRaisesRegex(TypeError, "int64", module, x.long())
        self.assertRaisesRegex(TypeError, "c128", module, x + 0j)
        self.assertRaisesRegex(ValueError, "must end in", module, x.T)
        sht = ts.RealSHT(ts.Grid.equiangular(9, 16), 4)
        assert_close(sht.analysis(x), module(x))
        self.assertRaisesRegex(ValueError, "requires a gradient", sht.analysis, x.requires_grad_())
        self.assertRaises(ts.Error, sht.analysis, x.detach().to_sparse())


class Layers(unittest.TestCase):
    def test_training_follows_torch_linear(self):
        dense = torch.nn.Sequential(
            torch.nn.Linear(4, 7), torch.nn.GELU(), torch.nn.Linear(7, 5), torch.nn.Linear(5, 10)
        )
        head = tt.ParallelLMHead(5, 10, group=WORLD)
        parts = tt.ColumnParallelLinear(4, 7, group=WORLD), torch.nn.GELU(), tt.RowParallelLinear(7, 5, group=WORLD)
        ours = torch.nn.Sequential(*parts, head)
        for index in (0, 2, 3):
            ours[index].load_full_state_dict(dense[index].state_dict())
        optimizers = [torch.optim.AdamW(model.parameters(), lr=0.1) for model in (dense, ours)]
        for _ in range(3):
            x, targets = torch.randn(6, 4, requires_grad=True), torch.randint(10, (6,))
            local = x.detach().requires_grad_()
            assert_close(head.argmax(ours(local)), dense(x).argmax(-1))
            losses = torch.nn.functional.cross_entropy(dense(x), targets), head.cross_entropy(ours(local), targets)
            for loss, optimizer in zip(losses, optimizers):
                optimizer.zero_grad()
                loss.backward()
            assert_close(*losses, rtol=1e-12, atol=0)
            assert_close(local.grad, x.grad, rtol=0, atol=1e-12)
            own_rows = dense[0].weight.grad[list(ours[0].shard_features()[0])]
            assert_close(tt.local_part(ours[0].weight.grad), own_rows, rtol=0, atol=1e-12)
            for optimizer in optimizers:
                optimizer.step()
        for index in (0, 2, 3):
            assert_close(ours[index].full_state_dict(), dict(dense[index].state_dict()), rtol=0, atol=1e-9)

    def test_ranks_with_different_generators_start_from_one_matrix(self):
        with torch.random.fork_rng([]):
            torch.manual_seed(WORLD.rank)
            layer = tt.RowParallelLinear(6, 2, group=WORLD, dtype=torch.float32)
        self.assertEqual(len({tuple(bias) for bias in ranks.all_gather(layer.bias.tolist())}), 1)
        self.assertGreater(layer.bias.abs().min(), 0)
        self.assertEqual(copy.deepcopy(layer).double()(torch.ones(len(layer.shard_features()[0]))).dtype, torch.float64)

    def test_a_gathered_output_and_a_wrong_state(self):
        dense, layer = (
            torch.nn.Linear(3, 5, False),
            tt.ColumnParallelLinear(3, 5, False, group=WORLD, gather_output=True),
        )
        layer.load_full_state_dict(dense.state_dict())
        x = torch.randn(2, 2, 3)
        for module in (layer, dense):
            module(x).sum().backward()
        assert_close(layer(x), dense(x))
        assert_close(tt.local_part(layer.weight.grad), dense.weight.grad[list(layer.shard_features()[0])])
        self.assertRaisesRegex(ValueError, "bias", layer.load_full_state_dict, torch.nn.Linear(3, 5).state_dict())
        self.assertRaisesRegex(ValueError, r"\[6, 3\]", layer.load_full_state_dict, {"weight": torch.ones(6, 3)})


if __name__ == "__main__":
    ranks.main()
