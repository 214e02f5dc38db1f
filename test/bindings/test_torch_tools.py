"""The serial modules under PyTorch's tools: tracers, compilers, torch.func, autocast, copies and the meta device."""

import copy
import io
import pickle
import subprocess
import sys
import tempfile
import unittest
import warnings

import numpy as np
import torch
from safetensors.torch import load_file
from torch.autograd import gradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tesseral as ts
import tesseral.torch as tt

warnings.filterwarnings("ignore", ".*(complex operators|torch.jit|ComplexHalf|prototype|performance drop)")
torch.set_num_threads(1)
torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
ALONE = ts.Group(threads=1)
O4 = ts.Grid.octahedral(4)


class Network(torch.nn.Module):
    """Every operator that has a gradient."""

    def __init__(self):
        super().__init__()
        self.up = tt.ColumnParallelLinear(2, 4, group=ALONE, feature_dim=1)
        self.sht = tt.RealSHT(6, 12, grid="legendre-gauss", norm="schmidt")
        self.wind = tt.InverseRealVectorSHT(6, 12, grid="legendre-gauss")
        self.vorticity = tt.VectorAnalysis(ts.Grid.gauss(6, 12), 3, radius=1)
        self.synthesis = tt.Synthesis(O4, 3)
        self.down = tt.RowParallelLinear(2, 3, False, group=ALONE, feature_dim=1)

    def forward(self, x):
        wind = self.wind(self.sht(self.up(x).tanh()).unflatten(1, (2, 2)))
        vorticity, divergence = self.vorticity(wind[:, :, 1], wind[:, :, 0])
        return self.down(self.synthesis(vorticity + 2 * divergence).sin())


def noise(samples=2):
    return torch.randn(samples, 2, 6, 12)


def results(call, network, x):
    x = x.clone().requires_grad_()
    y = call(x)
    return y, *torch.autograd.grad(y.square().sum(), [x, *network.parameters()])


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=1e-11, atol=1e-12)


