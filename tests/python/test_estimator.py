"""The estimator implements scikit-learn's estimator interface."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from assertions import Array, assert_fits
from libpca import PCA, IncrementalPCA, TruncatedSVD

WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


@pytest.mark.filterwarnings("ignore:the model has no density")
@pytest.mark.parametrize(
    "estimator", [PCA(), PCA(2, whiten=True, scale=True, backend="svd"), PCA(2, missing="mean")], ids=repr
)
def test_passes_sklearn_estimator_checks(estimator: PCA) -> None:
    reason = "the default component count is min(n, d), and repeating a row of wide data increases n"
    expected_failures = dict.fromkeys(WEIGHT_CHECKS if estimator.n_components is None else [], reason)
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_fail=None, on_skip=None)
    assert set(WEIGHT_CHECKS) < {result["check_name"] for result in results}
    failures = {result["check_name"]: result["exception"] for result in results if result["status"] != "passed"}
    assert failures.keys() == expected_failures.keys(), failures
    assert all("shapes" in str(exception) for exception in failures.values())


@pytest.mark.parametrize("estimator", [IncrementalPCA(), TruncatedSVD(1)], ids=repr)
def test_other_estimators_pass_sklearn_estimator_checks(estimator: object) -> None:
    check_estimator(estimator)


def test_grid_search_scores_match_sklearn() -> None:
    def run_search(pca: object, jobs: int) -> Array:
        pipeline = Pipeline([("pca", pca), ("bayes", GaussianNB())])
        search = GridSearchCV(pipeline, {"pca__n_components": [1, 3, 0.99999, "mle"]}, n_jobs=jobs, error_score="raise")
        return np.asarray(search.fit(*load_wine(return_X_y=True)).cv_results_["mean_test_score"])

    assert_allclose(run_search(PCA(), jobs=2), run_search(sklearn.decomposition.PCA(), jobs=1))


def test_partial_fits_match_single_fit_across_pickling(counts: Array) -> None:
    estimator = PCA(4).partial_fit(counts[:1]).partial_fit(scipy.sparse.csr_array(counts[1:30]))
    assert_fits(estimator.model_, counts[:30])
    estimator = pickle.loads(pickle.dumps(estimator)).partial_fit(counts[30:], sample_weight=np.full(30, 2))
    assert_fits(estimator.model_, np.vstack([counts, counts[30:]]))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_default_component_count_depends_only_on_shape(points: Array, method: str) -> None:
    x = np.column_stack([points, points.sum(axis=1)])
    estimator = getattr(PCA(), method)(x)
    assert estimator.transform(x).shape == (5, 3)
    assert_allclose(estimator.explained_variance_, np.linalg.eigvalsh(np.cov(x.T))[::-1], atol=1e-12)
    assert getattr(PCA(), method)(x[:2]).transform(x).shape == (5, 2)


def test_weights_match_repeated_rows_on_non_null_components(counts: Array) -> None:
    weights = np.array([3, 0, 2, 1, 4])
    weighted, repeated = PCA().fit(counts[:5], sample_weight=weights), PCA().fit(counts[:5].repeat(weights, axis=0))
    assert_allclose(weighted.transform(counts)[:, :3], repeated.transform(counts)[:, :3], atol=1e-9)


def test_score_is_nan_without_density() -> None:
    collinear = [[1, 2], [2, 4], [3, 6]]
    with pytest.warns(UndefinedMetricWarning, match="no density"):
        assert np.isnan(PCA().fit(collinear).score(collinear))


def test_failed_fit_leaves_estimator_unchanged(counts: Array) -> None:
    estimator = PCA(5)
    with pytest.raises(ValueError, match="5"):
        estimator.fit(counts[:, :3])
    with pytest.raises(NotFittedError):
        estimator.transform(counts)
    scores = estimator.fit_transform(counts)
    with pytest.raises(ValueError, match="5"):
        estimator.fit(counts[:, :3])
    assert_array_equal(estimator.transform(counts), scores)


def test_preserves_data_frame_labels(points: Array) -> None:
    data_frame = pd.DataFrame(points, columns=["a", "b"], index=list("vwxyz"))
    estimator = PCA().set_output(transform="pandas").fit(data_frame)
    scores = estimator.transform(data_frame)
    assert (list(scores.columns), scores.loc["v", "pca0"]) == (["pca0", "pca1"], pytest.approx(10))
    with pytest.raises(ValueError, match="same order"):
        estimator.transform(data_frame[["b", "a"]])
