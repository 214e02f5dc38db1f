"""Spectral convolutions on 4 ranks, against those on one: gradients, clipping, checkpoints and faults."""

import copy
import io
import tempfile
import unittest
import warnings

import torch
import torch.distributed.checkpoint as dcp
import torch_harmonics as th
import torch_harmonics.distributed as thd
from torch.testing import assert_close

import ranks
import tesseral as ts
import tesseral.torch as tt
from ranks import RANK
from sharded_models import WORLD, assert_same, under_torchrun

warnings.filterwarnings("ignore", ".*(Default SHT truncation|complex op|Profiler clears)")
MESHES = [ts.Mesh(WORLD, h=h, w=w, tp=tp) for h, w, tp in [(2, 2, 1), (2, 1, 2), (1, 2, 2), (4, 1, 1), (1, 1, 4)]]


def build(mesh=None, split="balanced", seed=1, **options):
    sphere = {} if mesh is None else {"mesh": mesh.submesh("h", "w"), "split": split}
    ends = tt.RealSHT(9, 15, 7, 7, "legendre-gauss", **sphere), tt.InverseRealSHT(7, 13, 7, 7, **sphere)
    channels = {} if mesh is None else {"mesh": mesh, "channel_axis": "tp"}
    return tt.SpectralConv(*ends, 6, 9, seed=seed, dtype=torch.float64, **channels, **options)


def own(whole, channels, transform):
    block = transform.grid_block
    part = whole.detach()[:, channels.start : channels.stop, block.slices[0], block.slices[1]]
    return torch.nn.functional.pad(part, (0, block.stored[1] - block.count[1], 0, block.stored[0] - block.count[0]))


class OnRanks(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)
        self.x, self.dy = torch.randn(2, 6, 9, 15, dtype=torch.float64), torch.randn(2, 9, 7, 13, dtype=torch.float64)

    def step(self, module, call=None):
        """One clipped step of descent. It gives the output, the input's gradient and the norm."""
        x = own(self.x, module.input_channels, module.analysis).requires_grad_()
        y = (module if call is None else call)(x)
        y.backward(own(self.dy, module.output_channels, module.synthesis))
        norm = tt.clip_grad_norm_(module, 0.5)
        torch.optim.SGD(module.parameters(), 1.0).step()
        return y, x.grad, norm

    def test_a_clipped_step_is_the_serial_one(self):
        for mesh in MESHES:
            for options in ({}, {"groups": 3, "complex_weights": False, "split": "padded"}):
                serial, module = build(**options), build(mesh, **options)
                assert_same(module.full_state_dict(), serial.state_dict())
                y, dx, norm = self.step(serial)
                parts = (
                    own(y, module.output_channels, module.synthesis),
                    own(dx, module.input_channels, module.analysis),
                )
                assert_same(self.step(module), (*parts, norm))
                assert_same(module.full_state_dict(), serial.state_dict())
                assert_same(
                    torch.nn.utils.clip_grad_norm_(module.parameters(), 9).item(),
                    0.5 * norm.item() / (norm.item() + 1e-6),
                )

    def test_compiled(self):
        for mesh in MESHES[:2]:
            eager = build(mesh)
            module = copy.deepcopy(eager)
            assert_same(self.step(module, torch.compile(module, fullgraph=True, backend="aot_eager")), self.step(eager))

    def test_states_load_whole_and_as_shards(self):
        expected = build(seed=2).state_dict()
        for mesh in MESHES:
            file = io.BytesIO()
            torch.save(build(mesh, seed=2).state_dict(), file)
            file.seek(0)
            modules = [build(mesh) for _ in range(3)]
            modules[0].load_state_dict(expected)
            modules[1].load_full_state_dict(expected)
            modules[2].load_state_dict(torch.load(file))
            assert_same([module.full_state_dict() for module in modules], [expected] * 3)

    @under_torchrun
    def test_a_distributed_checkpoint_loads_on_other_meshes(self):
        with tempfile.TemporaryDirectory() as own_folder:
            folder = ranks.all_gather(own_folder)[0]
            dcp.save(build(MESHES[1], seed=2).state_dict(), checkpoint_id=folder)
            for mesh in MESHES:
                module = build(mesh, "padded")
                dcp.load(state := module.state_dict(), checkpoint_id=folder)
                module.load_state_dict(state)
                assert_same(module.full_state_dict(), build(seed=2).state_dict())
            ranks.all_gather(None)

    def test_a_fault_on_one_rank_fails_all(self):
        for mesh in MESHES[:3]:
            for groups in (1, 3):
                module = build(mesh, groups=groups)
                x = own(self.x, module.input_channels, module.analysis)
                for bad in (x[..., 1:], x[:1], None):
                    self.assertRaisesRegex(ts.Error, "rank 2", module, bad if RANK == 2 else x)
                single = copy.deepcopy(module).float()
                self.assertRaisesRegex(ts.Error, "rank 2.*precision", single if RANK == 2 else module, x)
                self.assertTrue(module(x).isfinite().all())

    @under_torchrun
    def test_torch_harmonics_s_distributed_convolution(self):
        """Its own needs an all_to_all, which Gloo lacks, so the values are those of its serial one."""
        rows, columns = ranks.host_group([0, 1], [2, 3]), ranks.host_group([0, 2], [1, 3])
        thd.init(columns, rows)
        arguments = (9, 15), (7, 13), 6, 9, 3, "legendre-gauss", "legendre-gauss"
        theirs, x, dy = th.SpectralConvS2(*arguments), self.x.float().requires_grad_(), self.dy.float()
        with torch.compiler.set_stance("force_eager"):
            (y := theirs(x)).backward(dy)
        tt.patch_torch_harmonics(timeout=55, check_calls=False)
        self.addCleanup(tt.unpatch_torch_harmonics)
        ours = thd.DistributedSpectralConvS2(*arguments)
        self.assertEqual(ours.sht.mesh.group()._options, {"timeout": 55, "check_calls": 0})
        degrees = ours.isht.coefficient_block.slices[0]
        ours.load_state_dict({"weight": theirs.weight[..., degrees]})
        part = own(x, range(6), ours.sht).requires_grad_()
        with torch.profiler.profile() as profile:
            (result := torch.compile(ours, fullgraph=True, backend="aot_eager")(part)).backward(
                own(dy, range(9), ours.isht)
            )
        self.assertIn("tesseral::mix_channels_on_ranks", {event.name for event in profile.events()})
        # The host sums the weight's gradient over the azimuth group, as it does without the patch.
        torch.distributed.all_reduce(ours.weight.grad, group=rows)
        expected = own(y, range(9), ours.isht), own(x.grad, range(6), ours.sht), theirs.weight.grad[..., degrees]
        assert_close((result, part.grad, ours.weight.grad), expected, rtol=1e-5, atol=1e-5)


if __name__ == "__main__":
    ranks.main()
