"""tesseral.torch on 4 ranks: collectives, compiled graphs and torch-harmonics's split."""

import pickle
import unittest
import unittest.mock
import warnings

import torch
import torch.distributed as dist
import torch_harmonics as th
import torch_harmonics.distributed as thd
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import ranks
import tesseral as ts
import tesseral.torch as tt
from ranks import RANK
from sharded_models import WORLD, Model, assert_same, batch, under_torchrun

warnings.filterwarnings("ignore", ".*(Default SHT truncation|torch.distributed is disabled|TypedStorage|complex op)")
NAMES = ("RealSHT", "InverseRealSHT", "RealVectorSHT", "InverseRealVectorSHT")


class SameOnAllRanks(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)


class Collectives(SameOnAllRanks):
    def check(self, call, inputs, expected, added_losses=True):
        """`expected` maps all ranks' inputs to all ranks' outputs, in plain PyTorch."""
        inputs = [x.clone().requires_grad_() for x in inputs]
        outputs = expected(inputs)
        weights = [torch.randn_like(y) for y in outputs] if added_losses else [torch.randn_like(outputs[0])] * 4
        losses = [(y * weight).real.sum() for y, weight in zip(outputs, weights)]
        (sum(losses) if added_losses else losses[0]).backward()
        for run in (call, torch.compile(call, fullgraph=True, backend="aot_eager")):
            x = inputs[RANK].detach().requires_grad_()
            y = run(x)
            (y * weights[RANK]).real.sum().backward()
            assert_same((y, x.grad), (outputs[RANK], inputs[RANK].grad))

    def test_each_with_its_backward_pass(self):
        counts = [2, 0, 3, 1]
        wholes, parts = torch.randn(4, 6, 5), torch.randn(6, 5, dtype=torch.complex128).split(counts)
        self.check(lambda x: tt.all_reduce(WORLD, x, gradient="sum"), wholes, lambda xs: [sum(xs)] * 4)
        self.check(lambda x: tt.all_reduce(WORLD, x, gradient="identity"), wholes, lambda xs: [sum(xs)] * 4, False)
        self.check(lambda x: tt.gather(WORLD, x, -1), wholes, lambda xs: [torch.cat(xs, -1)] * 4, False)
        self.check(
            lambda x: tt.gather(WORLD, x, 0, counts, gradient="reduce_scatter"), parts, lambda xs: [torch.cat(xs)] * 4
        )
        self.check(lambda x: tt.reduce_scatter(WORLD, x, 1), wholes, lambda xs: sum(xs).tensor_split(4, 1))
        self.check(lambda x: tt.all_to_all(WORLD, x, 0, 1, counts), parts, lambda xs: torch.cat(xs).tensor_split(4, 1))

    def test_the_gradient_of_a_sum_must_be_chosen(self):
        a, b = torch.ones(2, 1, requires_grad=True).unbind()
        loss = tt.gather(WORLD, a, 0).sum() + tt.all_reduce(WORLD, b).sum()
        self.assertRaisesRegex(ValueError, 'gradient="sum".*"identity"', loss.backward)

    def test_a_bad_argument_on_one_rank_fails_each_on_all(self):
        x = torch.randn(8, 4)
        dim = 5 if RANK == 2 else 0
        for call in (
            lambda: tt.shard(WORLD, x, dim),
            lambda: tt.gather(WORLD, x, dim),
            lambda: tt.reduce_scatter(WORLD, x, dim),
            lambda: tt.all_to_all(WORLD, x, dim, 1),
            lambda: tt.all_reduce(WORLD, x[:dim]),
            lambda: tt.all_reduce(WORLD, x, gradient="mean" if RANK == 2 else "sum"),
        ):
            self.assertRaisesRegex(ts.Error, "rank 2", call)
            assert_same(tt.all_reduce(WORLD, torch.ones(1)), torch.full([1], 4.0))

    def test_a_replica_gets_the_whole_gradient(self):
        x, weights = torch.randn(6, 5, requires_grad=True), torch.randn(4, 6, 5)
        (tt.replicate(WORLD, x) * weights[RANK]).sum().backward()
        assert_same(x.grad, weights.sum(0))
        part = tt.shard(WORLD, x, 0)
        assert_same(part, x.tensor_split(4)[RANK])
        assert_same(torch.autograd.grad(part, x, weights[0].tensor_split(4)[RANK])[0], weights[0])

    def test_opcheck(self):
        arguments = torch.randn(2, 3, requires_grad=True), WORLD._name, "gather", "shard", [0], [2] * 4
        torch.library.opcheck(torch.ops.tesseral.collective_on_ranks.default, arguments)

    def test_a_fault_on_one_rank_fails_all(self):
        x = torch.randn(4, 3)
        for bad in (
            lambda: tt.gather(WORLD, x[:3], 0),
            lambda: tt.gather(WORLD, x, 2),
            lambda: tt.gather(WORLD, None, 0),
            lambda: tt.gather(WORLD, x, 0, [4, 4]),
            lambda: tt.gather(WORLD, x, 0, gradient="sum"),
        ):
            self.assertRaises(ts.Error, bad if RANK == 1 else lambda: tt.gather(WORLD, x, 0))
        assert_same(tt.all_reduce(WORLD, x), 4 * x)


