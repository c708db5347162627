"""partial_fit counts every row once: after fit, from several threads, and across copies and pickles."""

import copy
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import libpca
from assertions import Array, assert_fits
from libpca import PCA

COPY_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
}


def compute_covariance(x: Array, weights: Array, center: bool, scale: bool, ddof: float) -> Array:
    centered = x - center * np.average(x, axis=0, weights=weights)
    covariance: Array = (weights * centered.T) @ centered / (weights.sum() - ddof)
    std_devs = np.sqrt(covariance.diagonal())
    return covariance / np.outer(std_devs, std_devs) if scale else covariance


def test_partial_fit_continues_a_fit(points: Array) -> None:
    estimator = PCA().fit(points[:3]).partial_fit(points[3:])
    assert estimator.n_samples_ == 5
    assert_allclose(estimator.explained_variance_, [50, 12.5])


@pytest.mark.parametrize("backend", ["auto", "eigen", "svd", "krylov"])
@pytest.mark.parametrize("row_count", [4, 30])
@pytest.mark.parametrize("ddof", [0, 1, 2.5])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("center", [False, True])
def test_continued_fit_matches_single_fit(
    counts: Array, center: bool, scale: bool, ddof: float, row_count: int, backend: str
) -> None:
    weights = np.tile([0, 0.75, 1.5, 2.25], 15)
    estimator = PCA(center=center, scale=scale, ddof=ddof, backend=backend, whiten=True)
    estimator.fit(counts[:row_count], sample_weight=weights[:row_count])
    estimator.partial_fit(counts[row_count:], sample_weight=weights[row_count:])
    expected = compute_covariance(counts, weights, center, scale, ddof)
    actual = estimator.components_.T * estimator.explained_variance_ @ estimator.components_
    assert_allclose(actual, expected, atol=1e-10 * expected.max())
    assert_allclose(estimator.mean_, center * np.average(counts, axis=0, weights=weights))
    assert (estimator.n_samples_, estimator.model_.sum_of_weights) == (45, 67.5)


@pytest.mark.parametrize(("center", "scale"), [(True, False), (True, True), (False, False)])
def test_continues_a_very_wide_fit_without_a_square_matrix(center: bool, scale: bool) -> None:
    x, weights = np.random.default_rng(0).normal(3, 1, (12, 20_000)), np.arange(1.0, 13)
    x[:, 5] = 7
    estimator = PCA(center=center, scale=scale, memory_limit=100 << 20).fit(x[:5], sample_weight=weights[:5])
    estimator.partial_fit(x[5:], sample_weight=weights[5:])
    centered = np.sqrt(weights / 77)[:, None] * (x - center * np.average(x, axis=0, weights=weights))
    standardized = np.delete(centered, 5, axis=1) / np.linalg.norm(np.delete(centered, 5, axis=1), axis=0)
    expected = np.linalg.svd(standardized if scale else centered, compute_uv=False) ** 2
    assert_allclose(estimator.explained_variance_, expected, atol=1e-9)
    assert estimator.n_samples_ == 12


def test_continued_fit_preserves_low_order_bits_of_mean() -> None:
    # The first three rows have the mean 2^52 + 1/3, which one double cannot represent.
    x = 2.0**52 + np.array([[0], [0], [1], [5], [4]])
    assert_allclose(PCA().fit(x[:3]).partial_fit(x[3:]).explained_variance_, [5.5])


@pytest.mark.parametrize("constant", [0, 7])
@pytest.mark.parametrize("row_count", [5, 30])
def test_continued_scaled_fit_keeps_a_constant_column(counts: Array, row_count: int, constant: float) -> None:
    x = np.insert(counts, 3, constant, axis=1)
    estimator = PCA(scale=True).fit(x[:row_count]).partial_fit(x[row_count:])
    assert_allclose(estimator.explained_variance_, [*np.linalg.eigvalsh(np.corrcoef(counts.T))[::-1], 0])
    assert estimator.scale_[3] == 1


@pytest.mark.parametrize("units", [[1e-140] * 7, [1e140] * 7, [1e-200, 1e200, 1, 1, 1, 1, 1]])
def test_continued_scaled_fit_is_independent_of_units(counts: Array, units: list[float]) -> None:
    x = counts * units
    estimator = PCA(scale=True).fit(x[:30]).partial_fit(x[30:])
    assert_allclose(estimator.explained_variance_, np.linalg.eigvalsh(np.corrcoef(counts.T))[::-1])


