"""What the estimators need of a stream and only its saved format gives access to. See docs/format.md."""

import struct
import zlib

import numpy as np

from ._input import Doubles
from ._model import Model
from ._options import Options
from ._stream import Stream

_HEADER = struct.Struct("<8sIIQ")  # Magic number, version, contents and length.
_MODEL_FIELDS = struct.Struct("<5q4d")
_STREAM_FIELDS = struct.Struct("<3qd")
_CHECKSUM = struct.Struct("<I")
_MAGIC, _VERSION, _STREAM_CONTENTS = b"\x89PCA\r\n\x1a\n", 1, 2
_SCATTER_KIND, _TRIANGLE_KIND, _TRUNCATED_KIND = 1, 2, 3  # A stream of a higher kind is saved as its rows.

# Above this width, a model of fewer rows than columns is resumed without a d x d matrix.
_MAX_SUMMARY_COLUMNS = 1000


def read_column_variances(stream: Stream) -> Doubles:
    """The variance of each column of `stream`, with a ddof of 0."""
    contents = memoryview(stream.to_bytes())[_HEADER.size : -_CHECKSUM.size]
    n, d, kind = struct.unpack_from("<2qI", contents)
    words = np.frombuffer(contents, "<f8")[3 + (kind == _TRUNCATED_KIND) :]
    if kind <= _TRUNCATED_KIND:
        return np.square(words[1 + 2 * d : 1 + 3 * d])
    weights, rows = words[:n], words[n:].reshape(n, d)
    variances: Doubles = np.average(np.square(rows - np.average(rows, 0, weights)), 0, weights)
    return variances


def is_scatter_backend(backend: str) -> bool:
    """Whether a stream made for this backend keeps a scatter matrix instead of an R factor."""
    return backend.lower() in ("eigen", "krylov")


def _read_center(model: Model) -> Doubles:
    """The d high parts of the mean, then its d low parts. `Model.mean` has only the former."""
    return np.frombuffer(model.to_bytes(), "<f8", 2 * model.n_features, _HEADER.size + _MODEL_FIELDS.size)


def _factor_correlation(model: Model, is_scaled: bool) -> tuple[Doubles, Doubles]:
    """Each column's RMS about the center, and a k x d matrix F for which F'F is the correlation matrix."""
    factor = model.singular_values[:, None] * model.components
    norms = np.hypot.reduce(np.abs(factor))  # Squares could underflow.
    rms = norms / np.sqrt(model.sum_of_weights) * model.scale
    is_constant = rms < np.finfo(np.float64).tiny
    if is_scaled:
        # A scaled column has variance 1 or 0. Scaling would magnify a constant one's rounding error to variance 1.
        is_constant |= norms < np.sqrt(model.sum_of_weights - model.ddof) / 2
    return np.where(is_constant, 0, rms), factor / np.where(is_constant, np.inf, norms)


def _create_equivalent_rows(model: Model, factor: Doubles, is_centered: bool) -> Doubles:
    """n rows that, each with the weight W / n, have the scatter matrix W factor' factor about the model's center."""
    n = model.n_samples
    rows = np.zeros((n, model.n_features))
    rank = min(len(factor), n - is_centered)
    rows[:rank] = np.sqrt(n) * factor[:rank]
    if is_centered and n > 1:
        # This reflection maps the last axis, along which the rows are 0, to the vector of ones.
        normal = np.full(n, 1 / np.sqrt(n)) - (np.arange(n) == n - 1)
        rows -= np.outer(normal, normal @ rows * (2 / (normal @ normal)))
    return rows + model.mean


def resume_stream(model: Model, options: Options) -> Stream:
    """A stream of the rows that `model` was fitted to, which must hold every component of non-zero variance.

    The stream is valid only under the model's centering and scaling options: an uncentered model has no column means,
    and an unscaled one does not resolve its columns of low variance.
    """
    stream = Stream(model.n_features, options)
    rms, factor = _factor_correlation(model, options.scale and options.column_scales is None)
    if model.n_features > max(_MAX_SUMMARY_COLUMNS, model.n_samples):
        rows = _create_equivalent_rows(model, factor * rms, options.center and options.column_centers is None)
        stream.add(rows, np.full(len(rows), model.sum_of_weights / len(rows)))
        return stream
    if is_scatter_backend(options.backend):
        kind, matrix = _SCATTER_KIND, factor.T @ factor
    else:
        kind, matrix = _TRIANGLE_KIND, np.linalg.qr(factor, mode="r")
    upper_rows = [row[index:] for index, row in enumerate(matrix)]
    null_row_count = model.n_features - len(matrix)
    zeros = np.zeros(null_row_count * (null_row_count + 1) // 2)

    contents = _STREAM_FIELDS.pack(model.n_samples, model.n_features, kind, model.sum_of_weights)
    contents += np.concatenate([_read_center(model), rms, *upper_rows, zeros], dtype="<f8").tobytes()
    saved = _HEADER.pack(_MAGIC, _VERSION, _STREAM_CONTENTS, _HEADER.size + len(contents) + _CHECKSUM.size) + contents
    stream.merge(Stream.from_bytes(saved + _CHECKSUM.pack(zlib.crc32(saved)), options))
    return stream
