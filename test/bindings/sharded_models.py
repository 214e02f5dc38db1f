"""Models with every kind of shard, beside their twins in plain PyTorch."""

import io
import shutil
import tempfile
import unittest

import torch
from torch.testing import assert_close

import ranks
import tesseral as ts
import tesseral.torch as tt

torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)
WORLD = ts.Group(ranks.COMM, timeout=120, threads=1)
under_torchrun = unittest.skipUnless(ranks.ON_TORCH, "needs torch.distributed")
under_mpi = unittest.skipIf(ranks.ON_TORCH, "for MPI")


def assert_same(actual, expected):
    assert_close(actual, expected, rtol=1e-10, atol=1e-11)


def own_folder(case):
    folder = ranks.all_gather(tempfile.mkdtemp() if ranks.RANK == 0 else None)[0]
    if ranks.RANK == 0:
        case.addCleanup(shutil.rmtree, folder)
    case.addCleanup(WORLD.barrier)
    return folder


def reloaded(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


class Model(torch.nn.Module):
    """Uneven, fused, replicated, padded and declared shards, and a plain layer. Without a group it is dense.

    test/compat has stored files of this model.
    """

    def __init__(self, group=None):
        super().__init__()
        self.group = group

        def layer(kind, inputs, outputs, **options):
            return torch.nn.Linear(inputs, outputs) if group is None else kind(inputs, outputs, group=group, **options)

        self.qkv = layer(tt.ColumnParallelLinear, 3, 6, layout="merged_qkv", query_heads=4, kv_heads=1, head_size=1)
        self.mix = layer(tt.RowParallelLinear, 4, 5)
        self.gate = layer(tt.ColumnParallelLinear, 5, 14, layout="gate_up")
        self.down = layer(tt.RowParallelLinear, 7, 5)
        self.norm = torch.nn.LayerNorm(5)
        self.head = layer(tt.ParallelLMHead, 5, 7)
        scale = torch.linspace(1, 2, 7)
        self.scale = torch.nn.Parameter(scale if group is None else tt.shard(group, scale, 0))
        if group is not None:
            tt.declare_shard(self, "scale", (0, group, ts.Partition.balanced(7, group.size)))

    def forward(self, x, targets):
        y = self.qkv(x)
        gate, up = self.gate(self.mix(y[:, :-2] * y[:, -2:-1].tanh() * y[:, -1:])).chunk(2, -1)
        logits = self.head(self.norm(self.down(gate.sigmoid() * up * self.scale)))
        loss = torch.nn.functional.cross_entropy if self.group is None else self.head.cross_entropy
        return loss(logits, targets)


def twins(group=WORLD, seed=1):
    """A dense model, and a divided one that has loaded its state."""
    torch.manual_seed(seed)
    dense, divided = Model(), Model(group)
    divided.load_state_dict(dense.state_dict())
    return dense, divided


def batch(samples=6):
    noise = torch.Generator().manual_seed(samples)
    return torch.randn(samples, 3, generator=noise), torch.randint(7, (samples,), generator=noise)


def train(model, optimizer, steps):
    def closure():
        optimizer.zero_grad()
        loss = model(*batch())
        loss.backward()
        return loss

    return torch.stack([optimizer.step(closure) for _ in range(steps)]).detach()


def assert_is_part(shard, whole, layer):
    """By the layer's shard_features(), and so without the code that makes a tensor whole."""
    local = tt.local_part(shard).detach()
    dim = int(isinstance(layer, tt.RowParallelLinear))
    if whole.dim() > dim and hasattr(layer, "shard_features"):
        whole = whole.index_select(dim, torch.tensor([at for run in layer.shard_features() for at in run]).long())
        local = local.narrow(dim, 0, whole.shape[dim])
    elif isinstance(layer, Model):
        whole = whole.tensor_split(layer.group.size)[layer.group.rank]
    assert_same(local, whole.detach())


def assert_equal_models(divided, dense, gradients=False):
    for name, whole in dense.named_parameters():
        shard, layer = divided.get_parameter(name), divided.get_submodule(name.rpartition(".")[0])
        assert_is_part(*((shard.grad, whole.grad) if gradients else (shard, whole)), layer)