def test_continues_fit_of_constant_or_sparse_rows(counts: Array) -> None:
    x = np.vstack([counts[:1], counts])
    assert_fits(PCA().fit(x[:2]).partial_fit(x[2:]).model_, x)
    assert_fits(PCA().fit(scipy.sparse.csr_array(x[:20])).partial_fit(x[20:]).model_, x)


def test_continues_fit_whose_count_equals_maximum_rank(counts: Array) -> None:
    assert_fits(PCA(3).fit(counts[:4]).partial_fit(counts[4:]).model_, counts)


@pytest.mark.parametrize("components", [1, 0.5])
def test_partial_fit_rejects_truncated_fit(points: Array, components: float) -> None:
    estimator = PCA(components)
    bound_method = estimator.partial_fit
    model = estimator.fit(points).model_
    with pytest.raises(ValueError, match=r"1 of 2 components.*n_components=None"):
        estimator.partial_fit(points)
    with pytest.raises(ValueError, match="1 of 2 components"):
        bound_method(points)
    with pytest.raises(ValueError, match="1 of 2 components"):
        estimator.set_params(n_components=None).partial_fit(points)
    assert estimator.model_ is model
    assert not hasattr(estimator, "partial_fit")


@pytest.mark.parametrize("name", ["center", "scale"])
def test_partial_fit_rejects_changed_standardization(counts: Array, name: str) -> None:
    estimator = PCA().set_params(**{name: False}).fit(counts)
    for row_count in (60, 120):
        with pytest.raises(ValueError, match=f"{name} is True, but was False"):
            estimator.set_params(**{name: True}).partial_fit(counts)
        assert estimator.n_samples_ == row_count
        estimator.set_params(**{name: False}).partial_fit(counts)


def test_invalid_batch_leaves_estimator_unchanged(points: Array) -> None:
    data_frame = pd.DataFrame(points, columns=["a", "b"])
    estimator = PCA().fit(data_frame[:3])
    model = estimator.model_
    for batch, message in ((data_frame[["b", "a"]], "same order"), (data_frame * np.nan, "NaN")):
        with pytest.raises(ValueError, match=message):
            estimator.partial_fit(batch)
        assert estimator.model_ is model
    assert_allclose(estimator.partial_fit(data_frame[3:]).explained_variance_, [50, 12.5])


@pytest.mark.parametrize("is_first_batch", [True, False])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 3),
        ("n_components", -1),
        ("n_components", 1.5),
        ("n_components", [1]),
        ("backend", "magic"),
        ("whiten", "False"),
        ("ddof", -1),
        ("tolerance", 2),
        ("threads", -1),
        ("memory_limit", -1),
    ],
)
def test_partial_fit_checks_parameters(points: Array, name: str, value: object, is_first_batch: bool) -> None:
    estimator = PCA() if is_first_batch else PCA().partial_fit(points)
    with pytest.raises(ValueError, match=r"component|fraction|backend|whiten|ddof|tolerance|thread|memory"):
        estimator.set_params(**{name: value}).partial_fit(points)
    assert getattr(estimator, "n_samples_", 0) == (0 if is_first_batch else 5)
    assert hasattr(estimator, "n_features_in_") != is_first_batch


def test_partial_fit_rejects_a_backend_that_its_stream_cannot_use(points: Array) -> None:
    estimator = PCA(backend="eigen").partial_fit(points)
    with pytest.raises(ValueError, match="backend is 'svd'"):
        estimator.set_params(backend="svd").partial_fit(points)
    assert estimator.n_samples_ == 5


@pytest.mark.parametrize(("components", "row_count"), [(None, 1), (5, 3), ("mle", 4)])
def test_too_few_rows_leave_the_estimator_unfitted(counts: Array, components: Any, row_count: int) -> None:
    estimator = PCA(components).partial_fit(counts[:row_count])
    assert [name for name in dir(estimator) if name.endswith("s_") and hasattr(estimator, name)] == []
    with pytest.raises(AttributeError, match="rows"):
        _ = estimator.model_
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    with pytest.raises(ValueError, match="rows"):
        estimator.transform(counts)
    assert_fits(estimator.partial_fit(counts[row_count:]).model_, counts)


