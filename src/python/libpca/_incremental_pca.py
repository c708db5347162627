"""scikit-learn's IncrementalPCA over the library's streams."""

import contextlib
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from sklearn.utils.metadata_routing import UNUSED

from ._arguments import check_boolean
from ._base_estimator import CenteredEstimator, FittedAttribute
from ._estimator_input import convert_first_input, convert_later_input
from ._input import Doubles, Labels, Matrix
from ._model import Model
from ._options import Options
from ._saved_stream import read_column_variances
from ._solver_parameters import cache_options, check_count
from ._stream import Stream

# An exact stream and its fit need up to this many bytes for each element of a min(n, d) x d matrix.
_EXACT_BYTES_PER_ELEMENT = 96
# A truncated stream keeps this many directions for each component.
_DIRECTIONS_PER_COMPONENT = 2


def _read_default_memory_limit() -> int:
    """The bytes of physical memory, or the container's limit if that is less."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def _create_options(n_components: Any, copy: Any, batch_size: Any, **others: Any) -> Options:
    check_boolean("copy", copy)
    for name, value in (("n_components", n_components), ("batch_size", batch_size)):
        if value is not None:
            check_count(name, value, 1)
    return Options(n_components, **others)


class IncrementalPCA(CenteredEstimator):
    """Principal component analysis in batches, with the interface of scikit-learn's IncrementalPCA.

    The result equals one fit on all the rows while O(min(n, d) d) numbers are within `memory_limit`. Beyond that it
    comes from a truncated stream, and `discarded_variance_` bounds the error of each variance.
    """

    __metadata_request__partial_fit: ClassVar = {"check_input": UNUSED}

    _exact_stream: Stream | None
    """None once it has more than `_max_exact_rows`."""
    _truncated_stream: Stream | None
    """None if the exact stream is within the memory limit for any number of rows."""
    _max_exact_rows: int
    _component_count: int
    _stream_options: Options

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        threads: int = 0,
        memory_limit: int = 0,
        progress: Callable[[float], object] | bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size
        self.threads = threads
        self.memory_limit = memory_limit
        self.progress = progress

    _get_options = cache_options(
        _create_options, ("n_components", "whiten", "copy", "batch_size", "threads", "memory_limit", "progress")
    )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _select_component_count(self, row_count: int, column_count: int) -> int:
        """k, for a first batch of this shape."""
        count = self.n_components or min(row_count, column_count)
        if count > column_count:
            raise ValueError(f"n_components={count} invalid for n_features={column_count}: it must not be greater")
        if count > row_count:
            raise ValueError(f"n_components={count} must not be greater than the {row_count} rows of the first batch")
        return count

    def _start_streams(self, matrix: Any, names: Labels, count: int, options: Options) -> dict[str, Any]:
        """The state after the first batch."""
        row_count, column_count = matrix.shape
        memory_limit = self.memory_limit or _read_default_memory_limit()
        max_exact_rows = memory_limit // (_EXACT_BYTES_PER_ELEMENT * column_count)
        exact_stream = truncated_stream = None
        if max_exact_rows < column_count:
            rank = min(_DIRECTIONS_PER_COMPONENT * count, max(column_count - 1, count))
            truncated_stream = Stream(column_count, dataclasses.replace(options, stream_rank=rank))
            truncated_stream._add_matrix(matrix, names, None)
        if max_exact_rows >= min(row_count, column_count):
            exact_stream = Stream(column_count, options)
            exact_stream._add_matrix(matrix, names, None)
        return {
            "_exact_stream": exact_stream,
            "_truncated_stream": truncated_stream,
            "_max_exact_rows": max_exact_rows,
            "_component_count": count,
            "_stream_options": options,
        }

    def _add_batch(self, matrix: Any) -> None:
        exact_stream, truncated_stream = self._exact_stream, self._truncated_stream
        if truncated_stream is None:
            self._get_stream()._add_matrix(matrix, None, None)
            return
        try:
            truncated_stream._add_matrix(matrix, None, None)
            if exact_stream is not None and truncated_stream.n_samples <= self._max_exact_rows:
                exact_stream._add_matrix(matrix, None, None)
        finally:
            if exact_stream is not None and exact_stream.n_samples != truncated_stream.n_samples:
                self._exact_stream = None

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Fits the rows of X, forgetting any earlier ones. `y` is ignored."""
        options = self._get_options()
        matrix, names, attributes = convert_first_input(X, min_rows=2)
        row_count, column_count = matrix.shape
        # The library reads X in blocks of its own, so the batch size only limits the default number of components.
        batch_size = self.batch_size or 5 * column_count
        count = self._select_component_count(min(row_count, max(batch_size, self.n_components or 0)), column_count)
        state = self._start_streams(matrix, names, count, options)
        self._set_fitted_state(None, batch_size_=batch_size, **state, **attributes)
        self._solve_model()
        return self

    def partial_fit(self, X: Matrix, y: object = None, check_input: bool = True) -> Self:
        """Adds a batch to the rows so far. The model is computed when first used. `y` and `check_input` are ignored."""
        options = self._get_options()
        with self._get_lock():
            if "_model" not in self.__dict__:
                matrix, names, attributes = convert_first_input(X, min_rows=1)
                state = self._start_streams(matrix, names, self._select_component_count(*matrix.shape), options)
                self._set_fitted_state(None, **state, **attributes)
                return self
            matrix = convert_later_input(self, X)
            if self.n_components not in (None, self._component_count):
                raise ValueError(
                    f"n_components is {self.n_components}, but was {self._component_count} in earlier batches"
                )
            # First, so that an interrupt after the add cannot leave a stale model.
            self._set_fitted_state(None, _stream_options=options)
            self._add_batch(matrix)
        return self

    def _get_stream(self) -> Stream:
        if "_model" not in self.__dict__:
            self._require_model()
        return cast(Stream, self._exact_stream or self._truncated_stream)

    def _fit_stream(self) -> Model:
        stream = self._get_stream()
        ddof = min(stream.n_samples - 1, 1)  # scikit-learn accepts a first batch of one row.
        return stream.fit(dataclasses.replace(self._stream_options, components=self._component_count, ddof=ddof))

    @FittedAttribute
    def n_samples_seen_(self) -> int:
        """The rows so far."""
        return self._get_stream().n_samples

    @FittedAttribute
    def var_(self) -> Doubles:
        """d column variances, with a ddof of 0."""
        return read_column_variances(self._get_stream())

    @FittedAttribute
    def discarded_variance_(self) -> float:
        """An upper bound on the error of each variance; 0 while the result is exact."""
        return self._get_stream().discarded_variance
