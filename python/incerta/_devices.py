"""Where a call computes, and how its arrays get there and back."""

import operator
import re
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from . import _core
from ._errors import InputError, refuse
from ._frameworks import HOST, NUMPY, Array, Framework, dtype_of, framework_of, on_host

REALS = ("float64", "float32", "float16", "bfloat16")
INTEGERS = ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8", "bool")
NUMPY_REALS = frozenset(np.dtype(name) for name in REALS[:3])
NUMPY_INTEGERS = frozenset(np.dtype(name) for name in INTEGERS)
DLPACK_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "bool": 6}


class CudaArray:
    """A row-major array in the library's own device memory, for frameworks that have none to write into."""

    def __init__(self, pool: _core.ContextPool, shape: tuple[int, ...], dtype: str) -> None:
        self.pool = pool
        self.shape = shape
        self.ndim = len(shape)
        self.strides = None
        self.dtype = dtype
        kind = dtype.rstrip("0123456789")
        bits = int(dtype.removeprefix(kind) or 8)
        buffer = _core.allocate(pool, prod(shape) * bits // 8)
        self.exported = _core.export_buffer(buffer, shape, DLPACK_CODES[kind], bits)

    def __dlpack__(self, **options: object) -> object:
        return self.exported.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.exported.__dlpack_device__()

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        values = np.empty(self.shape, self.dtype)
        _core.copy(self.pool, self, values)
        return values


class Device:
    """The host or a GPU, with a framework's stream on it. Results are that framework's arrays.

    The methods that convert an argument pass None through, and copy only what the library cannot read in place.
    """

    def __init__(self, framework: Framework, index: int, stream: int = 0, stream_owner: object = None) -> None:
        self.framework = framework
        self.index = index
        self.is_host = index == HOST
        self.pool = _core.ContextPool(index, stream, False, stream_owner)
        # A Python callback must come on the caller's thread, for its framework's state and for Ctrl-C.
        self.serial_pool = _core.ContextPool(index, stream, True, stream_owner)
        self.empty: Callable[[tuple[int, ...], str], Array] = np.empty if self.is_host else self.empty_on_gpu
        self.result: Callable[[Array], Array] = np.asarray if framework is NUMPY else framework.adopt

    def empty_on_gpu(self, shape: tuple[int, ...], dtype: str) -> Array:
        array = self.framework.empty(tuple(shape), dtype, self.index)
        return CudaArray(self.pool, tuple(shape), dtype) if array is None else array

    def current(self) -> "Device":
        """The same device, on the stream that is current now."""
        return self if self.is_host else device_for(self.framework, self.index)

    def serving(self, value: object) -> "Device":
        """Where an object that lives here computes on `value`: with that array's framework, if it is here too."""
        other = device_of(value)
        return other if other.index == self.index else self.current()

    def upload(self, values: Array) -> Array:
        """A NumPy array where the library can read it."""
        if self.is_host:
            return values
        array = self.empty(values.shape, dtype_of(values))
        _core.copy(self.pool, np.ascontiguousarray(values), array)
        return array

    def from_host(self, values: Array) -> Array:
        return values if self.framework is NUMPY else self.result(self.upload(values))

    def reals(self, value: Array, name: str, axes: int | None = None) -> Array:
        if type(value) is np.ndarray and self.is_host and value.dtype in NUMPY_REALS and value.flags.aligned:
            return value if axes is None or value.ndim == axes else require_axes(value, name, axes)
        return None if value is None else self.convert(value, name, axes, REALS)

    def integers(self, value: Array, name: str, axes: int | None = None) -> Array:
        if type(value) is np.ndarray and self.is_host and value.dtype in NUMPY_INTEGERS and value.flags.aligned:
            return value if axes is None or value.ndim == axes else require_axes(value, name, axes)
        return None if value is None else self.convert(value, name, axes, INTEGERS)

    def exactly(self, dtype: str, value: Array, name: str, axes: int | None = None) -> Array:
        """A row-major array of just this dtype."""
        if type(value) is np.ndarray and self.is_host and value.dtype == dtype and value.flags.carray:
            return value if axes is None or value.ndim == axes else require_axes(value, name, axes)
        return None if value is None else self.convert(value, name, axes, (dtype,), contiguous=True)

    def convert(
        self, value: Array, name: str, axes: int | None, dtypes: tuple[str, ...], contiguous: bool = False
    ) -> Array:
        """An array of one of `dtypes` on this device. Any other dtype becomes the first of them."""
        array = require_axes(plain_array(value, name), name, axes)
        framework = framework_of(array)
        given = dtype_of(array)
        dtype = given if given in dtypes else dtypes[0]
        if framework.index_of(array) == self.index:
            if given == dtype and not contiguous:
                return array
            is_safe = given == dtype or (dtype in REALS and given in REALS + INTEGERS)
            if is_safe and (converted := framework.contiguous(array, dtype)) is not None:
                return converted
        values = framework.to_numpy(array)
        return self.upload(values if dtype_of(values) in dtypes and not contiguous else cast(values, dtypes[0], name))


def plain_array(value: Array, name: str) -> Array:
    try:
        return framework_of(value).plain(value)
    except (ValueError, TypeError) as error:
        raise refuse(name, f"is not an array of numbers: {error}", "wrong_type") from None


def cast(values: Array, dtype: str, name: str) -> Array:
    """Refuses to change what a value means, as a cast to integers may."""
    if values.dtype.kind in "cmM":
        raise refuse(name, f"holds {values.dtype}, but must hold real numbers", "wrong_type")
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            converted = np.array(values, dtype, order="C")
    except (ValueError, TypeError, OverflowError) as error:
        raise refuse(name, f"is not an array of numbers: {error}", "wrong_type") from None
    if dtype in INTEGERS and (changed := np.flatnonzero(converted != values)).size:
        at = int(changed[0])
        raise refuse(name, f"holds {values.flat[at]} at position {at}, but must hold whole numbers", position=at)
    return converted


def require_axes(array: Array, name: str, axes: int | None) -> Array:
    if axes is None or array.ndim == axes:
        return array
    wanted = "1 axis" if axes == 1 else f"{axes} axes"
    raise refuse(name, f"has the shape {tuple(array.shape)}, but must have {wanted}", "wrong_shape")


def require_shape(array: Array, name: str, shape: tuple[int, ...]) -> Array:
    if array is None or array.shape == shape:
        return array
    raise refuse(name, f"has the shape {tuple(array.shape)}, but must have {tuple(shape)}", "wrong_shape")


def count_of(value: Any, name: str, least: int = 1) -> int:
    """A size for an array, which the library would see only after the array was made."""
    count = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    if count < least:
        raise refuse(name, f"is {count}, but must be at least {least}", "out_of_range")
    return count


def result_dtype(array: Array) -> str:
    """Results are float32, unless the input is float64."""
    is_double = array.itemsize == 8 if type(array) is np.ndarray else dtype_of(array) == "float64"
    return "float64" if is_double else "float32"


CPU = Device(NUMPY, HOST)
MOST_KEPT_DEVICES = 32
kept_devices = {(NUMPY, HOST, 0): CPU}


def device_for(framework: Framework, index: int) -> Device:
    """Devices are kept for the sake of their contexts' working memory."""
    stream, stream_owner = (0, None) if index == HOST else framework.stream(index)
    device = kept_devices.get((framework, index, stream))
    if device is None:
        if len(kept_devices) >= MOST_KEPT_DEVICES:
            kept_devices.clear()
        device = kept_devices[framework, index, stream] = Device(framework, index, stream, stream_owner)
    return device


def device_of(value: Any, device: str | None = None) -> Device:
    """The device of an array, or of the first in a list. `device` may name another."""
    if type(value) is np.ndarray and device is None:
        return CPU
    while isinstance(value, list | tuple) and value:
        value = value[0]
    framework = framework_of(value)
    index = framework.index_of(value)
    if device is None:
        return device_for(framework, index)
    named = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))
    if named is None:
        raise InputError(f"device is {device!r}, but must be 'cpu', 'cuda' or 'cuda:N'", "bad_value", "device")
    wanted = HOST if named[0] == "cpu" else int(named[1] or max(index, 0))
    return device_for(framework if wanted == index else NUMPY, wanted)


def host_numbers(value: Array, name: str, axes: int | None = None, dtype: str = "float64") -> Array:
    """A row-major NumPy array, for what the library takes on the host. A number counts as an array of one."""
    return CPU.exactly(dtype, [value] if axes == 1 and np.isscalar(value) else on_host(value), name, axes)


def set_threads(threads: int | None) -> None:
    """Sets the CPU threads of later calls. None, the default, takes OMP_NUM_THREADS or else the usable cores."""
    _core.set_threads(0 if threads is None else count_of(threads, "threads"))


def describe_backend(device: str = "cpu") -> str:
    """Such as "cpu (AVX2, 8 threads)". Raises RuntimeError, with the cause, if the device cannot be used."""
    return _core.describe(device_of(None, device).pool)
