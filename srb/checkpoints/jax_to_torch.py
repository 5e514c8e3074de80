"""A small JAX network as a function on torch's tensors, so that torch's exporter can write it."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import torch
from jax.extend.core import Literal
from jax.interpreters.partial_eval import dce_jaxpr

from srb.checkpoints.family import NotExportable

_ELEMENTWISE: dict[str, Callable[..., torch.Tensor]] = {
    **{name: getattr(torch, name) for name in ("add", "sub", "mul", "div", "neg", "abs", "square", "sqrt")},
    **{name: getattr(torch, name) for name in ("rsqrt", "exp", "expm1", "log", "log1p", "tanh", "erf")},
    **{name: getattr(torch, name) for name in ("ge", "gt", "le", "lt", "ne")},
    "logistic": torch.sigmoid,
    "max": torch.maximum,
    "min": torch.minimum,
    "select_n": lambda which, if_false, if_true: torch.where(which, if_true, if_false),
}


def in_torch(
    function: Callable[[Any], Any], shape: tuple[int, ...]
) -> Callable[[torch.Tensor], torch.Tensor]:
    """`function` takes one float32 array of this shape."""
    traced = jax.make_jaxpr(function)(np.zeros(shape, np.float32))
    steps: list[tuple[Any, Any, list[Any]]] = []
    given = object()
    (result,) = _unroll(traced.jaxpr, traced.consts, [given], steps)

    def run(tensor: torch.Tensor) -> torch.Tensor:
        values = {given: tensor}
        for name, equation, arguments in steps:
            values[name] = _apply(
                equation, [one if torch.is_tensor(one) else values[one] for one in arguments]
            )
        return values[result]

    return run


def _unroll(program: Any, constants: Sequence[Any], arguments: Sequence[Any], steps: list[Any]) -> list[Any]:
    """Appends what depends on the input to `steps`, each under a plain object. JAX works out the rest."""
    program, _ = dce_jaxpr(program, [True] * len(program.outvars), instantiate=True)
    values = dict(zip([*program.constvars, *program.invars], [*constants, *arguments], strict=True))

    def read(variables: Sequence[Any]) -> list[Any]:
        return [one.val if isinstance(one, Literal) else values[one] for one in variables]

    for equation in program.eqns:
        inputs, primitive = read(equation.invars), equation.primitive
        if inner := equation.params.get("jaxpr") or equation.params.get("call_jaxpr"):
            outputs = _unroll(inner.jaxpr, inner.consts, inputs, steps)
        elif all(type(one) is not object for one in inputs):
            outputs = primitive.bind(*inputs, **equation.params)
            outputs = outputs if primitive.multiple_results else [outputs]
        else:
            tensors = [one if type(one) is object else torch.tensor(np.asarray(one)) for one in inputs]
            outputs = [object()]
            steps.append((outputs[0], equation, tensors))
        values.update(zip(equation.outvars, outputs, strict=True))
    return read(program.outvars)


def _apply(equation: Any, inputs: list[torch.Tensor]) -> torch.Tensor:
    name, options, shape = equation.primitive.name, equation.params, equation.outvars[0].aval.shape
    if name in _ELEMENTWISE:
        return _ELEMENTWISE[name](*inputs)
    if name == "dot_general" and options["dimension_numbers"] == (((1,), (0,)), ((), ())):
        return inputs[0] @ inputs[1]
    if name in ("reshape", "squeeze", "copy", "copy_p", "stop_gradient", "convert_element_type"):
        return inputs[0].reshape(shape)
    if name == "broadcast_in_dim":
        kept = dict(zip(options["broadcast_dimensions"], inputs[0].shape, strict=True))
        return inputs[0].reshape([kept.get(axis, 1) for axis in range(len(shape))]).expand(shape)
    if name == "reduce_sum":
        return inputs[0].sum(options["axes"])
    if name == "integer_pow":
        return inputs[0].pow(options["y"])
    raise NotExportable(f"This network uses JAX's {name}, which is not exported. Run it with --model.")
