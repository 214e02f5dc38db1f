"""Jablonowski and Williamson's baroclinic wave in dinosaur's primitive equations."""

from typing import Any

import jax
from dinosaur import (
    coordinate_systems,
    primitive_equations,
    primitive_equations_states,
    scales,
    sigma_coordinates,
    time_integration,
    units,
    xarray_utils,
)


def wave(grid: Any, levels: int, seconds: float) -> tuple[Any, Any]:
    """The initial state, and a filtered time step of so many seconds."""
    coordinates = coordinate_systems.CoordinateSystem(grid, sigma_coordinates.SigmaCoordinates.equidistant(levels))
    physics = units.SimUnits.from_si()
    steady, extras = primitive_equations_states.steady_state_jw(coordinates, physics)
    state = steady(jax.random.PRNGKey(0)) + primitive_equations_states.baroclinic_perturbation_jw(coordinates, physics)
    orography = primitive_equations.truncated_modal_orography(extras[xarray_utils.OROGRAPHY], coordinates)
    equations = primitive_equations.PrimitiveEquations(
        extras[xarray_utils.REF_TEMP_KEY], orography, coordinates, physics
    )
    step = physics.nondimensionalize(seconds * scales.units.s)
    filters = [time_integration.exponential_step_filter(grid, step)]
    return state, time_integration.step_with_filters(time_integration.imex_rk_sil3(equations, step), filters)
