"""The Python package on 4 ranks of MPI or of Gloo, against NumPy and against serial runs."""

import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ranks
import tesseral as ts
from ranks import COMM
from tesseral import collectives

WORLD = ts.Group(COMM, timeout=60, threads=1)
MESH = ts.Mesh(WORLD, {"h": 2, "w": 2})
RANK = WORLD.rank
RANDOM = np.random.default_rng(1)


class Transforms(unittest.TestCase):
    def test_every_layout_gives_the_serial_bits(self):
        for grid, shape in [(ts.Grid.lobatto(9, 16), (9, 16)), (ts.Grid.octahedral(8), (544,))]:
            for layout in ("rectangular", "packed", "packed_by_level"):
                x = RANDOM.normal(size=(2, 3, *shape))
                serial, sht = (ts.RealSHT(grid, 6, mesh=mesh, layout=layout) for mesh in (None, MESH))
                a = sht.analysis(sht.grid_layout.scatter(x if RANK == 1 else None, root=1))
                self.assertEqual(a.shape, sht.make_coefficients(2, 3).shape)
                whole = sht.coefficient_layout.gather(a, root=2)
                back = sht.grid_layout.gather(sht.synthesis(sht.coefficient_layout.scatter(whole, root=2)), root=2)
                norms = ts.SpectralOperators(sht).norm(a)
                assert_array_equal(
                    norms, ts.SpectralOperators(serial).norm(serial.analysis(x))[:, sht.coefficient_layout.levels(3)]
                )
                assert_array_equal(whole, serial.analysis(x) if RANK == 2 else None)
                assert_array_equal(back, serial.synthesis(whole) if RANK == 2 else None)

    def test_a_convolution_is_a_product_between_the_serial_transforms(self):
        grids, mesh = (ts.Grid.gauss(8, 16), ts.Grid.octahedral(4)), ts.Mesh(WORLD, h=2, w=1, channels=2)
        sphere = mesh.submesh("h", "w")
        source, target = (ts.RealSHT(grid, 3, mesh=sphere) for grid in grids)
        convolution = ts.SpectralConvolution(source, target, 3, 5, mesh=mesh, channel_axis="channels")
        first, second = (ts.RealSHT(grid, 3) for grid in grids)
        weight = ts.SpectralConvolution(first, second, 3, 5).make_weight("xavier_normal", 1)
        x, dy = RANDOM.normal(size=(2, 3, 8, 16)), RANDOM.normal(size=(2, 5, grids[1].points))
        a, db = first.analysis(x), second.adjoint_synthesis(dy)

        def own(sht, channels, whole):
            return sht.grid_layout.scatter(whole[:, channels])

        inputs, outputs = (source, convolution.input_channels), (target, convolution.output_channels)
        part, saved = convolution.make_weight("xavier_normal", 1), convolution.make_saved(2)
        y = convolution.forward(own(*inputs, x), part, saved=saved)
        gradient, dx = convolution.backward(saved, part, own(*outputs, dy))
        close = {"rtol": 0, "atol": 1e-12}
        assert_allclose(y, own(*outputs, second.synthesis(np.einsum("bilm,lgio->bolm", a, weight))), **close)
        da = np.einsum("bolm,lgio->bilm", db, weight.conj())
        assert_allclose(dx, own(*inputs, first.adjoint_analysis(da)), **close)
        whole = np.einsum("bilm,bolm->lio", a.conj(), db)[:, None]
        assert_allclose(gradient, whole[convolution.weight_block.slices], **close)
        self.assertRaisesRegex(TypeError, "rank 2", convolution.forward, "x" if RANK == 2 else dx, part)

    def test_a_step_in_a_models_arrays_equals_the_separate_transforms(self):
        grid, levels, owners = ts.Grid.gauss(8, 16), 3, [1, 0, 1]
        segments = np.array([(7 - RANK, 0, 16), (RANK, 5, 11), ((RANK + 1) % 4, 0, 5)])
        model = ts.ModelSHT(grid, 6, mesh=MESH, layout="packed_by_level", segments=segments, radius=1)
        self.assertEqual(model.grid_layout.segments(), [ts.Segment(*segment) for segment in segments])
        self.assertRaisesRegex(ValueError, "segmented", lambda: model.grid_layout.block().slices)
        whole = RANDOM.normal(size=(3, levels, 8, 16))
        # The 32 points of a rank, in blocks of 5: [block, variable, level, point].
        arrays = np.full((7, 6, levels, 5), np.nan)
        points = np.pad(model.grid_layout.scatter(whole), [(0, 0), (0, 0), (0, 3)], constant_values=np.nan)
        arrays[:, :3] = np.moveaxis(points.reshape(3, levels, 7, 5), 2, 0)
        reals = 2 * model.coefficient_layout.block().count[0]
        spectra = np.empty((3, reals, owners.count(MESH.coordinate("w"))))
        u, v, t, vorticity, t_x, t_y = np.moveaxis(arrays, 1, 0)
        winds = ts.Winds(spectra[0], spectra[1], u, v, blocked=True, owners=owners)
        scalars = ts.Scalars(spectra[2], t, blocked=True, owners=owners)
        model.analysis([winds, scalars])
        winds.grid_vorticity, scalars.eastward, scalars.northward = vorticity, t_x, t_y
        model.synthesis([winds, scalars])

        sht, wind = ts.RealSHT(grid, 6), ts.VectorSHT(grid, 6, radius=1)
        a, (curl, divergence) = sht.analysis(whole[2]), wind.analysis(whole[0], whole[1])
        expected = [*wind.synthesis(curl, divergence), sht.synthesis(a), sht.synthesis(curl)]
        expected = model.grid_layout.scatter(np.array([*expected, *wind.horizontal_gradient(a)]))
        found = np.moveaxis(arrays, 0, 2).reshape(6, levels, 35)
        assert_allclose(found[..., :32], expected, atol=1e-13)
        self.assertTrue(np.isnan(found[..., 32:]).all())
        once = spectra.copy()
        model.analysis([ts.Scalars(spectra[2], t, blocked=True, owners=owners, accumulates=True)])
        assert_allclose(spectra[2], 2 * once[2], atol=1e-13)
        scalars.values = t.astype(np.float32) if RANK == 3 else t
        self.assertRaisesRegex(TypeError, "rank 3: set 1: values", model.synthesis, [winds, scalars])
        self.assertRaisesRegex(TypeError, "rank 1: sets must be", model.synthesis, winds if RANK == 1 else [winds])
        self.assertRaisesRegex(ValueError, "ring, first point", ts.RealSHT, grid, 6, mesh=MESH, segments=[(0, 16)])

    def test_blocks_follow_the_callers_counts(self):
        sht = ts.RealSHT(ts.Grid.gauss(8, 16), 5, mesh=ts.Mesh(COMM, h=4, w=1), latitudes=np.array([3, 0, 1, 4]))
        self.assertEqual(sht.grid_layout.block(3).slices, (slice(4, 8), slice(0, 16)))
        self.assertEqual(sht.synthesis(sht.make_coefficients()).shape, ([3, 0, 1, 4][RANK], 16))

    def test_only_a_whole_packed_block_is_a_slice(self):
        serial, sht = (ts.RealSHT(ts.Grid.gauss(8, 16), 7, mesh=mesh, layout="packed") for mesh in (None, MESH))
        self.assertEqual(serial.coefficient_layout.block().slices, (slice(0, 36),))
        self.assertRaisesRegex(ts.Error, "orders or scatter", lambda: sht.coefficient_layout.block().slices)

    def test_groups_of_a_mesh(self):
        self.assertEqual((MESH.is_first("w"), MESH.is_first("h", "w")), (RANK % 2 == 0, RANK == 0))
        self.assertEqual((MESH.coordinate("h"), MESH.group("w").rank), divmod(RANK, 2))
        self.assertEqual(MESH.joint_group("w", "h").rank, [0, 2, 1, 3][RANK])
        self.assertEqual(MESH.submesh("w").axes, {"w": 2})
        self.assertEqual(WORLD.split(RANK % 2, -RANK).rank, 1 - RANK // 2)

    def test_a_mesh_of_the_hosts_own_rows_and_columns(self):
        row, column = ranks.host_group([0, 2], [1, 3]), ranks.host_group([0, 1], [2, 3])
        mesh = ts.Mesh(COMM, h=column, w=row)
        self.assertEqual((mesh.axes, mesh.group().rank), ({"h": 2, "w": 2}, [0, 2, 1, 3][RANK]))
        assert_array_equal(collectives.all_reduce(mesh.group("w"), np.array(RANK)), [2, 4][RANK % 2])
        x = RANDOM.normal(size=(8, 16))
        serial, sht = (ts.RealSHT(ts.Grid.gauss(8, 16), 7, mesh=on) for on in (None, mesh))
        a = sht.analysis(x[sht.grid_layout.block().slices])
        assert_array_equal(a, serial.analysis(x)[sht.coefficient_layout.block().slices])
        self.assertEqual(ts.Mesh(WORLD, w=row).group().size, 2)
        self.assertRaisesRegex(ValueError, "no mesh", ts.Mesh, WORLD, h=row, w=row)
        self.assertRaisesRegex(TypeError, "rank 1: w is a int", ts.Mesh, WORLD, h=column, w=2 if RANK == 1 else row)
        self.assertRaisesRegex(ValueError, "outside the first", ts.Mesh, row, h=column)


@unittest.skipUnless(ranks.ON_TORCH, "under torchrun")
class TorchDistributed(unittest.TestCase):
    def test_it_needs_no_mpi4py(self):
        self.assertEqual((WORLD.transport, WORLD.device, "mpi4py" in sys.modules), ("host", "cpu", False))
        self.assertRaisesRegex(ValueError, "use automatic or host", ts.Group, COMM, transport="mpi")

    def test_a_device_mesh_and_its_slices(self):
        from torch.distributed.device_mesh import DeviceMesh

        theirs = DeviceMesh("cpu", [[0, 2], [1, 3]], mesh_dim_names=("h", "w"))
        mesh = ts.Mesh(theirs)
        self.assertEqual(mesh.axes, {"h": 2, "w": 2})
        self.assertEqual([mesh.coordinate("h"), mesh.coordinate("w")], list(theirs.get_coordinate()))
        for row in (mesh.group("w"), ts.Mesh(theirs["w"]).group(), ts.Group(theirs.get_group("w"))):
            assert_array_equal(collectives.all_reduce(row, np.array(RANK)), [2, 4][RANK % 2])

    def test_the_hosts_messages_of_any_tag_stay_its_own(self):
        import torch

        inbox = torch.zeros(4, 4, dtype=torch.int64)
        pending = [ranks.dist.irecv(inbox[tag], RANK ^ 1, tag=tag) for tag in range(4)]
        assert_array_equal(collectives.all_reduce(ts.Group(COMM), np.ones(4, np.int64)), 4)
        pending += [ranks.dist.isend(torch.full((4,), 7), RANK ^ 1, tag=tag) for tag in range(4)]
        for work in pending:
            work.wait()
        assert_array_equal(inbox, 7)


class Collectives(unittest.TestCase):
    def test_each_and_its_backward_pass(self):
        rows, columns = ts.Sharding(0, ts.Partition.padded(5, 4)), ts.Sharding(-1, ts.Partition.balanced(6, 4))
        own = RANDOM.integers(9, size=(4, 5, 6)).astype(float)
        whole, total = own[0], own.sum(0)

        def padded(array):
            return np.pad(array, [(0, 3), (0, 0)])

        def part(array):
            return padded(array)[2 * RANK : 2 * RANK + 2]

        strip = np.array_split(whole, 4, axis=1)[RANK]
        for name, arguments, expected in [
            ("shard", (whole, rows), part(whole)),
            ("shard_backward", (part(whole), rows), whole),
            ("gather", (strip, columns), whole),
            ("gather_backward", (own[RANK], rows), part(own[RANK])),
            ("gather_backward", (own[RANK], rows, "scaled_slice"), 4 * part(own[RANK])),
            ("gather_backward", (own[RANK], rows, "reduce_scatter"), part(total)),
            ("all_gather", (part(whole), rows), padded(whole)),
            ("all_gather_backward", (padded(own[RANK]), rows), part(total)),
            ("all_reduce", (own[RANK],), total),
            ("all_reduce_backward", (own[RANK], "identity"), own[RANK]),
            ("reduce_scatter", (own[RANK], rows), part(total)),
            ("reduce_scatter_backward", (part(whole), rows), whole),
            ("broadcast", (own[RANK], 2), own[2]),
            ("broadcast_backward", (own[RANK], 2), total * (RANK == 2)),
            ("all_to_all", (part(whole), rows, columns), strip),
            ("all_to_all_backward", (strip, rows, columns), part(whole)),
            ("ring_shift", (np.arange(RANK),), np.arange((RANK - 1) % 4)),
            ("ring_shift_backward", (np.arange(RANK),), np.arange((RANK + 1) % 4)),
        ]:
            assert_array_equal(getattr(collectives, name)(WORLD, *arguments), expected, name, strict=True)
        assert_array_equal(collectives.all_gather_async(WORLD, part(whole), rows).wait(), padded(whole))
        # A request that is dropped leaves the ranks in step.
        collectives.all_gather_async(WORLD, part(whole), rows)
        assert_array_equal(collectives.all_reduce(WORLD, own[RANK]), total)


class Layers(unittest.TestCase):
    def test_random_weights_need_a_seed(self):
        with self.assertRaisesRegex(ts.Error, "needs a seed"):
            ts.ColumnParallelLinear(WORLD, 3, 10).make_parameters("xavier_normal")

    def test_column_then_row_is_the_dense_product_and_survives_a_checkpoint(self):
        up, down = ts.ColumnParallelLinear(WORLD, 3, 10), ts.RowParallelLinear(WORLD, 10, 2, bias=False)
        first, second = up.make_parameters("kaiming_uniform", 1), down.make_parameters("xavier_normal", 2)
        (w1, b1), (w2, _) = up.gather(first), down.gather(second, "in_out")
        x = RANDOM.normal(size=(5, 3))
        hidden = up.forward(x, first)
        y = down.forward(hidden, second)
        assert_allclose(y, (x @ w1.T + b1) @ w2, atol=1e-14)
        gradients, dx = up.backward(x, first, down.backward(hidden, second, y)[1])
        assert_allclose(dx, y @ w2.T @ w1, atol=1e-14)
        up.backward(x, first, hidden, out=(ts.Parameters(None, gradients.bias), None), accumulate=True)
        assert_allclose(gradients.bias, (y @ w2.T)[:, up.shard_features()[0]].sum(0) + hidden.sum(0), atol=1e-14)

        with tempfile.TemporaryDirectory() as folder:
            path = Path(ranks.all_gather(folder)[0]) / "é.safetensors"
            ts.save_safetensors(WORLD, path, {"up": (up, first), "down": ts.CheckpointEntry(down, second, "in_out")})
            dense = ts.ColumnParallelLinear(ts.Group(), 3, 10)
            loaded = dense.make_parameters()
            ts.load_safetensors(dense.group, path, {"up": (dense, loaded)})
            assert_array_equal(loaded.weight, w1)
            for half in ("F16", "float16", np.float16):
                WORLD.barrier()
                ts.save_safetensors(WORLD, path, {"up": (up, first)}, stored_type=half)
                ts.load_safetensors(dense.group, path, {"up": (dense, loaded)})
                assert_array_equal(loaded.weight, w1.astype(np.float16))
            WORLD.barrier()

    def test_a_row_layer_from_each_ranks_own_width(self):
        layer = ts.RowParallelLinear.from_local_width(WORLD, RANK, 2, bias=False)
        self.assertEqual((layer.in_features, layer.input_width), (6, RANK))
        parameters = layer.make_parameters("xavier_normal", seed=1)
        whole = layer.gather(parameters, out=ts.Parameters(np.empty((2, 6)))).weight
        x = np.arange(6.0)
        assert_allclose(layer.forward(np.split(x, [0, 1, 3])[RANK], parameters), whole @ x)
        with self.assertRaisesRegex(TypeError, "rank 2"):
            ts.RowParallelLinear.from_local_width(WORLD, 1.5 if RANK == 2 else 1, 2)

    def test_the_heads_reductions_write_into_out(self):
        head = ts.ParallelLMHead(WORLD, 2, 8)
        logits = np.log(np.arange(1.0, 9))[None, 2 * RANK : 2 * RANK + 2]
        loss, best = np.empty(()), np.empty(1, np.int64)
        self.assertIs(head.cross_entropy(logits, np.array([3]), out=loss), loss)
        self.assertIs(head.argmax(logits, out=best), best)
        assert_allclose([loss, best[0]], [np.log(9), 7])

    def test_the_head_ignores_its_padding(self):
        head = ts.ParallelLMHead(WORLD, 1, 5, bias=False)
        parameters = head.make_parameters()
        head.load(ts.Parameters(np.log([[1.0], [1], [1], [4], [1]])), parameters)
        logits, targets = head.forward(np.ones((1, 1)), parameters), np.array([3])
        assert_allclose(head.cross_entropy(logits, targets), np.log(2))
        assert_allclose(head.cross_entropy(logits, targets, reduction="none", ignore_index=3), [0])
        valid = head.valid_range()
        expected = np.array([1, 1, 1, -4, 1])[list(valid)] / 8
        assert_allclose(head.cross_entropy_backward(logits, targets)[0, : len(valid)], expected)
        assert_array_equal(head.argmax(logits), [3])


class Faults(unittest.TestCase):
    def test_ranks_may_differ_in_giving_out(self):
        sht = ts.RealSHT(ts.Grid.gauss(8, 16), 5, mesh=MESH, layout="packed_by_level")
        x = sht.make_grid(3) + 1
        assert_allclose(sht.synthesis(sht.analysis(x), out=sht.make_grid(3) if RANK == 2 else None), x, atol=1e-14)

    def test_a_fault_on_one_rank_raises_the_same_error_on_all(self):
        grid = ts.Grid.gauss(8, 16)
        sht, layer = ts.RealSHT(grid, 5, mesh=MESH), ts.ColumnParallelLinear(WORLD, 8, 4)
        x, a, parameters = sht.make_grid(), sht.make_coefficients(), layer.make_parameters()
        operators, along = ts.SpectralOperators(sht), ts.Sharding(0, ts.Partition.padded(4, 4))
        huge = np.broadcast_to(x, (2**40, *x.shape))
        for call, good, bad, status in [
            (sht.analysis, x, x.astype(np.float32), "dtype_mismatch"),
            (sht.analysis, x, x.astype(np.int8), "dtype_mismatch"),
            (sht.analysis, x, "text", "dtype_mismatch"),
            (sht.analysis, x, x[1:], "shape_mismatch"),
            (sht.analysis, x, x[None], "ranks_disagree"),
            (sht.analysis, x, huge, "out_of_memory"),
            (lambda key: sht.analysis(x, **{key: None}), "out", "output", "dtype_mismatch"),
            (lambda root: sht.grid_layout.gather(x, root=root), 0, "0", "dtype_mismatch"),
            (lambda root: sht.grid_layout.scatter(np.ones((8, 16)), root=root), 0, 4, "invalid_argument"),
            (operators.power_spectrum, a, [], "dtype_mismatch"),
            (lambda mode: ts.RealSHT(grid, 5, mesh=MESH, mode=mode), "exact", "rough", "invalid_argument"),
            (lambda given: ts.VectorSHT(given, 5, mesh=MESH), grid, None, "dtype_mismatch"),
            (lambda device: ts.Group(COMM, device=device), "cpu", "tpu", "invalid_argument"),
            (lambda size: ts.Mesh(WORLD, h=size), 4, 4.5, "dtype_mismatch"),
            (lambda dtype: ts.RowParallelLinear(WORLD, 4, 4, dtype=dtype), float, int, "dtype_mismatch"),
            (lambda given: layer.forward(x, given), parameters, None, "dtype_mismatch"),
            (lambda order: layer.gather(parameters, order), "in_out", "out", "invalid_argument"),
            (lambda given: collectives.shard(WORLD, x, given), along, 0, "invalid_argument"),
            (lambda given: collectives.ring_shift(WORLD, given), x, 1.5, "dtype_mismatch"),
        ]:
            with self.assertRaisesRegex(ts.Error, "rank 2") as caught:
                call(bad if RANK == 2 else good)
            self.assertEqual(caught.exception.status, status, caught.exception)
            self.assertEqual(len(set(ranks.all_gather((type(caught.exception), str(caught.exception))))), 1)
            call(good)

    def test_a_missing_rank_is_a_timeout_that_retires_only_that_group(self):
        everyone = [0, 1, 2, 3]
        for check_calls in (True, False):
            ranks.all_gather(None)
            mesh = ts.Mesh(ts.Group(COMM, timeout=3, check_calls=check_calls), h=4, w=1)
            sht = ts.RealSHT(ts.Grid.gauss(8, 16), 7, mesh=mesh, layout="packed")
            if RANK != 2:
                self.assertRaisesRegex(TimeoutError, "timeout of 3 s", sht.analysis, sht.make_grid())
                self.assertRaisesRegex(TimeoutError, "retired", mesh.group().barrier)
        spare = ranks.host_group(everyone)
        if RANK != 2:
            self.assertRaisesRegex(TimeoutError, "timeout of 0.2 s", ts.Group, spare, timeout=0.2)
        self.assertEqual(ranks.all_gather(RANK), everyone)
        self.assertEqual(collectives.all_reduce(WORLD, np.ones(())), 4)

    def test_without_the_check_a_call_with_out_asks_no_rank_for_its_levels(self):
        mesh = ts.Mesh(ts.Group(COMM, check_calls=False, timeout=60), h=2, w=2).submesh("h", "w")
        sht = ts.RealSHT(ts.Grid.gauss(8, 16), 5, mesh=mesh, layout="packed_by_level")
        a, x = sht.analysis(sht.make_grid(3) + 1), sht.make_grid(3)
        with mock.patch.object(type(sht.coefficient_layout), "_leading", side_effect=AssertionError):
            assert_allclose(sht.synthesis(a, out=x), 1)

    def test_without_the_check_a_fault_stays_on_its_rank(self):
        group = ts.Group(COMM, check_calls=False, timeout=60)
        if RANK == 2:
            self.assertRaises(TypeError, collectives.all_reduce, group, "text")
        self.assertEqual(collectives.all_reduce(group, np.ones(())), 4)


if __name__ == "__main__":
    ranks.main()
