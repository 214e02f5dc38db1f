"""Sharded parameters under PyTorch's clipping, scaling, checkpoints and data parallelism, on 3 or 4 ranks."""

import contextlib
import copy
import os
import sys
import unittest
import warnings
from unittest import mock

import safetensors.torch
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint import state_dict as states
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

import ranks
import tesseral as ts
import tesseral.torch as tt
from ranks import RANK
from sharded_models import (
    WORLD,
    Model,
    assert_equal_models,
    assert_is_part,
    assert_same,
    batch,
    own_folder,
    reloaded,
    train,
    twins,
    under_mpi,
    under_torchrun,
)

warnings.filterwarnings("ignore", ".*(torch.distributed is disabled|TypedStorage|complex op)")
WHOLE = states.StateDictOptions(full_state_dict=True)
# Its ranks are in another order than the job's.
REVERSED = WORLD.split(0, -RANK)
on_four = unittest.skipUnless(ranks.SIZE == 4, "needs 4 ranks")


def adam(model):
    return torch.optim.Adam(model.parameters(), lr=0.05)


class Parameters(unittest.TestCase):
    def test_passes_match_the_dense_model_s(self):
        """With few samples the activations move between the stored and the used features, and with many the weights."""
        for group in (WORLD, REVERSED):
            for samples in (1, 20):
                dense, divided = twins(group)
                for model in (divided, copy.deepcopy(divided).float().double()):
                    model.load_state_dict(dense.state_dict())
                    dense.zero_grad()
                    losses = [each(*batch(samples)) for each in (model, dense)]
                    torch.autograd.backward(losses)
                    assert_same(*losses)
                    assert_equal_models(model, dense, gradients=True)

    def test_shapes(self):
        layer = tt.ColumnParallelLinear(3, 5, group=WORLD)
        self.assertEqual(isinstance(layer.weight, DTensor), ranks.ON_TORCH)
        self.assertEqual(layer.weight.shape, (5 if ranks.ON_TORCH else len(layer.shard_features()[0]), 3))
        self.assertEqual(layer(torch.ones(3)).shape, (len(layer.shard_features()[0]),))

    def test_options_keep_their_meaning(self):
        torch.manual_seed(1)
        dense, x = torch.nn.Linear(5, 10), torch.randn(2, 5, 3)
        expected = dense(x.mT).mT
        gathered = tt.ColumnParallelLinear(5, 10, group=WORLD, layout="gate_up", gather_output=True, feature_dim=1)
        inputs = [0, 4, 1, 0][: WORLD.size]
        terms = tt.RowParallelLinear(5, 10, group=WORLD, inputs=inputs, reduce_output=False, feature_dim=1)
        for layer in (gathered, terms):
            layer.load_full_state_dict(dense.state_dict())
            assert_close(layer.full_state_dict(), dict(dense.state_dict()), rtol=0, atol=0)
        assert_same(gathered(x), expected)
        assert_same(tt.all_reduce(WORLD, terms(x.split(inputs, 1)[RANK])), expected)

    def test_a_seed_gives_one_matrix_on_any_group(self):
        options = {"layout": "gate_up", "seed": 3}
        expected = tt.ColumnParallelLinear(2, 10, group=WORLD.split(RANK), **options).weight
        for group in (WORLD, REVERSED):
            layer = tt.ColumnParallelLinear(2, 10, group=group, device="meta", **options).to_empty(device="cpu")
            layer.reset_parameters()
            assert_is_part(layer.weight, expected, layer)

    def test_a_bad_input_on_one_rank_fails_all(self):
        layer = tt.RowParallelLinear(ranks.SIZE + 1, 5, group=WORLD)
        width = len(layer.shard_features()[0])
        self.assertRaisesRegex(ts.Error, "rank 1", layer, torch.ones(2, width + (RANK == 1)))
        self.assertEqual(layer(torch.ones(2, width)).shape, (2, 5))

    def test_gradients_can_be_summed_where_they_lie(self):
        dense, divided = twins()
        for model in (dense, divided):
            model(*batch()).backward()
        for parameter in divided.parameters():
            ts.collectives.all_reduce(WORLD.split(RANK), parameter.grad, out=parameter.grad)
        assert_equal_models(divided, dense, gradients=True)

    def test_a_penalty_on_the_weights(self):
        dense, divided = twins()
        if not ranks.ON_TORCH:
            self.assertRaisesRegex(ValueError, "local_part", divided.gate.weight.sum)
            return
        for model in (dense, divided):
            (model(*batch()) + sum(x.square().sum() + x.mean() for x in model.parameters())).backward()
        assert_equal_models(divided, dense, gradients=True)

    def test_a_write_to_a_slice_is_done_or_refused(self):
        dense, divided = twins()
        for index in (3, (3, 1), slice(2, 9), (slice(None), 1), [1, 12], (..., slice(1, 3))):
            for layer in ("gate", "down"):
                with contextlib.suppress(ValueError, IndexError), torch.no_grad():
                    for model in (divided, dense):
                        model.get_submodule(layer).weight.data[index] = 7
                assert_equal_models(divided, dense)

    def test_weights_come_back_after_a_swap_of_their_data(self):
        (dense, divided), others = twins(), twins(seed=2)
        kept = [parameter.data for parameter in divided.parameters()]
        for given, expected in (([x.data for x in others[1].parameters()], others[0]), (kept, dense)):
            for parameter, data in zip(divided.parameters(), given):
                parameter.data = data
            assert_same(divided(*batch()), expected(*batch()))
        assert_same(train(divided, adam(divided), 2), train(dense, adam(dense), 2))

    def test_a_declared_buffer_keeps_what_the_forward_pass_writes(self):
        class Counter(torch.nn.Module):
            def forward(self):
                self.count += RANK + 1

        counter, partition = Counter(), ts.Partition.balanced(5, WORLD.size)
        counter.register_buffer("count", torch.zeros(partition.count(RANK)))
        tt.declare_shard(counter, "count", (0, WORLD, partition))
        counter(), counter()
        assert_same(tt.local_part(counter.count), torch.full([partition.count(RANK)], 2.0 * RANK + 2))

    def test_an_optimizer_from_before_a_declaration_is_refused(self):
        module = torch.nn.Linear(2, 1)
        optimizer = adam(module)
        tt.declare_shard(module, "weight", (0, WORLD, ts.Partition.balanced(WORLD.size, WORLD.size)))
        self.assertRaisesRegex(ValueError, "replaced this parameter", optimizer.step)

    @on_four
    def test_a_complex_parameter_on_two_axes(self):
        mesh, module = ts.Mesh(WORLD, h=2, w=2), torch.nn.Module()
        torch.manual_seed(1)
        whole = torch.nn.Parameter(torch.randn(3, 2, 5, dtype=torch.complex128))

        def own(x):
            return x.split([1, 2])[mesh.coordinate("w")].split([3, 2], 2)[mesh.coordinate("h")]

        module.filter = torch.nn.Parameter(own(whole).detach().clone())
        by_w, by_h = (
            (0, mesh.group("w"), ts.Partition.from_counts([1, 2])),
            (-1, mesh.group("h"), ts.Partition.balanced(5, 2)),
        )
        tt.declare_shard(module, "filter", by_w, by_h)
        norms = []
        for parameter in (whole, module.filter):
            tt.local_part(parameter).abs().pow(3).sum().backward()
            norms.append(torch.nn.utils.clip_grad_norm_(parameter, 0.1))
            torch.optim.Adam([parameter]).step()
        assert_same(*norms)
        assert_same(tt.local_part(module.filter), own(whole))

    def test_building_a_layer_costs_the_same_after_many(self):
        def calls_in(build):
            calls = []
            sys.setprofile(lambda *event: calls.append(1) if "tesseral/torch" in event[0].f_code.co_filename else None)
            made = build()
            sys.setprofile(None)
            return len(calls), made

        def layer():
            return tt.ColumnParallelLinear(2, 12, group=WORLD)

        counts = [calls_in(layer) for _ in range(20)]
        self.assertEqual(counts[1][0], counts[-1][0])
        self.assertEqual(calls_in(lambda: train(model := Model(), adam(model), 1))[0], 0)


