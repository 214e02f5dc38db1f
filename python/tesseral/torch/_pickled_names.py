"""A pickle names the module of each class in it. These are the names that stored files have for today's modules.

When a module with a class of torch.nn.Module or a plan moves, its former name is added here.
"""

import sys

from ._linear import modules as layers
from ._linear import operators as layer_operators
from ._patches import harmonics
from ._sht import any_grid, like_harmonics, plan

_MODULES = {
    "_any_grid": any_grid,
    "_layer_operators": layer_operators,
    "_layers": layers,
    "_patch": harmonics,
    "_transform_plan": plan,
    "_transforms": like_harmonics,
}


def register() -> None:
    """Unpickling imports the package first, and then finds these as if they were its modules."""
    sys.modules.update({f"{__package__}.{name}": module for name, module in _MODULES.items()})
