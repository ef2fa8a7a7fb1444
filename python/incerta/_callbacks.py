"""Functions that were compiled to machine code, which the library calls from its own threads with no GIL."""

import ctypes
from typing import Any

from ._devices import Device
from ._errors import refuse

DOUBLES = ctypes.POINTER(ctypes.c_double)
POINTERS = (DOUBLES, ctypes.c_void_p)


def compiled_callback(on: Device, function: Any, name: str, arrays: int, args: tuple[Any, ...]) -> Any:
    """What the library needs to call a ctypes function or a Numba cfunc, or None if `function` is neither.

    Its signature is double(double*, ..., int64_t dimensions, void* data), with so many `arrays`. The data is the
    address of the one array in `args`, or null.
    """
    pointer = getattr(function, "ctypes", function)
    if not hasattr(pointer, "argtypes"):
        return None
    wanted = [POINTERS] * arrays + [(ctypes.c_int64,), POINTERS]
    given = list(pointer.argtypes or ())
    fits = len(given) == len(wanted) and all(kind in kinds for kind, kinds in zip(given, wanted))
    if not fits or pointer.restype is not ctypes.c_double:
        raise refuse(name, f"must be declared as double({'double*, ' * arrays}int64_t, void*)", "wrong_type")
    if not on.is_host:
        raise refuse(name, "is compiled for the CPU, and so cannot run on a GPU", "usage")
    if len(args) > 1 or not all(hasattr(data, "ctypes") and data.flags.c_contiguous for data in args):
        raise refuse("args", "of a compiled function must be empty, or one contiguous NumPy array", "wrong_type")
    if args and given[-1] is DOUBLES and args[0].dtype != "float64":
        raise refuse("args", f"holds {args[0].dtype}, but {name} is declared to take float64", "wrong_type")
    address = ctypes.cast(pointer, ctypes.c_void_p).value
    if address is None:
        raise refuse(name, "is a null pointer")
    return {"address": address, "data": args[0].ctypes.data if args else 0}
