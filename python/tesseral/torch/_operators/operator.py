"""What makes a call into the library an operator of PyTorch, which tracers, compilers and torch.func understand."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, TypeGuard

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.masked import MaskedTensor

from ..._errors import error
from ..._group import ON_RANKS
from .compiler import call_in_order

Arguments = tuple[Any, ...]

_LIBRARY = torch.library.Library("tesseral", "DEF")
_OPERATORS: dict[str, "Operator"] = {}


def is_plain_tensor(x: Any) -> TypeGuard[Tensor]:
    return isinstance(x, Tensor) and not isinstance(x, MaskedTensor)


def allows_tf32(x: Tensor) -> bool:
    """As PyTorch's own products do. Its older switches set this one too."""
    return x.is_cuda and torch.backends.cuda.matmul.fp32_precision == "tf32"


def refusal(argument: str, x: Any) -> Exception:
    """For what is no plain tensor. PyTorch would refuse it too, but only on this rank."""
    if isinstance(x, Tensor):
        return error("invalid_argument", f"{argument} is a masked tensor; fill it first")
    return error("dtype_mismatch", f"{argument} is a {type(x).__name__}; it must be a tensor")


class Operator:
    """Its arguments are some tensors, the name of a plan, and then plain values.

    It is defined twice. The twin for several ranks counts as having a side effect, so that a compiler keeps all such
    calls, in the program's order. Otherwise ranks with different shapes could order them differently.
    """

    name: ClassVar[str]
    signature: ClassVar[str]
    tensors: ClassVar[int] = 1
    is_linear: ClassVar[bool] = False
    """If so, its derivatives need none of its tensors."""

    def __init__(self) -> None:
        self.serial = self._define(self.name, self.signature)
        on_ranks = f"{self.name}_on_ranks"
        self.on_ranks = self._define(on_ranks, self.signature.replace(") ->", ", *, Tensor? after=None) ->"))
        # Only an operator of torch.library.custom_op has a public way to say this.
        _LIBRARY._register_effectful_op(f"tesseral::{on_ranks}", torch.library.EffectType.ORDERED)  # type: ignore[attr-defined]
        _OPERATORS[self.name] = self

    def find(self, plan: str) -> Any:
        """What the name stands for."""
        raise NotImplementedError

    def compute(self, *arguments: Any) -> Any:
        raise NotImplementedError

    def allocate(self, *arguments: Any) -> Any:
        """The outputs, without their values."""
        raise NotImplementedError

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor | None]:
        raise error("unavailable", f"tesseral::{self.name} has no derivative; the layers are differentiable once")

    def tangents(self, arguments: Arguments, of_inputs: Arguments) -> Any:
        if not self.is_linear:
            raise error("unavailable", f"tesseral::{self.name} has no forward-mode derivative")
        return self(*of_inputs, *arguments[self.tensors :])

    def batched(self, count: int, dims: Sequence[int | None], arguments: Arguments) -> Any:
        """The outputs for torch.vmap, whose new dimension comes first."""
        results = []
        for index in range(count):
            tensors = [x if dim is None else x.select(dim, index) for x, dim in zip(arguments, dims)]
            results.append(self(*tensors, *arguments[self.tensors :]))
        return torch.stack(results) if isinstance(results[0], Tensor) else tuple(map(torch.stack, zip(*results)))

    def __call__(self, *arguments: Any) -> Any:
        if not torch.compiler.is_compiling() and _is_unobserved(arguments[: self.tensors]):
            return _Direct.apply(self, *arguments) if _needs_record(arguments) else self.compute(*arguments)
        if torch._C._are_functorch_transforms_active():
            return _under_torch_func(self.name, *arguments)
        return (self.on_ranks if arguments[self.tensors].startswith(ON_RANKS) else self.serial)(*arguments)

    def below_autograd(self, arguments: Arguments) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            if not arguments[self.tensors].startswith(ON_RANKS):
                return self.serial(*arguments)
            return call_in_order(self.on_ranks, arguments)

    def _define(self, name: str, signature: str) -> Any:
        # torch.library.custom_op would cost more than a small transform, and drops forward-mode derivatives silently.
        _LIBRARY.define(name + signature, tags=(torch.Tag.pt2_compliant_tag,))
        kernels = {"CompositeExplicitAutograd": self.compute, "Meta": self._trace, "Autograd": self._record}
        for key, kernel in kernels.items():
            _LIBRARY.impl(name, lambda *arguments, after=None, kernel=kernel: kernel(*arguments), key)
        return getattr(torch.ops.tesseral, name).default

    def _trace(self, *arguments: Any) -> Any:
        if arguments[self.tensors].startswith(ON_RANKS) and torch.compiler.is_exporting():
            raise error("unavailable", "a module on several ranks cannot be exported; export its serial twin")
        return self.allocate(*arguments)

    def _record(self, *arguments: Any) -> Any:
        return _Recorded.apply(self, *arguments) if _needs_record(arguments) else self.below_autograd(arguments)