class Steps(unittest.TestCase):
    def test_clipping_has_the_dense_model_s_norm(self):
        for order, foreach in ((2, None), (1, True), (float("inf"), False)):
            dense, divided = twins()
            again = copy.deepcopy(divided)
            for model in (dense, divided, again):
                model(*batch()).backward()
            expected = torch.nn.utils.clip_grad_norm_(dense.parameters(), 0.01, order)
            assert_same(torch.nn.utils.clip_grad_norm_(divided.parameters(), 0.01, order, foreach=foreach), expected)
            assert_same(tt.clip_grad_norm_(again, 0.01, order), expected)
            for model in (divided, again):
                assert_equal_models(model, dense, gradients=True)
        if RANK == 0:
            divided.scale.grad.to_local()[0] = torch.nan
        self.assertRaisesRegex(ValueError, "nan", tt.clip_grad_norm_, divided, 1, error_if_nonfinite=True)

    def test_all_ranks_skip_a_step_together(self):
        model = twins()[1].float()
        optimizer, scaler = adam(model), torch.amp.GradScaler("cpu", init_scale=8)
        x, targets = batch()
        for overflows in (True, False):
            before = model.norm.weight.detach().clone()
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.float16):
                scaler.scale(model(x.float(), targets)).backward()
            if overflows and RANK == 1:
                model.gate.weight.grad.to_local()[0] = torch.inf
            scaler.step(optimizer)
            scaler.update()
            self.assertEqual((scaler.get_scale(), torch.equal(model.norm.weight, before)), (4, overflows))


