"""Searches for slow cases among seeded random shapes, types, layouts and options."""

import math
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import machine
from cases import Case, Result
from datasets import MatrixSpec
from worker_pool import WorkerPool, find_fastest_baseline, open_worker_pool

_MAX_ELEMENT_COUNT = 12_000_000
_MAX_GROWTH = 11
_MIN_SECONDS = 100e-6
_LINE_FORMAT = "{:>4}{:>8}{:>8}{:>8}{:>8}{:>10} {:7}{:>9} {:24}{:>9}{:>9}  {} {}"
_HEADINGS = "case,C,Python,R,pca,libpca,solver,baseline,,10x rows,isolated,,"
_INTERFACES = ("c", "python", "r", "cli")


class _Growth(NamedTuple):
    """The factor by which the time grows with ten times the rows."""

    partitioned: float
    """Relative to the mean of the matrix's ten tenths, so that both sides read and write the same memory."""
    isolated: float
    """Relative to repeated calls on a small matrix, which may stay in cache and reuse its output's pages."""


class _Measurement(NamedTuple):
    case_index: int
    case: Case
    results: dict[str, Result]
    """By interface."""
    speedups: dict[str, float]
    baseline: Result
    growth: _Growth | None

    @property
    def min_speedup(self) -> float:
        return min(self.speedups.values())


def _sample_log_uniform(rng: random.Random, low: float, high: float) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def _sample_dense_matrix(rng: random.Random, seed: int, operation: str) -> MatrixSpec:
    d = _sample_log_uniform(rng, 2, 5000)
    n = _sample_log_uniform(rng, max(20, 20_000 / d), min(_MAX_ELEMENT_COUNT / d, 1e6))
    dtypes = {"float64": 9, "float32": 7, "float16": 2 * (operation == "fit"), "uint8": 2, "int8": 1, "int32": 1}
    dtype = "float64" if operation == "source" else rng.choices(list(dtypes), list(dtypes.values()))[0]
    is_float = dtype.startswith("float")
    distributions = {"steep": 4, "flat": 2, "power": 4 * is_float, "deficient": 2 * (operation != "transform")}
    distribution = rng.choices(list(distributions), list(distributions.values()))[0]
    layout = rng.choice(["rows", "rows", "columns", "strided"]) if operation in ("fit", "transform") else "rows"
    rate = rng.choice([0.25, 0.5, 1, 2][: 4 if operation == "fit" else 3]) if distribution == "power" else 1.0
    missing_fraction = 0.1 * (operation == "fit" and is_float and rng.random() < 0.15)
    return MatrixSpec(n, d, dtype, distribution, layout, seed, rate, missing_fraction)


