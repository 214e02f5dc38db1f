"""tesseral.torch on 4 ranks: collectives, compiled graphs, checkpoints, clipping and torch-harmonics's split."""

import copy
import io
import pickle
import shutil
import tempfile
import unittest
import unittest.mock
import warnings

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch_harmonics as th
import torch_harmonics.distributed as thd
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import ranks
import tesseral as ts
import tesseral.torch as tt
from ranks import COMM, RANK

warnings.filterwarnings("ignore", ".*(Default SHT truncation|torch.distributed is disabled|TypedStorage|complex op)")
torch.set_num_threads(1)
torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
WORLD = ts.Group(COMM, timeout=120, threads=1)
PAIR, ALONE = WORLD.split(RANK // 2), WORLD.split(RANK)
NAMES = ("RealSHT", "InverseRealSHT", "RealVectorSHT", "InverseRealVectorSHT")
under_torchrun = unittest.skipUnless(ranks.ON_TORCH, "needs torch.distributed")


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=1e-11, atol=1e-12)


def own_folder(case):
    folder = ranks.all_gather(tempfile.mkdtemp() if RANK == 0 else None)[0]
    if RANK == 0:
        case.addCleanup(shutil.rmtree, folder)
    case.addCleanup(WORLD.barrier)
    return folder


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
        self.check(lambda x: tt.all_reduce(WORLD, x), wholes, lambda xs: [sum(xs)] * 4)
        self.check(lambda x: tt.all_reduce(WORLD, x, gradient="identity"), wholes, lambda xs: [sum(xs)] * 4, False)
        self.check(lambda x: tt.gather(WORLD, x, -1), wholes, lambda xs: [torch.cat(xs, -1)] * 4, False)
        self.check(
            lambda x: tt.gather(WORLD, x, 0, counts, gradient="reduce_scatter"), parts, lambda xs: [torch.cat(xs)] * 4
        )
        self.check(lambda x: tt.reduce_scatter(WORLD, x, 1), wholes, lambda xs: sum(xs).tensor_split(4, 1))
        self.check(lambda x: tt.all_to_all(WORLD, x, 0, 1, counts), parts, lambda xs: torch.cat(xs).tensor_split(4, 1))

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