class OwnFiles(unittest.TestCase):
    def test_each_rank_s_files_resume_with_any_optimizer_and_dtype(self):
        for kind, steps in ((torch.optim.Adam, 2), (torch.optim.Adagrad, 2), (torch.optim.Adagrad, 0)):
            (dense, model), other = twins(), twins(seed=2)[1].float()
            optimizers = [kind(each.parameters(), lr=0.05) for each in (dense, model, other)]
            for each, optimizer in zip((dense, model) if steps else (), optimizers):
                train(each, optimizer, steps)
            other.load_state_dict(reloaded(model.state_dict()))
            optimizers[2].load_state_dict(reloaded(optimizers[1].state_dict()))
            optimizers[2].load_state_dict(reloaded(optimizers[2].state_dict()))
            other.double()
            resumed = kind(other.parameters())
            resumed.load_state_dict(optimizers[2].state_dict())
            assert_close(train(other, resumed, 3), train(dense, optimizers[0], 3), rtol=1e-5, atol=0)

    def test_a_dense_optimizer_s_state_loads(self):
        dense, model = twins()
        first, second = adam(dense), adam(model)
        train(dense, first, 2)
        states.set_model_state_dict(model, dict(dense.state_dict()))
        second.load_state_dict(reloaded(first.state_dict()))
        assert_same(train(model, second, 2), train(dense, first, 2))

    def test_another_rank_s_state_is_refused(self):
        for features in (12, 5):
            layer = tt.ColumnParallelLinear(3, features, group=WORLD)
            optimizer = torch.optim.Adagrad(layer.parameters())
            before = layer.full_state_dict()
            state, moments = ranks.all_gather(reloaded((layer.state_dict(), optimizer.state_dict())))[RANK - 1]
            bare = type(state)((key, x.clone()) for key, x in state.items())
            bare._metadata = state._metadata
            for foreign in (state, dict(state), bare):
                self.assertRaisesRegex(ValueError, "this rank holds", layer.load_state_dict, foreign)
            with_cast = torch.optim.Adagrad(copy.deepcopy(layer).float().parameters())
            for loader in (optimizer, with_cast):
                self.assertRaisesRegex(ValueError, "this rank holds", loader.load_state_dict, moments)
            assert_close(layer.full_state_dict(), before, rtol=0, atol=0)

    @under_torchrun
    def test_a_bare_shard_is_taken_only_where_its_shape_tells_its_rows(self):
        uneven = tt.ColumnParallelLinear(3, 2 * WORLD.size - 2, False, group=WORLD)
        expected = uneven.full_state_dict()
        for bare in (tt.local_part(uneven.weight), uneven.weight.to_local()):
            uneven.load_state_dict({"weight": bare.detach().clone()})
            assert_same(uneven.full_state_dict(), expected)
        fused = tt.ColumnParallelLinear(3, 24, False, group=WORLD, layout="gate_up")
        expected, bare = fused.full_state_dict(), tt.local_part(fused.weight).detach()
        self.assertRaisesRegex(ValueError, "from_local_part", fused.load_state_dict, {"weight": bare})
        fused.load_state_dict({"weight": tt.from_local_part(fused.weight, bare)})
        assert_same(fused.full_state_dict(), expected)

    def test_arithmetic_on_a_state(self):
        layer = tt.RowParallelLinear(7, 2, group=WORLD)
        before, average = layer.full_state_dict()["weight"], copy.deepcopy(layer.state_dict())
        for key, value in layer.state_dict().items():
            average[key] = (average[key].mul_(2) + value.cpu()).float()
        layer.load_state_dict(average)
        assert_is_part(layer.weight, (3 * before).float().double(), layer)

    def test_a_tied_weight(self):
        model = torch.nn.ModuleDict({"tokens": torch.nn.Embedding(2, 3), "head": tt.ParallelLMHead(3, 7, group=WORLD)})
        model["tokens"].weight = model["head"].weight
        self.assertRaises(RuntimeError, model["tokens"], torch.tensor([0, 1]))
        tt.declare_shard(model["tokens"], "weight")
        whole, state = model["head"].full_state_dict()["weight"], reloaded(model.state_dict())
        torch.nn.init.zeros_(model["head"].weight)
        model.load_state_dict(state)
        for token in model["head"].valid_range()[:1]:
            assert_same(model["tokens"](torch.tensor(0)), whole[token])

    def test_safetensors_names_the_remedy(self):
        state = twins()[1].state_dict()
        self.assertRaisesRegex(ValueError, "full_state_dict", safetensors.torch.save, state)

    @under_torchrun
    def test_that_remedy_works(self):
        dense, model = twins()
        saved = safetensors.torch.save(states.get_model_state_dict(model, options=WHOLE))
        assert_same(safetensors.torch.load(saved), dict(dense.state_dict()))