class Operators(unittest.TestCase):
    def test_opcheck(self):
        network, head = Network(), tt.ParallelLMHead(3, 5, group=ALONE)
        x, logits = noise().requires_grad_(), torch.randn(4, 5, requires_grad=True)
        a = torch.randn(3, 2, 6, 6, dtype=torch.complex128, requires_grad=True)
        targets, up = torch.tensor([0, 4, -100, 2]), network.up
        loss = head._plan.name, -100, 0.1
        layer = x, up.weight, up.bias
        cases = [
            ("transform", (x, network.sht._plan.name, "analysis")),
            ("transform", (a, network.wind._plan.name, "synthesis")),
            ("vector_transform", (x, x.flip(0), network.vorticity._plan.name, "adjoint_synthesis")),
            ("linear", (*layer, up._plan.name)),
            ("linear_backward", (*(t.detach() for t in layer), up(x).detach(), up._plan.name, [True, False, True])),
            ("cross_entropy", (logits, targets, *loss, "mean")),
            ("cross_entropy_backward", (logits.detach(), targets, torch.ones(4), *loss, "none")),
            ("argmax", (logits.detach(), head._plan.name)),
        ]
        for name, arguments in cases:
            leaves = [t.detach().requires_grad_(t.requires_grad) if torch.is_tensor(t) else t for t in arguments]
            with self.subTest(name):
                torch.library.opcheck(getattr(torch.ops.tesseral, name).default, tuple(leaves))

    def test_one_graph_with_changing_batches(self):
        network = Network()
        compiled = torch.compile(network, fullgraph=True)
        for x in (noise(2), noise(3), noise(5)):
            assert_same(results(compiled, network, x), results(network, network, x))

    def test_the_head_in_one_graph(self):
        head, targets = tt.ParallelLMHead(3, 5, group=ALONE), torch.tensor([0, 4, -100, 2])

        def loss(x):
            return head.cross_entropy(head(x), targets, label_smoothing=0.2) * head.argmax(head(x)).sum()

        x = torch.randn(4, 3)
        assert_same(results(torch.compile(loss, fullgraph=True, backend="aot_eager"), head, x), results(loss, head, x))

    def test_a_compiled_function_tells_modules_apart(self):
        call = torch.compile(lambda module, x: module(x), fullgraph=True, backend="aot_eager")
        x = torch.randn(6, 12)
        for module in (tt.RealSHT(6, 12), tt.RealSHT(6, 12, csphase=False), tt.RealSHT(6, 12, norm="unnorm")):
            assert_same(call(module, x), module(x))

    def test_traced_graphs_compute(self):
        network, x = Network(), noise()
        # Newer versions of PyTorch have no jit.trace.
        traced = [torch.jit.trace(network, noise())] if hasattr(torch.jit, "trace") else []
        for graph in (make_fx(network)(noise()), *traced):
            assert_same(results(graph, network, x), results(network, network, x))

    def test_an_exported_program_runs_in_another_process(self):
        network, x = Network(), noise(3)
        batch = {"x": {0: torch.export.Dim("batch")}}
        for strict in (False, True):
            program = torch.export.export(network, (noise(),), dynamic_shapes=batch, strict=strict)
            assert_same(program.module()(x), network(x))
        script = """import sys, torch, tesseral.torch
x, y = torch.load(sys.argv[1] + "/data.pt")
torch.testing.assert_close(torch.export.load(sys.argv[1] + "/program.pt2").module()(x), y)"""
        with tempfile.TemporaryDirectory() as folder:
            torch.export.save(program, f"{folder}/program.pt2")
            torch.save((x, network(x)), f"{folder}/data.pt")
            subprocess.run([sys.executable, "-c", script, folder], check=True)

    def test_torch_func(self):
        network, x, dx = Network(), noise(), noise()
        y, expected, *of_parameters = results(network, network, x)

        def loss(parameters, x):
            return torch.func.functional_call(network, parameters, x).square().sum()

        parameters = dict(network.state_dict())
        found = torch.func.grad(loss, (0, 1))(parameters, x)
        assert_same([*found[0].values(), found[1]], [*of_parameters, expected])
        each = torch.vmap(torch.func.grad(loss), (None, 1))(parameters, x[None])
        assert_same([gradients.sum(0) for gradients in each.values()], of_parameters)
        along = {name: torch.randn_like(parameter) for name, parameter in parameters.items()}
        slope = (expected * dx).sum() + sum((a * b).sum() for a, b in zip(along.values(), of_parameters))
        assert_same(torch.func.jvp(loss, (parameters, x), (along, dx))[1], slope)
        compiled = torch.compile(torch.func.grad(lambda x: loss(parameters, x)), fullgraph=True, backend="aot_eager")
        assert_same(compiled(x), expected)

    def test_jacobians_and_hessians_of_a_transform(self):
        sht, x = tt.RealSHT(4, 6), torch.randn(4, 6)

        def power(x):
            return torch.view_as_real(sht(x)).pow(3).sum((0, 2))

        expected = torch.autograd.functional.jacobian(power, x)
        assert_same((torch.func.jacrev(power)(x), torch.func.jacfwd(power)(x)), (expected, expected))
        expected = torch.autograd.functional.hessian(lambda x: power(x)[0], x)
        assert_same(torch.func.hessian(lambda x: power(x)[0])(x), expected)

    def test_forward_mode_nests(self):
        layer, x = tt.ColumnParallelLinear(1, 1, group=ALONE), torch.tensor([3.0])
        torch.nn.init.ones_(layer.weight)

        def slope(function):
            return lambda x: torch.func.jvp(function, (x,), (torch.ones(1),))[1]

        def scaled_by_itself(x):
            return torch.func.functional_call(layer, {"weight": x[None]}, x)

        for square in (lambda x: layer(x * x), scaled_by_itself):
            assert_same(slope(slope(square))(x).detach(), torch.tensor([2.0]))

    def test_what_cannot_work_raises(self):
        layer, x = tt.ParallelLMHead(3, 4, group=ALONE), torch.randn(2, 3, requires_grad=True)
        (gradient,) = torch.autograd.grad(layer(x).square().sum(), x, create_graph=True)
        self.assertRaisesRegex(ts.Error, "differentiable once", gradient.sum().backward)
        logits, targets = torch.randn(2, 4), torch.tensor([0, 1])
        with self.assertRaisesRegex(ts.Error, "forward-mode"):
            torch.func.jvp(lambda logits: layer.cross_entropy(logits, targets), (logits,), (logits,))
        self.assertRaisesRegex(ValueError, "must end in", torch.vmap(tt.RealSHT(4, 6)), torch.randn(4, 6))
        graph = make_fx(tt.RealSHT(4, 6))(torch.randn(4, 6))
        self.assertRaises(RuntimeError, torch.func.grad(lambda x: graph(x).real.sum()), torch.randn(4, 6))

    def test_activation_checkpointing(self):
        network, x = Network(), noise()

        def recomputed(x):
            return checkpoint(network, x, use_reentrant=False)

        for call in (recomputed, torch.compile(recomputed, fullgraph=True, backend="aot_eager")):
            assert_same(results(call, network, x), results(network, network, x))

    def test_transforms_compute_narrow_inputs_in_float32(self):
        sht, inverse = tt.RealSHT(6, 12), tt.InverseRealSHT(6, 12)
        for dtype in (torch.bfloat16, torch.float16):
            x = torch.randn(6, 12, dtype=dtype, requires_grad=True)
            wide = x.detach().float().requires_grad_()
            with torch.autocast("cpu", dtype):
                y = inverse(sht(x))
            expected = inverse(sht(wide))
            (y.sum() + expected.sum()).backward()
            assert_close((y, x.grad), (expected, wide.grad.to(dtype)), rtol=0, atol=0)
        a = sht(wide).detach().to(torch.complex32)
        assert_close(inverse(a), inverse(a.to(torch.complex64)), rtol=0, atol=0)

    def test_narrow_layers_and_autocast_match_pytorch_s(self):
        for dtype in (torch.bfloat16, torch.float16):
            for stored in (dtype, torch.float32):
                ours = tt.ColumnParallelLinear(300, 7, group=ALONE, dtype=stored)
                theirs = torch.nn.Linear(300, 7, dtype=stored)
                # Float32 sums these exactly, so one rounding gives one answer.
                theirs.load_state_dict({k: torch.randint_like(v, -9, 10) for k, v in theirs.state_dict().items()})
                ours.load_full_state_dict(theirs.state_dict())
                x, dy = torch.randint(-40, 41, (90, 300), dtype=stored), torch.randint(-9, 10, (90, 7), dtype=dtype)
                found = []
                for call in (theirs, ours, torch.compile(ours, fullgraph=True, backend="aot_eager")):
                    with torch.autocast("cpu", dtype, enabled=stored != dtype):
                        y = call(x.requires_grad_())
                    found.append((y, *torch.autograd.grad(y, [x, *call.parameters()], dy)))
                assert_close(found[1:], [found[0]] * 2, rtol=0, atol=0)
            self.assertRaisesRegex(TypeError, "the parameters' torch.float32", ours, x.to(dtype))

    def test_a_narrow_loss_has_pytorch_s_dtype(self):
        head = tt.ParallelLMHead(3, 5, group=ALONE).bfloat16()
        logits, targets = head(torch.randn(4, 3).bfloat16()), torch.tensor([0, 4, 1, 2])
        for enabled in (False, True):
            with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
                assert_close(head.cross_entropy(logits, targets), torch.nn.functional.cross_entropy(logits, targets))

    def test_autocast_around_a_network(self):
        network, x = Network().float(), noise().float()
        with torch.autocast("cpu", torch.bfloat16):
            y = network(x)
        self.assertEqual(y.dtype, torch.bfloat16)
        assert_close(y.float(), network(x), rtol=0, atol=0.03)

    def test_narrow_checkpoints(self):
        for dtype in ("bfloat16", "float16"):
            layer = ts.ColumnParallelLinear(ALONE, 3, 4, dtype=dtype)
            saved, loaded = layer.make_parameters("kaiming_uniform", 1), layer.make_parameters()
            with tempfile.NamedTemporaryFile() as file:
                ts.save_safetensors(ALONE, file.name, {"up": (layer, saved)})
                ts.load_safetensors(ALONE, file.name, {"up": (layer, loaded)})
                stored = load_file(file.name)["up.weight"]
                self.assertEqual((stored.dtype, stored.count_nonzero()), (getattr(torch, dtype), 12))
                assert_close([torch.from_dlpack(p.weight) for p in (saved, loaded)], [stored] * 2, rtol=0, atol=0)

    def test_copies_and_pickles(self):
        network, x, file = Network(), noise(), io.BytesIO()
        on_mesh = tt.RealSHT(6, 12, mesh=ts.Mesh(ALONE, h=1, w=1))
        assert_same(pickle.loads(pickle.dumps(on_mesh))(x), on_mesh(x))
        torch.save(network, file)
        expected, copied = network(x).detach(), copy.deepcopy(network)
        torch.nn.init.zeros_(network.up.weight)
        assert_same(copied(x), expected)
        del network, copied
        file.seek(0)
        assert_same(torch.load(file, weights_only=False)(x), expected)

    def test_construction_on_the_meta_device(self):
        with torch.device("meta"):
            network = Network()
            y = network(noise())
        self.assertEqual((y.device.type, y.shape), ("meta", (2, 3, O4.points)))
        self.assertTrue(all(parameter.is_meta for parameter in network.parameters()))
        real, x = Network(), noise()
        network.to_empty(device="cpu").load_state_dict(real.state_dict())
        assert_same(network(x), real(x))
        layer = torch.nn.utils.skip_init(tt.RowParallelLinear, 3, 4, group=ALONE)
        layer.reset_parameters(5)
        assert_same(layer.weight, tt.RowParallelLinear(3, 4, group=ALONE, seed=5).weight)

    def test_a_backward_pass_outlives_its_module(self):
        x = torch.randn(5, 8, requires_grad=True)
        tt.RealSHT(5, 8, grid="legendre-gauss")(x)[0, 0].real.backward()
        areas = torch.from_numpy(ts.Grid.gauss(5, 8).weights())[:, None] * 2 * torch.pi / 8
        assert_same(x.grad, (areas / (4 * torch.pi) ** 0.5).expand(5, 8))


