"""Every function of pca.h is callable through the binding."""

import errno
import gc
import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import libpca
from assertions import Array, assert_fits
from libpca import Options
from libpca._abi import lib

COMPONENTS = [[0.6, 0.8], [0.8, -0.6]]


def test_binding_declares_every_function_and_status() -> None:
    header = (Path(__file__).parents[2] / "include/pca/pca.h").read_text()
    calls = re.findall(r"^(?!static|typedef)\w[\w ]*[ *](pca_\w+)\(([^)]*)\)", header, re.MULTILINE)
    assert len(calls) > 50
    for name, arguments in calls:
        if name in ("pca_fit", "pca_transform", "pca_inverse_transform", "pca_model_free"):
            assert all("*" in argument for argument in arguments.split(",")), name  # Pointers need no declaration.
        else:
            assert len(getattr(lib, name).argtypes) == (0 if arguments == "void" else arguments.count(",") + 1), name
    assert dict(re.findall(r"PCA_ERR_(\w+) = (\d+)", header)) == {s.name: str(s.value) for s in libpca.Status}


def test_reports_version_build_info_and_status_descriptions() -> None:
    assert re.fullmatch(r"\d+\.\d+\.\d+", libpca.version())
    assert "LAPACK" in libpca.build_info()
    assert len({status.description for status in libpca.Status}) == len(libpca.Status)


def test_import_error_names_missing_library(tmp_path: Path) -> None:
    environment = os.environ | {"PCA_LIBRARY": str(tmp_path / "absent.so")}
    child = subprocess.run([sys.executable, "-c", "import libpca"], env=environment, capture_output=True, text=True)
    assert re.search(r"ImportError: .*absent\.so.*PCA_LIBRARY", child.stderr)


@pytest.mark.parametrize("backend", ["eigen", "svd", "krylov"])
def test_model_properties_match_known_values(points: Array, backend: str) -> None:
    model = libpca.fit(points + 3, Options(1, backend=backend))
    assert (model.n_samples, model.n_features, model.n_components) == (5, 2, 1)
    assert (model.backend, model.whitens, model.sum_of_weights, model.ddof) == (backend, False, 5, 1)
    assert_allclose(model.components, COMPONENTS[:1])
    assert_allclose([model.mean, model.scale], [[3, 3], [1, 1]])
    spectrum = [model.explained_variance, model.explained_variance_ratio, model.singular_values]
    assert_allclose(np.ravel(spectrum), [50, 0.8, math.sqrt(200)])
    assert_allclose([model.total_variance, model.noise_variance], [62.5, 12.5])
    assert_allclose(model.inverse_transform([[10]]), [[9, 11]])


def test_options_take_effect(points: Array) -> None:
    assert [libpca.fit(points, Options(fraction)).n_components for fraction in (0.8, 0.81, 1.0)] == [1, 2, 2]
    assert_allclose(libpca.fit(points, Options(ddof=0, threads=1)).explained_variance, [40, 10])
    assert_allclose(libpca.fit(points + 1, Options(center=False)).total_variance, 65)
    assert_allclose(libpca.fit(points, Options(scale=True)).scale, np.sqrt([26, 36.5]))
    assert_allclose(libpca.fit(points, Options(whiten=True)).transform(points).var(axis=0, ddof=1), 1)
    with pytest.raises(MemoryError):
        libpca.fit(np.eye(300), Options(memory_limit=1000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": 3}, "3"),
        ({"components": 2**64 + 1}, "64 bits"),
        ({"components": True}, "components"),
        ({"components": "all"}, "components"),
        ({"backend": "magic"}, "magic"),
        ({"backend": "svd\0"}, "NUL"),
        ({"tolerance": 2}, "tolerance"),
        ({"threads": 2**32 + 1}, "32 bits"),
    ],
)
def test_rejects_invalid_option_values(points: Array, options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        libpca.fit(points, Options(**options))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, value) for name in ("center", "scale", "whiten") for value in ("False", None, 2, 0.5, [0])),
        *((name, value) for name in ("ddof", "tolerance") for value in ("0.1", True, 1j, [0.1], np.ma.masked)),
        *((name, value) for name in ("threads", "memory_limit") for value in ("1", True, 1.5, None)),
        ("components", np.array([1, 2])),
        ("backend", None),
    ],
    ids=repr,
)
def test_error_names_option_of_wrong_type(points: Array, name: str, value: Any) -> None:
    with pytest.raises(ValueError, match=f"{name} is"):
        libpca.fit(points, Options(**{name: value}))
    estimator = libpca.PCA(**{"n_components" if name == "components" else name: value})
    with pytest.raises(ValueError, match=f"{name} is"):
        estimator.fit(points)


