"""One linear primitive for all four operations. Its transpose is itself, with the adjoint operation."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import ad, batching, mlir
from jax.sharding import PartitionSpec

from .. import _native
from .._errors import error
from .._plans import ADJOINTS
from ._plan import XlaPlan

_TARGET = "tesseral_transform"
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(True), platform="CUDA")
jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)

_primitive = Primitive(_TARGET)


def transform(x: Any, plan: XlaPlan, operation: str) -> jax.Array:
    x = jnp.asarray(x)
    # Outside jit, JAX would wrap the error of a wrong input in a trace of its own.
    plan.output(operation, x.shape, x.dtype)
    y: jax.Array = _primitive.bind(x, plan=plan, operation=operation)
    return y


def _describe(x: Any, *, plan: XlaPlan, operation: str) -> Any:
    shape, dtype = plan.output(operation, x.shape, x.dtype)
    leading, spec = len(plan.leading(operation, x.shape)), tuple(x.sharding.spec)
    if any(axis is not None for axis in spec[leading:]):
        raise error("invalid_argument", f"the input is sharded as {spec}; reshard it over its leading dimensions alone")
    sharding = x.sharding.update(spec=PartitionSpec(*[*spec[:leading], *[None] * len(shape)][: len(shape)]))
    return x.update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding)


def _sharding_rule(leading: int, given: Any, results: Sequence[Any]) -> Any:
    """Tells XLA that the arrays share their leading dimensions, and no others."""
    sizes = list(given.shape[:leading])
    lists = []

    def name(number: int) -> str:
        return chr(ord("i") + number) if number < 18 else f"z_{number - 17}"

    for array in (given, *results):
        numbers = [*range(leading), *range(len(sizes), len(sizes) + array.ndim - leading)]
        sizes += array.shape[leading:]
        lists.append(f"[{', '.join(map(name, numbers))}]")
    named = ", ".join(f"{name(number)}={size}" for number, size in enumerate(sizes))
    return ir.Attribute.parse(f"#sdy.op_sharding_rule<({lists[0]})->({', '.join(lists[1:])}) {{{named}}}, custom>")


def _lower(context: Any, x: Any, *, plan: XlaPlan, operation: str, is_cpu: bool) -> Any:
    (given,), results = context.avals_in, list(context.avals_out)
    leading = plan.leading(operation, given.shape)
    # XLA may then give each device some fields, and gathers what is divided otherwise.
    may_divide = getattr(context.module_context.axis_context, "num_devices", None) != 1
    if is_cpu:
        # The workspace is a second result, and must be enough for any part of the fields.
        divided, fields = (leading, 1) if may_divide else ((), math.prod(leading))
        results.append(ShapedArray((*divided, plan.workspace_bytes(fields, given.dtype)), np.uint8))
    attributes = {}
    if may_divide:
        attributes["mhlo.frontend_attributes"] = ir.DictAttr.get(
            {"num_batch_dims": ir.StringAttr.get(str(len(leading)))}
        )
        attributes["sdy.sharding_rule"] = _sharding_rule(len(leading), given, results)
    call: Any = jax.ffi.ffi_lowering(_TARGET, extra_attributes=attributes)
    return call(context.replace(avals_out=results), x, plan=plan.recipe(given.dtype), operation=operation)[:1]


def _transpose(cotangent: Any, x: Any, *, plan: XlaPlan, operation: str) -> list[jax.Array]:
    # JAX's transpose does not conjugate, and the library's adjoint does.
    return [jnp.conj(transform(jnp.conj(ad.instantiate_zeros(cotangent)), plan, ADJOINTS[operation]))]


def _batch(arguments: Sequence[Any], dims: Sequence[int], *, plan: XlaPlan, operation: str) -> tuple[jax.Array, int]:
    return transform(jnp.moveaxis(arguments[0], dims[0], 0), plan, operation), 0


_compiled = jax.jit(_primitive.bind, static_argnames=("plan", "operation"))


def _run_now(x: Any, *, plan: XlaPlan, operation: str) -> Any:
    with jax.disable_jit(False):
        return _compiled(x, plan=plan, operation=operation)


_primitive.def_impl(_run_now)
_primitive.def_abstract_eval(_describe)
mlir.register_lowering(_primitive, partial(_lower, is_cpu=True), platform="cpu")
mlir.register_lowering(_primitive, partial(_lower, is_cpu=False), platform="cuda")
ad.deflinear2(_primitive, _transpose)
batching.primitive_batchers[_primitive] = _batch
