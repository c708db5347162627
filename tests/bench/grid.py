"""Checks the planner: AUTO's time against each backend's, and estimated bytes against those allocated."""

import math
from dataclasses import replace

import numpy as np

import libpca
from cases import Case, Result
from datasets import MatrixSpec
from worker_pool import WorkerPool, open_worker_pool

BACKENDS = ("eigen", "svd", "krylov")
_MAX_RATIO = 1.5
# A backend is skipped if its estimated flops exceed both this multiple of the minimum and _NEGLIGIBLE_FLOPS.
_MAX_FLOP_RATIO, _NEGLIGIBLE_FLOPS = 20, 1e9
_LINE_FORMAT = "{:>4} {:32}{:>9} {:7}{:>9}{:>9}{:>9}{:>7}  {:24}{}"

# n, d, and the k to try.
_SHAPES = (
    (10, 10, (1, 10)),
    (100, 10, (3,)),
    (10, 100, (10,)),
    (100, 100, (1, 100)),
    (1000, 30, (5,)),
    (30, 1000, (5,)),
    (100_000, 10, (1, 10)),
    (10, 100_000, (2,)),
    (1000, 300, (1, 30)),
    (300, 1000, (3, 300)),
    (10_000, 100, (10,)),
    (100, 10_000, (10,)),
    (100_000, 100, (1, 100)),
    (100, 100_000, (5,)),
    (1000, 1000, (1, 30, 1000)),
    (10_000, 1000, (1, 10, 100)),
    (1000, 10_000, (3, 100)),
    (3000, 3000, (1, 30)),
)
CASES = [
    Case(MatrixSpec(n, d, "float32" if index % 3 == 2 else "float64", distribution), k, interface="c")
    for index, (n, d, component_counts) in enumerate(_SHAPES)
    for distribution in ("steep", "flat")
    for k in component_counts
]


def _time_backends(pool: WorkerPool, case: Case, auto_result: Result) -> dict[str, Result]:
    uninitialized = np.empty((case.matrix.n, case.matrix.d), case.matrix.dtype)
    flops = {name: libpca.estimate_cost(uninitialized, libpca.Options(case.k, backend=name)).flops for name in BACKENDS}
    max_flops = max(_MAX_FLOP_RATIO * min(flops.values()), _NEGLIGIBLE_FLOPS)
    return {
        name: pool.time_libpca(replace(case, backend=name), best_seconds=auto_result.seconds)
        if flops[name] <= max_flops
        else Result(name, failure="skipped")
        for name in BACKENDS
    }


def run(indices: list[int]) -> bool:
    """Returns whether every result was accurate and within its memory bound."""
    indices = indices or list(range(len(CASES)))
    if not all(0 <= index < len(CASES) for index in indices):
        raise SystemExit(f"the grid's cases are numbered from 0 to {len(CASES) - 1}")
    print(_LINE_FORMAT.format("case", "", "auto", "", *BACKENDS, "ratio", "estimated/allocated", ""))
    slow_count = misestimated_count = failure_count = 0
    with open_worker_pool(0.05, is_temporary=True, count_allocations=True) as pool:
        for index in indices:
            case = CASES[index]
            auto_result = pool.time_libpca(case)
            others = _time_backends(pool, case, auto_result).values()
            accurate_seconds = [other.seconds for other in others if not other.failure and other.auto_bound_ratio <= 1]
            ratio = auto_result.seconds / min(accurate_seconds, default=auto_result.seconds)
            results = (auto_result, *others)
            byte_ratios = [
                result.estimated_bytes / result.allocated_bytes if result.allocated_bytes else math.nan
                for result in results
            ]
            notes = ["SLOW"] * (ratio > _MAX_RATIO) + ["BYTES"] * any(s < 1 or s > _MAX_RATIO for s in byte_ratios)
            completed = [auto_result, *(other for other in others if other.failure not in ("skipped", "timeout"))]
            failures = [f"{result.solver} {result.failure_message}" for result in completed if result.failure_message]
            slow_count += "SLOW" in notes
            misestimated_count += "BYTES" in notes
            failure_count += bool(failures)
            shape = f"{case.matrix.n}x{case.matrix.d} {case.matrix.dtype} {case.matrix.distribution} k={case.k}"
            times = (auto_result.duration, auto_result.solver, *(other.duration for other in others))
            sizes = " ".join("   - " if math.isnan(value) else f"{value:5.2f}" for value in byte_ratios)
            status = " ".join(notes + failures)
            print(_LINE_FORMAT.format(index, shape, *times, f"{ratio:.2f}", sizes, status), flush=True)
    print("A dash is a backend that was skipped for its estimated cost, or that timed out.")
    print(f"AUTO over {_MAX_RATIO}x the fastest backend that meets its bounds: {slow_count} of {len(indices)}")
    print(f"Estimated bytes outside 1 to {_MAX_RATIO} times those allocated: {misestimated_count} of {len(indices)}")
    return not failure_count
