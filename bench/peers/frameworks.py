"""torch and JAX on one device, sharing their tensors."""

import os
from collections.abc import Callable
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402
import torch  # noqa: E402

torch.set_grad_enabled(False)
torch.manual_seed(0)
# incerta multiplies in full float32. torch does so by default, and JAX would take TF32 on a GPU.
jax.config.update("jax_default_matmul_precision", "highest")


def to_jax(tensor: torch.Tensor) -> Any:
    wait(tensor.device.type)
    return jax.dlpack.from_dlpack(tensor)


def wait(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def waiting(device: str, call: Callable[..., Any], *arguments: Any, times: int = 1) -> Callable[[], Any]:
    """Makes the call `times` times, and waits for the last, in either framework."""

    def run() -> Any:
        for _ in range(times):
            result = call(*arguments)
        wait(device)
        return jax.block_until_ready(result)

    return run


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    torch.compiler.reset()
    return torch.compile(function, dynamic=False)
