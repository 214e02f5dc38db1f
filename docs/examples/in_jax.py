"""A dinosaur grid on Tesseral's transforms, and the gradient of a field's power through a transform alone."""

import jax
import jax.numpy as jnp
from dinosaur.spherical_harmonic import Grid

import tesseral as ts
import tesseral.jax as tj
from tesseral.jax.dinosaur import SphericalHarmonics

grid = Grid.TL63(spherical_harmonics_impl=SphericalHarmonics)
field = jax.random.normal(jax.random.key(1), grid.nodal_shape)
assert jnp.allclose(grid.to_modal(field), Grid.TL63().to_modal(field), atol=1e-5)

sht = tj.RealSHT(ts.Grid.octahedral(32), truncation=31)
gradient = jax.jit(jax.grad(lambda fields: jnp.sum(jnp.abs(sht.analysis(fields)) ** 2)))

# The power is quadratic, and that of a field of ones is the sphere's area.
ones = jnp.ones((5, sht.grid.points))
assert jnp.isclose(jnp.sum(gradient(ones) * ones), 2 * 5 * 4 * jnp.pi)
