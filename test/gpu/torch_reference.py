"""Spherical transforms as direct sums in plain PyTorch, in float64. Only the grid's table of rings is the library's."""

import math

import torch
from torch import Tensor

import tesseral as ts


def legendre_functions(cosines: Tensor, truncation: int) -> tuple[Tensor, Tensor]:
    """The orthonormal P_lm, and sin(theta) times their derivatives by the colatitude theta. Both are [l, m, ring]."""
    functions = cosines.new_zeros(truncation + 1, truncation + 1, len(cosines))
    slopes = torch.zeros_like(functions)
    functions[0, 0] = (4 * math.pi) ** -0.5
    for degree in range(1, truncation + 1):
        m = torch.arange(degree, dtype=torch.float64)[:, None]
        above, below = (((n**2 - m**2) / (4 * n**2 - 1)).sqrt() for n in (degree, degree - 1))
        last, before = functions[degree - 1, :degree], functions[degree - 2, :degree]
        functions[degree, :degree] = (cosines * last - below * before) / above
        functions[degree, degree] = ((1 + 0.5 / degree) * (1 - cosines**2)).sqrt() * last[-1]
        slopes[degree] = degree * cosines * functions[degree]
        slopes[degree, :degree] -= (2 * degree + 1) * above * last
    return functions, slopes


class DirectSums:
    """Analysis by the grid's quadrature, followed by synthesis. No sign or norm of the harmonics changes that."""

    def __init__(self, grid: ts.Grid, truncation: int) -> None:
        lengths = torch.tensor(grid.ring_lengths())
        cosines = torch.tensor(grid.latitudes()).deg2rad().sin()
        self.sines = (1 - cosines**2).sqrt()
        self.functions, self.slopes = (x.cdouble() for x in legendre_functions(cosines, truncation))
        self.orders = torch.arange(truncation + 1, dtype=torch.float64)
        self.areas = torch.tensor(grid.weights()) * 2 * math.pi / lengths
        self.lengths = lengths.tolist()
        self.waves = [
            torch.exp(2j * math.pi / n * torch.arange(n)[:, None].double() * self.orders) for n in self.lengths
        ]
        self.field_shape = (grid.points,) if grid.is_reduced else (grid.rings, self.lengths[0])

    def _to_orders(self, x: Tensor) -> Tensor:
        """To [..., m, ring], times a point's area."""
        rings = x.flatten(-len(self.field_shape)).cdouble().split(self.lengths, -1)
        return torch.stack([ring @ waves.conj() for ring, waves in zip(rings, self.waves)], -1) * self.areas

    def _to_points(self, orders: Tensor) -> Tensor:
        both_signs = orders * torch.where(self.orders > 0, 2, 1)[:, None]
        rings = [ring @ waves.T for ring, waves in zip(both_signs.unbind(-1), self.waves)]
        return torch.cat(rings, -1).real.unflatten(-1, self.field_shape)

    def _analysis(self, x: Tensor) -> Tensor:
        return torch.einsum("...mr,lmr->...lm", self._to_orders(x), self.functions)

    def _synthesis(self, a: Tensor) -> Tensor:
        return self._to_points(torch.einsum("...lm,lmr->...mr", a, self.functions))

    def truncate(self, x: Tensor) -> Tensor:
        return self._synthesis(self._analysis(x))

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """The weight is [l, input, output]."""
        return self._synthesis(torch.einsum("...ilm,lio->...olm", self._analysis(x), weight))

    def truncate_vectors(self, x: Tensor) -> Tensor:
        """x has the southward and eastward components, on a grid without poles."""
        degrees = self.orders.clamp(min=1)[:, None, None]
        scale = (degrees * (degrees + 1)).rsqrt() / self.sines
        south, east = self.slopes * scale, 1j * self.orders[:, None] * self.functions * scale
        # The harmonics' gradients, and the same turned by a right angle.
        basis = torch.stack([torch.stack([south, east]), torch.stack([-east, south])])
        a = torch.einsum("...cmr,kclmr->...klm", self._to_orders(x), basis.conj())
        return self._to_points(torch.einsum("...klm,kclmr->...cmr", a, basis))
