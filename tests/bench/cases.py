"""Defines a benchmark case, its result, and the benchmark's directories."""

import dataclasses
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from datasets import MatrixSpec

BUILD_DIRECTORY = Path(os.environ["PCA_BENCH_BUILD"])
CACHE_DIRECTORY = Path(os.environ["PCA_BENCH_CACHE"])
IMAGE_DIRECTORY = Path(__file__).resolve().parents[2] / "docs" / "images"
CPU_COUNT = len(os.sched_getaffinity(0))
MIB = 2**20

# The model that a transform uses is fitted to this many rows: its values do not change the time.
TRAINING_ROW_COUNT = 5000


@dataclasses.dataclass(frozen=True)
class Case:
    """One operation on one matrix."""

    matrix: MatrixSpec
    k: int
    """The number of components; with a `fraction`, min(n, d)."""
    operation: str = "fit"
    """One of fit, stream, transform, row (a transform of one row), inverse, likelihood and distances."""
    interface: str = "python"
    """How libpca is called: from c, through the binding's functions (python), or through its estimator on an
    array (estimator) or on a pandas frame (frame), from r, or as the pca program (cli)."""
    fraction: float = 0.0
    """If set, a fit keeps this fraction of the variance."""
    backend: str = "auto"
    scale: bool = False
    whiten: bool = False
    weighted: bool = False
    batch_rows: int = 2000
    block_count: int = 0
    """If set, a fit from c reads a source of this many blocks, along the longer side."""
    partition_count: int = 0
    """If set, the operation runs on this many equal row ranges in sequence, with a preallocated output."""
    baseline_tolerance: float = 1e-3
    """The relative error that a baseline's variances may have."""
    validation: str = "all"
    """How a fit is validated: all, residuals (if a reference spectrum is too expensive) or nothing."""

    @property
    def components(self) -> int | float:
        return self.fraction or self.k

    @property
    def is_fit(self) -> bool:
        return self.operation in ("fit", "stream")

    def make_baseline_case(self) -> "Case":
        """No baseline accepts weights, so baselines fit the same matrix without them."""
        return dataclasses.replace(self, interface="python", weighted=False, block_count=0)

    def __str__(self) -> str:
        matrix = self.matrix
        flags = [name for name in ("scale", "whiten", "weighted") if getattr(self, name)]
        flags += [f"missing={matrix.missing_fraction}"] * (matrix.missing_fraction > 0)
        flags += [f"blocks={self.block_count}"] * (self.block_count > 0)
        return " ".join(
            [
                self.operation,
                f"{matrix.n}x{matrix.d}",
                matrix.dtype,
                matrix.distribution + f"{matrix.rate:g}" * (matrix.distribution == "power"),
                matrix.layout,
                f"k={self.components}",
                *flags,
            ]
        )


@dataclasses.dataclass
class Result:
    """One solver's best time on one case, and its accuracy and memory use."""

    solver: str
    seconds: float = math.inf
    failure: str = ""
    """The reason that there is no timing, if there is none."""
    error: float = 0.0
    """The largest relative error of a variance, or of an output relative to its largest magnitude."""
    peak_bytes: int = 0
    """The growth of resident memory at its peak in the first call, less the size of the result."""
    # The remaining fields are set only for libpca.
    bound_ratio: float = 0.0
    """The largest ratio of an error to its documented bound."""
    auto_bound_ratio: float = 0.0
    """The same under AUTO's bounds, whichever backend was requested."""
    max_bytes: int = 0
    flops: float = 0.0
    traffic_bytes: int = 0
    """The bytes of the input and the result."""
    estimated_bytes: int = 0
    allocated_bytes: int = 0

    @property
    def duration(self) -> str:
        return format_duration(self.seconds)

    def format_memory(self, separator: str) -> str:
        """Formats the peak memory in MiB, then `separator` and its bound if there is one."""
        bound = f"{separator}{self.max_bytes / MIB:.0f}" if self.max_bytes else ""
        return f"{max(self.peak_bytes, 0) / MIB:.1f}{bound}"

    @property
    def is_accurate(self) -> bool:
        return not self.failure and self.bound_ratio <= 1

    @property
    def failure_message(self) -> str:
        """Why a libpca result is unacceptable; empty if it is acceptable."""
        if self.failure:
            return f"FAILED: {self.failure}"
        if not self.is_accurate:
            return f"INACCURATE: {self.bound_ratio:.3g} times the bound"
        return "OVER MEMORY" if 0 < self.max_bytes < self.peak_bytes else ""


class TimedCall(NamedTuple):
    """A case that is ready to be timed."""

    run: Callable[[int], Any]
    """Makes the call the given number of times, and returns the last output."""
    evaluate: Callable[[Any, Result], None]
    """Sets the result's accuracy and cost fields from an output."""


def make_repeater(call: Callable[[], Any]) -> Callable[[int], Any]:
    """Returns a `TimedCall.run` that repeats `call` from Python."""

    def run(repeat_count: int) -> Any:
        for _ in range(repeat_count - 1):
            call()
        return call()

    return run


def format_duration(seconds: float) -> str:
    """Formats `seconds` with three significant digits and a unit."""
    if not math.isfinite(seconds):
        return "-"
    for unit, unit_seconds in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * unit_seconds:
            return f"{seconds / unit_seconds:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"
