"""scikit-learn's PCA over the library. Pickles hold this module's name."""

import dataclasses
import inspect
import numbers
import types
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from ._arguments import check_boolean, check_choice, convert_to_array
from ._base_estimator import CenteredEstimator, FittedAttribute
from ._element_types import F32, F64
from ._errors import Error, Status
from ._estimator_input import convert_first_input, convert_later_input
from ._fit import fit_matrix
from ._input import Floats, Matrix
from ._model import Model
from ._options import DEFAULTS, Options
from ._saved_stream import is_scatter_backend, resume_stream
from ._solver_parameters import cache_options, check_count, check_solver_parameters, tighten_tolerance
from ._stream import Stream

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
_STANDARDIZATION_OPTIONS = ("center", "scale", "column_centers", "column_scales")

_Method = TypeVar("_Method", bound=Callable[..., Any])


class PartialFitUnavailableError(ValueError, AttributeError):
    """`partial_fit` cannot handle missing elements, or continue a `fit` that discarded components."""


def _require_resumable(method: _Method) -> _Method:
    """Like scikit-learn's `available_if`, which its checks and meta-estimators observe, but the error has the cause."""

    class Descriptor:
        def __get__(self, estimator: "PCA | None", owner: type | None = None) -> Callable[..., Any]:
            if estimator is None:
                return method
            estimator._check_resumable()
            return types.MethodType(method, estimator)

    return cast(_Method, Descriptor())


def _is_zero_count(n_components: object) -> bool:
    return isinstance(n_components, int | np.integer) and n_components is not False and n_components == 0


def _create_options(n_components: Any, copy: Any, svd_solver: Any, iterated_power: Any, **others: Any) -> Options:
    check_boolean("copy", copy)
    check_choice("svd_solver", svd_solver, _SOLVERS)
    if not (isinstance(iterated_power, str) and iterated_power == "auto"):
        check_count("iterated_power", iterated_power, 0)
    check_solver_parameters(*map(others.pop, ("tol", "n_oversamples", "power_iteration_normalizer", "random_state")))
    if isinstance(n_components, str) and svd_solver in ("arpack", "randomized"):
        raise ValueError(f"n_components={n_components!r} cannot be a string with svd_solver={svd_solver!r}")
    return Options(1 if _is_zero_count(n_components) else n_components, **others)


def _fit_exceeding_fraction(fit_model: Callable[[Options], Model], options: Options) -> Model:
    """The library keeps at least a variance fraction, up to rounding error, and scikit-learn more than it."""
    model = fit_model(options)
    if isinstance(options.components, float | np.floating) and options.components < 1:
        is_tie = np.cumsum(model.explained_variance_ratio)[-1] <= options.components
        if is_tie and model.noise_variance > 0 and model.n_components < model.n_samples:
            return fit_model(dataclasses.replace(options, components=model.n_components + 1))
    return model


