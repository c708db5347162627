"""A summary of rows that arrive in batches, or are stored on several machines."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

from numpy.typing import ArrayLike

from . import _threads
from ._abi import ModelHandle, StreamHandle, lib
from ._arguments import check_integer
from ._callbacks import CallbackContext
from ._errors import call, serialize_handle
from ._feature_names import check_feature_names, format_labels
from ._input import Labels, Matrix, apply_to_row_blocks, convert_matrix, convert_vector, describe_input
from ._model import Model
from ._options import DEFAULTS, Options
from ._source import Source


class _StreamLock:
    """Serializes the calls on a stream, which run without the GIL and may run Python code in their callback."""

    def __init__(self) -> None:
        self.mutex = threading.RLock()
        self._is_in_call = False

    @contextlib.contextmanager
    def acquire_for_call(self) -> Iterator[None]:
        with self.mutex:
            if self._is_in_call:
                raise RuntimeError("a stream cannot be used from its own progress callback or from a signal handler")
            try:
                self._is_in_call = True
                yield
            finally:
                self._is_in_call = False


class Stream:
    """Holds O(min(n, d) d) numbers, and fits as accurately as `fit` on all the rows. It is thread-safe."""

    _feature_names: tuple[str, ...] | None = None
    """Those of the first batch that had any."""

    def __init__(self, n_features: int, options: Options = DEFAULTS) -> None:
        self._initialize(options)
        n_features = check_integer("n_features", n_features)
        call(lib.pca_stream_new, self._context.create_options_handle(), n_features, self._handle)

    def _initialize(self, options: Options) -> None:
        self._options = options
        self._context = CallbackContext(options)
        self._handle = StreamHandle()
        self._lock = _StreamLock()
        self._applied_thread_limit = _threads.limit

    def __repr__(self) -> str:
        return f"<libpca.Stream: {self.n_samples} x {self.n_features}>"

    def __reduce__(self) -> tuple[Callable[[bytes, Options], Self], tuple[bytes, Options], dict[str, Any]]:
        return self.from_bytes, (self.to_bytes(), self._options), {"_feature_names": self._feature_names}

    def _load_handle(self, saved: bytes) -> None:
        handle, limit = StreamHandle(), _threads.limit
        call(lib.pca_stream_from_bytes, self._context.create_options_handle(), saved, len(saved), handle)
        self._handle, self._applied_thread_limit = handle, limit

    def _apply_thread_limit(self) -> None:
        """A pca_stream's options are fixed, so a new limit needs a copy of it."""
        if self._applied_thread_limit != _threads.limit:
            self._load_handle(serialize_handle(lib.pca_stream_to_bytes, self._handle))

    def _add_source(self, source: Source, weights: ArrayLike | None) -> None:
        """Restores the stream from a copy if a block fails."""
        row_weights = convert_vector("weights", weights, source.shape[0])
        saved = serialize_handle(lib.pca_stream_to_bytes, self._handle)
        try:
            apply_to_row_blocks(
                source, lambda rows, block: self._add_block(block, None if row_weights is None else row_weights[rows])
            )
        except BaseException:
            self._load_handle(saved)
            raise

    def _add_block(self, block: Any, weights: ArrayLike | None) -> None:
        struct, _owners = describe_input(block, weights)
        self._context.call(lib.pca_stream_add, self._handle, struct)

    def add(self, batch: Matrix, weights: ArrayLike | None = None) -> None:
        """Adds rows. A batch that is rejected or cancelled leaves the stream unchanged."""
        self._add_matrix(*convert_matrix(batch), weights)

    def _add_matrix(self, matrix: Any, labels: Labels, weights: ArrayLike | None) -> None:
        with self._lock.acquire_for_call():
            check_feature_names(self._feature_names, labels)
            self._apply_thread_limit()
            (self._add_source if type(matrix) is Source else self._add_block)(matrix, weights)
            if labels is not None and self._feature_names is None:
                self._feature_names = format_labels(labels)

    def merge(self, other: "Stream") -> None:
        """Adds the rows of another stream of the same kind and width."""
        if other is self:
            raise ValueError("a stream cannot be merged with itself")
        # Locking in one order lets two threads merge the same pair in opposite directions.
        first, second = sorted((self._lock, other._lock), key=id)
        with first.acquire_for_call(), second.acquire_for_call():
            check_feature_names(self._feature_names, other._feature_names)
            self._apply_thread_limit()
            self._context.call(lib.pca_stream_merge, self._handle, other._handle)
            self._feature_names = self._feature_names or other._feature_names

    def fit(self, options: Options | None = None) -> Model:
        """Fits the rows so far, with the stream's own options unless others are given. The stream stays usable."""
        options = options or self._options
        handle, context = ModelHandle(), CallbackContext(options)
        with self._lock.acquire_for_call():
            context.call(lib.pca_stream_fit, self._handle, context.create_options_handle(), handle)
            return Model(handle, options.threads, self._feature_names)

    def to_bytes(self) -> bytes:
        """The summary, without its options and feature names."""
        with self._lock.acquire_for_call():
            return serialize_handle(lib.pca_stream_to_bytes, self._handle)

    @classmethod
    def from_bytes(cls, saved: bytes | bytearray | memoryview, options: Options = DEFAULTS) -> Self:
        """Reads the result of `to_bytes`."""
        stream = cls.__new__(cls)
        stream._initialize(options)
        stream._load_handle(bytes(memoryview(saved)))
        return stream

    @property
    def n_samples(self) -> int:
        """The rows of positive weight added so far."""
        with self._lock.mutex:
            return int(lib.pca_stream_n_samples(self._handle))

    @property
    def discarded_variance(self) -> float:
        """The variance that `stream_rank` has discarded, which bounds the error of each variance; 0 if exact."""
        with self._lock.acquire_for_call():
            return float(lib.pca_stream_get_discarded_variance(self._handle))

    @property
    def n_features(self) -> int:
        """d."""
        return int(lib.pca_stream_n_features(self._handle))
