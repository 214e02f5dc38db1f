"""Usage: torch_check.py cuda|cpu

Runs tesseral.torch on a device against direct sums in float64: forward, backward, compiled and, on a GPU, on a side
stream and as a CUDA graph.
"""

import sys

import torch
from torch.testing import assert_close

import tesseral as ts
import tesseral.torch
from torch_reference import DirectSums

DEVICE = torch.device(sys.argv[1])
CLOSE = {"rtol": 1e-4, "atol": 1e-4, "check_device": False}


def with_gradient(model, x):
    x = x.clone().requires_grad_()
    y = model(x)
    return y.detach(), torch.autograd.grad(y.square().sum(), x)[0]


def check_streams(model, x, expected):
    on_device, side = x.to(DEVICE), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        found = with_gradient(model, on_device)
    side.synchronize()
    assert_close(found, expected, **CLOSE)

    graph, given = torch.cuda.CUDAGraph(), torch.zeros_like(on_device)
    with torch.no_grad():
        with torch.cuda.graph(graph):
            y = model(given)
        # A larger call between the capture and the replay.
        model(torch.cat([on_device] * 4))
    given.copy_(on_device)
    graph.replay()
    assert_close(y, expected[0], **CLOSE)


def check_plain_arrays():
    """A result of the library's own, written on one stream and read on another."""
    sht = ts.RealSHT(ts.Grid.gauss(512, 1024), 511, device=f"cuda:{torch.cuda.current_device()}")
    x, side = sht.make_grid(16), torch.cuda.Stream()
    torch.from_dlpack(x).fill_(1)
    torch.cuda.synchronize()
    for source in (x, torch.from_dlpack(x)):
        a = sht.analysis(source, stream=side)
        if isinstance(a, torch.Tensor):
            sht.mesh.group().synchronize(side)
        means = torch.from_dlpack(a)[:, 0, 0].real.cpu()
        assert_close(means, torch.full_like(means, (4 * torch.pi) ** 0.5))


torch.manual_seed(1)
octahedral, gauss = ts.Grid.octahedral(48), {"grid": "legendre-gauss"}
convolution = ts.torch.SpectralConv(ts.torch.RealSHT(72, 144), ts.torch.InverseRealSHT(72, 144), 6, 9)
weight = torch.view_as_complex(convolution.weight.detach().double())[:, 0]
# The modules, the same map as direct sums, and the input's shape.
MODELS = [
    (
        [ts.torch.RealSHT(64, 128), ts.torch.InverseRealSHT(64, 128)],
        DirectSums(ts.Grid.equiangular(64, 128), 31).truncate,
        (3, 64, 128),
    ),
    (
        [ts.torch.RealVectorSHT(64, 128, **gauss), ts.torch.InverseRealVectorSHT(64, 128, **gauss)],
        DirectSums(ts.Grid.gauss(64, 128), 63).truncate_vectors,
        (3, 2, 64, 128),
    ),
    (
        [ts.torch.Analysis(octahedral, 47), ts.torch.Synthesis(octahedral, 47)],
        DirectSums(octahedral, 47).truncate,
        (3, octahedral.points),
    ),
    ([convolution], lambda x: DirectSums(ts.Grid.equiangular(72, 144), 35).convolve(x, weight), (2, 6, 72, 144)),
]
for modules, reference, shape in MODELS:
    model, x = torch.nn.Sequential(*modules), torch.randn(shape)
    expected = [result.float() for result in with_gradient(reference, x.double())]
    assert_close(with_gradient(model.to(DEVICE), x.to(DEVICE)), expected, **CLOSE)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager", dynamic=False)
    assert_close(with_gradient(compiled, x.to(DEVICE)), expected, **CLOSE)
    if DEVICE.type == "cuda":
        check_streams(model, x, expected)
if DEVICE.type == "cuda":
    check_plain_arrays()
