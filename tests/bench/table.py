"""Times the workloads, prints a table of the results, and saves them for the chart."""

import dataclasses
import json
import math
import statistics
from pathlib import Path
from typing import Any, NamedTuple

import machine
from cases import BUILD_DIRECTORY, CACHE_DIRECTORY, Case, Result
from datasets import open_atomic_file
from worker_pool import WorkerPool, find_fastest_baseline, open_worker_pool
from workloads import FIT_WORKLOADS, TARGET_MEAN_SPEEDUP, WORKLOADS, Workload

RESULTS_PATH = BUILD_DIRECTORY / "results.json"
_BASELINES_PATH = CACHE_DIRECTORY / "baselines.json"
_LINE_FORMAT = "{:17}{:>9} {:7}{:>9} {:24}{:>8}{:>8}{:>7}{:>9}{:>9}{:>13} {:>9}  {}"
_HEADINGS = "workload,libpca,solver,baseline,,its err,ratio,target,error,of bound,MiB/bound,limit,"


class Comparison(NamedTuple):
    libpca_result: Result
    baseline: Result
    baselines: list[Result]

    @property
    def speedup(self) -> float:
        has_failed = self.libpca_result.failure or self.baseline.failure
        return math.nan if has_failed else self.baseline.seconds / self.libpca_result.seconds


def read_results(path: Path) -> dict[str, Any]:
    """Returns the machine, libraries and workloads of a saved run."""
    return json.loads(path.read_text()) if path.exists() else {"libraries": {}, "workloads": {}}


def _write_results(path: Path, saved: dict[str, Any]) -> None:
    with open_atomic_file(path) as file:
        file.write(json.dumps(saved, indent=1, default=dataclasses.asdict).encode())


def _get_baseline_case(workload: Workload) -> Case:
    return (workload.baseline_case or workload.case).make_baseline_case()


def _print_baselines(results: list[Result]) -> None:
    notes = [result.failure or f"{result.duration}, error {result.error:.0e}" for result in results]
    print("   ", "; ".join(f"{result.solver}: {note}" for result, note in zip(results, notes, strict=True)), flush=True)


def _print_comparison(name: str, comparison: Comparison, utilization: str) -> None:
    (result, baseline, _), target = comparison, WORKLOADS[name].get_target()
    is_below_target = target and comparison.speedup < target
    status = result.failure_message or baseline.failure_message or ("below target" if is_below_target else "")
    times = (result.duration, result.solver, baseline.duration, baseline.solver, f"{baseline.error:.0e}")
    speedups = (f"{comparison.speedup:.2f}", f"{target:.3g}" if target else "-")
    errors = (f"{result.error:.0e}", f"{result.bound_ratio:.2g}")
    print(_LINE_FORMAT.format(name, *times, *speedups, *errors, result.format_memory("/"), utilization, status))


class _BaselineCache:
    """The baselines' results, which are timed once in each round, or read from an earlier run if `use_saved`."""

    def __init__(self, pool: WorkerPool, use_saved: bool) -> None:
        self.saved = read_results(_BASELINES_PATH)
        self._pool, self._use_saved = pool, use_saved
        self._results: dict[tuple[Case, int], list[Result]] = {}

    def get_results(self, case: Case, round_index: int) -> list[Result]:
        key = f"{case} {case.backend}"
        if self._use_saved:
            if key not in self.saved["workloads"]:
                raise SystemExit(f"the baselines have not been timed on {case}: run once without --libpca-only")
            return [Result(**baseline) for baseline in self.saved["workloads"][key]]
        if (case, round_index) not in self._results:
            first_round = self._results.get((case, 0), [])
            max_seconds = 2 * find_fastest_baseline(case, first_round).seconds
            slow_solvers = [result.solver for result in first_round if result.seconds > max_seconds]
            self._results[case, round_index] = self._pool.time_baselines(case, skipped_solvers=slow_solvers)
            self.saved["workloads"][key] = self._results[case, 0]
            self.saved["libraries"] |= self._pool.get_descriptions()
            _write_results(_BASELINES_PATH, self.saved)
        return self._results[case, round_index]


def _time_workload(pool: WorkerPool, baselines: _BaselineCache, workload: Workload, round_count: int) -> Comparison:
    """Returns the first round that failed, or else the round with the median speedup."""
    rounds = []
    for round_index in range(round_count):
        if baseline_case := workload.libpca_baseline_case:
            results, baseline = [], dataclasses.replace(pool.time_libpca(baseline_case), solver="libpca")
        else:
            results = baselines.get_results(_get_baseline_case(workload), round_index)
            baseline = find_fastest_baseline(workload.case, results)
        rounds.append(Comparison(pool.time_libpca(workload.case), baseline, results))
    median = sorted(rounds, key=lambda comparison: comparison.speedup)[(round_count - 1) // 2]
    failed_rounds = (comparison for comparison in rounds if comparison.libpca_result.failure_message)
    return next(failed_rounds, median)._replace(baselines=rounds[0].baselines)


def run_baselines(names: list[str]) -> bool:
    """Times only the baselines, for later runs with --libpca-only."""
    with open_worker_pool(0.5) as pool:
        baselines = _BaselineCache(pool, use_saved=False)
        for name in names:
            if not WORKLOADS[name].libpca_baseline_case:
                results = baselines.get_results(_get_baseline_case(WORKLOADS[name]), 0)
                best = find_fastest_baseline(WORKLOADS[name].case, results)
                print(f"{name:17}{best.duration:>9}  {best.solver}")
                _print_baselines(results)
    return True


def run(names: list[str], round_count: int, is_libpca_only: bool) -> bool:
    """Returns whether every result was accurate and within its memory bound."""
    saved, speedups, has_passed = read_results(RESULTS_PATH), {}, True
    with open_worker_pool(0.5) as pool:
        baselines = _BaselineCache(pool, use_saved=is_libpca_only)
        if not is_libpca_only or "machine" not in baselines.saved:
            baselines.saved["machine"] = machine.measure_peaks()
            _write_results(_BASELINES_PATH, baselines.saved)
        peaks = machine.Machine(*baselines.saved["machine"])
        print(peaks)
        if is_libpca_only:
            print("Only libpca is timed. The baselines' times are from an earlier run, and no results are saved.")
        print(_LINE_FORMAT.format(*_HEADINGS.split(",")), flush=True)
        for name in names:
            comparison = _time_workload(pool, baselines, WORKLOADS[name], round_count)
            utilization = peaks.format_utilization(WORKLOADS[name].case, comparison.libpca_result)
            _print_comparison(name, comparison, utilization)
            speedups[name], has_passed = comparison.speedup, has_passed and not comparison.libpca_result.failure_message
            if not is_libpca_only:
                if len(comparison.baselines) > 1:
                    _print_baselines(comparison.baselines)
                saved["workloads"][name] = comparison._asdict() | {"utilization": utilization, "repeat": round_count}
                saved["libraries"] |= pool.get_descriptions()
                _write_results(RESULTS_PATH, saved | {"machine": str(peaks)})
        libraries = (baselines.saved["libraries"] if is_libpca_only else {}) | pool.get_descriptions()
    if len(fit_speedups := [speedups[name] for name in FIT_WORKLOADS if name in speedups]) > 1:
        mean = math.exp(statistics.fmean(map(math.log, fit_speedups)))
        target = f"target for all {len(FIT_WORKLOADS)}: {TARGET_MEAN_SPEEDUP}"
        print(f"Geometric mean of {len(fit_speedups)} fits: {mean:.2f} ({target})")
    for library, description in libraries.items():
        print(f"{library}: {description}")
    return has_passed