def test_error_names_argument_of_wrong_type(points: Array) -> None:
    model = libpca.fit(points)
    text: Any = "0.9"
    calls: dict[str, Callable[[], object]] = {
        "progress": lambda: Options(progress=text),
        "confidence": lambda: model.t2_limit(text),
        "count": lambda: model.truncate(True),
        "n_features": lambda: libpca.Stream(True),
        "total_variance": lambda: libpca.from_parts([[1, 0]], [0.5], text, 5),
    }
    for name, function in calls.items():
        with pytest.raises(ValueError, match=f"{name} is"):
            function()


def test_options_accept_numpy_scalars_and_integer_flags(points: Array) -> None:
    options: dict[str, Any] = {"center": 1, "scale": np.False_, "ddof": np.array(0), "threads": np.int8(1)}
    assert_allclose(libpca.fit(points, Options(**options)).explained_variance, [40, 10])
    assert_allclose(libpca.PCA(**options).fit(points).explained_variance_, [40, 10])


def test_arrays_are_read_only_and_outlive_the_model(points: Array) -> None:
    components = libpca.fit(points).components
    gc.collect()
    libpca.fit(points[:, ::-1] * [1, 5])
    assert not components.flags.writeable
    assert_allclose(components, COMPONENTS)


def test_diagnostics_and_limits_match_known_values(points: Array) -> None:
    model = libpca.fit(points)
    assert_allclose(model.log_likelihood([[0, 0], [6, 8]]), -math.log(50 * math.pi) - np.array([0, 1]))
    assert_allclose(model.truncate(1).distances([[10, 5]]), [[2], [25]])
    assert_allclose(model.t2_limit(0.99), 2 * (25 - 1) / (5 * 3) * scipy.stats.f.ppf(0.99, 2, 3))
    large_sample = libpca.fit_covariance(np.cov(points.T), 10**9)
    assert_allclose(large_sample.q_limit(0.99, 1), 12.5 * scipy.stats.chi2.ppf(0.99, 1))


def test_builds_model_from_covariance_or_arrays(points: Array) -> None:
    from_covariance = libpca.fit_covariance(np.cov(points.T), 5, mean=[1, 2])
    assert_allclose(from_covariance.explained_variance, [50, 12.5])
    assert_allclose(from_covariance.transform([[11, 7]]), [[10, 5]])
    from_parts = libpca.from_parts([[-0.6, -0.8]], [50], 62.5, 5, mean=[1, 2], scale=[2, 1])
    from_parts.set_threads(1)
    assert_allclose(from_parts.transform([[13, 10]]), [[-10]])
    assert (from_parts.backend, from_parts.n_samples, from_parts.noise_variance) == ("auto", 5, 12.5)


def test_estimate_cost_covers_svd_work_and_memory(counts: Array) -> None:
    backend, flops, byte_count = libpca.estimate_cost(counts, Options(backend="svd"))
    assert backend == "svd"
    assert flops >= 60 * 7 * 7
    assert byte_count >= 7 * 7 * 8


