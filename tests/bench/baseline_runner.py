"""Builds the timed calls of the baseline libraries."""

import functools
import importlib
import importlib.metadata
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import r_runner
import reference
from cases import TRAINING_ROW_COUNT, Case, Result, TimedCall, make_repeater

_MODULES = {"sklearn": "sklearn.decomposition", "onedal": "sklearnex.decomposition", "faiss": "faiss", "numpy": "numpy"}


def list_solvers(case: Case) -> list[str]:
    """Returns each "library solver" that supports `case`, with those likely to be fastest first."""
    matrix = case.matrix
    n, d, min_size = matrix.n, matrix.d, min(matrix.n, matrix.d)
    if case.operation == "stream":
        return ["sklearn incremental"]
    if case.operation in ("inverse", "likelihood") or (matrix.is_sparse and not case.is_fit):
        return ["sklearn auto"]
    has_faiss = matrix.has_f32_bounds and not (matrix.is_sparse or case.scale or matrix.missing_fraction)
    if not case.is_fit:
        return ["sklearn auto", "onedal covariance_eigh"] + ["faiss pca"] * has_faiss
    svd = ["onedal onedal_svd"] * (n >= d) + ["sklearn full"]
    if case.backend == "svd":
        return svd
    covariance = ["sklearn covariance_eigh", "onedal covariance_eigh"][: 1 if matrix.is_sparse else 2] * (d <= 5000)
    if case.fraction:
        return [*covariance, "sklearn full"] if n >= d else ["sklearn full", *covariance]
    if matrix.distribution == "genotypes":
        return ["numpy gram", "sklearn randomized"]
    partial = ["sklearn randomized"] * (not matrix.is_sparse) + ["sklearn arpack"] * (case.k < min_size)
    if matrix.is_sparse and matrix.dtype == "float64" and matrix.layout == "columns" and case.k < min_size:
        partial.insert(0, "r svds")
    direct = [] if matrix.is_sparse else ["faiss pca"] * has_faiss + svd
    if n >= d and d <= max(1000, 20 * case.k):
        return covariance + direct + partial if 4 * case.k > d else covariance + partial + direct
    return direct + partial + covariance if 4 * case.k > min_size else partial + direct + covariance


def import_library(library: str) -> str:
    """Imports `library`, and returns its version and BLAS."""
    import threadpoolctl

    if library == "r":
        return r_runner.describe_package("RSpectra")
    warnings.simplefilter("ignore")
    package = importlib.import_module(importlib.import_module(_MODULES[library]).__name__.split(".")[0])
    if library == "onedal":
        return f"scikit-learn-intelex {importlib.metadata.version('scikit-learn-intelex')}, with its own MKL kernels"
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    blas = ", ".join(f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')})" for pool in pools)
    return f"{package.__version__}, {blas}"


class _FaissPCA:
    """faiss's PCA, under scikit-learn's names."""

    noise_variance_ = 0.0

    def __init__(self, case: Case) -> None:
        self._faiss = importlib.import_module("faiss")
        self._case = case

    def fit(self, x: Any) -> "_FaissPCA":
        self._row_count, d = x.shape
        self._pca = self._faiss.PCAMatrix(d, self._case.k, -0.5 if self._case.whiten else 0)
        self._pca.max_points_per_d = self._row_count  # Otherwise faiss fits a sample of the rows.
        self._pca.train(x)
        return self

    def transform(self, x: Any) -> Any:
        return self._pca.apply(x)

    @property
    def mean_(self) -> Any:
        return self._faiss.vector_to_array(self._pca.mean)

    @property
    def components_(self) -> Any:
        return self._faiss.vector_to_array(self._pca.PCAMat).reshape(-1, self._pca.d_in)[: self._case.k]

    @property
    def explained_variance_(self) -> Any:
        """faiss stores sums of squares instead of variances, and whitens by those."""
        sums_of_squares = self._faiss.vector_to_array(self._pca.eigenvalues)[: self._case.k]
        return sums_of_squares / (self._row_count - 1) if self._case.is_fit else sums_of_squares


class _GramPCA:
    """Standardizes wide data in f32, and solves its Gram matrix for the leading eigenpairs."""

    def __init__(self, case: Case, x: Any) -> None:
        import scipy.linalg

        n = len(x)
        z = x.astype(np.float32)
        z -= z.mean(axis=0)
        z /= np.sqrt(np.maximum(np.einsum("ij,ij->j", z, z), np.finfo(np.float32).tiny) / n)
        values, vectors = scipy.linalg.eigh(z @ z.T, subset_by_index=(n - case.k, n - 1))
        self.components_ = (vectors / np.sqrt(values)).T[::-1] @ z
        self.explained_variance_ = values[::-1] / (n - 1)


def _fit_estimator(case: Case, solver: str, x: Any) -> tuple[Any, Any]:
    """Returns the fitted estimator, and the scaler that precedes it or None."""
    library, method = solver.split()
    if x.dtype == np.float16:  # No baseline reads it, and their own conversion may be to f64.
        x = x.astype(np.float32)
    if case.matrix.missing_fraction:
        x = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    if library == "faiss":
        return _FaissPCA(case).fit(x), None
    if library == "numpy":
        return _GramPCA(case, x), None
    module = importlib.import_module(_MODULES[library])
    if method == "incremental":
        pca = module.IncrementalPCA(case.k)
        for row in range(0, case.matrix.n, case.batch_rows):
            pca.partial_fit(x[row : row + case.batch_rows])
        return pca, None
    scaler = importlib.import_module("sklearn.preprocessing").StandardScaler() if case.scale else None
    pca = module.PCA(case.components, svd_solver=method, whiten=case.whiten, random_state=0)
    return pca.fit(scaler.fit_transform(x) if scaler else x), scaler


def make_timed_call(case: Case, solver: str, x: Any, directory: Path) -> TimedCall:
    """Prepares the call of `solver` for `case`."""
    if solver.startswith("r "):
        return r_runner.make_timed_call(case, solver.split()[1], x, directory)

    def evaluate_fit(output: Any, result: Result) -> None:
        # The scaler divides sums of squares by n.
        variances = np.asarray(output[0].explained_variance_, np.float64) * (1 - case.scale / case.matrix.n)
        result.error = reference.compute_variance_error(case, variances, directory)

    if case.is_fit:
        return TimedCall(make_repeater(functools.partial(_fit_estimator, case, solver, x)), evaluate_fit)

    pca, scaler = _fit_estimator(case, solver, x[:TRAINING_ROW_COUNT])
    inputs = pca.transform(x) if case.operation == "inverse" else x[:1] if case.operation == "row" else x
    method_names = {"inverse": "inverse_transform", "likelihood": "score_samples"}
    method = getattr(pca, method_names.get(case.operation, "transform"))

    def evaluate_output(output: Any, result: Result) -> None:
        mean, scale = (scaler.mean_ + pca.mean_ * scaler.scale_, scaler.scale_) if scaler else (pca.mean_, 1.0)
        parameters = reference.ModelParameters(
            mean, pca.components_, pca.explained_variance_, pca.noise_variance_, scale
        )
        result.error = reference.compute_output_error(case, inputs, output, parameters)

    call = (lambda: method(scaler.transform(inputs))) if scaler else functools.partial(method, inputs)
    return TimedCall(make_repeater(call), evaluate_output)
