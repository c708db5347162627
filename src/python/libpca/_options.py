"""The settings of a fit."""

import dataclasses
import functools
import numbers
from collections.abc import Callable
from ctypes import c_int32
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _threads
from ._abi import ENGINES, MISSING_POLICIES, OptionsHandle, encode_string, lib
from ._arguments import check_boolean, check_choice, check_integer, check_real, convert_to_array
from ._errors import call


def _check_components(components: object) -> None:
    if components is None or (isinstance(components, str) and components == "mle"):
        return
    if isinstance(components, bool) or not isinstance(components, numbers.Real):
        raise ValueError(f"components is {components!r}, but must be a count, a fraction, 'mle' or None")
    if isinstance(components, numbers.Integral):
        check_integer("components", int(components))


def _convert_column_values(name: str, values: ArrayLike | None) -> tuple[float, ...] | None:
    if values is None:
        return None
    array = convert_to_array(name, values)
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, but must be a vector of real numbers")
    return tuple(array.astype(np.float64).tolist())


@dataclasses.dataclass(frozen=True)
class Options:
    """The settings of a fit or a stream. Their types are checked here, and their ranges by the call that uses them."""

    components: int | float | Literal["mle"] | None = None
    """A count, a fraction of the variance (a float), "mle" for Minka's choice, or None for all min(n, d)."""
    _: dataclasses.KW_ONLY
    backend: str = "auto"
    """One of "auto", "eigen", "svd" and "krylov"."""
    engine: str = "auto"
    """Either "native" or "cblas"; "auto" follows the environment variable PCA_ENGINE."""
    center: bool = True
    scale: bool = False
    column_centers: ArrayLike | None = None
    """d values to center on in place of the means, overriding `center`. They are stored as a tuple."""
    column_scales: ArrayLike | None = None
    """d positive values to divide by, overriding `scale`. They are stored as a tuple."""
    whiten: bool = False
    ddof: float = 1.0
    tolerance: float | None = None
    """The relative error allowed in each standard deviation; None is 1e-4 for float32 or half input, else 1e-8."""
    missing: str = "error"
    """What a fit does with NaN: "error", "mean" for the column's mean, or "em" for the maximum-likelihood model."""
    missing_code: float | None = None
    """A value that is missing, as NaN always is."""
    max_iterations: int = 0
    """The maximum number of EM iterations; 0 is 1000."""
    stream_rank: int = 0
    """The number of leading directions that a stream keeps; 0 is an exact stream."""
    threads: int = 0
    """The maximum number of threads of a call; 0 is every available CPU."""
    memory_limit: int = 0
    """The maximum working memory, in bytes; 0 is the machine's or the cgroup's memory."""
    progress: Callable[[float], object] | bool | None = None
    """True for a tqdm bar, or a function of the fraction done. Its exception cancels the call, which raises it."""

    def __post_init__(self) -> None:
        _check_components(self.components)
        if not isinstance(self.backend, str):
            raise ValueError(f"backend is {self.backend!r}, but must be 'auto', 'eigen', 'svd' or 'krylov'")
        check_choice("engine", self.engine, ENGINES)
        for name in ("center", "scale", "whiten"):
            check_boolean(name, getattr(self, name))
        for name in ("column_centers", "column_scales"):
            object.__setattr__(self, name, _convert_column_values(name, getattr(self, name)))
        check_real("ddof", self.ddof)
        for name in ("tolerance", "missing_code"):
            if getattr(self, name) is not None:
                check_real(name, getattr(self, name))
        check_choice("missing", self.missing, MISSING_POLICIES)
        check_integer("threads", self.threads, bits=32)
        for name in ("max_iterations", "stream_rank", "memory_limit"):
            check_integer(name, getattr(self, name))
        if not (isinstance(self.progress, bool | None) or callable(self.progress)):
            raise ValueError(f"progress is {self.progress!r}, but must be callable, True, False or None")

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def _handles_by_thread_limit(self) -> dict[int, OptionsHandle]:
        return {}

    @functools.cached_property
    def _needs_callback(self) -> bool:
        """Whether even a fit of few elements needs the progress callback."""
        return self.progress is True or callable(self.progress) or self.missing == "em"

    def _get_handle(self) -> OptionsHandle:
        """Native options with no callback. They are never modified, so threads may share them."""
        handles, limit = self._handles_by_thread_limit, _threads.limit
        return handles.get(limit) or handles.setdefault(limit, create_options_handle(self))


DEFAULTS = Options()


def _set_components(handle: OptionsHandle, components: Any) -> None:
    if isinstance(components, str):
        lib.pca_options_set_components_mle(handle)
    elif isinstance(components, numbers.Integral):
        lib.pca_options_set_components(handle, int(components))
    elif components is not None:
        lib.pca_options_set_variance_fraction(handle, float(components))


def create_options_handle(options: Options) -> OptionsHandle:
    """A new pca_options with no callback, under the current thread limit."""
    handle, backend = OptionsHandle(), c_int32()
    call(lib.pca_options_new, handle)
    call(lib.pca_backend_from_name, encode_string("backend", options.backend), backend)
    lib.pca_options_set_backend(handle, backend)
    lib.pca_options_set_engine(handle, ENGINES[options.engine])
    _set_components(handle, options.components)
    lib.pca_options_set_center(handle, bool(options.center))
    lib.pca_options_set_scale(handle, bool(options.scale))
    for setter, values in (
        (lib.pca_options_set_column_centers, options.column_centers),
        (lib.pca_options_set_column_scales, options.column_scales),
    ):
        if values is not None:
            array = np.array(values, np.float64)
            call(setter, handle, array.ctypes.data, len(array))
    lib.pca_options_set_whiten(handle, bool(options.whiten))
    lib.pca_options_set_ddof(handle, float(options.ddof))
    if options.tolerance is not None:
        lib.pca_options_set_tolerance(handle, float(options.tolerance))
    lib.pca_options_set_missing_policy(handle, MISSING_POLICIES[options.missing])
    if options.missing_code is not None:
        lib.pca_options_set_missing_code(handle, float(options.missing_code))
    lib.pca_options_set_max_iterations(handle, int(options.max_iterations))
    lib.pca_options_set_stream_rank(handle, int(options.stream_rank))
    lib.pca_options_set_threads(handle, _threads.apply_thread_limit(int(options.threads)))
    lib.pca_options_set_memory_limit(handle, int(options.memory_limit))
    return handle
