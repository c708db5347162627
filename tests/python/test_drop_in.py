"""The estimators behave as scikit-learn's do, in what its own tests do not cover."""

import copy
import inspect
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition

import libpca
from assertions import Array, assert_fits
from libpca import PCA, IncrementalPCA, TruncatedSVD

CLASS_NAMES = ["PCA", "IncrementalPCA", "TruncatedSVD"]


def fit_both(name: str, x: Any, **parameters: Any) -> tuple[Any, Any]:
    """libpca's estimator and scikit-learn's. The latter is exact on data of 7 columns, in one batch."""
    parameters |= {"batch_size": x.shape[0]} if name == "IncrementalPCA" else {}
    actual, expected = (getattr(module, name)(**parameters).fit(x) for module in (libpca, decomposition))
    return actual, expected


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_has_every_parameter_and_method(name: str) -> None:
    actual, expected = getattr(libpca, name), getattr(decomposition, name)
    assert expected().get_params().items() <= actual().get_params().items()
    methods = [method for method, _ in inspect.getmembers(expected, inspect.isfunction) if not method.startswith("_")]
    assert [method for method in methods if not hasattr(actual, method)] == []


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i4"])
@pytest.mark.parametrize("name", CLASS_NAMES)
def test_attributes_and_results_have_the_same_values_and_types(counts: Array, name: str, dtype: str) -> None:
    if (name, dtype) == ("IncrementalPCA", "f4"):
        pytest.skip("scikit-learn's types depend on the number of batches")
    x = counts.astype(dtype)
    actual, expected = fit_both(name, x, n_components=3)
    for attribute in (key for key in vars(expected) if key.endswith("_") and not key.startswith("_")):
        value, expected_value = getattr(actual, attribute), getattr(expected, attribute)
        assert_allclose(value, expected_value, rtol=1e-4, atol=1e-4, err_msg=attribute)
        assert np.ndim(value) == 0 or value.dtype == expected_value.dtype, attribute
    assert_array_equal(actual.get_feature_names_out(), expected.get_feature_names_out())
    for rows in (counts, counts.astype("f4")):
        scores = expected.transform(rows)
        assert_allclose(actual.transform(rows), scores, atol=1e-2, strict=True)
        assert_allclose(actual.inverse_transform(scores), expected.inverse_transform(scores), atol=1e-2, strict=True)


def flip_sign(estimator: Any) -> None:
    estimator.components_[1] *= -1


def negate_components(estimator: Any) -> None:
    estimator.components_ = -estimator.components_


def mix_components(estimator: Any) -> None:
    estimator.components_[0] += estimator.components_[2]
    estimator.components_[2] = 0


def shift_mean(estimator: Any) -> None:
    estimator.mean_ += 1


def toggle_whitening(estimator: Any) -> None:
    estimator.set_params(whiten=not estimator.whiten)


@pytest.mark.parametrize("edit", [flip_sign, negate_components, mix_components, shift_mean, toggle_whitening])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("name", ["PCA", "IncrementalPCA"])
def test_results_follow_edits(counts: Array, name: str, whiten: bool, edit: Callable[[Any], None]) -> None:
    actual, expected = fit_both(name, counts, n_components=3, whiten=whiten)
    original_scores = actual.transform(counts)
    edit(actual)
    edit(expected)
    scores = expected.transform(counts)
    for estimator in (actual, copy.copy(actual), pickle.loads(pickle.dumps(actual))):
        assert_allclose(estimator.transform(counts), scores, atol=1e-9)
        assert_allclose(estimator.transform(scipy.sparse.csc_array(counts)), scores, atol=1e-9)
        assert_allclose(estimator.inverse_transform(scores), expected.inverse_transform(scores), atol=1e-9)
    with pytest.raises(ValueError, match="NaN"):
        actual.transform(counts * np.nan)
    assert_allclose(actual.set_params(whiten=whiten).fit(counts).transform(counts), original_scores)


def test_truncated_svd_follows_a_sign_flip(counts: Array) -> None:
    estimator = TruncatedSVD(2)
    scores = estimator.fit_transform(counts)
    flip_sign(estimator)
    assert_allclose(estimator.transform(counts), scores * [1, -1])


def test_reading_attributes_keeps_the_library_transform(counts: Array) -> None:
    estimator = PCA(3).fit(counts.astype("f4"))
    _ = estimator.components_, estimator.mean_, estimator.explained_variance_, estimator.noise_variance_
    for duplicate in (estimator, pickle.loads(pickle.dumps(estimator))):
        assert_array_equal(duplicate.transform(counts), estimator.model_.transform(counts))


def test_assigned_attributes_need_no_fit(counts: Array) -> None:
    expected, actual = decomposition.PCA(2).fit(counts), PCA()
    actual.components_, actual.mean_ = expected.components_, expected.mean_
    assert_allclose(actual.transform(counts), expected.transform(counts))


def test_zero_components_give_an_isotropic_model(counts: Array) -> None:
    actual, expected = fit_both("PCA", counts, n_components=0)
    assert (actual.transform(counts).shape, actual.components_.shape, actual.n_components_) == ((60, 0), (0, 7), 0)
    assert_allclose(actual.score_samples(counts), expected.score_samples(counts))
    assert_allclose(actual.get_precision(), expected.get_precision())


