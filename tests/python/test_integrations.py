"""threadpoolctl, tqdm and matplotlib."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import libpca
from assertions import Array
from libpca import PCA, Options


def count_started_threads(run: Callable[[Options], object]) -> int:
    """The most threads that `run` adds to the process, as seen from its progress callback."""
    initial_ids, counts = set(Path("/proc/self/task").iterdir()), []
    run(
        Options(2, threads=2, progress=lambda _: counts.append(len({*Path("/proc/self/task").iterdir()} - initial_ids)))
    )
    return max(counts)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a limit needs two CPUs")
@pytest.mark.parametrize("user_api", [None, "blas"])
def test_threadpoolctl_limit_applies_and_ends(user_api: str | None, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("PCA_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    x = np.random.default_rng(0).random((20_000, 200))
    for run in (lambda options: libpca.fit(x, options), lambda options: libpca.Stream(200, options).add(x)):
        with threadpoolctl.threadpool_limits(1, user_api):
            assert count_started_threads(run) == 0
        assert count_started_threads(run) == 1


def test_progress_bar_reaches_the_end(counts: Array, capsys: pytest.CaptureFixture[str]) -> None:
    PCA().fit(counts)
    assert capsys.readouterr().err == ""
    PCA(progress=True).fit(counts)
    assert "100%" in capsys.readouterr().err


def test_import_loads_no_optional_library() -> None:
    program = "import sys, libpca; libpca.fit([[0], [1]]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"sklearn", "scipy", "pandas", "polars", "matplotlib", "tqdm", "dask", "h5py"}.isdisjoint(modules)


def test_scree_plot_shows_percentages(points: Array) -> None:
    ax: Any = libpca.plot_scree(libpca.fit(points), ax=Figure().subplots())
    assert_allclose([bar.get_height() for bar in ax.patches], [80, 20])
    assert_allclose(ax.lines[0].get_ydata(), [80, 100])


def test_biplot_shows_scores_and_loadings(points: Array, tmp_path: Path) -> None:
    frame, figure = pd.DataFrame(points, columns=["a $_$", "b"]), Figure()
    estimator = PCA().fit(frame)
    estimator.components_[1] *= -1
    ax: Any = libpca.plot_biplot(estimator, frame, groups=list("ppqqq"), ax=figure.subplots())
    figure.savefig(tmp_path / "biplot.svg")
    assert_allclose(ax.collections[1].get_offsets(), [[0, -5], [0, 5], [0, 0]], atol=1e-12)
    assert (ax.get_xlabel(), ax.get_legend_handles_labels()[1]) == ("PC1 (80.0%)", ["p", "q"])
    tips = {text.get_text(): np.array(text.get_position()) for text in ax.texts}
    # The loadings are (0.6, 0.8) sqrt(50) and (-0.8, 0.6) sqrt(12.5).
    assert_allclose(np.array([tips["a $_$"], tips["b"]]) / tips["b"][0], [[0.75, -0.5], [1, 0.375]])
    with pytest.raises(ValueError, match="components is"):
        libpca.plot_biplot(estimator, frame, components=(0, 2))
