"""What write_torch_files.py stored with each release goes on training as the dense model does, on 3 ranks."""

import math
import unittest
from pathlib import Path

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict

import ranks
import tesseral.torch as tt
from sharded_models import WORLD, Model, assert_equal_models, assert_same, batch, train, under_torchrun

HERE = Path(__file__).resolve().parent


def stored(name: str, since: str = "0.1") -> list[Path]:
    """The file that each release from `since` on must have."""
    releases = sorted(HERE.glob("[0-9]*"))
    return [release / name for release in releases[releases.index(HERE / since) :]]


def resumed(path, group=None):
    model = Model(group)
    optimizer = torch.optim.Adam(model.parameters())
    for loader, state in zip((model, optimizer), torch.load(path, weights_only=True)):
        loader.load_state_dict(state)
    return model, optimizer


class StoredFiles(unittest.TestCase):
    def assert_resumes(self, model, optimizer, release):
        dense = resumed(release / "dense.pt")
        assert_equal_models(model, dense[0])
        assert_same(train(model, optimizer, 3), train(*dense, 3))

    def test_each_rank_s_file_loads_under_either_launcher(self):
        """The 4 columns of one layer were stored as 2, 1 and 1, and a DTensor has them as 2, 2 and 0."""
        for path in [*stored(f"mpirun_rank_{ranks.RANK}.pt"), HERE / f"0.2/torchrun_rank_{ranks.RANK}.pt"]:
            self.assertEqual(torch.load(path)[0]["mix.weight"].shape, (5, (2, 1, 1)[ranks.RANK]))
            self.assert_resumes(*resumed(path, WORLD), path.parent)

    def test_a_file_of_a_dtensor_s_chunks_loads_under_torchrun_and_is_refused_on_mpi(self):
        """From 0.3 on, a rank under torchrun stores those, and they are not all that it computes with."""
        for path in stored(f"torchrun_rank_{ranks.RANK}.pt", "0.2")[1:]:
            if ranks.ON_TORCH:
                self.assert_resumes(*resumed(path, WORLD), path.parent)
            else:
                self.assertRaisesRegex(ValueError, "give each rank its own state", resumed, path, WORLD)

    @under_torchrun
    def test_a_distributed_checkpoint_loads(self):
        for path in stored("distributed", "0.2"):
            model = Model(WORLD)
            optimizer = torch.optim.Adam(model.parameters())
            state = dict(zip(("model", "optimizer"), get_state_dict(model, optimizer)))
            dcp.load(state, checkpoint_id=path)
            set_state_dict(model, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"])
            self.assert_resumes(model, optimizer, path.parent)

    def test_pickled_layers_load(self):
        for path in stored("layers.pt", "0.2"):
            model, dense = torch.load(path, weights_only=False), resumed(path.with_name("dense.pt"))[0]
            model.load_state_dict(model.state_dict())
            assert_same(*(train(each, torch.optim.SGD(each.parameters(), 0.1), 3) for each in (model, dense)))
            assert_same(model.gate.full_state_dict(), dict(dense.gate.state_dict()))
            model.gate.reset_parameters(1)
            self.assertNotEqual(model(*batch()), dense(*batch()))

    def test_pickled_transforms_load(self):
        theta = torch.linspace(0, math.pi, 9)[:, None].expand(9, 16)
        a = torch.zeros(4, 4, dtype=torch.complex128)
        a[1, 0] = math.sqrt(4 * math.pi / 3)
        pairs = (theta.cos(), a), (torch.stack([-theta.sin(), 0 * theta]), torch.stack([a, 0 * a]))
        for path in stored("transforms.pt"):
            modules = torch.load(path, weights_only=False)
            self.assertIsInstance(modules[0], tt.RealSHT)
            for there, back, (x, coefficients) in zip(modules[::2], modules[1::2], pairs):
                assert_same(there(x), coefficients)
                assert_same(back(coefficients), x)

    def test_other_pickled_modules_give_what_they_gave(self):
        for path in stored("modules.pt", "0.2"):
            cases = torch.load(path, weights_only=False)
            self.assertGreaterEqual(len(cases), 7)
            for module, inputs, outputs in cases:
                assert_same(module(*inputs), outputs)


if __name__ == "__main__":
    ranks.main()
