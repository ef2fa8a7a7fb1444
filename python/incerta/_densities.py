"""Turns a user's log density into a function from a batch of positions to their log densities and gradients."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from . import _core
from ._callbacks import compiled_callback
from ._devices import Device, count_of, device_for, device_of, host_numbers, require_shape, result_dtype
from ._errors import refuse
from ._frameworks import JAX, NUMPY, TORCH, Array, dtype_of, framework_of, on_host

Position = int | Array | Mapping[str, Array]
Batched = Callable[[Array], tuple[Array, Array]]


class Layout:
    """Where each named parameter is in the library's vector."""

    def __init__(self, initial: Position) -> None:
        self.is_named = isinstance(initial, Mapping)
        self.parts: dict[str, Array]
        if isinstance(initial, int | np.integer):
            self.parts = {"x": np.zeros(count_of(initial, "initial"))}
        else:
            self.parts = dict(initial) if isinstance(initial, Mapping) else {"x": initial}
        for name, part in self.parts.items():
            if part is None or isinstance(part, Mapping) or name in ("chain", "draw"):
                raise refuse("initial", f"must be an array, or a dict of them without 'chain' or 'draw'; see {name!r}")
        values = [host_numbers(part, "initial") for part in self.parts.values()]
        self.shapes = {name: value.shape for name, value in zip(self.parts, values)}
        self.ends = list(accumulate(value.size for value in values))
        if not self.ends or self.ends[-1] == 0:
            raise refuse("initial", "has no parameters", "wrong_shape")
        self.start = np.concatenate([value.reshape(-1) for value in values])
        self.is_vector = not self.is_named and values[0].ndim == 1

    def named(self, vectors: Array) -> dict[str, Array]:
        leading = tuple(vectors.shape[:-1])
        return {
            name: vectors[..., end - prod(shape) : end].reshape(leading + shape)
            for (name, shape), end in zip(self.shapes.items(), self.ends)
        }

    def position(self, vectors: Array) -> Any:
        """What the user's function takes."""
        if self.is_vector:
            return vectors
        return self.named(vectors) if self.is_named else self.named(vectors)["x"]

    def vectors(self, gradient: Any, leading: tuple[int, ...]) -> Array:
        """The inverse of `position`, for a gradient."""
        if self.is_vector:
            return gradient
        parts = gradient if self.is_named else {"x": gradient}
        return np.concatenate([np.reshape(on_host(parts[name]), (*leading, -1)) for name in self.shapes], axis=-1)


@dataclass
class Density:
    on: Device
    pool: _core.ContextPool
    layout: Layout
    dtype: str
    callback: dict[str, object]
    is_batched: bool
    """Whether a call for many chains costs little more than a call for one."""
    is_differentiated: bool


def jax_density(function: Callable[[Array], Array], vectorized: bool) -> Batched:
    jax = sys.modules["jax"]

    def of_batch(positions: Array) -> tuple[Array, Array]:
        values, pull_back = jax.vjp(function if vectorized else jax.vmap(function), positions)
        if isinstance(values, tuple):
            raise refuse("log_density", "must return the log density alone, since JAX differentiates it", "wrong_type")
        return values, pull_back(jax.numpy.ones_like(values))[0]

    return jax.jit(of_batch)


def torch_density(function: Callable[[Array], Array], vectorized: bool) -> Batched:
    torch = sys.modules["torch"]

    def of_batch(positions: Array) -> tuple[Array, Array]:
        positions = TORCH.adopt(positions).requires_grad_()
        with torch.enable_grad():
            values = function(positions) if vectorized else torch.stack([function(row) for row in positions])
            if not values.requires_grad:
                if values.isfinite().any():
                    raise refuse("log_density", "returned a tensor that does not depend on the position in autograd")
                return values, torch.zeros_like(positions)
            return values.detach(), torch.autograd.grad(values.sum(), positions)[0]

    return of_batch


def explicit_density(on: Device, function: Callable[[Array], Any], layout: Layout, vectorized: bool) -> Batched:
    def of_batch(positions: Array) -> tuple[Array, Array]:
        positions = on.result(positions)
        if vectorized:
            values, gradients = function(positions)
            return values, layout.vectors(gradients, positions.shape[:1])
        values, gradients = [], []
        for value, gradient in map(function, positions):
            values.append(float(value))
            gradients.append(np.array(on_host(layout.vectors(gradient, ()))))  # A function may reuse its array.
        return values, gradients

    return of_batch


def density_of(log_density: Any, initial: Position, args: tuple[Any, ...], vectorized: bool) -> Density:
    args = args if isinstance(args, tuple) else (args,)
    layout = Layout(initial)
    first = next(iter(layout.parts.values()))
    on = device_of(first)
    if compiled := compiled_callback(on, log_density, "log_density", 2, args):
        return Density(on, on.pool, layout, "float64", compiled, is_batched=False, is_differentiated=False)

    def function(vectors: Array) -> Any:
        return log_density(layout.position(vectors), *args)

    dtype = "float64" if on.framework is NUMPY else result_dtype(on.reals(first, "initial"))
    if on.framework is NUMPY:
        trial = function(layout.start[None].copy() if vectorized else layout.start.copy())
        if framework_of(trial) is JAX:
            on = device_for(JAX, JAX.index_of(trial))
        elif not isinstance(trial, tuple | list) or len(trial) != 2:
            advice = "or take the arrays of JAX or PyTorch, with such an array for initial"
            raise refuse("log_density", f"must return the log density and its gradient, {advice}", "wrong_type")
    if on.framework is JAX:
        dtype = dtype_of(sys.modules["jax"].numpy.zeros(()))
        compiled_batch = jax_density(function, vectorized)
        batched = compiled_batch if on.is_host else lambda positions: compiled_batch(on.result(positions))
    elif on.framework is TORCH:
        batched = torch_density(function, vectorized)
    else:
        batched = explicit_density(on, function, layout, vectorized)

    def evaluate(positions: Array) -> tuple[Array, Array]:
        values, gradients = batched(positions)
        if on.is_host:
            values = np.asarray(values, np.float64, order="C")
            gradients = np.asarray(gradients, dtype, order="C")
        else:
            values = on.exactly("float64", values, "the log densities")
            gradients = on.exactly(dtype, gradients, "the gradients")
        shape = positions.shape
        return require_shape(values, "the log densities", shape[:1]), require_shape(gradients, "the gradients", shape)

    callback: dict[str, object] = {"empty": on.empty, "function": evaluate}
    return Density(
        on,
        on.serial_pool,
        layout,
        dtype,
        callback,
        is_batched=vectorized or on.framework is JAX,
        is_differentiated=on.framework in (JAX, TORCH),
    )
