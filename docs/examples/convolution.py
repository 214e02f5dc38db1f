"""A spectral convolution in NumPy, from a Gauss grid to an octahedral one."""

import numpy as np

import tesseral as ts

source, target = ts.RealSHT(ts.Grid.gauss(32, 64), 15), ts.RealSHT(ts.Grid.octahedral(16), 15)
convolution = ts.SpectralConvolution(source, target, in_channels=4, out_channels=6, groups=2)
weight, saved = convolution.make_weight("xavier_normal", seed=1), convolution.make_saved(8)
y = convolution.forward(np.ones((8, 4, 32, 64)), weight, saved=saved)
weight_gradient, dx = convolution.backward(saved, weight, np.ones_like(y))

# A constant has only degree 0.
np.testing.assert_allclose(y[0, :, 0], weight[0].real.sum(axis=1).ravel())
np.testing.assert_allclose([dx.sum(), np.vdot(weight, weight_gradient).real], y.sum())
