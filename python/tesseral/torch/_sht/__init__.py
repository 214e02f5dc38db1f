"""The spherical harmonic transforms: modules, their operators, and the plan that runs them."""
