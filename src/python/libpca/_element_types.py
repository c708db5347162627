"""The element types that the library reads, as NumPy dtypes."""

from typing import Any

import numpy as np

F64, F32 = np.dtype("f8"), np.dtype("f4")
BF16 = np.dtype([("bfloat16", "u2")])
"""NumPy has no bfloat16. This dtype stands for it, so that an array of them can be sliced and copied."""

_TYPES: tuple[Any, ...] = (F64, F32, "i1", "u1", "i2", "u2", "i4", "i8", "f2", BF16)
TYPE_CODES: dict[np.dtype[Any], int] = {np.dtype(dtype): code for code, dtype in enumerate(_TYPES, 1)}
LOW_PRECISION_TYPES = frozenset((F32, np.dtype("f2"), BF16))
"""The types that have the f32 accuracy bounds."""


class UnsupportedTypeError(TypeError, ValueError):
    """An argument or its elements have an unsupported type. NumPy and scikit-learn raise either base class for that."""


def select_element_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """`dtype` if the library has it, or else the library's type that holds its values."""
    if dtype in TYPE_CODES:
        return dtype
    if dtype.kind == "b":
        return np.dtype("u1")
    if dtype.name == "bfloat16":  # From the package ml_dtypes.
        return BF16
    if dtype.kind not in "iufO":
        raise UnsupportedTypeError(f"the elements are of type {dtype}, but must be real numbers")
    return F32 if dtype.kind == "f" and dtype.itemsize <= 4 else F64


def convert_elements(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """An aligned array of one of the library's types, which shares the memory of `array` if possible."""
    dtype = select_element_type(array.dtype)
    if dtype != array.dtype:
        array = array.view(dtype) if array.dtype.kind == "b" or dtype == BF16 else array.astype(dtype)
    is_aligned = array.flags.aligned if dtype != BF16 else array.view("u2").flags.aligned
    return array if is_aligned else array.copy()


def convert_to_float(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """`array` in a type that NumPy can compute with: bfloat16 becomes float32."""
    return (array.view("u2").astype("u4") << 16).view(F32) if array.dtype == BF16 else array


def select_output_type(input_type: np.dtype[Any]) -> np.dtype[Any]:
    """The default type of the scores of a matrix."""
    return F32 if input_type in LOW_PRECISION_TYPES else F64
