"""Evaluates an estimator's public attributes with NumPy.

The library's models are immutable and have at least one orthonormal component. A user may assign any array to
`components_`, and `n_components=0` has none.
"""

import dataclasses
from typing import Any

import numpy as np

from ._input import Doubles, iterate_numeric_blocks
from ._model import Model


@dataclasses.dataclass(frozen=True)
class AttributeModel:
    """The counterpart of `Model`, for matrices from `convert_matrix`."""

    estimator: Any
    imputer: Model | None
    """The fitted model, if it completes rows with missing elements."""

    def _read(self, name: str, default: float | None = None) -> Doubles:
        value = getattr(self.estimator, name) if default is None else getattr(self.estimator, name, default)
        return np.asarray(value, np.float64)

    def _compute_whitening(self) -> Doubles | float:
        """The standard deviation that each score is divided by."""
        return np.sqrt(self._read("explained_variance_")) if getattr(self.estimator, "whiten", False) else 1.0

    def _complete_block(self, block: Any) -> Any:
        if self.imputer is not None:
            return self.imputer.impute(block)
        if not np.isfinite(block if type(block) is np.ndarray else block.data).all():
            raise ValueError("X contains NaN or infinity")
        return block

    def transform(self, matrix: Any) -> Doubles:
        """The n x k scores."""
        vectors, mean = (self._read("components_") / self._read("scale_", 1)).T, self._read("mean_", 0)
        mean = np.broadcast_to(mean, len(vectors))
        scores = np.empty((matrix.shape[0], vectors.shape[1]))
        for rows, block in iterate_numeric_blocks(matrix):
            block = self._complete_block(block)
            scores[rows] = (block - mean) @ vectors if type(block) is np.ndarray else block @ vectors - mean @ vectors
        whitening = self._compute_whitening()
        scores /= np.where(whitening == 0, np.inf, whitening)
        return scores

    def inverse_transform(self, scores: Any) -> Doubles:
        """The n x d rows."""
        vectors = (self._read("components_").T * self._compute_whitening()).T * self._read("scale_", 1)
        if scores.shape[1] != len(vectors):
            raise ValueError(f"X has {scores.shape[1]} columns, but there are {len(vectors)} components")
        result = np.empty((scores.shape[0], vectors.shape[1]))
        for rows, block in iterate_numeric_blocks(scores):
            result[rows] = block @ vectors + self._read("mean_", 0)
        return result

    def _factor_covariance(self) -> tuple[Doubles, float, Doubles]:
        """L, s and D, for which the covariance is D (L'L + s I) D."""
        components, noise_variance = self._read("components_"), float(self._read("noise_variance_"))
        variances = np.maximum(self._read("explained_variance_") - noise_variance, 0)
        scale = np.broadcast_to(self._read("scale_", 1), components.shape[1])
        return np.sqrt(variances)[:, None] * components, noise_variance, scale

    def compute_covariance(self) -> Doubles:
        """The covariance of probabilistic PCA, in the data's own units."""
        loadings, noise_variance, scale = self._factor_covariance()
        return (loadings * scale).T @ (loadings * scale) + np.diag(noise_variance * scale**2)

    def compute_precision(self) -> Doubles:
        """The inverse of the covariance, by the Woodbury identity."""
        loadings, noise_variance, scale = self._factor_covariance()
        k, d = loadings.shape
        if noise_variance == 0 and np.count_nonzero(loadings.any(axis=1)) < d:
            raise np.linalg.LinAlgError(f"the covariance is singular: no noise, and fewer than {d} non-null components")
        if noise_variance == 0:
            inverse_loadings = np.linalg.inv(loadings)
            precision = inverse_loadings @ inverse_loadings.T
        else:
            projector = loadings.T @ np.linalg.solve(loadings @ loadings.T + noise_variance * np.eye(k), loadings)
            precision = (np.eye(d) - projector) / noise_variance
        return np.asarray(precision / np.outer(scale, scale))

    def log_likelihood(self, matrix: Any) -> Doubles:
        """Each row's log density; that of its observed elements, if the model has a policy for missing ones."""
        precision, mean = self.compute_precision(), self._read("mean_")
        log_normalizer = np.linalg.slogdet(precision / (2 * np.pi))[1] / 2
        densities = np.empty(matrix.shape[0])
        for rows, block in iterate_numeric_blocks(matrix):
            values = block if type(block) is np.ndarray else block.toarray()
            completed = self._complete_block(values)
            is_missing, centered = completed != values, completed - mean
            gradients = centered @ precision
            block_densities = log_normalizer - np.einsum("ij,ij->i", gradients, centered) / 2
            # Integrates the Gaussian over each row's missing elements.
            for index in np.flatnonzero(is_missing.any(axis=1)):
                mask = is_missing[index]
                submatrix, gradient = precision[np.ix_(mask, mask)], gradients[index, mask]
                log_determinant = np.linalg.slogdet(submatrix / (2 * np.pi))[1]
                block_densities[index] += (gradient @ np.linalg.solve(submatrix, gradient) - log_determinant) / 2
            densities[rows] = block_densities
        return densities