def sample_case(seed: int, index: int) -> Case:
    """Returns case `index` of the sweep with `seed`, independently of the other cases."""
    rng = random.Random(f"{seed} {index}")
    if rng.random() < 0.12:
        n, d = _sample_log_uniform(rng, 500, 30_000), _sample_log_uniform(rng, 100, 5000)
        matrix = MatrixSpec(n, d, rng.choice(["float64", "float32"]), "counts", rng.choice(["rows", "columns"]), seed)
        operation = rng.choice(["fit", "fit", "fit", "transform"])
        return Case(replace(matrix, rate=min(1, 3e7 / (n * d))), _sample_log_uniform(rng, 1, 40), operation)
    operation = rng.choices(["fit", "transform", "stream", "source"], [13, 4, 2, 1])[0]
    matrix = _sample_dense_matrix(rng, seed, operation)
    # A transform's model has no null components, which the baselines would whiten to infinity.
    max_k = min(matrix.n - (operation == "transform"), matrix.d)
    k = max_k
    if matrix.distribution != "deficient":
        k = rng.choice([1, max_k, max(max_k // 3, 1), *(_sample_log_uniform(rng, 1, max_k) for _ in range(3))])
    scale, whiten, weighted, has_fraction = (rng.random() < 0.2 for _ in range(4))
    if operation == "stream":
        # IncrementalPCA is approximate, and needs at least k rows in its first batch.
        batch_rows = max(k, matrix.n // _sample_log_uniform(rng, 2, 20))
        return Case(matrix, k, operation, batch_rows=batch_rows, baseline_tolerance=math.inf)
    if operation == "source":
        return Case(matrix, k, scale=scale, block_count=_sample_log_uniform(rng, 2, 20))
    is_fit = operation == "fit"
    case = Case(matrix, k, operation, scale=scale, whiten=whiten, weighted=weighted and is_fit)
    case = replace(case, weighted=case.weighted and not matrix.missing_fraction)
    return replace(case, k=max_k, fraction=rng.choice([0.8, 0.95, 0.99])) if has_fraction and is_fit else case


def _list_interfaces(case: Case) -> list[str]:
    matrix = case.matrix
    if case.block_count:
        return ["c"]
    if case.operation == "stream":
        return ["python"]
    is_plain_fit = case.is_fit and not case.weighted
    has_r = is_plain_fit and not case.fraction and matrix.dtype == "float64"
    return ["c", "python"] + ["r"] * has_r + ["cli"] * (is_plain_fit and not matrix.is_sparse)


def _time_python_startup() -> float:
    """Returns the time that a baseline takes, as a whole process, before it reads its input."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import sklearn.decomposition"], check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def _measure_growth(pool: WorkerPool, case: Case, seconds: float) -> _Growth | None:
    """Returns None if the time should not be linear in n, as for a fit that is not tall."""
    n, d = case.matrix.n, case.matrix.d
    is_enlarged = 10 * n * d <= 2 * _MAX_ELEMENT_COUNT
    row_count = 10 * n if is_enlarged else n // 10
    if min(n, row_count) <= (d if case.is_fit else case.k):
        return None
    resized_case = replace(case, matrix=replace(case.matrix, n=row_count), validation="nothing")
    resized_seconds = pool.time_libpca(resized_case).seconds
    large_seconds, small_seconds = (resized_seconds, seconds) if is_enlarged else (seconds, resized_seconds)
    # The minimum of two alternating rounds, so that transient load does not affect only one side.
    large_case = replace(resized_case if is_enlarged else case, validation="nothing")
    rounds = [pool.time_libpca(replace(large_case, partition_count=count)).seconds for count in (1, 10, 1, 10)]
    return _Growth(10 * min(rounds[::2]) / min(rounds[1::2]), large_seconds / small_seconds)


def _select_best(*results: Result) -> Result:
    """Returns a result that failed, if there is one, and otherwise the fastest."""
    return min(results, key=lambda result: (not result.failure_message, result.seconds))


def _measure_case(
    pool: WorkerPool, index: int, case: Case, startup_seconds: float, measures_growth: bool
) -> _Measurement | None:
    """Returns None if libpca takes under _MIN_SECONDS."""
    first, *others = _list_interfaces(case)
    results = {first: pool.time_libpca(replace(case, interface=first))}
    if results[first].seconds < _MIN_SECONDS:
        return None
    results |= {interface: pool.time_libpca(replace(case, interface=interface)) for interface in others}
    baseline = find_fastest_baseline(case, pool.time_baselines(case))
    if not baseline.failure:
        # A second round for both sides, so that transient load on either does not decide the ratio.
        for interface, result in results.items():
            results[interface] = _select_best(result, pool.time_libpca(replace(case, interface=interface)))
        baseline = find_fastest_baseline(case, [baseline, pool.time_baseline(case, baseline.solver)])
    speedups = {
        interface: (baseline.seconds + startup_seconds * (interface == "cli")) / result.seconds
        for interface, result in results.items()
    }
    has_growth = measures_growth and "python" in others and not results["c"].failure
    growth = _measure_growth(pool, replace(case, interface="c"), results["c"].seconds) if has_growth else None
    return _Measurement(index, case, results, speedups, baseline, growth)


def _print_measurement(measurement: _Measurement) -> bool:
    """Returns whether every result was acceptable."""
    index, case, results, speedups, baseline, growth = measurement
    failures = [f"{name} {result.failure_message}" for name, result in results.items() if result.failure_message]
    ratios = [f"{speedups[interface]:.2f}" if interface in speedups else "-" for interface in _INTERFACES]
    result = next(iter(results.values()))
    times = (result.duration, result.solver, baseline.duration, baseline.solver)
    factors = [f"{factor:.1f}" for factor in growth] if growth else ["-", "-"]
    print(_LINE_FORMAT.format(index, *ratios, *times, *factors, case, "; ".join(failures)))
    return not failures


def run(seed: int, indices: Iterable[int], count: int, measures_growth: bool) -> bool:
    """Times the first `count` of the cases that are long enough. Returns whether every result was accurate and within
    its memory bound."""
    startup_seconds, measurements = _time_python_startup(), []
    print(f"{machine.measure_peaks()}; seed {seed}")
    with open_worker_pool(0.1, is_temporary=True) as pool:
        for index in indices:
            case = sample_case(seed, index)
            print(f"case {index}: {case}", file=sys.stderr)
            if measurement := _measure_case(pool, index, case, startup_seconds, measures_growth):
                measurements.append(measurement)
            pool.delete_matrices()
            if len(measurements) == count:
                break
    print(_LINE_FORMAT.format(*_HEADINGS.split(",")))
    measurements.sort(key=lambda measurement: measurement.min_speedup)
    has_passed = [_print_measurement(measurement) for measurement in measurements]
    if speedups := [measurement.min_speedup for measurement in measurements if not measurement.baseline.failure]:
        print(
            f"By the slowest interface of {len(speedups)} cases: median {statistics.median(speedups):.2f}, tenth "
            f"percentile {speedups[len(speedups) // 10]:.2f}, and {sum(speedup < 1 for speedup in speedups)} below 1"
        )
    if growths := [measurement.growth for measurement in measurements if measurement.growth]:
        partitioned, isolated = (sum(growth[field] > _MAX_GROWTH for growth in growths) for field in range(2))
        print(f"Over {_MAX_GROWTH}x for ten times the rows: {partitioned} of {len(growths)}; isolated, {isolated}")
    return all(has_passed)