@under_mpi
class OnMpi(unittest.TestCase):
    def test_no_tool_takes_a_shard_for_the_whole(self):
        model, folder = twins()[1], f"{own_folder(self)}/{RANK}"
        cloned = {key: x.clone() for key, x in model.state_dict().items()}
        for state in (model.state_dict(), model.state_dict(keep_vars=True), dict(model.named_parameters()), cloned):
            self.assertRaisesRegex(BaseException, "MPI group", dcp.save, state, checkpoint_id=folder)
        with self.assertRaisesRegex(BaseException, "MPI group|rank's shard"):
            dcp.async_save(model.state_dict(), storage_writer=dcp.FileSystemWriter(folder)).result()
        self.assertRaisesRegex(ValueError, "rank's shard", states.get_model_state_dict, model, options=WHOLE)
        self.assertRaisesRegex(
            ValueError, "rank's shard", states.get_optimizer_state_dict, model, adam(model), options=WHOLE
        )

    @mock.patch.dict(os.environ, GLOO_SOCKET_IFNAME="lo")
    def test_ddp_is_refused(self):
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        self.addCleanup(dist.destroy_process_group)
        self.assertRaisesRegex(Exception, "rank's shard", DistributedDataParallel, twins()[1])

    def test_a_state_is_local(self):
        layer = tt.ColumnParallelLinear(3, 8, group=WORLD)
        expected = layer.full_state_dict()["weight"][layer.shard_features()[0]]
        for local in (layer.weight, layer.state_dict()["weight"], layer.weight.detach().numpy()):
            assert_same(torch.as_tensor(local), expected)


@under_torchrun
class DistributedCheckpoints(unittest.TestCase):
    def test_whole_states_go_both_ways(self):
        dense, model = twins()
        optimizers = adam(dense), adam(model)
        for each, optimizer in zip((dense, model), optimizers):
            train(each, optimizer, 2)
        whole = reloaded(states.get_state_dict(model, optimizers[1], options=WHOLE))
        assert_same(whole[0], dict(dense.state_dict()))
        expected = train(dense, optimizers[0], 2)
        for options in (WHOLE, states.StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)):
            other = twins(seed=2)[1]
            optimizer, given = adam(other), copy.deepcopy(whole)
            states.set_state_dict(
                other, optimizer, model_state_dict=given[0], optim_state_dict=given[1], options=options
            )
            with self.subTest(options):
                assert_same(states.get_model_state_dict(other, options=WHOLE), whole[0])
                assert_same(train(other, optimizer, 2), expected)

    def test_every_form_of_state_is_saved_whole(self):
        dense, model = twins()
        cloned = {key: x.clone() for key, x in model.state_dict().items()}

        def later(state, checkpoint_id):
            dcp.async_save(state, storage_writer=dcp.FileSystemWriter(checkpoint_id)).result()

        for state in (model.state_dict(keep_vars=True), dict(model.named_parameters()), cloned):
            for save in (dcp.save, later):
                folder, loaded = own_folder(self), Model().state_dict()
                save(state, checkpoint_id=folder)
                dcp.load(loaded, checkpoint_id=folder)
                assert_close(dict(loaded), dict(dense.state_dict()), rtol=0, atol=0)

    def test_adagrad_resumes_also_from_before_its_first_step(self):
        for steps in (0, 2):
            (dense, model), other, folder = twins(), twins(seed=2)[1], own_folder(self)
            optimizers = [torch.optim.Adagrad(x.parameters(), initial_accumulator_value=0.5) for x in (dense, model)]
            for each, optimizer in zip((dense, model) if steps else (), optimizers):
                train(each, optimizer, steps)
            dcp.save(dict(zip("01", states.get_state_dict(model, optimizers[1]))), checkpoint_id=folder)
            resumed = torch.optim.Adagrad(other.parameters())
            state = dict(zip("01", states.get_state_dict(other, resumed)))
            dcp.load(state, checkpoint_id=folder)
            states.set_state_dict(other, resumed, model_state_dict=state["0"], optim_state_dict=state["1"])
            assert_same(train(other, resumed, 2), train(dense, optimizers[0], 2))

    def test_one_resumes_on_any_group(self):
        dense = twins()[0]
        expected = train(dense, adam(dense), 4)[2:]
        groups = WORLD, REVERSED, WORLD.split(RANK)
        for saver in groups:
            model = twins(saver)[1]
            optimizer, folder = adam(model), own_folder(self)
            train(model, optimizer, 2)
            dcp.async_save(dict(enumerate(states.get_state_dict(model, optimizer))), checkpoint_id=folder).result()
            for loader in groups:
                with torch.device("meta"):
                    model = Model(loader)
                for parameter in model.to_empty(device="cpu").parameters():
                    torch.nn.init.constant_(parameter, torch.nan)
                optimizer = torch.optim.Adam(model.parameters())
                state = dict(zip("01", states.get_state_dict(model, optimizer)))
                dcp.load(state, checkpoint_id=folder)
                states.set_state_dict(model, optimizer, model_state_dict=state["0"], optim_state_dict=state["1"])
                assert_same(train(model, optimizer, 2), expected)