class Graphs(SameOnAllRanks):
    def test_compiled_and_recomputed_on_uneven_blocks(self):
        mesh = ts.Mesh(WORLD, h=2, w=2)
        sht, inverse = tt.RealSHT(9, 15, mesh=mesh), tt.InverseRealSHT(9, 15, mesh=mesh)
        model, samples = Model(WORLD), batch()

        def loss(x):
            return inverse(sht(x) * sht(x.sin())).square().sum() + model(*samples)

        def recomputed(x):
            return checkpoint(loss, x, use_reentrant=False)

        x = torch.randn(2, sht.nlat_local, sht.nlon_local, requires_grad=True)
        compiled = torch.compile(recomputed, fullgraph=True, backend="aot_eager")
        found = [torch.autograd.grad(call(x), [x, *model.parameters()]) for call in (loss, recomputed, compiled)]
        assert_same(found[1:], found[:1] * 2)
        self.assertRaisesRegex(ts.Error, "cannot be exported", torch.export.export, sht, (x,))
        self.assertRaisesRegex(TypeError, "cannot be pickled", pickle.dumps, sht)

    @under_torchrun
    def test_inductor_keeps_the_calls_in_order(self):
        """Left alone, it would first make the calls that free most memory, which differ between the ranks."""
        counts = [[1, 40, 2, 300], [300, 2, 40, 1], [50, 200, 3, 9]]
        order = []

        def chains(*parts):
            wholes = [tt.gather(WORLD, part, 0, own) for part, own in zip(parts, counts)]
            return [tt.reduce_scatter(WORLD, whole, 0, own) for whole, own in zip(wholes[::-1], counts[::-1])]

        parts = [torch.full((own[RANK], 8), float(RANK), requires_grad=True) for own in counts]
        gather = ts.collectives.gather

        def noted(group, part, along):
            order.append(along.partition.extent + along.partition.count(0))
            return gather(group, part, along)

        found = []
        for call in (chains, torch.compile(chains, fullgraph=True)):
            with unittest.mock.patch.object(ts.collectives, "gather", noted):
                results = call(*parts)
                found.append([*results, *torch.autograd.grad(results, parts, parts[::-1])])
        assert_same(*found)
        self.assertEqual(order[:6], order[6:])
        with unittest.mock.patch.object(ts.collectives, "gather", noted), torch.inference_mode():
            torch.compile(chains, fullgraph=True)(*(part.clone() for part in parts))
        self.assertEqual(order[12:], order[:3])

    def test_equal_blocks_share_their_compiled_code(self):
        x = torch.randn(2, 3)
        with torch._dynamo.config.patch(recompile_limit=1):
            call = torch.compile(lambda layer: layer(x), fullgraph=True, backend="eager")
            for layer in [tt.ColumnParallelLinear(3, 8, group=WORLD) for _ in range(3)]:
                assert_same(call(layer), layer(x))

    def test_equal_regions(self):
        grid, options = ts.Grid.octahedral(6), {"ownership": "equal_regions", "layout": "packed"}
        analysis = tt.Analysis(grid, 5, mesh=ts.Mesh(WORLD, h=4, w=1), **options)
        whole = torch.randn(2, grid.points, requires_grad=True)
        expected = tt.Analysis(grid, 5, layout="packed")(whole)
        expected.abs().square().sum().backward()
        x = analysis.grid_layout.scatter(whole.detach()).requires_grad_()
        analysis(x).abs().square().sum().backward()
        assert_same(x.grad, analysis.grid_layout.scatter(whole.grad))
        with self.assertRaisesRegex(ValueError, "divide levels"):
            tt.Analysis(grid, 5, mesh=ts.Mesh(WORLD, h=2, w=2), layout="packed_by_level")


