"""A fitted model."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from ctypes import addressof, c_double
from types import SimpleNamespace
from typing import Any, Self, cast

import numpy as np
from numpy import empty, ndarray

from . import _threads
from ._abi import DENSE_INPUT_STRUCT, MISSING_POLICIES, OUTPUT_STRUCT, ModelHandle, decode_string, encode_string, lib
from ._arguments import check_integer, check_real
from ._callbacks import CallbackContext
from ._element_types import F32, F64, TYPE_CODES, select_output_type
from ._errors import call, serialize_handle
from ._feature_names import check_feature_names, format_labels, read_feature_names, write_feature_names
from ._input import (
    Doubles,
    Floats,
    Labels,
    Matrix,
    apply_to_row_blocks,
    convert_matrix,
    convert_output,
    describe_input,
    describe_output,
    describe_source,
    get_address,
    get_first_byte,
)
from ._options import DEFAULTS
from ._source import Source

# For the fast path of `transform`, in which even an attribute lookup is measurable.
_FLOAT_CODES = {dtype: TYPE_CODES[dtype] for dtype in (F64, F32)}
_transform, _pack_input, _pack_output = lib.pca_transform, DENSE_INPUT_STRUCT.pack, OUTPUT_STRUCT.pack


class Model:
    """A model with k components of d columns. Threads may share it, and its arrays are read-only."""

    _applied_thread_limit: int | None = None

    def __init__(self, handle: ModelHandle, thread_count: int = 0, labels: Labels = None) -> None:
        """Not for users: models come from `fit`, `fit_covariance`, `from_parts`, `Stream.fit` and `Model.load`."""
        self._handle = handle
        self._thread_count = thread_count
        if labels is not None:
            self.set_feature_names(labels)

    def __repr__(self) -> str:
        return f"<libpca.Model: {self.n_components} components of {self.n_samples} x {self.n_features}>"

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return self.from_bytes, (self.to_bytes(),)

    def _apply_thread_limit(self) -> None:
        if self._applied_thread_limit != (limit := _threads.limit):
            lib.pca_model_set_threads(self._handle, _threads.apply_thread_limit(int(self._thread_count)))
            self._applied_thread_limit = limit

    def _convert_rows(self, x: Matrix) -> Any:
        matrix, labels = convert_matrix(x)
        if labels is not None:
            check_feature_names(self.feature_names, labels)
        return matrix

    def _call_on_rows(self, function: Callable[..., int], matrix: Any, *outputs: Any) -> None:
        """Calls `function` on each block of rows of `matrix`, with the same rows of each of the `outputs`."""

        def process_block(rows: slice, block: Any) -> None:
            struct, _owners = describe_input(block)
            results = [output[rows] for output in outputs]
            arguments = [get_address(result) if result.ndim == 1 else describe_output(result) for result in results]
            call(function, self._handle, struct, *arguments)

        self._apply_thread_limit()
        apply_to_row_blocks(matrix, process_block)

    def _write_rows(self, function: Callable[..., int], matrix: Any, column_count: int, out: Any) -> Floats:
        """Calls a `function` that writes a matrix, in `out` if that is not None."""
        shape = (matrix.shape[0], column_count)
        if out is None:
            out = array = np.empty(shape, select_output_type(matrix.dtype))
        elif (array := convert_output(out)).shape != shape and type(matrix) is Source:
            raise ValueError(f"out has shape {array.shape}, but {shape} is needed")
        if function is _transform and type(matrix) is Source:
            self._apply_thread_limit()
            context = CallbackContext(DEFAULTS)
            struct, _owners = describe_source(matrix, context)
            context.call(lib.pca_transform_source, self._handle, struct, describe_output(array))
        else:
            self._call_on_rows(function, matrix, array)
        return cast(Floats, out)

    def transform(self, x: Matrix, out: Any = None) -> Floats:
        """The n x k scores: in `out` if given, else as float32 for float32 or half input and float64 for any other."""
        # This path for a contiguous array halves the time of a small call. The general one repeats any failure.
        if out is None and type(x) is ndarray and x.ndim == 2 and (code := _FLOAT_CODES.get(x.dtype)):
            (row_count, column_count), k = x.shape, self.n_components
            if self._applied_thread_limit != _threads.limit:
                self._apply_thread_limit()
            try:
                struct = _pack_input(addressof(get_first_byte(x)), row_count, column_count, code, column_count, 1, 0)
            except (TypeError, ValueError):  # `x` is strided, read-only or empty.
                pass
            else:
                scores = empty((row_count, k), x.dtype)
                output = _pack_output(addressof(get_first_byte(scores)), row_count, k, code, k, 1)
                if not _transform(self._handle, struct, output, None):
                    return scores
        return self._write_rows(_transform, self._convert_rows(x), self.n_components, out)

    def inverse_transform(self, scores: Matrix, out: Any = None) -> Floats:
        """The n x d rows that have these scores, undoing whitening, scaling and centering."""
        return self._write_rows(lib.pca_inverse_transform, convert_matrix(scores)[0], self.n_features, out)

    def impute(self, x: Matrix, out: Any = None) -> Floats:
        """`x` with each missing element replaced: by its column's mean under "mean", else by its conditional mean."""
        return self._write_rows(lib.pca_impute_missing, self._convert_rows(x), self.n_features, out)

    def log_likelihood(self, x: Matrix) -> Doubles:
        """Each row's log density under probabilistic PCA, in the data's own units."""
        matrix = self._convert_rows(x)
        densities = np.empty(matrix.shape[0])
        self._call_on_rows(lib.pca_log_likelihood, matrix, densities)
        return densities

    def distances(self, x: Matrix) -> tuple[Doubles, Doubles]:
        """Each row's Hotelling T^2, and its squared residual Q."""
        matrix = self._convert_rows(x)
        t2, q = np.empty(matrix.shape[0]), np.empty(matrix.shape[0])
        self._call_on_rows(lib.pca_distances, matrix, t2, q)
        return t2, q

    def _compute_limits(self, confidence: float, count: int | None, t2: c_double | None, q: c_double | None) -> None:
        count = self.n_components if count is None else check_integer("count", count)
        self._apply_thread_limit()
        call(lib.pca_distance_limits, self._handle, count, check_real("confidence", confidence), t2, q)

    def t2_limit(self, confidence: float, count: int | None = None) -> float:
        """The `confidence` quantile of a new Gaussian row's T^2, under the first `count` components."""
        limit = c_double()
        self._compute_limits(confidence, count, limit, None)
        return limit.value

    def q_limit(self, confidence: float, count: int) -> float:
        """The same limit for Q. It needs a model that has every component."""
        limit = c_double()
        self._compute_limits(confidence, count, None, limit)
        return limit.value

    def truncate(self, count: int) -> Self:
        """A new model of the first `count` components."""
        handle = ModelHandle()
        call(lib.pca_model_truncate, self._handle, check_integer("count", count), handle)
        return type(self)(handle, self._thread_count)

    def set_threads(self, threads: int) -> None:
        """Sets the maximum number of threads of this model's calls; 0 is the default. Do so before sharing it."""
        self._thread_count = max(check_integer("threads", threads, bits=32), 0)
        self._applied_thread_limit = None

    def set_feature_names(self, names: Sequence[Any] | None) -> None:
        """Sets the d column names, or clears them for None. Do so before sharing the model between threads."""
        if isinstance(names, str):
            raise ValueError(f"names is the string {names!r}, but must be a sequence of names")
        feature_names = None if names is None else format_labels(names)
        write_feature_names(self._handle, feature_names)
        self.__dict__["feature_names"] = feature_names

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file atomically: a failure leaves any earlier file intact."""
        call(lib.pca_model_save, self._handle, encode_string("path", path), path=path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a file that `save` or any other binding wrote."""
        handle = ModelHandle()
        call(lib.pca_model_load, encode_string("path", path), handle, path=path)
        return cls(handle)

    def to_bytes(self) -> bytes:
        """The bytes that `save` would write."""
        return serialize_handle(lib.pca_model_to_bytes, self._handle)

    @classmethod
    def from_bytes(cls, saved: bytes | bytearray | memoryview) -> Self:
        """Reads the result of `to_bytes`."""
        handle, saved = ModelHandle(), bytes(memoryview(saved))
        call(lib.pca_model_from_bytes, saved, len(saved), handle)
        return cls(handle)

    def _wrap_array(self, getter: Callable[[ModelHandle], int], *shape: int) -> Doubles:
        """A read-only array over the model's own memory, which it keeps alive."""
        interface = {"version": 3, "data": (getter(self._handle), True), "shape": shape, "typestr": F64.str}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self._handle))

    @property
    def n_samples(self) -> int:
        """n: the rows of positive weight that the model was fitted to."""
        return int(lib.pca_model_n_samples(self._handle))

    @functools.cached_property
    def n_features(self) -> int:
        """d."""
        return int(lib.pca_model_n_features(self._handle))

    @functools.cached_property
    def n_components(self) -> int:
        """k."""
        return int(lib.pca_model_n_components(self._handle))

    @functools.cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        """The d column names, which are saved with the model and checked against those of each data frame."""
        return read_feature_names(self._handle)

    @property
    def backend(self) -> str:
        """The backend that ran; "auto" only for a model made from parts."""
        return decode_string(lib.pca_backend_name(lib.pca_model_backend(self._handle)))

    @property
    def missing(self) -> str:
        """The policy for missing elements that the model was fitted under, and applies to new rows."""
        code = lib.pca_model_get_missing_policy(self._handle)
        return next(name for name, value in MISSING_POLICIES.items() if value == code)

    @property
    def missing_code(self) -> float | None:
        """The value that is missing besides NaN, if there is one."""
        code = float(lib.pca_model_get_missing_code(self._handle))
        return None if math.isnan(code) else code

    @functools.cached_property
    def whitens(self) -> bool:
        """Whether scores have unit variance."""
        return bool(lib.pca_model_whitens(self._handle))

    @property
    def components(self) -> Doubles:
        """k x d, with orthonormal rows."""
        return self._wrap_array(lib.pca_model_components, self.n_components, self.n_features)

    @property
    def mean(self) -> Doubles:
        """d column means; zeros when not centered."""
        return self._wrap_array(lib.pca_model_mean, self.n_features)

    @property
    def scale(self) -> Doubles:
        """d divisors; ones when not scaled."""
        return self._wrap_array(lib.pca_model_scale, self.n_features)

    @property
    def explained_variance(self) -> Doubles:
        """k variances, largest first. One that is lost in rounding is 0."""
        return self._wrap_array(lib.pca_model_explained_variance, self.n_components)

    @property
    def explained_variance_ratio(self) -> Doubles:
        """k fractions of the variance of all d columns."""
        return self._wrap_array(lib.pca_model_explained_variance_ratio, self.n_components)

    @property
    def singular_values(self) -> Doubles:
        """k values of sqrt(variance (W - ddof))."""
        return self._wrap_array(lib.pca_model_singular_values, self.n_components)

    @property
    def total_variance(self) -> float:
        """The variance of all d columns, after scaling."""
        return float(lib.pca_model_total_variance(self._handle))

    @property
    def noise_variance(self) -> float:
        """The residual variance, divided by d - k; 0 when k = d."""
        return float(lib.pca_model_noise_variance(self._handle))

    @property
    def sum_of_weights(self) -> float:
        """W: n without weights."""
        return float(lib.pca_model_sum_of_weights(self._handle))

    @property
    def ddof(self) -> float:
        """Variances are sums of squares over W - ddof."""
        return float(lib.pca_model_ddof(self._handle))
