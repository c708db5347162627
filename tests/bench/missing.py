"""Times the missing policies and cross-validation, and compares EM's completions with other libraries'.

`missing.py CACHE_DIRECTORY [WORKLOAD...]`. The exit status is 1 if a baseline completed the hidden elements with a
smaller error, on a workload that requires otherwise.
"""

import dataclasses
import functools
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import libpca
from datasets import MatrixSpec, cache_matrix, load_matrix

type Doubles = NDArray[np.float64]

_TALL = MatrixSpec(200_000, 128)
_FASHION = MatrixSpec(60_000, 784, "float64", "fashion")
_NOISE_STD_DEV = 0.5
_REPEAT_COUNT = 15


class Completion(NamedTuple):
    seconds: float
    """The best time of the fit alone."""
    values: Doubles


type Imputer = Callable[[Doubles, int, int], Completion]


def _time_call(call: Callable[[], object], repeat_count: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat_count))


def _complete_by_libpca(x: Doubles, k: int, repeat_count: int) -> Completion:
    models = []
    seconds = _time_call(lambda: models.append(libpca.fit(x, libpca.Options(k, missing="em"))), 2 * repeat_count - 1)
    return Completion(seconds, np.asarray(models[0].impute(x), np.float64))


def _complete_by_soft_impute(x: Doubles, k: int, repeat_count: int) -> Completion:
    with tempfile.TemporaryDirectory() as name:
        input_path, output_path = Path(name) / "input", Path(name) / "output"
        x.T.tofile(input_path)
        script = [Path(sys.executable).with_name("Rscript"), Path(__file__).with_name("soft_impute.R")]
        seconds = subprocess.check_output([*script, input_path, output_path, *map(str, (*x.shape, k, repeat_count))])
        return Completion(float(seconds), np.fromfile(output_path).reshape(x.shape[::-1]).T)


def _complete_by_statsmodels(x: Doubles, k: int, _repeat_count: int) -> Completion:
    """One run, since it is the slowest."""
    from statsmodels.multivariate.pca import PCA

    fits = []
    seconds = _time_call(lambda: fits.append(PCA(x, k, standardize=False, method="eig", missing="fill-em")), 1)
    return Completion(seconds, fits[0].projection)


_BASELINES: dict[str, Imputer] = {"softImpute": _complete_by_soft_impute, "statsmodels": _complete_by_statsmodels}


@dataclasses.dataclass(frozen=True)
class EmWorkload:
    """`k` Gaussian factors plus noise, or Fashion-MNIST."""

    n: int
    d: int
    k: int
    missing_fraction: float
    target_speedup: float | None = None
    baselines: tuple[str, ...] = tuple(_BASELINES)
    is_fashion: bool = False


def _load_cached(spec: MatrixSpec, directory: Path) -> Doubles:
    cache_matrix(spec, directory)
    return np.asarray(load_matrix(spec, directory), np.float64)


def _hide_elements(x: Doubles, fraction: float) -> Doubles:
    return np.where(np.random.default_rng(2).random(x.shape, np.float32) < fraction, np.nan, x)


def _format_ratio(ratio: float, target: float | None) -> str:
    return f"  ratio {ratio:.2f}" + (f", target {target:.2g}{' (missed)' if ratio < target else ''}" if target else "")


def _run_em(workload: EmWorkload, directory: Path) -> bool:
    rng, n, d, k = np.random.default_rng(1), workload.n, workload.d, workload.k
    if workload.is_fashion:
        complete = _load_cached(_FASHION, directory)
    else:
        complete = rng.standard_normal((n, k)) @ rng.standard_normal((k, d)) + rng.normal(0, _NOISE_STD_DEV, (n, d))
    x = _hide_elements(complete, workload.missing_fraction)
    times, errors = [], []
    for name, imputer in {
        "libpca": _complete_by_libpca,
        **{key: _BASELINES[key] for key in workload.baselines},
    }.items():
        seconds, values = imputer(x, k, 1 if workload.is_fashion else 3)
        times.append(seconds)
        errors.append(np.sqrt(np.mean((values - complete)[np.isnan(x)] ** 2)))
        print(f"  {name} takes {seconds:.3g} s; the RMS error of the hidden elements is {errors[-1]:.6f}", flush=True)
    print(_format_ratio(min(times[1:]) / times[0], workload.target_speedup))
    return bool(errors[0] <= min(errors[1:])) or not (workload.target_speedup or workload.is_fashion)


def _compare_with_fit(x: Doubles, call: Callable[[], object], max_ratio: float) -> bool:
    fit_seconds = _time_call(lambda: libpca.fit(x, libpca.Options(16)), _REPEAT_COUNT)
    seconds = _time_call(call, _REPEAT_COUNT)
    print(f"  libpca takes {seconds:.3g} s, and {fit_seconds:.3g} s for one fit of the complete matrix")
    print(_format_ratio(fit_seconds / seconds, 1 / max_ratio))
    return True


def _run_mean(directory: Path) -> bool:
    complete = _load_cached(_TALL, directory)
    x = _hide_elements(complete, 0.1)
    return _compare_with_fit(complete, lambda: libpca.fit(x, libpca.Options(16, missing="mean")), max_ratio=2)


def _run_cross_validation(directory: Path) -> bool:
    x = _load_cached(_TALL, directory)
    return _compare_with_fit(x, lambda: libpca.cross_validate(x, 32, folds=5), max_ratio=6)


# statsmodels forms a d x d matrix in each iteration, so it is left out where that takes many minutes.
_EM_WORKLOADS = {
    "missing": EmWorkload(20_000, 200, 10, 0.1, target_speedup=4),
    "missing-half": EmWorkload(20_000, 200, 10, 0.5),
    "missing-k50": EmWorkload(20_000, 200, 50, 0.1),
    "missing-wide": EmWorkload(400, 2000, 10, 0.1),
    "missing-fashion": EmWorkload(_FASHION.n, _FASHION.d, 50, 0.2, baselines=("softImpute",), is_fashion=True),
}
_WORKLOADS: dict[str, Callable[[Path], bool]] = {
    "missing-mean": _run_mean,
    "cross-validation": _run_cross_validation,
    **{name: functools.partial(_run_em, workload) for name, workload in _EM_WORKLOADS.items()},
}


def main() -> bool:
    directory, *names = sys.argv[1:]
    if not set(names) <= _WORKLOADS.keys():
        raise SystemExit(f"choose workloads from {', '.join(_WORKLOADS)}")
    has_passed = True
    for name in names or _WORKLOADS:
        print(name, flush=True)
        has_passed &= _WORKLOADS[name](Path(directory))
    return has_passed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
