"""scikit-learn's TruncatedSVD over an uncentered fit."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ._arguments import check_choice
from ._base_estimator import Estimator
from ._element_types import F32, F64
from ._estimator_input import convert_first_input
from ._fit import fit_matrix
from ._input import Floats, Matrix, iterate_numeric_blocks
from ._model import Model
from ._options import Options
from ._solver_parameters import cache_options, check_count, check_solver_parameters, tighten_tolerance


def _create_options(n_components: Any, algorithm: Any, n_iter: Any, **others: Any) -> Options:
    check_count("n_components", n_components, 1)
    check_choice("algorithm", algorithm, ("arpack", "randomized"))
    check_count("n_iter", n_iter, 0)
    check_solver_parameters(*map(others.pop, ("tol", "n_oversamples", "power_iteration_normalizer", "random_state")))
    return Options(n_components, center=False, ddof=0, **others)


def _compute_residual_variance(model: Model, matrix: Any) -> float:
    """The variance of the rows outside the components.

    The components hold most of a large mean, so this does not cancel as the mean square of the whole rows would.
    """
    sums = (np.asarray(block.sum(axis=0, dtype=F64)).ravel() for _, block in iterate_numeric_blocks(matrix))
    mean = sum(sums, np.zeros(model.n_features)) / model.n_samples
    residual_mean = mean - (model.components @ mean) @ model.components
    mean_square = model.noise_variance * (model.n_features - model.n_components)
    return max(mean_square - float(residual_mean @ residual_mean), 0)


class TruncatedSVD(Estimator):
    """The leading singular vectors of the uncentered matrix, with the interface of scikit-learn's TruncatedSVD."""

    _editable_names = frozenset(("components_",))
    explained_variance_: Floats
    """The variance of each column of the scores, with a ddof of 0."""
    explained_variance_ratio_: Floats

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        tol: float = 0.0,
        threads: int = 0,
        memory_limit: int = 0,
        progress: Callable[[float], object] | bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.threads = threads
        self.memory_limit = memory_limit
        self.progress = progress

    _get_options = cache_options(_create_options, list(inspect.signature(__init__).parameters)[1:])

    def _fit_and_transform(self, X: Matrix) -> Floats:
        options = self._get_options()
        matrix, names, attributes = convert_first_input(X, min_rows=1)
        row_count, column_count = matrix.shape
        max_count = min(row_count, column_count) - 1 if self.algorithm == "arpack" else column_count
        if self.n_components > max_count:
            raise ValueError(
                f"n_components is {self.n_components}, but must be at most {max_count} for n_samples={row_count} and "
                f"n_features={column_count} with algorithm={self.algorithm!r}"
            )
        if self.algorithm == "arpack":
            options = tighten_tolerance(options, self.tol, matrix.dtype)
        if self.n_components > row_count:
            options = dataclasses.replace(options, components=row_count)

        model, dtype = fit_matrix(matrix, names, options, None), F32 if matrix.dtype == F32 else F64
        scores = model.transform(matrix, np.empty((row_count, model.n_components), dtype))
        variances = scores.var(axis=0, dtype=F64)
        total_variance = variances.sum() + _compute_residual_variance(model, matrix)
        ratios = variances / (total_variance or 1)
        self._set_fitted_state(
            model,
            _dtype=dtype,
            explained_variance_=variances.astype(dtype),
            explained_variance_ratio_=ratios.astype(dtype),
            **attributes,
        )
        return scores

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Fits the rows of X. `y` is ignored."""
        self._fit_and_transform(X)
        return self

    def fit_transform(self, X: Matrix, y: object = None) -> Floats:
        """Fits the rows of X, and returns their scores. `y` is ignored."""
        return self._fit_and_transform(X)
