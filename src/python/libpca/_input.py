"""Turns any supported object into a pca_input, a pca_source or a pca_output, with no copy where that is possible.

`convert_matrix` reduces every container to one of three kinds: a NumPy array, a SciPy CSR or CSC matrix, or a Source.
Each has `shape` and `dtype`. The `describe` functions then fill the library's structs.
"""

from collections.abc import Callable, Iterator, Sequence
from ctypes import addressof, c_char, c_void_p, memmove
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._abi import (
    DENSE_INPUT_STRUCT,
    INPUT_STRUCT,
    OUTPUT_STRUCT,
    SOURCE_STRUCT,
    SPARSE_FORMATS,
    BlockRequest,
    ReadBlockFunction,
)
from ._arguments import check_unmasked, convert_to_array, get_type_name
from ._callbacks import CallbackContext
from ._dlpack import import_tensor
from ._element_types import (
    F64,
    LOW_PRECISION_TYPES,
    TYPE_CODES,
    UnsupportedTypeError,
    convert_elements,
    convert_to_float,
    select_element_type,
)
from ._errors import Error
from ._frames import open_frame
from ._source import Source, is_anndata, is_out_of_core


class SupportsShape(Protocol):
    """A sparse matrix, data frame, tensor, out-of-core array or Source."""

    @property
    def shape(self) -> Any: ...


Matrix: TypeAlias = ArrayLike | SupportsShape
Doubles: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.floating[Any]]
Labels: TypeAlias = Sequence[Any] | None
Descriptor: TypeAlias = tuple[bytes, object]
"""A packed struct, and the objects that it points into, which must be referenced while it is in use."""

get_first_byte = c_char.from_buffer


def get_address(array: NDArray[Any] | None) -> int:
    """The address of the first element, or 0 for None."""
    if array is None:
        return 0
    try:
        return addressof(get_first_byte(array))  # Three times as fast, but only for a writable, contiguous array.
    except (TypeError, ValueError):
        return int(array.__array_interface__["data"][0])


def convert_vector(name: str, values: ArrayLike | None, length: int) -> Doubles | None:
    """Exactly `length` contiguous doubles, since the library cannot check an array's length."""
    if values is None:
        return None
    if type(values) is np.ndarray and values.dtype is F64 and values.shape == (length,) and values.flags.carray:
        return values
    array = convert_to_array(name, values)
    select_element_type(array.dtype)
    if array.shape != (length,):
        raise ValueError(f"{name} has shape {array.shape}, but ({length},) is needed")
    return np.require(array, F64, ["C", "A"])


