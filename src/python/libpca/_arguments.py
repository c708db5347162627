"""Checks the types of arguments. Python's own conversions would read "False" as true, and drop an array's mask."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray


def get_type_name(value: object) -> str:
    """The class of `value` with its top-level package, for an error message."""
    package = type(value).__module__.partition(".")[0]
    return type(value).__qualname__ if package == "builtins" else f"{package}.{type(value).__qualname__}"


def _unwrap_scalar(value: object) -> object:
    """The Python value of a NumPy scalar or an unmasked 0-dimensional array; any other value as it is."""
    is_numpy_scalar = isinstance(value, np.generic) or (type(value) is np.ndarray and value.ndim == 0)
    return np.asarray(value)[()].item() if is_numpy_scalar else value


def check_boolean(name: str, value: object) -> bool:
    """True, False, 1 or 0, as a bool."""
    scalar = _unwrap_scalar(value)
    if not isinstance(scalar, int) or scalar not in (0, 1):
        raise ValueError(f"{name} is {value!r}, but must be True or False")
    return bool(scalar)


def check_integer(name: str, value: object, bits: int = 64) -> int:
    """An integer that C can hold; ctypes would silently drop the high bits of a larger one."""
    scalar = _unwrap_scalar(value)
    if isinstance(scalar, bool) or not isinstance(scalar, int):
        raise ValueError(f"{name} is {value!r}, but must be an integer")
    if scalar.bit_length() >= bits:
        raise ValueError(f"{name} is {scalar}, which does not fit in {bits} bits")
    return scalar


def check_real(name: str, value: object) -> float:
    """A real number, as a float."""
    scalar = _unwrap_scalar(value)
    if isinstance(scalar, bool) or not isinstance(scalar, numbers.Real):
        raise ValueError(f"{name} is {value!r}, but must be a real number")
    return float(scalar)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Rejects a value that is not one of the strings `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")


def check_unmasked(name: str, values: Any) -> None:
    """Rejects an array, or a list of rows or elements, in which an element is masked."""
    parts = values if isinstance(values, list | tuple) else (values,)
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError(f"{name} has masked elements; fill them or drop their rows")


def convert_to_array(name: str, values: Any) -> NDArray[Any]:
    """`np.asarray`, but masked elements are an error."""
    check_unmasked(name, values)
    array = np.asanyarray(values)
    check_unmasked(name, array)  # Such objects as netCDF variables convert to masked arrays.
    return np.asarray(array)
