"""Frames, tensors and out-of-core matrices give the results of the same array, and are not copied whole."""

import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata
import dask.array
import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import libpca
from assertions import Array, assert_fits
from libpca import PCA, Options, Source
from libpca._dlpack import read_capsule
from libpca._frames import open_frame

NAMES = list("abcdefg")


class Tensor:
    """Exposes an array only by DLPack, as PyTorch and JAX do."""

    def __init__(self, array: Any, device_type: int = 1) -> None:
        self.array, self.device_type, self.shape = array, device_type, array.shape

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device_type, 0

    def __dlpack__(self, **keywords: Any) -> object:
        if self.array.dtype != ml_dtypes.bfloat16:
            return self.array.__dlpack__(**keywords)
        capsule = self.array.view("u2").__dlpack__(**keywords)
        read_capsule(capsule)[0].type_code = 4  # kDLBfloat, which NumPy cannot export.
        return capsule


def create_hdf5(x: Array, directory: Path, chunks: Any = (16, 3)) -> Any:
    with h5py.File(directory / "x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=chunks)
    return h5py.File(directory / "x.h5")["x"]


def create_backed_anndata(x: Any, directory: Path) -> Any:
    anndata.AnnData(x).write_h5ad(directory / "x.h5ad")
    return anndata.read_h5ad(directory / "x.h5ad", backed="r")


OUT_OF_CORE: dict[str, Callable[[Array, Path], Any]] = {
    "hdf5": create_hdf5,
    "contiguous hdf5": lambda x, directory: create_hdf5(x.astype(">i2"), directory, None),
    "zarr": lambda x, directory: zarr.create_array(directory / "x.zarr", data=x, chunks=(25, 4)),
    "dask": lambda x, _: dask.array.from_array(x, ((0, 1, 4, len(x) - 5), (3, x.shape[1] - 3))),
    "dense anndata": create_backed_anndata,
    "csr anndata": lambda x, directory: create_backed_anndata(scipy.sparse.csr_matrix(x), directory),
    "csc anndata": lambda x, directory: create_backed_anndata(scipy.sparse.csc_matrix(x), directory),
    "pandas columns": lambda x, _: pd.DataFrame(x).astype({0: "i4", 1: "Float64", 2: "f4"}),
    "polars columns": lambda x, _: pl.DataFrame({f"x{j}": x[:, j].astype("if"[j % 2]) for j in range(x.shape[1])}),
}


@pytest.mark.parametrize("is_wide", [False, True], ids=["tall", "wide"])
@pytest.mark.parametrize("container", OUT_OF_CORE)
def test_container_matches_array(
    counts: Array, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, container: str, is_wide: bool
) -> None:
    monkeypatch.setattr("libpca._frames.MAX_COPIED_BYTES", 0)
    x = np.tile(counts.T, (3, 1)) if is_wide else counts
    matrix, mask = OUT_OF_CORE[container](x, tmp_path), np.arange(x.shape[1]) % 3 != 1
    for source, values in (
        (matrix, x),
        (Source(matrix, block_bytes=700), x),
        (Source(matrix, mask, block_bytes=700), x[:, mask]),
    ):
        estimator = PCA(3).fit(source)
        model, centered = estimator.model_, values - values.mean(axis=0)
        assert_fits(model, values)
        scores = centered @ model.components.T
        assert_allclose(estimator.transform(source), scores, atol=1e-9)
        assert_allclose(model.distances(source)[1], (centered**2).sum(axis=1) - (scores**2).sum(axis=1), atol=1e-7)
        assert_fits(libpca.IncrementalPCA(3).fit(source).model_, values)


def test_dask_array_of_unknown_length_fits(counts: Array) -> None:
    array = dask.array.from_array(counts, (9, 4))
    assert_fits(libpca.fit(array[array[:, 0] > 0]), counts[counts[:, 0] > 0])


def measure_peak_bytes(x: Any) -> int:
    tracemalloc.start()
    PCA(1).fit_transform(x)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x, _: pd.DataFrame(x, copy=False),
        lambda x, _: Tensor(x),
        lambda x, _: pd.concat([pd.DataFrame(x[:, :50]), pd.DataFrame(x[:, 50:], dtype="f4")], axis=1),
        lambda x, directory: create_hdf5(x, directory, None),
    ],
    ids=["pandas", "tensor", "mixed pandas", "hdf5"],
)
def test_container_is_not_copied_whole(tmp_path: Path, wrap: Callable[[Array, Path], Any]) -> None:
    x = np.tile(np.random.default_rng(0).random((1000, 100)), (100, 1))
    assert measure_peak_bytes(wrap(x, tmp_path)) < x.nbytes / 3


