"""windspharm, unchanged, on Tesseral: the vorticity of a solid rotation."""

import sys

import numpy as np

import tesseral.spharm

sys.modules["spharm"] = tesseral.spharm
from windspharm.standard import VectorWind  # noqa: E402

latitudes = np.radians(np.linspace(90, -90, 73))[:, None] + np.zeros(144)
vorticity = VectorWind(np.cos(latitudes), 0 * latitudes, rsphere=1).vorticity()
assert np.allclose(vorticity, 2 * np.sin(latitudes), atol=1e-6)
