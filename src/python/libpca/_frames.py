"""Reads pandas and polars data frames, without importing either library."""

import functools
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._element_types import F32, F64, UnsupportedTypeError

# A frame of at most this size is copied once, since each read of it costs microseconds for every column.
MAX_COPIED_BYTES = 64 << 20


def _select_common_type(dtypes: set[np.dtype[Any]], has_nulls: bool) -> np.dtype[Any]:
    """The type that holds every column, and NaN for a null."""
    return np.result_type(*dtypes, *([F32] if has_nulls or not dtypes else []))


def _create_column_error(label: object, dtype: object) -> UnsupportedTypeError:
    return UnsupportedTypeError(f"column {label!r} is of type {dtype}, but must hold real numbers")


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def _load_if_small(reader: Any) -> Any:
    return reader[:, :] if math.prod(reader.shape) * reader.dtype.itemsize <= MAX_COPIED_BYTES else reader


class PandasReader:
    """Copies slices of a pandas frame to arrays of one type."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.shape: tuple[int, int] = frame.shape
        dtypes = frame.dtypes.unique()
        numpy_dtypes = set()
        for dtype in dtypes:
            if dtype.kind not in "biufO":
                raise _create_column_error(frame.columns[frame.dtypes.tolist().index(dtype)], dtype)
            numpy_dtypes.add(F64 if dtype.kind == "O" else np.dtype(dtype.type if dtype.kind != "b" else bool))
        self._is_nullable = not all(map(_is_plain, dtypes))
        self.dtype = _select_common_type(numpy_dtypes, self._is_nullable)

    @functools.cached_property
    def _columns(self) -> list[Any]:
        """A view of each column: an array if NumPy has its type, and otherwise a series."""
        return [column.to_numpy() if _is_plain(column.dtype) else column for _, column in self._frame.items()]

    def _read_column(self, index: int, rows: slice) -> Any:
        column = self._columns[index]
        if isinstance(column, np.ndarray):
            return column[rows]
        try:
            return column.iloc[rows].to_numpy(self.dtype, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise _create_column_error(column.name, column.dtype) from error

    def __getitem__(self, key: tuple[slice, slice]) -> Any:
        if key == (slice(None), slice(None)) and not self._is_nullable:
            return self._frame.to_numpy(self.dtype)
        rows, indices = key[0], range(self.shape[1])[key[1]]
        values = np.empty((len(indices), len(range(self.shape[0])[rows])), self.dtype)
        for destination, index in zip(values, indices, strict=True):
            destination[:] = self._read_column(index, rows)
        return values.T


class PolarsReader:
    """Copies slices of a polars frame to arrays of one type."""

    def __init__(self, frame: Any) -> None:
        polars = sys.modules["polars"]
        self._frame = frame
        self.shape: tuple[int, int] = frame.shape
        dtypes = frame.dtypes
        numpy_dtypes = set()
        for dtype in dict.fromkeys(dtypes):
            if not (dtype.is_numeric() or dtype == polars.Boolean):
                raise _create_column_error(frame.columns[dtypes.index(dtype)], dtype)
            numpy_dtypes.add(F64 if dtype.is_decimal() else polars.Series(dtype=dtype).to_numpy().dtype)
        self.dtype = _select_common_type(numpy_dtypes, any(frame.null_count().row(0)) if dtypes else False)

    def __getitem__(self, key: tuple[slice, slice]) -> Any:
        return self._frame[key].to_numpy().astype(self.dtype, copy=False)


def _open_pandas_frame(frame: Any) -> tuple[NDArray[Any] | PandasReader, list[Any] | None]:
    has_default_labels = frame.columns.equals(sys.modules["pandas"].RangeIndex(frame.shape[1]))
    labels = None if has_default_labels else frame.columns.tolist()
    values = _load_if_small(PandasReader(frame))
    if isinstance(values, np.ndarray):
        return values, labels
    # If the frame is stored as one array, each conversion of its first row is a view of that array.
    first_row = frame.iloc[:1]
    first_values = first_row.to_numpy()
    is_one_array = first_values.dtype.kind in "biuf" and np.may_share_memory(first_values, first_row.to_numpy())
    return frame.to_numpy() if is_one_array else values, labels


def _open_polars_frame(frame: Any) -> tuple[NDArray[Any] | PolarsReader, list[Any]]:
    try:
        values = frame.to_numpy(allow_copy=False)
    except RuntimeError:
        return _load_if_small(PolarsReader(frame)), frame.columns
    return values if values.dtype.kind in "iuf" else _load_if_small(PolarsReader(frame)), frame.columns


def is_frame(x: object) -> bool:
    """Whether `x` is a pandas or polars data frame."""
    return any(isinstance(x, getattr(sys.modules.get(name), "DataFrame", ())) for name in ("pandas", "polars"))


def open_frame(x: object) -> tuple[Any, list[Any] | None] | None:
    """If `x` is a data frame: a view of its values or else a reader of them, and its column labels if it has any."""
    if not is_frame(x):
        return None
    return _open_pandas_frame(x) if hasattr(type(x), "iloc") else _open_polars_frame(x)