class PCA(CenteredEstimator):
    """Principal component analysis, with the parameters, attributes and methods of scikit-learn's PCA.

    `n_components` is a count, a fraction of the variance, "mle", or None for all min(n, d) components. The parameters
    from `backend` on are those of `Options`. The fitted `model_` has the calls that scikit-learn has no name for.
    """

    _stream: Stream | None = None
    _stream_options: Options
    _fit_options: Options | None = None
    """Those of the last `fit`, which decide whether and how `partial_fit` can continue it."""

    def __init__(
        self,
        n_components: int | float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | Literal["auto"] = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        backend: str = "auto",
        engine: str = "auto",
        center: bool = True,
        scale: bool = False,
        column_centers: ArrayLike | None = None,
        column_scales: ArrayLike | None = None,
        ddof: float = 1.0,
        tolerance: float | None = None,
        missing: str = "error",
        missing_code: float | None = None,
        max_iterations: int = 0,
        threads: int = 0,
        memory_limit: int = 0,
        progress: Callable[[float], object] | bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.backend = backend
        self.engine = engine
        self.center = center
        self.scale = scale
        self.column_centers = column_centers
        self.column_scales = column_scales
        self.ddof = ddof
        self.tolerance = tolerance
        self.missing = missing
        self.missing_code = missing_code
        self.max_iterations = max_iterations
        self.threads = threads
        self.memory_limit = memory_limit
        self.progress = progress

    _get_options = cache_options(_create_options, list(inspect.signature(__init__).parameters)[1:])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state.get("_model") and not state.get("_stream") and "_fit_options" not in state:  # Pickled by libpca 0.1.
            self._fit_options = Options(self.n_components, center=bool(self.center), scale=bool(self.scale))

    def _check_component_count(self, row_count: int, column_count: int) -> None:
        """Applies the range that scikit-learn documents for each solver."""
        count, solver, rank = self.n_components, self.svd_solver, min(row_count, column_count)
        if isinstance(count, str) and row_count < column_count:
            shape = f"{row_count} x {column_count}"
            raise ValueError(f"n_components='mle' is only supported if n_samples >= n_features, but X is {shape}")
        if not isinstance(count, int | np.integer):
            return
        minimum = int(solver in ("arpack", "randomized"))
        is_in_range = minimum <= count <= rank
        if not is_in_range or (solver == "arpack" and count == rank):
            relation = "strictly less than" if is_in_range else f"between {minimum} and"
            raise ValueError(
                f"n_components={count} must be {relation} min(n_samples, n_features)={rank} with svd_solver={solver!r}"
            )

    def _apply_solver(self, options: Options, matrix: Any) -> Options:
        """`options` with at least the accuracy of the solver that `svd_solver` names."""
        if self.svd_solver == "arpack":
            if options.components is None:  # ARPACK cannot find the last component.
                options = dataclasses.replace(options, components=min(matrix.shape) - 1)
            return tighten_tolerance(options, self.tol, matrix.dtype)
        # The library may iterate for a part of the components, and stop at the tolerance. A direct solver does not.
        # A covariance matrix that is formed in float32 is no more accurate than the default.
        is_exact = self.svd_solver == "full" or (self.svd_solver == "covariance_eigh" and matrix.dtype != np.float32)
        if is_exact and options.components is not None:
            return tighten_tolerance(options, 0, matrix.dtype)
        return options

    def _convert_and_fit(self, X: Matrix, sample_weight: ArrayLike | None) -> Any:
        """Returns the converted matrix."""
        options = self._get_options()
        if sample_weight is not None:
            sample_weight = convert_to_array("sample_weight", sample_weight)
            if not sample_weight.any():
                raise ValueError("sample_weight is zero for every row")  # scikit-learn requires these words.
        matrix, names, attributes = convert_first_input(X, 2 if self.ddof == 1 and sample_weight is None else 1)
        self._check_component_count(*matrix.shape)
        options = self._apply_solver(options, matrix)
        self._set_fitted_state(
            _fit_exceeding_fraction(lambda options: fit_matrix(matrix, names, options, sample_weight), options),
            _dtype=F32 if matrix.dtype == F32 else F64,
            _is_empty=_is_zero_count(self.n_components),
            _stream=None,
            _fit_options=options,
            **attributes,
        )
        return matrix

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the rows of X, forgetting any earlier ones. A weight of 2 is the row twice. `y` is ignored."""
        self._convert_and_fit(X, sample_weight)
        return self

    def fit_transform(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Floats:
        """Fits the rows of X, and returns their scores. `y` is ignored."""
        matrix = self._convert_and_fit(X, sample_weight)
        model = self._select_model()
        return self._compute_rows(model, model.transform, matrix, "n_components")

    def _check_resumable(self) -> None:
        """Raises if no stream can hold the rows, or they are held only by a model that discarded some variance."""
        state = self.__dict__.copy()
        model: Model | None = state.get("_model")
        options: Options = state.get("_fit_options") or DEFAULTS
        if self.missing != "error" or options.missing != "error":
            raise PartialFitUnavailableError("partial_fit needs missing='error'; use fit, which also reads a Source")
        if model is None or state.get("_stream") is not None:
            return
        max_rank = min(model.n_samples - bool(options.center and options.column_centers is None), model.n_features)
        # In a pickle of libpca 0.1, the model of n_components=None lacks its null components.
        if model.n_components < max_rank and not (options.components is None and model.noise_variance == 0):
            raise PartialFitUnavailableError(
                f"partial_fit cannot continue a fit that kept {model.n_components} of {max_rank} components; "
                "fit with n_components=None, or give every batch to partial_fit of a new estimator"
            )

    def _check_stream_options(self, options: Options, n_features: int) -> None:
        """Raises now for the options that would fail when the stream is solved, however many rows it has then."""
        if isinstance(options.components, numbers.Integral) and options.components > n_features:
            raise ValueError(f"n_components is {options.components}, but X has only {n_features} features")
        for name in _STANDARDIZATION_OPTIONS:
            value, fit_value = getattr(options, name), getattr(self._fit_options or options, name)
            if value != fit_value:
                raise ValueError(f"{name} is {value!r}, but was {fit_value!r} in the fit that partial_fit continues")
            if isinstance(value, tuple) and len(value) != n_features:
                raise ValueError(f"{name} has {len(value)} values, but X has {n_features} features")
        if self._stream is not None and options is not self._stream_options:
            Stream(1, options)  # The library checks the ranges.
            if options.backend.lower() == "svd" and is_scatter_backend(self._stream._options.backend):
                raise ValueError(f"backend is 'svd', but earlier batches used {self._stream._options.backend!r}")

    @_require_resumable
    def partial_fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Adds a batch of any size to the rows so far, including those of a `fit` that kept every component.

        The result equals one fit on all the rows, and is computed when first used. `y` is ignored.
        """
        with self._get_lock():
            self._check_resumable()
            options, stream = self._get_options(), self._stream
            attributes: dict[str, Any] = {}
            if "_model" in self.__dict__:
                matrix, names = convert_later_input(self, X), self.__dict__.get("feature_names_in_")
            else:
                matrix, names, attributes = convert_first_input(X, min_rows=1)
            self._check_stream_options(options, matrix.shape[1])
            if stream is not None:
                self._set_fitted_state(None)  # First, so that an interrupt after the add cannot leave a stale model.
            elif model := self.__dict__.get("_model"):
                stream = resume_stream(model, options)
            else:
                stream = Stream(matrix.shape[1], options)
            stream._add_matrix(matrix, names if self._stream is None else None, sample_weight)
            is_f32 = matrix.dtype == F32 and (self._dtype == F32 or "_model" not in self.__dict__)
            self._set_fitted_state(
                None,
                _dtype=F32 if is_f32 else F64,
                _is_empty=_is_zero_count(self.n_components),
                _stream=stream,
                _stream_options=options,
                **attributes,
            )
        return self

    def _fit_stream(self) -> Model:
        return _fit_exceeding_fraction(cast(Stream, self._stream).fit, self._stream_options)

    def score_samples(self, X: Matrix) -> Floats:
        """Each row's log density under probabilistic PCA; NaN, with a warning, if the model has no density."""
        model, matrix = self._select_model(), convert_later_input(self, X)
        try:
            densities = model.log_likelihood(matrix)
        except (Error, np.linalg.LinAlgError) as error:
            if isinstance(error, Error) and error.status != Status.SINGULAR:
                raise
            # scikit-learn expects every fitted estimator to give a score.
            warnings.warn(str(error), UndefinedMetricWarning, stacklevel=2)
            densities = np.full(matrix.shape[0], np.nan)
        return densities.astype(self._select_result_type(matrix), copy=False)

    def score(self, X: Matrix, y: object = None) -> float:
        """The mean log density of the rows. `y` is ignored."""
        return float(self.score_samples(X).mean(dtype=F64))

    @FittedAttribute
    def scale_(self) -> Floats:
        """d divisors; ones when not scaled."""
        return self._require_model().scale.astype(self._dtype)

    @FittedAttribute
    def n_samples_(self) -> int:
        """n: the rows of positive weight."""
        return self._require_model().n_samples
