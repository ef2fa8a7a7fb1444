"""As much of CuPy as the package uses, over the library's own device memory, for the PTX interpreter.

Arithmetic goes through NumPy. Every export notes the stream that it was ordered before.
"""

import contextlib
import ctypes
import types

import numpy as np
from incerta import _devices

exports = []
current = [types.SimpleNamespace(ptr=0)]


def through_numpy(name):
    def method(self, *others):
        return asarray(getattr(self.get(), name)(*(one.get() if isinstance(one, ndarray) else one for one in others)))

    return method


class ndarray:
    device = types.SimpleNamespace(id=0)
    strides = None

    def __init__(self, memory):
        self.memory = memory
        self.shape = memory.shape
        self.ndim = memory.ndim
        self.dtype = np.dtype(memory.dtype)

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, stream):
        exports.append(stream)
        return self.memory.__dlpack__()

    def get(self):
        return np.asarray(self.memory)

    def astype(self, dtype, order, copy):
        return asarray(self.get().astype(dtype))

    @property
    def T(self):
        return asarray(self.get().T)


for name in ("__getitem__", "__gt__", "__or__", "__add__", "__sub__", "__mul__", "__pow__", "__neg__", "sum", "argmax"):
    setattr(ndarray, name, through_numpy(name))


def asarray(values):
    return ndarray(_devices.device_of(None, "cuda").upload(np.asarray(values)))


def empty(shape, dtype):
    return ndarray(_devices.device_of(None, "cuda").empty(shape, dtype))


@contextlib.contextmanager
def Stream(non_blocking):
    handle = ctypes.c_void_p()
    assert ctypes.CDLL(None).cudaStreamCreateWithFlags(ctypes.byref(handle), int(non_blocking)) == 0
    current.append(types.SimpleNamespace(ptr=handle.value))
    yield current[-1]
    current.pop()


cuda = types.SimpleNamespace(Stream=Stream, Device=contextlib.nullcontext, get_current_stream=lambda index: current[-1])
