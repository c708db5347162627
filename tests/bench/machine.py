"""Measures the peak arithmetic rate and memory bandwidth of this machine."""

import ctypes
import os
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cases import BUILD_DIRECTORY, CPU_COUNT, MIB, Case, Result


class Machine(NamedTuple):
    name: str
    flops: float
    """The f64 peak of all cores; f32 has twice as much."""
    bandwidth: float
    """The bytes that all cores read from memory in a second."""

    def __str__(self) -> str:
        return f"{self.name}: {self.flops / 1e9:.0f} GFLOP/s in f64, reads {self.bandwidth / 1e9:.0f} GB/s"

    def format_utilization(self, case: Case, result: Result) -> str:
        """Formats the larger fraction of either peak. 16-bit arithmetic or the cache can take it above 100%."""
        if result.failure:
            return "-"
        peak = self.flops * (2 if case.matrix.has_f32_bounds else 1)
        seconds, limit = max((result.flops / peak, "FMA"), (result.traffic_bytes / self.bandwidth, "mem"))
        return f"{seconds / result.seconds:.0%} {limit}"


def _measure_peak_rate(work: Callable[[int], float]) -> float:
    """Runs `work` on every core concurrently; ctypes releases the GIL."""
    rates, cores = [], sorted(os.sched_getaffinity(0))

    def run_pinned(core_index: int) -> float:
        os.sched_setaffinity(0, [cores[core_index]])
        return work(core_index)

    with ThreadPoolExecutor(CPU_COUNT) as pool:
        for _ in range(25):
            start = time.perf_counter()
            rates.append(sum(pool.map(run_pinned, range(CPU_COUNT))) / (time.perf_counter() - start))
    return max(rates)


def measure_peaks() -> Machine:
    timer = ctypes.CDLL(str(BUILD_DIRECTORY / "timer.so"))
    timer.multiply_and_add.restype = timer.read_memory.restype = ctypes.c_double
    timer.multiply_and_add.argtypes = (ctypes.c_int64,)
    timer.read_memory.argtypes = ctypes.c_void_p, ctypes.c_int64
    memory = np.ones((CPU_COUNT, 1024 * MIB // 8 // CPU_COUNT))
    flops = _measure_peak_rate(lambda _: timer.multiply_and_add(10_000_000))
    bandwidth = _measure_peak_rate(lambda core: timer.read_memory(memory[core].ctypes.data, memory[core].nbytes))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return Machine(f"{CPU_COUNT} cores of {model[1] if model else platform.machine()}", flops, bandwidth)