def _convert_array(array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim != 2:
        raise ValueError(f"a matrix has 2 dimensions, but this has shape {array.shape}; one row is x.reshape(1, -1)")
    array = convert_elements(array)
    is_broadcast = any(stride == 0 and length > 1 for stride, length in zip(array.strides, array.shape, strict=True))
    return array.copy() if is_broadcast else array  # The library rejects a stride of 0.


def _convert_sparse(matrix: Any) -> Any:
    if len(matrix.shape) != 2:
        raise ValueError(f"a matrix has 2 dimensions, but this has shape {matrix.shape}")
    check_unmasked("the matrix", getattr(matrix, "data", None))
    return matrix if matrix.format == "csc" else matrix.tocsr()


def _convert_in_memory(x: Any) -> Any:
    if hasattr(x, "tocsr"):
        return _convert_sparse(x)
    if hasattr(x, "__dlpack_device__") and not isinstance(x, np.ndarray):
        return _convert_array(import_tensor("the matrix", x))
    array = convert_to_array("the matrix", x)
    if array.ndim == 0 and array.dtype.kind in "OSU" and not isinstance(x, np.ndarray):
        raise UnsupportedTypeError(
            f"the matrix is a {get_type_name(x)}, but must be an array, a sparse matrix, a data frame, a CPU tensor, "
            "or an HDF5, Zarr, Dask or AnnData matrix"
        )
    return _convert_array(array)


def _simplify_source(source: Source) -> Any:
    return _convert_in_memory(source.read_all()) if source.is_one_block else source


def convert_matrix(x: Any) -> tuple[Any, Labels]:
    """An array, a sparse matrix or a Source with the values of `x`, and the labels of its columns if it has any."""
    if type(x) is np.ndarray:
        strides = x.strides
        is_readable = len(strides) == 2 and strides[0] and strides[1] and x.dtype in TYPE_CODES and x.flags.aligned
        return (x if is_readable else _convert_array(x)), None
    if isinstance(x, Source):
        return _simplify_source(x), x.feature_names
    if frame := open_frame(x):
        values, labels = frame
        return (_convert_array(values) if isinstance(values, np.ndarray) else _simplify_source(Source(values))), labels
    if is_anndata(x):
        return convert_matrix(x.X)[0], x.var_names.tolist()
    if is_out_of_core(x):
        return _simplify_source(Source(x)), None
    return _convert_in_memory(x), getattr(x, "column_names", None)  # An Arrow table has them.


def load_matrix(x: Any) -> tuple[Any, Labels]:
    """`convert_matrix`, for the calls that need the whole matrix in memory."""
    matrix, labels = convert_matrix(x)
    return (_convert_in_memory(matrix.read_all()) if type(matrix) is Source else matrix), labels


def _describe_sparse(matrix: Any, weights: Doubles | None) -> Descriptor:
    row_count, column_count = matrix.shape
    major_length = column_count if matrix.format == "csc" else row_count
    values, offsets, indices = arrays = [
        np.ascontiguousarray(convert_elements(array)) for array in (matrix.data, matrix.indptr, matrix.indices)
    ]
    # SciPy allows unused capacity after the last stored value.
    if offsets.shape != (major_length + 1,) or offsets[-1] > min(values.size, indices.size):
        raise ValueError("the sparse matrix's indptr does not match its shape, data and indices")
    struct = INPUT_STRUCT.pack(
        *(get_address(values), row_count, column_count, TYPE_CODES[values.dtype], SPARSE_FORMATS[matrix.format], 0, 0),
        *(get_address(weights), get_address(offsets), get_address(indices), int(offsets[-1])),
        *(TYPE_CODES[offsets.dtype], TYPE_CODES[indices.dtype]),
    )
    return struct, (arrays, weights)


def describe_input(matrix: Any, weights: ArrayLike | None = None) -> Descriptor:
    """The pca_input of an array or a sparse matrix from `convert_matrix`."""
    row_count, column_count = matrix.shape
    row_weights = None if weights is None else convert_vector("weights", weights, row_count)
    if type(matrix) is not np.ndarray:
        return _describe_sparse(matrix, row_weights)
    (row_stride, column_stride), size = matrix.strides, matrix.itemsize
    struct = DENSE_INPUT_STRUCT.pack(
        get_address(matrix),
        row_count,
        column_count,
        TYPE_CODES[matrix.dtype],
        row_stride // size,
        column_stride // size,
        0 if row_weights is None else get_address(row_weights),
    )
    return struct, (matrix, row_weights)


def describe_source(source: Source, context: CallbackContext, weights: ArrayLike | None = None) -> Descriptor:
    """The pca_source of `source`. An exception from reading a block cancels the call, and `context` raises it."""
    current_block: list[object] = []

    def read_block(request: BlockRequest) -> None:
        current_block.clear()
        struct, owners = describe_input(_convert_in_memory(source.read_block(source.block_axis, request.start)))
        current_block.append(owners)
        memmove(request.block, struct, len(struct))

    callback = context.create_callback(ReadBlockFunction, read_block)
    row_weights = convert_vector("weights", weights, source.shape[0])
    # ctypes.cast would make a reference cycle, which keeps the last block allocated.
    function_address = c_void_p.from_address(addressof(callback)).value
    struct = SOURCE_STRUCT.pack(*source.shape, source.block_axis, function_address, get_address(row_weights))
    return struct, (callback, row_weights)


def describe_shape(matrix: Any) -> Descriptor:
    """A pca_input for a call that reads no element. For a Source, it extrapolates the first block."""
    if type(matrix) is not Source:
        return describe_input(matrix)
    block = _convert_in_memory(matrix.read_block(matrix.block_axis, 0))
    struct, owners = describe_input(block)
    values, row_count, column_count, *fields, stored_count, offset_type, index_type = INPUT_STRUCT.unpack(struct)
    stored_count = stored_count * matrix.shape[0] * matrix.shape[1] // max(row_count * column_count, 1)
    return INPUT_STRUCT.pack(values, *matrix.shape, *fields, stored_count, offset_type, index_type), owners


def convert_output(out: Any) -> NDArray[Any]:
    """An array that shares the memory of the argument `out`, which the library can write."""
    check_unmasked("out", out)
    array = import_tensor("out", out) if hasattr(out, "__dlpack_device__") and not isinstance(out, np.ndarray) else out
    if isinstance(array, np.ndarray) and array.ndim == 2 and array.flags.behaved:
        if array.dtype.name == "bfloat16":
            return convert_elements(array)
        if array.dtype == F64 or array.dtype in LOW_PRECISION_TYPES:
            return array
    raise ValueError("out must be a writable, aligned, 2-dimensional array of float64, float32, float16 or bfloat16")


def describe_output(array: NDArray[Any]) -> bytes:
    """The pca_output of an array from `convert_output`."""
    (row_stride, column_stride), size = array.strides, array.itemsize
    return OUTPUT_STRUCT.pack(
        get_address(array), *array.shape, TYPE_CODES[array.dtype], row_stride // size, column_stride // size
    )


def iterate_row_blocks(matrix: Any) -> Iterator[tuple[slice, Any]]:
    """Each block of whole rows of a matrix from `convert_matrix`, with its range. One in memory is a single block."""
    if type(matrix) is not Source:
        yield slice(0, None), matrix
        return
    start = 0
    while start < matrix.shape[0]:
        block = _convert_in_memory(matrix.read_block(0, start))
        yield slice(start, start + block.shape[0]), block
        start += block.shape[0]


def iterate_numeric_blocks(matrix: Any) -> Iterator[tuple[slice, Any]]:
    """`iterate_row_blocks` for NumPy and SciPy to compute with. A conversion of a block needs little memory."""
    for rows, block in iterate_row_blocks(matrix if type(matrix) is Source else Source(matrix)):
        yield rows, convert_to_float(block) if type(block) is np.ndarray else block


def apply_to_row_blocks(matrix: Any, function: Callable[[slice, Any], object]) -> None:
    """Calls `function` on each item of `iterate_row_blocks`. An error gets its row's index in the whole matrix."""
    for rows, block in iterate_row_blocks(matrix):
        try:
            function(rows, block)
        except Error as error:
            if rows.start and error.row is not None:
                error.row += rows.start
                error.args = (f"row {error.row} is invalid; in the block that begins at row {rows.start}, {error}",)
            raise