def _needs_record(arguments: Arguments) -> bool:
    records = torch.is_grad_enabled()
    for x in arguments:
        if isinstance(x, Tensor) and ((records and x.requires_grad) or forward_ad.unpack_dual(x).tangent is not None):
            return True
    return False


def _key_bits(*names: str) -> int:
    keys = [torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, name)) for name in names]
    return int(functools.reduce(type(keys[0]).__or__, keys).raw_repr())


_ORDINARY_KEYS = _key_bits(
    "CPU", "CUDA", "AutogradCPU", "AutogradCUDA", "AutocastCPU", "AutocastCUDA", "ADInplaceOrView", "BackendSelect"
)


def _is_unobserved(tensors: Arguments) -> bool:
    """Whether the dispatcher would only pass the call on. Going around it halves the cost of a small call."""
    keys = torch._C._dispatch_tls_local_include_set().raw_repr()
    for x in tensors:
        if x is not None:
            keys |= torch._C._dispatch_keys(x).raw_repr()
    return not (keys & ~_ORDINARY_KEYS or torch.overrides.has_torch_function(tensors))


def _remember(context: Any, operator: Operator, arguments: Arguments) -> None:
    context.operator = operator
    context.values = arguments[operator.tensors :]
    # The backward pass can outlive the module.
    context.plan = operator.find(context.values[0])
    if not operator.is_linear:
        context.save_for_backward(*arguments[: operator.tensors])
        context.save_for_forward(*arguments[: operator.tensors])


def _recall(context: Any) -> Arguments:
    operator = context.operator
    return *([None] * operator.tensors if operator.is_linear else context.saved_tensors), *context.values


class TangentSum(torch.autograd.Function):
    """a + b, for a forward-mode rule. Inside one, an outer torch.func.jvp sees only functions such as this."""

    generate_vmap_rule = True

    @staticmethod
    def forward(a: Tensor, b: Tensor) -> Tensor:
        return a + b

    @staticmethod
    def setup_context(context: Any, inputs: Arguments, output: Any) -> None:
        pass

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor) -> tuple[Tensor, ...]:
        return of_outputs * 2

    @staticmethod
    def jvp(context: Any, *of_inputs: Any) -> Any:
        return TangentSum.apply(*of_inputs)


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, operator: Operator, *arguments: Any) -> Any:
        _remember(context, operator, arguments)
        return operator.below_autograd(arguments)

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        needed = context.needs_input_grad[1 : 1 + context.operator.tensors]
        return None, *context.operator.gradients(_recall(context), needed, *of_outputs), *[None] * len(context.values)

    @staticmethod
    def jvp(context: Any, _: None, *of_inputs: Any) -> Any:
        return context.operator.tangents(_recall(context), of_inputs[: context.operator.tensors])


class _Direct(_Recorded):
    @staticmethod
    def forward(context: Any, operator: Operator, *arguments: Any) -> Any:
        _remember(context, operator, arguments)
        return operator.compute(*arguments)


class _Transformable(_Recorded):
    """The form that torch.func needs, which is too slow to serve always."""

    @staticmethod
    def forward(operator: Operator, *arguments: Any) -> Any:  # type: ignore[override]
        return operator.below_autograd(arguments)

    @staticmethod
    def setup_context(context: Any, inputs: Arguments, output: Any) -> None:
        _remember(context, inputs[0], inputs[1:])

    @staticmethod
    def vmap(info: Any, dims: Arguments, operator: Operator, *arguments: Any) -> tuple[Any, int]:
        return operator.batched(info.batch_size, dims[1 : 1 + operator.tensors], arguments), 0


@torch.compiler.allow_in_graph
def _under_torch_func(name: str, *arguments: Any) -> Any:
    return _Transformable.apply(_OPERATORS[name], *arguments)
