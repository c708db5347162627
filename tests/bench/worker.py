"""worker.py LIBRARY DIRECTORY: times one library on the cases that arrive on standard input.

It only imports the library and loads matrices. Each case runs in a child process, so it inherits no threads or buffers
from another case, and can be terminated on a timeout.
"""

import ctypes
import functools
import os
import pickle
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import datasets
from cases import BUILD_DIRECTORY, CPU_COUNT, Case, Result, TimedCall

# Calls are timed in samples of at least this long, so that the clock's overhead is negligible.
_MIN_SAMPLE_SECONDS = 1e-3
_COLD_START_SECONDS = 0.1
_CONTENTION_TIMEOUT_SECONDS = 1.5


def _read_resident_bytes(field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match is not None
    return 1024 * int(match[1])


def _read_run_queue_seconds() -> float:
    """Returns the total time that this thread has been runnable but waiting for a core."""
    return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9


def _time_call(timed_call: TimedCall, repeat_count: int) -> tuple[float, Any]:
    start = time.perf_counter()
    output = timed_call.run(repeat_count)
    return (time.perf_counter() - start) / repeat_count, output


def _measure_call(
    timed_call: TimedCall, result: Result, best_seconds: float, budget_seconds: float, get_peak_bytes: Callable[[], int]
) -> None:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    initial_bytes = _read_resident_bytes("VmRSS")
    # The timeout is in user time, since page faults can make a first call many times as slow as the next.
    signal.setitimer(signal.ITIMER_VIRTUAL, min(CPU_COUNT * (1.5 * best_seconds + _COLD_START_SECONDS), 1e6))
    min_seconds, output = _time_call(timed_call, 1)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    result.peak_bytes, result.allocated_bytes = _read_resident_bytes("VmHWM") - initial_bytes, get_peak_bytes()

    deadline, sample_count = time.perf_counter() + budget_seconds, 0
    while sample_count < (3 if min_seconds < 0.5 else 1 if min_seconds < 10 else 0) or time.perf_counter() < deadline:
        output = None  # Frees the previous output before the next call allocates one.
        repeat_count, queued_seconds = max(1, int(_MIN_SAMPLE_SECONDS / min_seconds)), _read_run_queue_seconds()
        seconds, output = _time_call(timed_call, repeat_count)
        min_seconds = min(min_seconds, seconds)
        # When two of a BLAS's spinning threads share a core, each call takes several of the scheduler's ticks.
        is_contended = _read_run_queue_seconds() - queued_seconds > seconds * repeat_count / 3
        if not is_contended or time.perf_counter() > deadline + _CONTENTION_TIMEOUT_SECONDS:
            sample_count += 1
        if min_seconds > 1.5 * best_seconds and sample_count >= (1 if min_seconds > 0.05 else 3):
            break
    result.seconds = min_seconds
    timed_call.evaluate(output, result)


def _run_in_child(work: Callable[[Result], None], result: Result) -> Result:
    read_descriptor, write_descriptor = os.pipe()
    if (child_pid := os.fork()) == 0:
        try:
            work(result)
        except Exception as error:
            result = Result(result.solver, failure=f"{type(error).__name__}: {error}")
        finally:
            os.write(write_descriptor, pickle.dumps(result))
            os._exit(0)
    os.close(write_descriptor)
    with os.fdopen(read_descriptor, "rb") as pipe:
        reply = pipe.read()
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
    if exit_code == 0:
        result = pickle.loads(reply)
    else:
        result.failure = "timeout" if exit_code == -signal.SIGVTALRM else f"exited with status {exit_code}"
    return result


class _Library:
    """An imported library, and the matrix that it last used."""

    def __init__(self, name: str, directory: Path) -> None:
        self._directory = directory
        self._load_matrix = functools.lru_cache(maxsize=1)(functools.partial(datasets.load_matrix, directory=directory))
        self._get_peak_bytes: Callable[[], int] = lambda: 0
        if name == "libpca-counted":
            counter = ctypes.CDLL(str(BUILD_DIRECTORY / "allocations.so"), os.RTLD_DEEPBIND)
            counter.get_peak_bytes.restype = ctypes.c_int64
            self._get_peak_bytes = counter.get_peak_bytes
        self._make_timed_call: Callable[[Case, str, Any, Path], TimedCall]
        if name.startswith("libpca"):
            import libpca_runner

            self.description = libpca_runner.describe_library()
            self._make_timed_call = lambda case, _, x, path: libpca_runner.make_timed_call(case, x, path)
        else:
            import baseline_runner

            self.description = baseline_runner.import_library(name)
            self._make_timed_call = baseline_runner.make_timed_call

    def time_case(self, case: Case, solver: str, best_seconds: float, budget_seconds: float) -> Result:
        x = self._load_matrix(case.matrix)

        def work(result: Result) -> None:
            timed_call = self._make_timed_call(case, solver, x, self._directory)
            _measure_call(timed_call, result, best_seconds, budget_seconds, self._get_peak_bytes)

        return _run_in_child(work, Result(solver))


def main() -> None:
    # Replies get a descriptor of their own, in case a library prints.
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    library = _Library(sys.argv[1], Path(sys.argv[2]))
    pickle.dump(library.description, replies)
    while request := pickle.load(sys.stdin.buffer):
        pickle.dump(library.time_case(*request), replies)


if __name__ == "__main__":
    main()
