"""Dispatches cases to one worker process for each library."""

import contextlib
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import baseline_runner
import datasets
import reference
from cases import CACHE_DIRECTORY, Case, Result


class _Worker:
    def __init__(self, library: str, directory: Path) -> None:
        python = os.environ["PCA_BENCH_FAISS"] if library == "faiss" else sys.executable
        command = [python, str(Path(__file__).with_name("worker.py")), library, str(directory)]
        self._library = library
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.description: str = self._receive()

    def _receive(self) -> Any:
        assert self._process.stdout is not None
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            raise SystemExit(f"the process for {self._library} exited before replying") from None

    def time_case(self, case: Case, solver: str, best_seconds: float, budget_seconds: float) -> Result:
        assert self._process.stdin is not None
        pickle.dump((case, solver, best_seconds, budget_seconds), self._process.stdin)
        self._process.stdin.flush()
        result: Result = self._receive()
        return result

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()


def _wait_until_idle() -> None:
    """After a threaded call the BLAS's workers spin for a tenth of a second, on cores that the next timing needs."""
    for _ in range(100):
        start_seconds = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start_seconds < 0.002:
            return


class WorkerPool:
    """Times cases whose matrices are kept in one directory, repeating each call for `budget_seconds`."""

    def __init__(self, directory: Path, budget_seconds: float, count_allocations: bool) -> None:
        self.directory = directory
        self._budget_seconds = budget_seconds
        self._libpca_variant = "libpca-counted" if count_allocations else "libpca"
        self._workers: dict[str, _Worker] = {}

    def _get_worker(self, library: str) -> _Worker:
        if library not in self._workers:
            self._workers[library] = _Worker(library, self.directory)
        return self._workers[library]

    def _cache_inputs(self, case: Case) -> None:
        datasets.cache_matrix(case.matrix, self.directory)
        if case.is_fit and case.validation == "all":
            reference.cache_reference(case, self.directory)
        _wait_until_idle()

    def get_descriptions(self) -> dict[str, str]:
        """Returns the version and BLAS kernel of each library used so far."""
        return {library: worker.description for library, worker in self._workers.items()}

    def time_libpca(self, case: Case, best_seconds: float = math.inf) -> Result:
        """Times libpca on `case`. Its first call times out if it takes much longer than `best_seconds`."""
        self._cache_inputs(case)
        return self._get_worker(self._libpca_variant).time_case(case, case.backend, best_seconds, self._budget_seconds)

    def time_baseline(self, case: Case, solver: str, best_seconds: float = math.inf) -> Result:
        """Times one baseline solver on `case`, with the timeout of `time_libpca`."""
        case = case.make_baseline_case()
        self._cache_inputs(case)
        return self._get_worker(solver.split()[0]).time_case(case, solver, best_seconds, self._budget_seconds)

    def time_baselines(self, case: Case, skipped_solvers: Collection[str] = ()) -> list[Result]:
        """Times every baseline solver that supports `case`."""
        results: list[Result] = []
        for solver in baseline_runner.list_solvers(case.make_baseline_case()):
            if solver not in skipped_solvers:
                results.append(self.time_baseline(case, solver, find_fastest_baseline(case, results).seconds))
        return results

    def delete_matrices(self) -> None:
        """Empties the directory, which must be temporary."""
        for path in self.directory.iterdir():
            path.unlink()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


def find_fastest_baseline(case: Case, results: list[Result]) -> Result:
    """Returns the fastest result within the case's tolerance."""
    eligible = [result for result in results if not result.failure and result.error <= case.baseline_tolerance]
    return min(eligible, key=lambda result: result.seconds, default=Result("none", failure="no accurate baseline"))


@contextlib.contextmanager
def open_worker_pool(
    budget_seconds: float, *, is_temporary: bool = False, count_allocations: bool = False
) -> Iterator[WorkerPool]:
    """Yields a pool whose matrices are cached, or deleted afterwards if `is_temporary`."""
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        directory = CACHE_DIRECTORY / "data"
        if is_temporary:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY)))
        yield stack.enter_context(contextlib.closing(WorkerPool(directory, budget_seconds, count_allocations)))
