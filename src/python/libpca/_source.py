"""A matrix that is read in blocks."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import check_integer, convert_to_array, get_type_name
from ._element_types import UnsupportedTypeError, select_element_type
from ._frames import open_frame

BLOCK_BYTES = 16 << 20
# Blocks run along the longer axis, which needs the fewest passes, unless its chunks make a block larger than this.
_MAX_CHUNKED_BLOCK_BYTES = 256 << 20


def is_anndata(x: object) -> bool:
    """Whether `x` is an AnnData object, whose matrix is `x.X`."""
    return hasattr(type(x), "var_names") and hasattr(type(x), "X")


def is_out_of_core(x: object) -> bool:
    """Whether `x` is an HDF5, Zarr or Dask array, or a backed sparse matrix of AnnData."""
    return hasattr(x, "shape") and (hasattr(x, "chunks") or (hasattr(x, "to_memory") and hasattr(x, "format")))


def _get_chunk_lengths(matrix: Any, axis: int) -> NDArray[np.int64] | int:
    """The length of each chunk along `axis`, or their common length. A matrix without chunks has chunks of 1."""
    chunks = getattr(matrix, "chunks", None)
    if not isinstance(chunks, tuple):
        return 1
    return np.array(chunks[axis], np.int64) if isinstance(chunks[axis], tuple) else int(chunks[axis])


def _estimate_bytes(matrix: Any) -> float:
    if getattr(matrix, "format", None) in ("csr", "csc"):
        stored_count = matrix.nnz if hasattr(matrix, "nnz") else matrix.group["data"].shape[0]
        return float(stored_count * (matrix.dtype.itemsize + 4) + 4 * max(matrix.shape))
    return float(math.prod(matrix.shape) * matrix.dtype.itemsize)


def _select_block_axis(matrix: Any, shape: tuple[int, int]) -> int:
    if getattr(matrix, "format", None) in ("csr", "csc"):
        return int(matrix.format == "csc")
    min_block_bytes = [
        _estimate_bytes(matrix) * np.max(_get_chunk_lengths(matrix, axis)) / max(matrix.shape[axis], 1)
        for axis in (0, 1)
    ]
    long_axis = int(shape[1] > shape[0])
    is_too_large = min_block_bytes[long_axis] > max(_MAX_CHUNKED_BLOCK_BYTES, min_block_bytes[1 - long_axis])
    return 1 - long_axis if is_too_large else long_axis


def _convert_mask(mask: ArrayLike, column_count: int) -> NDArray[np.bool_]:
    array = convert_to_array("column_mask", mask)
    if array.dtype != bool or array.shape != (column_count,):
        raise ValueError(f"column_mask is {array.dtype} of shape {array.shape}, but must be {column_count} booleans")
    return array


class Source:
    """A matrix that calls read in blocks of about `block_bytes`, in one or more passes, and never hold whole.

    `matrix` is an HDF5, Zarr or Dask array, an AnnData object or its backed matrix, a data frame, or any other object
    with `shape`, `dtype` and NumPy's slicing. Only the columns for which `column_mask` is true are used.
    """

    shape: tuple[int, int]
    """n and d, after the mask."""
    dtype: np.dtype[Any]
    """The element type that the library reads."""
    feature_names: list[Any] | None
    """The labels of the d columns, if `matrix` has any."""
    block_axis: int
    """0 if a fit reads blocks of whole rows, or 1 for whole columns."""

    def __init__(self, matrix: Any, column_mask: ArrayLike | None = None, *, block_bytes: int = BLOCK_BYTES) -> None:
        if check_integer("block_bytes", block_bytes) < 1:
            raise ValueError(f"block_bytes is {block_bytes}, but must be positive")
        labels = None
        if is_anndata(matrix):
            matrix, labels = matrix.X, matrix.var_names.tolist()
        if frame := open_frame(matrix):
            matrix, labels = frame
        if hasattr(matrix, "tocsr") and matrix.format != "csc":
            matrix = matrix.tocsr()
        if not all(hasattr(matrix, name) for name in ("shape", "dtype", "__getitem__")):
            raise UnsupportedTypeError(f"matrix is a {get_type_name(matrix)}, but needs shape, dtype and slicing")
        if len(matrix.shape) != 2:
            raise ValueError(f"a matrix has 2 dimensions, but this has shape {matrix.shape}")
        if any(math.isnan(length) for length in matrix.shape):  # Dask, after a Boolean index.
            matrix = copy.copy(matrix).compute_chunk_sizes()

        self._matrix, self._block_bytes = matrix, block_bytes
        self._columns = None if column_mask is None else np.flatnonzero(_convert_mask(column_mask, matrix.shape[1]))
        self.shape = (int(matrix.shape[0]), int(matrix.shape[1]) if self._columns is None else len(self._columns))
        self.dtype = select_element_type(np.dtype(matrix.dtype))
        self.feature_names = labels if labels is None or self._columns is None else [labels[j] for j in self._columns]
        self.block_axis = _select_block_axis(matrix, self.shape)
        self._total_bytes = _estimate_bytes(matrix)

    def __repr__(self) -> str:
        return f"<libpca.Source: {self.shape[0]} x {self.shape[1]} of {get_type_name(self._matrix)}>"

    def _find_block_end(self, axis: int, start: int) -> int:
        """The end of the unmasked block at `start`: the last chunk boundary within `block_bytes`, or else the next."""
        length = self._matrix.shape[axis]
        end = start + max(1, int(length * self._block_bytes / max(self._total_bytes, 1)))
        if end >= length:
            return int(length)
        chunk_lengths = _get_chunk_lengths(self._matrix, axis)
        if isinstance(chunk_lengths, int):
            return int(min(max(end // chunk_lengths, start // chunk_lengths + 1) * chunk_lengths, length))
        boundaries = np.cumsum(chunk_lengths)
        next_index, after_end_index = np.searchsorted(boundaries, (start, end), side="right")
        return int(boundaries[max(next_index, after_end_index - 1)])

    def _read(self, rows: slice, columns: NDArray[np.intp] | slice) -> Any:
        """Reads whole ranges, which every container does efficiently, and then selects `columns` in memory."""
        column_range = columns if isinstance(columns, slice) else slice(None)
        if not isinstance(columns, slice) and len(columns) and getattr(self._matrix, "format", None) != "csr":
            column_range, columns = slice(int(columns[0]), int(columns[-1]) + 1), columns - columns[0]
        block = self._matrix[rows, column_range]
        if hasattr(block, "compute"):
            block = block.compute()
        if isinstance(columns, slice):
            return block
        return block[:, columns] if hasattr(block, "tocsr") else np.take(np.asanyarray(block), columns, axis=1)

    def read_block(self, axis: int, start: int) -> Any:
        """A block of whole rows (`axis` 0) or whole columns that begins at index `start`, after the mask."""
        if axis == 0:
            rows = slice(start, self._find_block_end(0, start))
            return self._read(rows, slice(None) if self._columns is None else self._columns)
        if self._columns is None:
            return self._read(slice(None), slice(start, self._find_block_end(1, start)))
        end = np.searchsorted(self._columns, self._find_block_end(1, int(self._columns[start])))
        return self._read(slice(None), self._columns[start:end])

    def read_all(self) -> Any:
        """The whole matrix, after the mask."""
        return self._read(slice(None), slice(None) if self._columns is None else self._columns)

    @property
    def is_one_block(self) -> bool:
        """Whether the whole matrix is within `block_bytes`."""
        return self._total_bytes <= self._block_bytes
