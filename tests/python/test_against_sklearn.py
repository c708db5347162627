"""Results agree with scikit-learn's on its bundled data sets."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, decomposition

import libpca
from assertions import Array


@pytest.fixture(params=["iris", "wine", "digits"])
def x(request: pytest.FixtureRequest) -> Array:
    return np.asarray(getattr(datasets, f"load_{request.param}")().data)


@pytest.fixture(params=["auto", "eigen", "svd", "krylov"])
def backend(request: pytest.FixtureRequest) -> str:
    return str(request.param)


def fit_sklearn(x: Array, components: int | str, whiten: bool = False) -> Any:
    return decomposition.PCA(components, svd_solver="full", whiten=whiten).fit(x)


def test_attributes_match_sklearn(x: Array, backend: str) -> None:
    actual, expected = libpca.PCA(3, backend=backend).fit(x), fit_sklearn(x, 3)
    for name in ("explained_variance", "explained_variance_ratio", "singular_values", "noise_variance", "n_samples"):
        assert_allclose(getattr(actual, f"{name}_"), getattr(expected, f"{name}_"), rtol=1e-7, err_msg=name)
    assert_allclose(actual.components_, expected.components_, atol=1e-6)
    assert_allclose(actual.mean_, expected.mean_)


def test_mle_rank_matches_sklearn(x: Array, backend: str) -> None:
    # scikit-learn counts constant columns as dimensions; libpca removes them first.
    expected = fit_sklearn(x[:, x.std(axis=0) > 0], "mle").n_components_
    assert libpca.fit(x, libpca.Options("mle", backend=backend)).n_components == expected


@pytest.mark.parametrize("count", [1, 3, "mle"])
def test_log_likelihood_matches_sklearn(x: Array, backend: str, count: Any) -> None:
    # For digits, MLE selects the rank, where the noise variance is 0 and there is no density; use one fewer.
    count = min(fit_sklearn(x, count).n_components_, np.linalg.matrix_rank(x - x.mean(axis=0)) - 1)
    actual = libpca.PCA(count, backend=backend).fit(x)
    assert_allclose(actual.score_samples(x), fit_sklearn(x, count).score_samples(x), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("whiten", [False, True])
def test_imported_model_matches_sklearn(x: Array, whiten: bool) -> None:
    baseline = fit_sklearn(x, 3, whiten)
    total = baseline.explained_variance_[0] / baseline.explained_variance_ratio_[0]
    options = libpca.Options(whiten=whiten)
    model = libpca.from_parts(
        baseline.components_, baseline.explained_variance_, total, len(x), options, mean=baseline.mean_
    )
    scores = baseline.transform(x)
    assert_allclose(model.transform(x), scores, atol=1e-10)
    assert_allclose(model.inverse_transform(scores), baseline.inverse_transform(scores), atol=1e-10)
    assert_allclose(model.log_likelihood(x), fit_sklearn(x, 3).score_samples(x), rtol=1e-8)
