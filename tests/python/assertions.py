"""Compares a model with NumPy's eigendecomposition of the covariance."""

from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from numpy.typing import NDArray

import libpca

type Array = NDArray[np.float64]


def assert_fits(model: libpca.Model, x: NDArray[Any], tolerance: float = 1e-8) -> None:
    """Checks the mean, variances and components of `model`, a fit of `x` with the default preprocessing."""
    rows = x.astype(np.float64)
    variances, vectors = np.linalg.eigh(np.cov(rows, rowvar=False))
    k = model.n_components
    assert_allclose(model.mean, rows.mean(axis=0), rtol=tolerance)
    assert_allclose(model.explained_variance, variances[::-1][:k], rtol=2 * tolerance)
    assert_allclose(np.abs(model.components @ vectors[:, ::-1][:, :k]), np.eye(k), atol=100 * tolerance)
