"""What PyTorch's and JAX's sides share. A compiled call's arguments cannot be objects, so it has the name of a plan."""

import collections
import itertools
import json
import weakref
from typing import Any, TypeVar

from ._errors import error
from ._group import ON_RANKS

ADJOINTS = {"analysis": "adjoint_analysis", "synthesis": "adjoint_synthesis"}
ADJOINTS |= {adjoint: operation for operation, adjoint in ADJOINTS.items()}
TO_GRID = ("synthesis", "adjoint_analysis")

P = TypeVar("P", bound="Plan")

_PLANS: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_NUMBERS = itertools.count()
# An exported program has no module to keep its plans alive.
_WITHOUT_MODULE: collections.deque["Plan"] = collections.deque(maxlen=64)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


class Plan:
    """The library's objects behind a module, one for each dtype and device that it meets.

    A serial plan's name is its constructor's arguments as JSON, so any process can rebuild it, and equal modules share
    it. A plan on several ranks is numbered, since only a collective call can build it.
    """

    name: str

    def __init__(self, **facts: Any) -> None:
        raise NotImplementedError

    def outline(self) -> str:
        """All that decides the outputs' shapes. Compiled graphs are cached by their text, which has the name."""
        raise NotImplementedError

    @classmethod
    def serial(cls: type[P], **facts: Any) -> P:
        return cls._from_name(json.dumps(facts, default=_plain, sort_keys=True))

    @classmethod
    def on_ranks(cls: type[P], **facts: Any) -> P:
        plan = cls(**facts)
        plan.name = f"{ON_RANKS}{next(_NUMBERS)} {plan.outline()}"
        _PLANS[plan.name] = plan
        return plan

    @classmethod
    def find(cls: type[P], name: str) -> P:
        plan: P | None = _PLANS.get(name)
        if plan is None:
            if name.startswith(ON_RANKS):
                raise error("invalid_argument", "this graph has a call of a module on several ranks that is gone")
            plan = cls._from_name(name)
            _WITHOUT_MODULE.append(plan)
        return plan

    @classmethod
    def _from_name(cls: type[P], name: str) -> P:
        plan: P | None = _PLANS.get(name)
        if plan is None:
            plan = _PLANS[name] = cls(**json.loads(name))
            plan.name = name
        return plan

    def __deepcopy__(self: P, memo: object) -> P:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.name.startswith(ON_RANKS):
            raise error("dtype_mismatch", "a module on several ranks cannot be pickled; save its state_dict()")
        return type(self)._from_name, (self.name,)
