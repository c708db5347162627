"""The benchmark's workloads, and their target speedups."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cases import Case
from datasets import MatrixSpec


class Workload(NamedTuple):
    case: Case
    target_speedup: float | None
    """The minimum ratio of the baseline's time to libpca's."""
    baseline_case: Case | None = None
    """The case that the baselines run, if it differs from `case`."""
    libpca_baseline_case: Case | None = None
    """If set, the baseline is libpca on this case, instead of the other libraries."""
    avx2_target_speedup: float | None = None
    """If set, the target on a processor without AVX-512."""

    def get_target(self) -> float | None:
        has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text() and os.environ.get("PCA_ISA") != "avx2"
        return self.target_speedup if has_avx512 else self.avx2_target_speedup or self.target_speedup


_tiny = Case(MatrixSpec(150, 4), 2, interface="c")
_narrow = Case(MatrixSpec(2_000_000, 16), 4)
_tall = Case(MatrixSpec(200_000, 128), 16)
_fashion32 = Case(MatrixSpec(60_000, 784, "float32", "fashion"), 50)
_fashion64 = Case(MatrixSpec(60_000, 784, "float64", "fashion"), 50)
_embed = Case(MatrixSpec(100_000, 768, "float32"), 128)
_half = Case(MatrixSpec(100_000, 768, "float16"), 128)
_wide = Case(MatrixSpec(500, 50_000), 20)
_sparse = Case(MatrixSpec(50_000, 10_000, "float32", "counts"), 20)
_large_stream = Case(MatrixSpec(100_000, 768, "float32", "power", rate=0.5), 128)
_stream = replace(_tall, operation="stream", interface="c")
_transform = replace(_tall, operation="transform")

# The reported mean speedup is the geometric mean over these.
FIT_WORKLOADS = {
    "tiny": Workload(_tiny, 20),
    "small": Workload(Case(MatrixSpec(2000, 64), 10), 2),
    "narrow": Workload(_narrow, 4),
    "tall": Workload(_tall, 2.5),
    "allk": Workload(Case(MatrixSpec(50_000, 200), 200), 2),
    "fashion64": Workload(_fashion64, 2),
    "fashion32": Workload(_fashion32, 2),
    "embed": Workload(_embed, 2),
    "wide": Workload(_wide, 4),
    "square": Workload(Case(MatrixSpec(10_000, 4000, "float32"), 20), 3),
    "mid": Workload(Case(MatrixSpec(5000, 2000), 100), 2),
    "sparse": Workload(_sparse, 4),
    "fraction": Workload(replace(_fashion32, k=784, fraction=0.95), 3, avx2_target_speedup=2),
    "fashion_all": Workload(replace(_fashion64, k=784), 2.5, avx2_target_speedup=2),
    "all_large": Workload(Case(MatrixSpec(20_000, 2048, "float64", "power", rate=0.5), 2048), 3, avx2_target_speedup=2),
    "large_k": Workload(Case(MatrixSpec(30_000, 4096, "float32", "power", rate=0.5), 1024), 4),
    "steep": Workload(Case(MatrixSpec(20_000, 1000, "float64", "power", rate=2), 1000, baseline_tolerance=math.inf), 1),
    "stream": Workload(replace(_large_stream, operation="stream", batch_rows=5000), 1, baseline_case=_large_stream),
    "genotypes": Workload(
        Case(MatrixSpec(2500, 100_000, "int8", "genotypes"), 10, scale=True), 4, avx2_target_speedup=2
    ),
    "sparse50": Workload(Case(MatrixSpec(50_000, 10_000, "float64", "counts", "columns"), 50), 6),
}
TARGET_MEAN_SPEEDUP = 3

WORKLOADS = FIT_WORKLOADS | {
    "fashion8": Workload(Case(MatrixSpec(60_000, 784, "uint8", "fashion"), 50), 3, baseline_case=_fashion32),
    "half": Workload(_half, 3),
    "half-f32": Workload(_half, 1, libpca_baseline_case=_embed),
    "svd-tall": Workload(replace(_tall, backend="svd"), 2),
    "svd-narrow": Workload(replace(_narrow, backend="svd"), 3),
    "incremental": Workload(replace(_stream, interface="python", baseline_tolerance=math.inf), 10),
    "transform-narrow": Workload(replace(_narrow, operation="transform"), 2),
    "transform-tall": Workload(_transform, 2),
    "transform-embed": Workload(replace(_embed, operation="transform"), 1.3),
    "transform-sparse": Workload(replace(_sparse, operation="transform"), 2),
    "transform-row": Workload(replace(_tall, operation="row", interface="c"), 20),
    "inverse": Workload(replace(_tall, operation="inverse"), 1.5),
    "likelihood": Workload(replace(_tall, operation="likelihood"), 3),
    "stream-rows": Workload(replace(_stream, batch_rows=1), 1 / 3, libpca_baseline_case=_stream),
    "distances": Workload(replace(_tall, operation="distances"), 1 / 2.5, libpca_baseline_case=_transform),
    "weighted": Workload(replace(_tall, weighted=True), 1 / 1.15, libpca_baseline_case=_tall),
    "integer": Workload(replace(_tall, matrix=MatrixSpec(200_000, 128, "int32")), 1 / 1.15, libpca_baseline_case=_tall),
    "source-tall": Workload(replace(_tall, interface="c", block_count=32), 1 / 1.3, libpca_baseline_case=_tall),
    "source-wide": Workload(replace(_wide, interface="c", block_count=32), 1 / 1.3, libpca_baseline_case=_wide),
    "source-sparse": Workload(replace(_sparse, interface="c", block_count=32), 1 / 1.3, libpca_baseline_case=_sparse),
    "python-tiny": Workload(replace(_tiny, interface="python"), None),
    "python-row": Workload(replace(_tall, operation="row"), 5),
    "estimator-tiny": Workload(replace(_tiny, interface="estimator"), None),
    "estimator-row": Workload(replace(_tall, operation="row", interface="estimator"), 5),
    **{
        f"{interface}-{name}": Workload(
            replace(case, interface=interface), 1 / 1.05, libpca_baseline_case=replace(case, interface="c")
        )
        for interface in ("estimator", "frame")
        for name, case in (("tall", _tall), ("wide", _wide))
    },
}
