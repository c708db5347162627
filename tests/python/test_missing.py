"""Missing values, imputation and cross-validation."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import libpca
from assertions import Array, assert_fits
from libpca import PCA, Options

RNG = np.random.default_rng(0)
RANK_TWO = RNG.normal(size=(200, 2)) @ RNG.normal(size=(2, 12)) + 5
NOISY = RANK_TWO + 0.1 * RNG.normal(size=RANK_TWO.shape)
IS_MISSING = RNG.random(RANK_TWO.shape) < 0.1


def test_mean_policy_fills_in_column_means(counts: Array) -> None:
    coded = np.where(IS_MISSING[:60, :7], -1, counts).astype(np.int8)
    filled = np.where(coded < 0, np.ma.masked_less(coded, 0).mean(axis=0).data, counts)
    model = pickle.loads(pickle.dumps(libpca.fit(coded, Options(3, missing="mean", missing_code=-1))))
    assert (model.missing, model.missing_code) == ("mean", -1)
    assert_fits(model, filled)
    assert_allclose(model.impute(coded), filled)


def test_em_completes_data_of_exact_rank() -> None:
    x = np.where(IS_MISSING, np.nan, RANK_TWO)
    estimator = PCA(2, missing="em").fit(pd.DataFrame(x).astype("Float64"))
    assert_allclose(estimator.model_.impute(x), RANK_TWO, atol=1e-3)
    assert_allclose(estimator.inverse_transform(estimator.transform(x)), RANK_TWO, atol=1e-3)
    assert not hasattr(estimator, "partial_fit")


@pytest.mark.parametrize("policy", ["mean", "em"])
def test_edited_estimator_keeps_its_policy(policy: str) -> None:
    x = np.where(IS_MISSING, np.nan, NOISY)
    estimator = PCA(2, missing=policy).fit(x)
    scores, mean, covariance = estimator.transform(x), estimator.mean_, estimator.get_covariance()
    densities = [
        scipy.stats.multivariate_normal(mean[observed], covariance[np.ix_(observed, observed)]).logpdf(row[observed])
        for row, observed in zip(x[:20], ~IS_MISSING, strict=False)
    ]
    assert_allclose(estimator.score_samples(x[:20]), densities)
    estimator.components_[0] *= -1
    assert_allclose(estimator.transform(x), scores * [-1, 1], atol=1e-9)
    assert_allclose(estimator.score_samples(x[:20]), densities)


def test_iteration_limit_is_an_error() -> None:
    with pytest.raises(RuntimeError, match="iteration"):
        libpca.fit(np.where(IS_MISSING, np.nan, NOISY), Options(2, missing="em", max_iterations=1))


def test_cross_validation_finds_the_rank() -> None:
    errors = libpca.cross_validate(NOISY, 5, folds=4)
    residuals = [NOISY[fold::4] - np.delete(NOISY, np.s_[fold::4], axis=0).mean(axis=0) for fold in range(4)]
    assert_allclose(errors[0], np.mean(np.square(residuals)))
    assert (len(errors), int(errors.argmin())) == (6, 2)
    assert libpca.cross_validate(np.where(IS_MISSING, np.nan, NOISY), 3, Options(missing="em")).argmin() == 2


@pytest.mark.parametrize(("count", "folds"), [(-1, 5), (2**40, 5), (2, 1)])
def test_cross_validation_rejects_invalid_counts(count: int, folds: int) -> None:
    with pytest.raises(ValueError, match=str(count if folds > 1 else folds)):
        libpca.cross_validate(NOISY, count, folds=folds)