@under_torchrun
class InPlaceOfTorchHarmonics(SameOnAllRanks):
    ATTRIBUTES = "lmax mmax lat_shapes lon_shapes l_shapes m_shapes nlat_local nlon_local lmax_local mmax_local"
    RANKS = "comm_size_polar comm_rank_polar comm_size_azimuth comm_rank_azimuth lat_offset lmax_offset mmax_offset"

    def compare(self, name, ours, theirs):
        """Their own distributed classes need an all_to_all, which Gloo lacks. So the values are their serial ones."""
        for attribute in f"{self.ATTRIBUTES} {self.RANKS}".split():
            if hasattr(theirs, attribute):
                self.assertEqual(getattr(ours, attribute), getattr(theirs, attribute), attribute)

        def own(x):
            rows, columns = (
                (theirs.l_shapes, theirs.m_shapes) if x.is_complex() else (theirs.lat_shapes, theirs.lon_shapes)
            )
            return x.detach().split(rows, -2)[theirs.comm_rank_polar].split(columns, -1)[theirs.comm_rank_azimuth]

        shape, dtype = ((ours.lmax, ours.mmax), torch.complex128) if "Inverse" in name else ((13, 22), torch.float64)
        x = torch.randn(3, 2, *shape, dtype=dtype, requires_grad=True)
        y = getattr(th, name)(13, 22, ours.lmax, ours.mmax, "legendre-gauss")(x)
        dy = torch.randn_like(y)
        local = own(x).requires_grad_()
        result = ours(local)
        torch.autograd.backward([y, result], [dy, own(dy)])
        for actual, expected in ((result, y), (local.grad, x.grad)):
            bound = (1e-7 if "Vector" in name else 1e-12) * expected.abs().max().item()
            assert_close(actual, own(expected), rtol=0, atol=bound)

    def test_its_split_and_attributes(self):
        rows, columns = ranks.host_group([0, 1], [2, 3]), ranks.host_group([0, 2], [1, 3])
        for groups in ((columns, rows), (rows, columns), (dist.group.WORLD, None), (None, columns), (None, None)):
            thd.init(*groups)
            tt.distributed.init(*groups)
            for name in NAMES:
                arguments = "Distributed" + name, (13, 22, 9, 9, "legendre-gauss")
                theirs, ours = (getattr(module, arguments[0])(*arguments[1]) for module in (thd, tt.distributed))
                self.compare(name, ours, theirs)
                stored = pickle.dumps(theirs)
                tt.patch_torch_harmonics()
                ours, loaded = getattr(thd, arguments[0])(*arguments[1]), pickle.loads(stored)
                tt.unpatch_torch_harmonics()
                self.compare(name, loaded, theirs)
                self.assertIsInstance(ours, getattr(tt.distributed, arguments[0]))
                self.compare(name, ours, theirs)
        tt.distributed.finalize()
        self.assertFalse(tt.distributed.is_initialized())


if __name__ == "__main__":
    ranks.main()
