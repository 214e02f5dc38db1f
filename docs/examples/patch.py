"""An unchanged model of torch-harmonics, on Tesseral."""

import torch
from torch_harmonics.examples.models import SphericalFourierNeuralOperator

import tesseral.torch

tesseral.torch.patch_torch_harmonics()
model = SphericalFourierNeuralOperator(img_size=(32, 64), embed_dim=8)

model(torch.randn(1, 3, 32, 64)).sum().backward()
assert isinstance(model.trans, tesseral.torch.RealSHT)
