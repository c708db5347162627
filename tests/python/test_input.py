"""Supported types and layouts are passed without a copy, others are converted, and invalid ones are rejected."""

import functools
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from numpy.typing import NDArray

import libpca
from assertions import assert_fits

type Array = NDArray[Any]

TYPES = ["f8", "f4", "i1", "u1", "i2", "u2", "i4", "i8"]


def make_csr_with_i64_indices(x: Array) -> Any:
    sparse = scipy.sparse.csr_array(x)
    sparse.indices, sparse.indptr = sparse.indices.astype(np.int64), sparse.indptr.astype(np.int64)
    return sparse


ZERO_COPY_LAYOUTS: dict[str, Callable[[Array], Any]] = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda x: x.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "csr": scipy.sparse.csr_array,
    "csc": scipy.sparse.csc_matrix,
    "csr with 64-bit indices": make_csr_with_i64_indices,
}
COPIED_LAYOUTS: dict[str, Callable[[Array], Any]] = {
    "list": np.ndarray.tolist,
    "big-endian": lambda x: x.astype(">f8"),
    "uint32": lambda x: x.astype(np.uint32),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape),
    "coo": scipy.sparse.coo_array,
}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", ZERO_COPY_LAYOUTS)
def test_fits_every_type_and_layout(counts: Array, dtype: str, layout: str) -> None:
    x = ZERO_COPY_LAYOUTS[layout](counts.astype(dtype))
    tolerance = 1e-4 if dtype == "f4" else 1e-8
    model = libpca.fit(x, libpca.Options(3))
    assert_fits(model, counts, tolerance)
    scores = model.transform(x)
    assert scores.dtype == ("f4" if dtype == "f4" else "f8")
    assert_allclose(scores, (counts - model.mean) @ model.components.T, atol=100 * tolerance)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", ZERO_COPY_LAYOUTS)
