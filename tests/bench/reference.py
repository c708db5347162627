"""Measures errors against references computed in f64 by NumPy and SciPy."""

import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import datasets
from cases import Case, Result

type F64Array = NDArray[np.float64]


class Reference(NamedTuple):
    variances: F64Array
    covariance: F64Array | None
    """None unless it is smaller than the data."""


def get_tolerances(case: Case) -> tuple[float, float]:
    """Returns the relative and absolute tolerances, tau and alpha in docs/accuracy.md."""
    return (1e-4, 32 * 2.0**-23) if case.matrix.has_f32_bounds else (1e-8, 256 * 2.0**-52)


def _standardize(case: Case, x: Any) -> F64Array:
    """Returns Z, such that Z'Z is the covariance."""
    weights = datasets.generate_weights(case.matrix) if case.weighted else np.ones(case.matrix.n)
    z: F64Array = np.array(x, np.float64)
    if case.matrix.missing_fraction:
        weights *= ~np.isnan(z).all(axis=1)  # libpca gives an empty row no weight.
        z = np.where(np.isnan(z), np.nanmean(z, axis=0), z)
    for _ in range(2):  # The second pass removes the first one's rounding.
        z -= weights @ z / weights.sum()
    z *= np.sqrt(weights / (weights.sum() - 1))[:, None]
    if case.scale:
        std_devs = np.linalg.norm(z, axis=0)
        z /= np.where(std_devs > 0, std_devs, 1)
    return z


def _make_covariance_operator(case: Case, x: Any) -> Any:
    """Returns a function that multiplies the covariance by a d x m matrix. Sparse cases have no scales or weights."""
    if not case.matrix.is_sparse:
        z = _standardize(case, x)
        return lambda vectors: z.T @ (z @ vectors)
    x = x.astype(np.float64)
    mean = x.mean(axis=0)
    return lambda vectors: x.T @ (x @ vectors - mean @ vectors) / (case.matrix.n - 1)


def _compute_reference(case: Case, x: Any) -> Reference:
    n, d = x.shape
    if case.matrix.is_sparse:
        from scipy.sparse.linalg import LinearOperator, eigsh

        operator = LinearOperator((d, d), _make_covariance_operator(case, x), dtype=np.float64)
        return Reference(np.sort(eigsh(operator, case.k, tol=1e-12, return_eigenvectors=False))[::-1], None)
    z = _standardize(case, x)
    product = z.T @ z if n >= d else z @ z.T
    variances = np.linalg.eigvalsh(product)[::-1]
    if variances[case.k - 1] < 1e-6 * variances[0]:  # Forming Z'Z loses too many digits of these.
        variances = np.linalg.svd(z, compute_uv=False) ** 2
    return Reference(variances[: case.k], product if n >= d else None)


def _get_path(case: Case, directory: Path) -> Path:
    return directory / f"{case.matrix.key}-k{case.k}-scale{case.scale:d}-weighted{case.weighted:d}.pickle"


def cache_reference(case: Case, directory: Path) -> None:
    """Writes the reference spectrum of a cached matrix to `directory`, unless it is already there."""
    if not (path := _get_path(case, directory)).exists():
        with datasets.open_atomic_file(path) as file:
            pickle.dump(_compute_reference(case, datasets.load_matrix(case.matrix, directory)), file)


def _load_reference(case: Case, directory: Path) -> Reference:
    loaded: Reference = pickle.loads(_get_path(case, directory).read_bytes())
    return loaded


def compute_variance_error(case: Case, variances: F64Array, directory: Path) -> float:
    """Returns the largest relative error of the `variances` that are above the absolute tolerance."""
    exact = _load_reference(case, directory).variances[: len(variances)]
    is_resolved = exact > get_tolerances(case)[1] * exact[0]
    return float(np.abs(variances[is_resolved] / exact[is_resolved] - 1).max())


def _compute_bound_ratios(
    case: Case, x: Any, variances: F64Array, components: F64Array, directory: Path
) -> tuple[float, float]:
    """Returns the largest ratio of an error to its bound, under the bounds of `case.backend` and under AUTO's."""
    relative, absolute = get_tolerances(case)
    exact, covariance = _load_reference(case, directory) if case.validation == "all" else Reference(variances, None)
    exact, vectors = exact[: len(variances)], components.T
    products = _make_covariance_operator(case, x)(vectors) if covariance is None else covariance @ vectors
    variance_bound = 2 * relative * exact + absolute * exact[0]
    residual_ratios = np.linalg.norm(products - vectors * variances, axis=0) / variance_bound
    orthogonality_ratios = np.abs(components @ vectors - np.eye(len(variances))) / relative
    std_devs = np.sqrt(exact)
    variance_ratios = np.abs(variances - exact) / variance_bound
    std_dev_ratios = np.abs(np.sqrt(variances) - std_devs) / (relative * std_devs + absolute * std_devs[0])
    backend_ratios = std_dev_ratios if case.backend in ("auto", "svd") else variance_ratios
    backend_max, auto_max = (
        float(np.max([ratios.max(), residual_ratios.max(), orthogonality_ratios.max()]))
        for ratios in (backend_ratios, std_dev_ratios)
    )
    return backend_max, auto_max


def evaluate_fit(
    case: Case, x: Any, variances: F64Array, components: F64Array, directory: Path, result: Result
) -> None:
    """Sets the accuracy fields of libpca's `result`."""
    if case.validation == "all":
        result.error = compute_variance_error(case, variances, directory)
    if case.validation != "nothing":
        result.bound_ratio, result.auto_bound_ratio = _compute_bound_ratios(case, x, variances, components, directory)


class ModelParameters(NamedTuple):
    """The parameters of any library's model."""

    mean: F64Array
    components: F64Array
    variances: F64Array
    noise_variance: float
    scale: F64Array | float = 1.0


def _compute_expected_output(case: Case, rows: F64Array, model: ModelParameters) -> F64Array:
    components = np.asarray(model.components, np.float64)
    if case.operation == "inverse":
        return rows @ components + model.mean
    centered = (rows - model.mean) / model.scale
    scores = centered @ components.T
    if case.operation == "distances":
        residuals = centered - scores @ components
        return np.column_stack([(scores**2 / model.variances).sum(axis=1), (residuals**2).sum(axis=1)])
    if case.operation == "likelihood":
        noise_variance = model.noise_variance
        covariance = (components.T * (model.variances - noise_variance)) @ components
        covariance += noise_variance * np.eye(case.matrix.d)
        squared_distances: F64Array = (centered * np.linalg.solve(covariance, centered.T).T).sum(axis=1)
        return -(squared_distances + float(np.linalg.slogdet(2 * np.pi * covariance)[1])) / 2
    return scores / np.sqrt(model.variances) if case.whiten else scores


def compute_output_error(case: Case, inputs: Any, output: NDArray[Any], model: ModelParameters) -> float:
    """Returns the largest error on 1,000 evenly spaced rows, relative to the largest expected magnitude."""
    row_indices = np.unique(np.linspace(0, inputs.shape[0] - 1, 1000).astype(int))
    rows = inputs[row_indices].toarray() if hasattr(inputs, "toarray") else inputs[row_indices]
    expected = _compute_expected_output(case, rows.astype(np.float64), model)
    return float(np.abs(output[row_indices] - expected).max() / np.abs(expected).max())
