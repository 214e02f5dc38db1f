"""A client of the PyTorch modules of version 0.1. Run it on 2 ranks. It needs no stored file."""

import math
import sys

import torch
from mpi4py import MPI

import tesseral as ts
import tesseral.torch as th


def expect(value, wanted):
    wanted = torch.as_tensor(wanted, dtype=value.dtype).expand_as(value)
    torch.testing.assert_close(value, wanted, rtol=0, atol=1e-11)


def transforms(mesh):
    options = {"lmax": 4, "mmax": 4, "grid": "equiangular", "mesh": mesh}
    sht, inverse = th.RealSHT(9, 16, **options), th.InverseRealSHT(9, 16, **options)
    points, modes = sht.grid_block.slices, sht.coefficient_block.slices
    theta = torch.linspace(0, math.pi, 9)[:, None].expand(9, 16)[points]
    x = (1 + theta.cos()).requires_grad_()
    assert x.shape == (sht.nlat_local, sht.nlon_local)
    wanted = torch.zeros(4, 4)
    wanted[0, 0], wanted[1, 0] = math.sqrt(4 * math.pi), math.sqrt(4 * math.pi / 3)
    a = sht(x)
    expect(a, wanted[modes])
    expect(inverse(a), x)
    # The integral of the square is the sum of the squared coefficients, so its gradient is 2 x times the cell's area.
    a.real.square().sum().backward()
    areas = torch.from_numpy(ts.Grid.equiangular(9, 16).weights())[points[0], None] * 2 * math.pi / 16
    expect(x.grad, 2 * x * areas)

    # The gradient of cos(theta) is southward, and purely spheroidal.
    wind = torch.stack([-theta.sin(), torch.zeros_like(theta)])
    b = th.RealVectorSHT(9, 16, **options)(wind)
    wanted[0, 0] = 0
    expect(b[0], wanted[modes])
    expect(b[1], 0)
    expect(th.InverseRealVectorSHT(9, 16, **options)(b), wind)


def layers(group):
    torch.manual_seed(0)  # Both ranks need the same dense model and data.
    dense = torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.Tanh(), torch.nn.Linear(5, 4), torch.nn.Linear(4, 7))
    x, targets = torch.randn(4, 3), torch.tensor([6, 0, -100, 3])
    up = th.ColumnParallelLinear(3, 5, group=group, dtype=torch.float64, seed=1)
    down = th.RowParallelLinear(5, 4, bias=True, group=group)
    head = th.ParallelLMHead(4, 7, group=group)
    model = torch.nn.Sequential(up, torch.nn.Tanh(), down, head)
    assert up.shard_features() == [[range(3)], [range(3, 5)]][group.rank]
    assert head.valid_range() == [range(4), range(4, 7)][group.rank]
    pairs = [(up, dense[0]), (down, dense[2]), (head, dense[3])]
    for layer, reference in pairs:
        layer.load_full_state_dict(reference.state_dict())
    logits = model(x)
    expect(head.argmax(logits), dense(x).argmax(-1))
    loss = head.cross_entropy(logits, targets, label_smoothing=0.1)
    dense_loss = torch.nn.functional.cross_entropy(dense(x), targets, label_smoothing=0.1)
    expect(loss, dense_loss)
    (loss + dense_loss).backward()
    with torch.no_grad():
        for parameter in [*model.parameters(), *dense.parameters()]:
            parameter -= parameter.grad
    for layer, reference in pairs:
        state = layer.full_state_dict()
        expect(state["weight"], reference.weight)
        expect(state["bias"], reference.bias)


# A rank that fails must not leave the other waiting.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), MPI.COMM_WORLD.Abort(1))
if MPI.COMM_WORLD.size != 2:
    sys.exit("This program needs 2 ranks.")
torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)
mesh = ts.Mesh(MPI.COMM_WORLD, data=1, h=2, w=1)
transforms(mesh.submesh("h", "w"))
layers(mesh.group("h"))