@pytest.mark.parametrize("parameters", [{}, {"whiten": True}, {"scale": True}], ids=str)
@pytest.mark.parametrize("count", [3, 7])
def test_covariance_precision_and_likelihood_agree(counts: Array, count: int, parameters: dict[str, Any]) -> None:
    estimator = PCA(count, **parameters).fit(counts)
    scale = counts.std(axis=0, ddof=1) if estimator.scale else np.ones(7)
    covariance = decomposition.PCA(count).fit(counts / scale).get_covariance() * np.outer(scale, scale)
    assert_allclose(estimator.get_covariance(), covariance, atol=1e-9)
    assert_allclose(estimator.get_precision() @ covariance, np.eye(7), atol=1e-12)
    densities = scipy.stats.multivariate_normal(counts.mean(axis=0), covariance).logpdf(counts)
    assert_allclose(estimator.score_samples(counts), densities)
    flip_sign(estimator)
    assert_allclose(estimator.score_samples(counts), densities)


def test_singular_model_has_no_precision(counts: Array) -> None:
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        PCA().fit(counts[:4]).get_precision()


@pytest.mark.parametrize(
    ("class_name", "name", "value"),
    [
        ("PCA", "svd_solver", "lobpcg"),
        ("PCA", "copy", "yes"),
        ("PCA", "iterated_power", -1),
        ("PCA", "tol", -1),
        ("PCA", "n_oversamples", 0),
        ("PCA", "power_iteration_normalizer", "qr"),
        ("PCA", "random_state", "0"),
        ("PCA", "missing", "drop"),
        ("IncrementalPCA", "batch_size", 0),
        ("IncrementalPCA", "n_components", 0.5),
        ("TruncatedSVD", "algorithm", "full"),
        ("TruncatedSVD", "n_iter", 1.5),
        ("TruncatedSVD", "n_components", 8),
    ],
)
def test_error_names_invalid_parameter(counts: Array, class_name: str, name: str, value: object) -> None:
    with pytest.raises(ValueError, match=f"{name} is"):
        getattr(libpca, class_name)(**{name: value}).fit(counts)


@pytest.mark.parametrize(
    ("parameters", "tolerance"),
    [
        ({"svd_solver": "randomized", "iterated_power": 0, "n_oversamples": 1}, 1e-8),
        ({"svd_solver": "arpack", "tol": 0.5}, 1e-8),
        ({"svd_solver": "arpack", "tol": 0}, 1e-13),
        ({"svd_solver": "full"}, 1e-13),
    ],
    ids=str,
)
def test_solver_parameters_do_not_lower_the_accuracy(parameters: dict[str, Any], tolerance: float) -> None:
    x = np.random.default_rng(0).normal(size=(600, 400))
    _, singular_values, vectors = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    estimator = PCA(3, backend="krylov", **parameters).fit(x)
    assert_allclose(estimator.singular_values_, singular_values[:3], rtol=tolerance)
    assert_allclose(np.abs(estimator.components_), np.abs(vectors[:3]), atol=1000 * tolerance)


def test_truncated_svd_variance_ratio_survives_a_large_mean(counts: Array) -> None:
    x = (counts + 1e5).astype("f4")
    estimator = TruncatedSVD(3).fit(x)
    scores = x.astype("f8") @ np.linalg.svd(x.astype("f8"))[2][:3].T
    assert_allclose(estimator.explained_variance_ratio_, scores.var(axis=0) / counts.var(axis=0).sum(), rtol=1e-3)


def test_incremental_fit_is_exact_and_continues(counts: Array) -> None:
    estimator = IncrementalPCA(2, batch_size=5).fit(counts[:20])
    estimator = pickle.loads(pickle.dumps(estimator)).partial_fit(counts[20:21]).partial_fit(counts[21:])
    assert_fits(estimator.model_, counts)
    assert (estimator.n_samples_seen_, estimator.discarded_variance_) == (60, 0)
    assert_allclose(estimator.var_, counts.var(axis=0))


def test_incremental_fit_is_truncated_only_beyond_the_memory_limit() -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 5)) @ rng.normal(size=(5, 5000)) + rng.normal(size=(400, 5000))
    estimator, are_exact = IncrementalPCA(3, memory_limit=100 << 20), []
    for end in range(100, 500, 100):
        estimator.partial_fit(x[end - 100 : end])
        with pytest.raises(ValueError, match="NaN"):
            estimator.partial_fit(x[:50] * np.nan)
        centered = x[:end] - x[:end].mean(axis=0)
        expected = np.linalg.eigvalsh(centered @ centered.T)[::-1][:3] / (end - 1)
        assert np.abs(estimator.explained_variance_ - expected).max() <= estimator.discarded_variance_ + 1e-8
        assert_allclose(estimator.explained_variance_, expected, rtol=1e-3)
        assert_allclose(estimator.var_, x[:end].var(axis=0))
        assert estimator.n_samples_seen_ == end
        are_exact.append(estimator.discarded_variance_ == 0)
    assert are_exact == [True, True, False, False]