def test_failed_solve_is_an_attribute_error_only_for_attributes(points: Array) -> None:
    estimator = PCA().partial_fit(points * 1e200)
    assert not hasattr(estimator, "components_")
    with pytest.raises(libpca.Error):
        estimator.transform(points)


@pytest.mark.parametrize("starts_with_fit", [False, True])
def test_threads_add_every_row_once(counts: Array, starts_with_fit: bool) -> None:
    barrier = threading.Barrier(4, timeout=60)

    def add_batches(estimator: PCA) -> None:
        barrier.wait()
        for _ in range(3):
            # Reading a result solves and caches a model, concurrently with the other threads' batches.
            assert estimator.partial_fit(counts).n_samples_ % 60 == 0

    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            estimator = PCA().fit(counts) if starts_with_fit else PCA()
            list(pool.map(add_batches, [estimator] * 4))
            assert_fits(estimator.model_, np.tile(counts, (12 + starts_with_fit, 1)))


@pytest.mark.parametrize("first_method", ["fit", "partial_fit"])
@pytest.mark.parametrize("copy_function", COPY_FUNCTIONS)
def test_copy_of_an_estimator_is_independent(counts: Array, copy_function: str, first_method: str) -> None:
    original = getattr(PCA(), first_method)(counts[:20])
    duplicate = COPY_FUNCTIONS[copy_function](original).partial_fit(counts[20:])
    assert_fits(original.model_, counts[:20])
    assert_fits(original.partial_fit(counts[20:30]).model_, counts[:30])
    assert_fits(duplicate.model_, counts)


@pytest.mark.parametrize("copy_function", COPY_FUNCTIONS)
def test_copy_of_a_stream_is_independent(counts: Array, copy_function: str) -> None:
    original = libpca.Stream(7)
    original.add(counts)
    COPY_FUNCTIONS[copy_function](original).add(counts)
    assert original.n_samples == 60


@pytest.mark.parametrize("copy_function", COPY_FUNCTIONS)
def test_copy_during_partial_fit_is_consistent(counts: Array, copy_function: str) -> None:
    estimator = PCA().partial_fit(counts)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: [estimator.partial_fit(counts).n_samples_ for _ in range(100)])
        while not future.done():
            duplicate = COPY_FUNCTIONS[copy_function](estimator)
            assert duplicate.n_samples_ + 60 == duplicate.partial_fit(counts).n_samples_
    assert future.result() == list(range(120, 6120, 60))


def test_progress_callback_cannot_reenter_its_stream(counts: Array) -> None:
    errors: list[RuntimeError] = []

    def add_batch() -> None:
        try:
            stream.add(counts)
        except RuntimeError as error:
            errors.append(error)

    stream: libpca.Stream = libpca.Stream(7, libpca.Options(progress=lambda _fraction: stream.to_bytes()))
    thread = threading.Thread(target=add_batch, daemon=True)
    thread.start()
    thread.join(timeout=20)
    assert ["progress callback" in str(error) for error in errors] == [True]
    assert stream.n_samples == 0


def test_pickles_of_the_first_release_load_and_continue(points: Array) -> None:
    saved = pickle.loads((Path(__file__).parent / "data/release-0.1.0.pickle").read_bytes())
    assert_allclose(saved["model"].explained_variance, [50, 12.5])
    saved["stream"].add(points[3:])
    assert_allclose(saved["stream"].fit().transform(points[:1]), [[10 / np.sqrt(50)]])
    for name in ("fit", "partial_fit"):
        assert_fits(saved[name].model_, points[:3])
        assert_allclose(saved[name].partial_fit(points[3:]).explained_variance_, [50, 12.5])

    x = np.column_stack([points, points.sum(axis=1)])
    assert saved["rank_deficient_fit"].transform(x).shape == (5, 2)
    expected = np.linalg.eigvalsh(np.cov(x.T))[::-1]
    assert_allclose(saved["rank_deficient_fit"].partial_fit(x[4:]).explained_variance_, expected, atol=1e-12)
    with pytest.raises(ValueError, match="1 of 2 components"):
        saved["truncated_fit"].partial_fit(points)