@under_torchrun
@on_four
class DataParallel(unittest.TestCase):
    def setUp(self):
        self.mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
        self.own_batch = [x.chunk(2)[RANK // 2] for x in batch()]

    def test_fsdp_over_another_axis(self):
        for group in (ts.Group(self.mesh["tp"]), ts.Mesh(self.mesh).group("tp"), WORLD.split(RANK // 2)):
            dense, model = twins(group)
            fully_shard(model, mesh=self.mesh["dp"])
            norms = []
            for each, given in ((dense, batch()), (model, self.own_batch)):
                optimizer = adam(each)
                for _ in range(2):
                    optimizer.zero_grad()
                    each(*given).backward()
                    norm = torch.nn.utils.clip_grad_norm_(each.parameters(), 0.1)
                    optimizer.step()
                norms.append(norm.full_tensor() if isinstance(norm, DTensor) else norm)
            assert_same(*norms)
            assert_same(tt.clip_grad_norm_(model, 1), tt.clip_grad_norm_(dense, 1))
            assert_same(states.get_model_state_dict(model, options=WHOLE), dict(dense.state_dict()))
            folder, loaded = own_folder(self), Model().state_dict()
            dcp.save(model.state_dict(), checkpoint_id=folder)
            dcp.load(loaded, checkpoint_id=folder)
            assert_same(dict(loaded), dict(dense.state_dict()))

    def test_fsdp_initializes_and_loads(self):
        group = ts.Group(self.mesh["tp"])
        expected = tt.ColumnParallelLinear(3, 10, group=group, layout="gate_up", seed=1).full_state_dict()
        layer = tt.ColumnParallelLinear(3, 10, group=group, layout="gate_up", seed=1, device="meta")
        fully_shard(layer, mesh=self.mesh["dp"]).to_empty(device="cpu").reset_parameters()
        assert_same(layer.full_state_dict(), expected)
        doubled = {key: 2 * x for key, x in expected.items()}
        layer.load_state_dict(doubled)
        assert_same(layer.full_state_dict(), doubled)

    def test_fsdp_over_the_layers_own_ranks_is_refused(self):
        everyone = init_device_mesh("cpu", (4,), mesh_dim_names=("dp",))
        self.assertRaisesRegex(RuntimeError, "overlapping", fully_shard, twins()[1], mesh=everyone)
        # PyTorch cannot join its default mesh, which has no names, with any other.
        self.assertRaises((TypeError, AssertionError, RuntimeError), fully_shard, twins()[1])

    def test_ddp_over_any_ranks(self):
        for replicas in (self.mesh.get_group("dp"), dist.group.WORLD):
            dense, model = twins(WORLD.split(RANK // 2))
            dense(*batch()).backward()
            wrapped = DistributedDataParallel(model, process_group=replicas)
            wrapped(*self.own_batch).backward()
            assert_equal_models(model, dense)
            assert_equal_models(model, dense, gradients=True)


class Compiled(unittest.TestCase):
    def test_the_model_in_one_graph(self):
        dense, model = twins()
        for samples in (2, 20):
            torch.compiler.reset()
            losses = torch.compile(model, fullgraph=True, backend="aot_eager")(*batch(samples)), dense(*batch(samples))
            torch.autograd.backward(losses)
            assert_same(*losses)
            assert_equal_models(model, dense, gradients=True)


if __name__ == "__main__":
    ranks.main()
