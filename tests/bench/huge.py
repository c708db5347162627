"""Fits a sparse matrix of a million rows and 200 million stored values."""

from cases import MIB, Case
from datasets import MatrixSpec
from worker_pool import open_worker_pool

# A reference spectrum is too expensive, but each variance is within its residual norm of an exact eigenvalue.
_CASE = Case(MatrixSpec(1_000_000, 30_000, "float32", "counts", rate=0.134), 50, validation="residuals")


def run() -> bool:
    """Returns whether the result was accurate and within its memory bound."""
    with open_worker_pool(0) as pool:
        result = pool.time_libpca(_CASE)
    if not result.failure:
        stored_count = (result.traffic_bytes - 4 * (_CASE.matrix.n + 1)) // 8
        print(f"{_CASE}: {stored_count:,} stored values in {result.traffic_bytes / MIB:,.0f} MiB")
        print(f"{result.duration} by {result.solver}; {result.bound_ratio:.2g} of the residual bound used")
        print(f"peak beyond input and model: {result.peak_bytes / MIB:,.0f} MiB of {result.max_bytes / MIB:,.0f}")
    if result.failure_message:
        print(result.failure_message)
    return not result.failure_message
