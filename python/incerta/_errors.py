"""The library's errors and notices, as Python's exceptions, warnings and log records."""

import logging
import os
import sys
import warnings

logger = logging.getLogger("incerta")


class InputError(ValueError):
    """An argument, or a value in an array or a file, is wrong.

    `reason` is a word for the cause, and `argument` names the argument at fault, if one is. `place` has the position
    along each axis, from 0, or else the `file`, `line` and `column`.
    """

    __module__ = "incerta"

    def __init__(
        self, message: str, reason: str = "other", argument: str = "", place: dict[str, int | str] | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.argument = argument
        self.place = place or {}


class ConvergenceWarning(UserWarning):
    """A result has not converged, and should not be trusted as it is."""

    __module__ = "incerta"


def refuse(argument: str, cause: str, reason: str = "bad_value", **place: int | str) -> InputError:
    return InputError(f"{argument} {cause}", reason, argument, place)


def exception_for(code: str, reason: str, message: str, argument: str, place: dict[str, int | str]) -> Exception:
    if code == "out_of_memory":
        return MemoryError(message)
    if code in ("unavailable", "device_failure") or reason == "stopped":
        return RuntimeError(message)
    if reason == "file_system":
        return OSError(message) if os.path.exists(str(place.get("file", "."))) else FileNotFoundError(message)
    return InputError(message, reason, argument, place)


def spell_setting(option: str, value: str) -> str:
    """A setting that a message names, as the keyword argument that gives it."""
    words = {"true": "True", "false": "False", "tab": repr("\t"), "space": repr(" ")}
    spelled = [words.get(one, one if one.isdigit() else repr(one)) for one in value.split("|") if one]
    return " or ".join(f"{option}={one}" for one in spelled) or option


def warn_unconverged(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Warns at the line that called the package."""
    frame = sys._getframe()
    level = 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)