def test_serialization_round_trips_and_reports_errors(counts: Array, tmp_path: Path) -> None:
    model, path = libpca.fit(counts, Options(3, scale=True)), tmp_path / "modèle"
    model.save(path)
    assert path.read_bytes() == model.to_bytes()
    for copy in (libpca.Model.load(path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(counts), model.transform(counts))
    with pytest.raises(libpca.Error) as raised:
        libpca.Model.from_bytes(model.to_bytes()[:-1])
    unpickled = pickle.loads(pickle.dumps(raised.value))
    assert (unpickled.status, unpickled.row, str(unpickled)) == (libpca.Status.FORMAT, None, str(raised.value))


@pytest.mark.parametrize(
    ("name", "error_type", "code"),
    [
        ("absent/model", FileNotFoundError, errno.ENOENT),
        ("directory", IsADirectoryError, errno.EISDIR),
        ("file/model", NotADirectoryError, errno.ENOTDIR),
    ],
)
def test_file_error_has_subclass_and_errno(
    points: Array, tmp_path: Path, name: str, error_type: type[OSError], code: int
) -> None:
    (tmp_path / "directory").mkdir()
    (tmp_path / "file").touch()
    for function in (libpca.Model.load, libpca.fit(points).save):
        with pytest.raises(error_type, match=name) as raised:
            function(tmp_path / name)
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.errno, error.filename, error.status) == (code, str(tmp_path / name), libpca.Status.IO)


def test_given_centers_and_scales_are_used(counts: Array) -> None:
    centers, scales = np.arange(7.0), np.arange(1.0, 8)
    standardized = (counts - centers) / scales
    expected = np.linalg.eigvalsh(standardized.T @ standardized / 59)[::-1]
    options: dict[str, Any] = {"column_centers": centers, "column_scales": scales}
    for model in (
        libpca.fit(counts, Options(**options)),
        libpca.PCA(**options).fit(counts).model_,
        libpca.PCA(**options).fit(counts[:30]).partial_fit(counts[30:]).model_,
    ):
        assert_allclose(model.explained_variance, expected)
        assert_array_equal([model.mean, model.scale], [centers, scales])


def test_engine_option_selects_the_engine(counts: Array) -> None:
    native, cblas = (libpca.fit(counts, Options(engine=name)) for name in ("native", "cblas"))
    assert_fits(native, counts)
    assert_fits(cblas, counts)
    assert native.to_bytes() != cblas.to_bytes()  # They round differently.
    with pytest.raises(ValueError, match="engine is 'gpu'"):
        Options(engine="gpu")


def test_truncated_stream_bounds_its_error(counts: Array) -> None:
    stream = libpca.Stream(7, Options(2, stream_rank=3))
    for batch in np.split(counts, 3):
        stream.add(batch)
    errors = np.linalg.eigvalsh(np.cov(counts.T))[::-1][:2] - stream.fit().explained_variance
    assert np.all((errors > -1e-9) & (errors <= stream.discarded_variance))
    assert 0 < stream.discarded_variance < np.trace(np.cov(counts.T))


def test_stream_adds_merges_and_pickles(counts: Array) -> None:
    first, second = libpca.Stream(7, Options(2)), libpca.Stream(7)
    first.add(counts[:1])
    second.add(counts[1:40].astype(np.int16))
    first.merge(second)
    first = pickle.loads(pickle.dumps(first))
    with pytest.raises(libpca.Error):
        first.add(counts * [1, 1, 1, 1, 1, 1, np.nan])
    with pytest.raises(ValueError, match="itself"):
        first.merge(first)
    first.add(counts[40:], weights=np.ones(20))
    assert (first.n_samples, first.n_features, first.fit().n_components) == (60, 7, 2)
    assert_fits(first.fit(Options(5)), counts)


def test_stream_is_thread_safe(counts: Array) -> None:
    stream = libpca.Stream(7)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(stream.add, [counts] * 200))
    assert_fits(stream.fit(), np.tile(counts, (200, 1)))