class Model(torch.nn.Module):
    """Uneven, fused, replicated and padded shards, one that is declared, and parameters that all ranks have whole."""

    def __init__(self, group, seed=0):
        super().__init__()
        self.group = group
        heads = {"query_heads": 4, "kv_heads": 2, "head_size": 1}
        self.qkv = tt.ColumnParallelLinear(3, 8, group=group, layout="merged_qkv", **heads, seed=seed)
        self.mix = tt.RowParallelLinear(4, 5, group=group, seed=seed + 1)
        self.gate = tt.ColumnParallelLinear(5, 14, group=group, layout="gate_up", seed=seed + 2)
        self.down = tt.RowParallelLinear(7, 5, group=group, seed=seed + 3)
        self.head = tt.ParallelLMHead(5, 9, group=group, seed=seed + 4)
        self.norm = torch.nn.LayerNorm(5)
        self.scale = torch.nn.Parameter(tt.shard(group, torch.linspace(1, 2, 7) + seed, 0))
        tt.declare_shard(self, "scale", (0, group, ts.Partition.balanced(7, group.size)))

    def forward(self, x, targets):
        queries, kv_heads = 4 // self.group.size, max(1, 2 // self.group.size)
        q, k, v = self.qkv(x).split([queries, kv_heads, kv_heads], -1)
        gate, up = self.gate(self.mix(q * (k.tanh() * v).repeat_interleave(queries // kv_heads, -1))).chunk(2, -1)
        return self.head.cross_entropy(self.head(self.norm(self.down(gate.sigmoid() * up * self.scale))), targets)


BATCH = torch.randn(6, 3), torch.randint(9, (6,))


def train(model, optimizer, steps):
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(model(*BATCH))
        losses[-1].backward()
        optimizer.step()
    return torch.stack(losses).detach()


def fresh(group, seed=0):
    model = Model(group, seed)
    return model, torch.optim.Adam(model.parameters(), lr=0.05)


def reloaded(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


class Training(SameOnAllRanks):
    def test_clipping_has_the_dense_model_s_norm(self):
        for group, order in ((WORLD, 2), (PAIR, 2), (WORLD, 1), (WORLD, float("inf"))):
            dense, divided = Model(ALONE), copy.deepcopy(Model(group))
            for model in (dense, divided):
                model(*BATCH).backward()
            expected = torch.nn.utils.clip_grad_norm_(dense.parameters(), 0.01, order)
            assert_same(tt.clip_grad_norm_(divided, 0.01, order), expected)
            assert_same(divided.down.bias.grad, dense.down.bias.grad)
            assert_same(divided.scale.grad, tt.shard(group, dense.scale.grad, 0))
        if RANK == 3:
            divided.scale.grad[0] = torch.nan
        self.assertRaisesRegex(ValueError, "nan", tt.clip_grad_norm_, divided, 1, error_if_nonfinite=True)

    def test_each_rank_s_own_files_resume(self):
        model, optimizer = fresh(WORLD)
        train(model, optimizer, 2)
        states = reloaded(model.state_dict()), reloaded(optimizer.state_dict())
        self.assertEqual(
            {key: x.shape for key, x in states[0].items()}, {k: p.shape for k, p in model.named_parameters()}
        )
        other, other_optimizer = fresh(WORLD, 7)
        other.load_state_dict(states[0])
        other_optimizer.load_state_dict(states[1])
        assert_close(train(other, other_optimizer, 2), train(model, optimizer, 2), rtol=0, atol=0)

    def test_another_rank_s_state_is_refused(self):
        layer = tt.ColumnParallelLinear(3, 8, group=WORLD)
        optimizer = torch.optim.Adam(layer.parameters())
        layer(BATCH[0]).sum().backward()
        optimizer.step()
        before = layer.weight.detach().clone()
        state, moments = ranks.all_gather(reloaded((layer.state_dict(), optimizer.state_dict())))[RANK ^ 1]
        bare = type(state)((key, x.clone()) for key, x in state.items())
        bare._metadata = state._metadata
        for foreign in (state, dict(state), bare):
            self.assertRaisesRegex(ValueError, "this rank holds", layer.load_state_dict, foreign)
        self.assertRaisesRegex(ValueError, "this rank holds", optimizer.load_state_dict, moments)
        unused = torch.optim.Adam(layer.parameters())
        unused.load_state_dict(moments)
        for _ in range(2):
            self.assertRaisesRegex(ValueError, "this rank holds", unused.step)
        assert_close(layer.weight, before, rtol=0, atol=0)
        # Release 0.1 saved bare shards.
        layer.load_state_dict({"weight": 2 * before, "bias": torch.ones(2)})
        assert_close(layer.weight, 2 * before, rtol=0, atol=0)

    def test_a_parametrized_shard_is_not_taken_for_a_replica(self):
        layer = torch.nn.utils.parametrizations.weight_norm(tt.ColumnParallelLinear(3, 8, False, group=WORLD))
        layer.load_state_dict(reloaded(layer.state_dict()))
        self.assertRaisesRegex(ValueError, "parametriz", tt.clip_grad_norm_, layer, 1)
        with self.assertRaisesRegex(BaseException, "own shard"):
            dcp.save(layer.state_dict(), checkpoint_id=own_folder(self) + ("" if ranks.ON_TORCH else f"/{RANK}"))

    def test_a_seed_waits_for_the_parameters(self):
        layer = tt.RowParallelLinear(7, 2, group=WORLD, seed=3, device="meta").to_empty(device="cpu")
        layer.reset_parameters()
        assert_same(layer.weight, tt.RowParallelLinear(7, 2, group=WORLD, seed=3).weight)

    @under_torchrun
    def test_a_tied_weight_is_a_shard_under_both_names(self):
        model = torch.nn.ModuleDict({"head": tt.ParallelLMHead(3, 8, group=WORLD), "tokens": torch.nn.Embedding(2, 3)})
        model["tokens"].weight = model["head"].weight
        before, folder = model["head"].weight.detach().clone(), own_folder(self)
        dcp.save(model.state_dict(), checkpoint_id=folder)
        torch.nn.init.zeros_(model["head"].weight)
        dcp.load(model.state_dict(), checkpoint_id=folder)
        assert_same(model["head"].weight, before)

    def test_arithmetic_on_a_state(self):
        layer = tt.RowParallelLinear(7, 2, group=WORLD)
        before, average = layer.weight.detach().clone(), copy.deepcopy(layer.state_dict())
        for key, value in layer.state_dict().items():
            average[key] = (average[key].mul_(2) + value.cpu()).float()
        layer.load_state_dict(average)
        assert_same(layer.weight, (3 * before).float().double())

    @unittest.skipIf(ranks.ON_TORCH, "for MPI")
    def test_a_distributed_checkpoint_of_mpi_shards_is_refused(self):
        layer, folder = tt.ColumnParallelLinear(3, 8, group=WORLD), own_folder(self)
        assert_same(layer.state_dict()["weight"], layer.weight)
        for state in (layer.state_dict(), copy.deepcopy(layer.state_dict())):
            with self.assertRaisesRegex(BaseException, "MPI group"):
                dcp.save(state, checkpoint_id=f"{folder}/{RANK}")

    @under_torchrun
    def test_a_distributed_checkpoint_resumes_on_any_group(self):
        expected = train(*fresh(ALONE), 4)[2:]
        for saver, save in (
            (WORLD, dcp.save),
            (PAIR, lambda *a, **k: dcp.async_save(*a, **k).result()),
            (ALONE, dcp.save),
        ):
            model, optimizer = fresh(saver)
            train(model, optimizer, 2)
            folder = own_folder(self)
            save({"model": model.state_dict(), "optimizer": get_state_dict(model, optimizer)[1]}, checkpoint_id=folder)
            for loader in (WORLD, PAIR, ALONE):
                with torch.device("meta"):
                    model = Model(loader)
                for parameter in model.to_empty(device="cpu").parameters():
                    torch.nn.init.constant_(parameter, torch.nan)
                optimizer = torch.optim.Adam(model.parameters())
                state = dict(zip(("model", "optimizer"), get_state_dict(model, optimizer)))
                dcp.load(state, checkpoint_id=folder)
                set_state_dict(model, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"])
                assert_same(train(model, optimizer, 2), expected)

    @under_torchrun
    def test_a_checkpoint_holds_the_dense_layer(self):
        layer, dense, folder = tt.ParallelLMHead(3, 9, group=WORLD), torch.nn.Linear(3, 9), own_folder(self)
        dcp.save(layer.state_dict(), checkpoint_id=folder)
        dcp.load(dense.state_dict(), checkpoint_id=folder)
        assert_close(dict(dense.state_dict()), layer.full_state_dict(), rtol=0, atol=0)
        self.assertRaisesRegex(RuntimeError, "to_local", dense.load_state_dict, layer.state_dict())

    @under_torchrun
    def test_data_parallel_replicas(self):
        dense, model = Model(ALONE), Model(PAIR)
        dense(*BATCH).backward()
        wrapped = DistributedDataParallel(model, process_group=ranks.host_group([0, 2], [1, 3]))
        wrapped(*(x.chunk(2)[RANK // 2] for x in BATCH)).backward()
        assert_same(model.scale.grad, tt.shard(PAIR, dense.scale.grad, 0))
        layer = tt.ColumnParallelLinear(3, 8, group=PAIR)
        DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(layer, ["something else"])
        wrongly = DistributedDataParallel(layer)
        self.assertRaisesRegex(ValueError, "different shards", wrongly, BATCH[0])
        wrongly = DistributedDataParallel(layer.float())
        with torch.autocast("cpu", torch.bfloat16):
            self.assertRaisesRegex(ValueError, "different shards", wrongly, BATCH[0].float())


class Graphs(SameOnAllRanks):
    def test_compiled_and_recomputed_on_uneven_blocks(self):
        mesh = ts.Mesh(WORLD, h=2, w=2)
        sht, inverse = tt.RealSHT(9, 15, mesh=mesh), tt.InverseRealSHT(9, 15, mesh=mesh)
        model = Model(WORLD)

        def loss(x):
            return inverse(sht(x) * sht(x.sin())).square().sum() + model(*BATCH)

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