class AnyGrid(unittest.TestCase):
    def check(self, grid, **options):
        scalar, vector = ts.RealSHT(grid, 3, **options), ts.VectorSHT(grid, 3, **options)
        u, v = torch.randn(2, 1, *scalar.grid_layout.global_shape)
        a, b = vector.analysis(u, v)
        for kind, operation, inputs in [
            (tt.Analysis, scalar.analysis, [u]),
            (tt.Synthesis, scalar.synthesis, [a]),
            (tt.VectorAnalysis, vector.analysis, [u, v]),
            (tt.VectorSynthesis, vector.synthesis, [a, b]),
        ]:
            module = kind(grid, 3, **options)
            assert_close(module(*inputs), operation(*inputs), rtol=0, atol=0)
            leaves = [x.clone().requires_grad_() for x in inputs]
            self.assertTrue(gradcheck(module, leaves, check_forward_ad=True, fast_mode=True))

    def test_the_library_s_numbers_and_their_gradients(self):
        reduced = ts.Grid.reduced_gauss([8, 11, 11, 8], south_first=True, first_longitude=10)
        self.check(O4, layout="packed", preset="ecmwf", radius=2)
        self.check(reduced, short_rings="nyquist", mode="quadrature", max_order=np.int64(2))
        self.check(ts.Grid.equiangular(5, 8), normalization="schmidt", basis="spheroidal_toroidal", radius=1)

    @torch.random.fork_rng(devices=[])
    def test_the_same_for_analyses_that_iterate(self):
        self.check(ts.Grid.healpix(2, nested=True), radius=1)
        self.check(ts.Grid.from_rings([80, 41, 0, -20, -66], 9, 5), mode="quadrature", iterations=2, radius=1)

    def test_anemoi_s_convention(self):
        """A Fourier transform of each ring, cut at its Nyquist order, and then Gauss's sum with P(0, 0) = 1."""
        grid, options = ts.Grid.octahedral(8), {"mode": "quadrature", "phase": False, "short_rings": "nyquist"}
        x = torch.randn(grid.points)
        rings = [torch.fft.rfft(ring, norm="forward") for ring in x.split(grid.ring_lengths().tolist())]
        orders = torch.stack([torch.nn.functional.pad(ring, (0, 16 - len(ring))) for ring in rings])
        cosines, weights = torch.from_numpy(grid.latitudes()).deg2rad().cos(), torch.from_numpy(grid.weights())
        a = 4 * torch.pi * tt.Analysis(grid, 15, normalization="four_pi", **options)(x)
        sectoral = torch.ones(16)
        for m in range(16):
            assert_same(a[m, m], 2 * torch.pi * (weights * sectoral * orders[:, m]).sum())
            sectoral = sectoral * cosines * ((2 * m + 3) / (2 * m + 2)) ** 0.5

    def test_bad_arguments(self):
        self.assertRaisesRegex(ValueError, "both_orders", tt.Analysis, O4, 3, inner_product="both_orders")
        self.assertRaisesRegex(ValueError, "follows its input", tt.Analysis, O4, 3, dtype=torch.float32)
        self.assertRaisesRegex(ValueError, "layuot", tt.Analysis, O4, 3, layuot="packed")
        self.assertRaisesRegex(TypeError, "tesseral.Grid", tt.Synthesis, "O4", 3)
        u = torch.randn(2, O4.points)
        self.assertRaises(ts.Error, tt.VectorAnalysis(O4, 3), u, u[:1])
        self.assertRaises(ts.Error, tt.VectorAnalysis(O4, 3), u, u.float())
        masked = torch.masked.masked_tensor(u, u > 0)
        for module in (tt.Analysis(O4, 3), tt.RowParallelLinear(O4.points, 2, group=ALONE)):
            self.assertRaisesRegex(ValueError, "masked", module, masked)


if __name__ == "__main__":
    unittest.main()