def test_does_not_copy_input(dtype: str, layout: str) -> None:
    x = ZERO_COPY_LAYOUTS[layout](np.random.default_rng(0).integers(1, 100, (2000, 100)).astype(dtype))
    tracemalloc.start()
    libpca.fit(x, libpca.Options(1)).transform(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000  # A quarter of the smallest copy.


@pytest.mark.parametrize("conversion", COPIED_LAYOUTS)
def test_converts_unsupported_layouts(counts: Array, conversion: str) -> None:
    x = COPIED_LAYOUTS[conversion](counts)
    model = libpca.fit(x)
    assert_fits(model, counts)
    assert_allclose(model.transform(x), (counts - model.mean) @ model.components.T, atol=1e-10)


def test_accepts_strides_that_are_not_multiples_of_item_size(counts: Array) -> None:
    records = np.zeros(counts.shape, [("value", "f8"), ("flag", "u4")])
    records["value"] = counts
    model = libpca.fit(records["value"])
    assert_fits(model, counts)
    assert_allclose(model.transform(records["value"]), (counts - model.mean) @ model.components.T, atol=1e-10)


def test_reads_booleans_as_zero_and_one(counts: Array) -> None:
    assert_fits(libpca.fit(counts > 0), counts > 0)


def test_accepts_zero_row_stride(points: Array) -> None:
    assert_allclose(libpca.fit(points).transform(np.broadcast_to(points[0], (3, 2))), [[10, 0]] * 3, atol=1e-12)


def test_empty_input_gives_empty_output(points: Array) -> None:
    model = libpca.fit(points)
    assert model.transform(points[:0]).shape == (0, 2)
    assert model.log_likelihood(points[:0]).shape == (0,)


def test_integer_weights_match_repeated_rows(counts: Array) -> None:
    weights = np.arange(120)[::2] % 3
    assert_fits(libpca.fit(counts, weights=weights), counts.repeat(weights, axis=0))


def test_writes_to_strided_output(points: Array) -> None:
    buffer = np.full((4, 5), 7, np.float32)
    out = buffer[::-2].T
    assert libpca.fit(points).transform(points, out) is out
    assert_allclose(buffer, [[7] * 5, [0, 0, 5, -5, 0], [7] * 5, [10, -10, 0, 0, 0]], atol=1e-5)


@pytest.mark.parametrize("out", [np.empty((5, 2), int), np.empty(10), np.broadcast_to(0.0, (5, 2)), np.empty((4, 2))])
def test_rejects_invalid_output(points: Array, out: Array) -> None:
    with pytest.raises(ValueError, match=r"out must be|4"):
        libpca.fit(points).transform(points, out)


@pytest.mark.parametrize(
    ("x", "error_type", "message"),
    [
        (np.ones(3), ValueError, "2 dimensions"),
        (scipy.sparse.coo_array(np.ones(3)), ValueError, "2 dimensions"),
        (np.ones((3, 2), complex), TypeError, "complex128"),
        ([["1", "2"], ["3", "5"]], TypeError, "real numbers"),
        (np.ma.masked_equal([[1, 2], [3, -1], [5, 7]], -1), ValueError, "masked"),
    ],
)
def test_rejects_invalid_matrix(x: Any, error_type: type[Exception], message: str) -> None:
    with pytest.raises(error_type, match=message):
        libpca.fit(x)


class MaskedVariable:
    """Converts to a masked array, as a netCDF variable does."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        return self.array


@pytest.mark.parametrize("wrap", [lambda array: array, list, MaskedVariable], ids=["array", "list", "variable"])
def test_rejects_masked_elements_in_every_argument(points: Array, wrap: Callable[[Array], Any]) -> None:
    x = wrap(np.ma.masked_equal(points, 4))
    weights, pair = wrap(np.ma.masked_equal([1.0, 1, 9, 1, 1], 9)), wrap(np.ma.masked_equal([2.0, 1], 1))
    model, estimator = libpca.fit(points), libpca.PCA().fit(points)
    calls: list[Callable[[], object]] = [
        lambda: libpca.fit(points, weights=weights),
        lambda: libpca.fit(scipy.sparse.csr_array(points), weights=weights),
        lambda: libpca.Stream(2).add(points, weights),
        lambda: libpca.fit_covariance(np.eye(2), 5, mean=pair),
        lambda: libpca.from_parts(np.eye(2), pair, 3, 5),
        lambda: libpca.from_parts(np.eye(2), [2, 1], 3, 5, scale=pair),
        lambda: libpca.PCA().fit(points, sample_weight=weights),
        lambda: libpca.PCA().partial_fit(points, sample_weight=weights),
        lambda: model.transform(points, np.ma.masked_all((5, 2))),
    ]
    methods: list[Callable[..., object]] = [libpca.fit, model.transform, model.inverse_transform, model.distances]
    methods += [libpca.Stream(2).add, libpca.PCA().fit, libpca.PCA().partial_fit, estimator.transform, estimator.score]
    for function in calls + [functools.partial(method, x) for method in methods]:
        with pytest.raises(ValueError, match="masked"):
            function()


def test_accepts_masked_array_without_masked_elements(counts: Array) -> None:
    assert_fits(libpca.fit(np.ma.array(counts, mask=False), weights=np.ma.ones(60)), counts)


def test_rejects_short_arrays(counts: Array) -> None:
    with pytest.raises(ValueError, match=r"weights has shape \(59,\)"):
        libpca.fit(counts, weights=np.ones(59))
    for name in ("data", "indices", "indptr"):
        sparse = scipy.sparse.csr_array(counts)
        setattr(sparse, name, getattr(sparse, name)[:-1])
        with pytest.raises(ValueError, match="indptr"):
            libpca.fit(sparse)


def test_error_reports_row_and_column(counts: Array) -> None:
    counts[41, 5] = np.nan
    with pytest.raises(ValueError, match=r"41.*5") as raised:
        libpca.fit(counts)
    assert isinstance(raised.value, libpca.Error)
    assert (raised.value.status, raised.value.row, raised.value.col) == (libpca.Status.NOT_FINITE, 41, 5)