def test_error_in_a_block_has_the_index_in_the_whole_matrix(counts: Array) -> None:
    model, stream = libpca.fit(counts), libpca.Stream(7)
    counts[41, 5] = np.nan
    for function in (libpca.fit, model.transform, model.log_likelihood, stream.add):
        with pytest.raises(libpca.Error, match="41") as raised:
            function(Source(counts, block_bytes=500))
        assert (raised.value.row, raised.value.col) == (41, 5)
    assert stream.n_samples == 0


def test_exception_from_reading_a_block_propagates(counts: Array) -> None:
    class FailingMatrix:
        shape, dtype = counts.shape, counts.dtype

        def __getitem__(self, key: tuple[slice, slice]) -> Array:
            if key[0].start:
                raise TimeoutError("second block")
            return counts[key]

    with pytest.raises(TimeoutError, match="second block"):
        libpca.fit(Source(FailingMatrix(), block_bytes=500))


@pytest.mark.parametrize("container", ["pandas columns", "polars columns"])
def test_small_frame_is_copied_once(counts: Array, tmp_path: Path, container: str) -> None:
    frame = OUT_OF_CORE[container](counts, tmp_path)
    assert_array_equal(open_frame(frame)[0], counts)
    estimator = PCA(3)
    assert_allclose(estimator.fit_transform(frame), estimator.transform(frame), atol=1e-12)
    assert_fits(estimator.model_, counts)


@pytest.mark.parametrize("create_frame", [lambda x: pd.DataFrame(x, columns=NAMES), lambda x: pl.DataFrame(x, NAMES)])
def test_column_names_are_saved_and_checked(
    counts: Array, tmp_path: Path, create_frame: Callable[[Array], Any]
) -> None:
    frame = create_frame(counts)
    libpca.fit(frame, Options(2)).save(tmp_path / "model")
    model, estimator = libpca.Model.load(tmp_path / "model"), PCA(2).fit(frame)
    assert model.feature_names == estimator.model_.feature_names == tuple(estimator.feature_names_in_) == tuple(NAMES)
    assert_allclose(model.transform(frame), model.transform(counts))
    with pytest.raises(ValueError, match="column 0 is 'g', but was 'a'"):
        model.transform(frame[NAMES[::-1]])
    with pytest.raises(ValueError, match="missing 'a'"):
        model.distances(frame[NAMES[1:]])
    with pytest.raises(ValueError, match="same order"):
        estimator.transform(frame[NAMES[::-1]])
    with pytest.warns(UserWarning, match="feature names"):
        estimator.transform(counts)
    assert not hasattr(estimator.fit(counts), "feature_names_in_")


def test_estimator_checks_the_names_of_anndata(counts: Array) -> None:
    cells = anndata.AnnData(counts, var=pd.DataFrame(index=NAMES))
    with pytest.raises(ValueError, match="column 0 is 'g', but was 'a'"):
        PCA(2).fit(cells).transform(cells[:, ::-1])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.int16])
@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_reads_half_precision_and_tensors(counts: Array, dtype: Any, wrap: Callable[[Any], Any]) -> None:
    x = wrap(counts.astype(dtype)[::-2])
    model = libpca.fit(x, Options(3))
    assert_fits(model, counts[::-2], 1e-4)
    expected = (counts[::-2] - model.mean) @ model.components.T
    assert_allclose(model.transform(x), expected, atol=1e-3)
    assert_allclose(PCA(3).fit_transform(x), expected, atol=1e-2)
    assert_allclose(libpca.TruncatedSVD(7).fit(x).explained_variance_ratio_.sum(), 1, rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_writes_half_precision(points: Array, dtype: Any, wrap: Callable[[Any], Any]) -> None:
    out = np.zeros((5, 2), dtype)
    libpca.fit(points).transform(points, wrap(out))
    assert_array_equal(out.astype("f4").round(3), [[10, 0], [-10, 0], [0, 5], [0, -5], [0, 0]])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"a": [1, 2]}, "is a dict"),
        ("data.csv", "is a str"),
        (pl.LazyFrame({"a": [1, 2]}), "polars.LazyFrame"),
        (Tensor(np.eye(2), device_type=2), "copy it to the CPU"),
        (pd.DataFrame({"a": [1, 2], "species": ["x", "y"]}), "column 'species'"),
        (pl.DataFrame({"a": [1, 2], "species": ["x", "y"]}), "column 'species'"),
    ],
    ids=range(6),
)
def test_error_names_unsupported_type(x: Any, message: str) -> None:
    for function in (libpca.fit, PCA().fit):
        with pytest.raises(TypeError, match=message):
            function(x)
