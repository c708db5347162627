"""The examples and the manual's programs work."""

import importlib
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import dask.array
import numpy as np
import psutil
import pytest
from distributed import Client
from numpy.testing import assert_allclose

import libpca
from assertions import Array, assert_fits

ROOT = Path(__file__).parents[2]
PROGRAMS = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


@pytest.fixture
def example(monkeypatch: pytest.MonkeyPatch) -> ModuleType:
    monkeypatch.syspath_prepend(ROOT / "examples/python")
    return importlib.import_module("dask_fit")


def make_rows() -> Array:
    return np.random.default_rng(0).normal(100, np.arange(20, 0, -1), (4000, 20))


@pytest.mark.parametrize("chunks", [(1000, 10), (700, 20), ((0, 1, 3999), (3, 17)), (4000, 20)], ids=str)
def test_dask_chunks_do_not_change_the_fit(example: ModuleType, chunks: Any) -> None:
    x = make_rows()
    array = dask.array.from_array(x, chunks)
    with dask.config.set({"array.chunk-size": "100 kB"}):
        model = example.fit_array(array, libpca.Options(5))
    assert (model.n_samples, model.n_features) == (4000, 20)
    assert_fits(model, x)
    # A Boolean index leaves the row counts of the chunks unknown.
    assert_fits(example.fit_array(array[array[:, 0] > 100], libpca.Options(5)), x[x[:, 0] > 100])


def test_dask_rejects_non_matrix_input(example: ModuleType) -> None:
    with pytest.raises(TypeError, match="Dask array"):
        example.fit_array([make_rows()], libpca.Options())
    with pytest.raises(ValueError, match="2 dimensions"):
        example.fit_array(dask.array.ones(5), libpca.Options())


def test_dask_agrees_with_one_fit_and_listens_only_on_loopback(example: ModuleType) -> None:
    x = np.tile(make_rows()[:1000], (4, 1))  # Equal chunks must not be merged into one task.
    with example.create_local_cluster() as cluster, Client(cluster), dask.config.set({"array.chunk-size": "160 kB"}):
        model = example.fit_array(dask.array.from_array(x, (1000, 10)), libpca.Options(5))
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in processes for socket in process.net_connections()]
    assert_fits(model, x)
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_scanpy_analysis_gets_the_same_components(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.syspath_prepend(ROOT / "examples/python")
    example, scanpy = importlib.import_module("scanpy_pca"), importlib.import_module("scanpy")
    actual = example.load_cells()
    expected = actual.copy()
    example.compute_pca(actual, 30)
    scanpy.pp.pca(expected, 30)
    assert 0 < actual.var["highly_variable"].sum() < actual.n_vars
    # The tolerances are those of scanpy's ARPACK in float32.
    assert_allclose(actual.varm["PCs"], expected.varm["PCs"], atol=2e-4)
    assert_allclose(actual.obsm["X_pca"], expected.obsm["X_pca"], atol=2e-3)
    for name in ("variance", "variance_ratio"):
        assert_allclose(actual.uns["pca"][name], expected.uns["pca"][name], rtol=1e-4)
    assert example.order_cell_types(actual) == example.order_cell_types(expected)


@pytest.mark.parametrize(("program", "output"), PROGRAMS, ids=range(len(PROGRAMS)))
def test_manual_program_prints_documented_output(program: str, output: str, capsys: pytest.CaptureFixture[str]) -> None:
    exec(program, {})
    assert capsys.readouterr().out == output
