"""Generates the benchmark's matrices, and caches them on disk so that every library is timed on the same bytes."""

import contextlib
import dataclasses
import gzip
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

FASHION_PATH = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
POPULATION_COUNT = 12
_BLOCK_ELEMENT_COUNT = 4_000_000


@dataclasses.dataclass(frozen=True)
class MatrixSpec:
    """The parameters from which a matrix is generated."""

    n: int
    d: int
    dtype: str = "float64"
    distribution: str = "steep"
    """One of steep (factors and noise), flat (noise), deficient (factors), power, genotypes, fashion and counts
    (sparse)."""
    layout: str = "rows"
    """One of rows, columns and strided; for counts, columns is CSC and the others are CSR."""
    seed: int = 0
    rate: float = 1.0
    """Multiplies the rates of the counts; under power, standard deviation i is i ** -rate."""
    missing_fraction: float = 0.0
    """The probability that an element of a dense floating-point matrix is NaN."""

    @property
    def is_sparse(self) -> bool:
        return self.distribution == "counts"

    @property
    def has_f32_bounds(self) -> bool:
        return self.dtype in ("float32", "float16")

    @property
    def key(self) -> str:
        """Identifies the values, independently of their layout."""
        missing = f"-missing{self.missing_fraction}" if self.missing_fraction else ""
        return f"{self.distribution}-{self.n}x{self.d}-{self.dtype}-{self.seed}-{self.rate}{missing}"


@contextlib.contextmanager
def open_atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a temporary file that replaces `path` when the block ends without an exception."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        with temporary_path.open("wb") as file:
            yield file
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _generate_synthetic(spec: MatrixSpec, rng: np.random.Generator) -> NDArray[Any]:
    rank = {"steep": min(400, spec.d), "flat": 0, "deficient": max(1, min(400, spec.n, spec.d) // 2)}[spec.distribution]
    gaussian = rng.standard_normal((rank, spec.d))
    directions = np.linalg.inv(np.linalg.cholesky(gaussian @ gaussian.T)) @ gaussian
    loadings = directions * (30 / np.sqrt(np.arange(1, rank + 1)))[:, None]
    means = rng.uniform(-3, 3, spec.d)
    x = np.empty((spec.n, spec.d), spec.dtype)
    block_rows = max(1, _BLOCK_ELEMENT_COUNT // spec.d)
    for start in range(0, spec.n, block_rows):
        rows = min(block_rows, spec.n - start)
        block = rng.standard_normal((rows, rank)) @ loadings + means
        if spec.distribution != "deficient":
            block += rng.normal(0, 0.5, block.shape)
        if x.dtype.kind != "f":
            limits = np.iinfo(x.dtype)
            block = np.clip(np.rint(4 * block + (128 if limits.min == 0 else 0)), limits.min, limits.max)
        x[start : start + rows] = block
    return x


def _generate_power_law(spec: MatrixSpec, rng: np.random.Generator) -> NDArray[Any]:
    rank = min(spec.n, spec.d)
    directions = np.linalg.qr(rng.standard_normal((spec.d, rank)))[0].T
    loadings = directions * (np.arange(1.0, rank + 1) ** -spec.rate)[:, None]
    return (rng.standard_normal((spec.n, rank)) @ loadings).astype(spec.dtype, copy=False)


def draw_genotypes(rng: np.random.Generator, variant_count: int, sample_count: int) -> NDArray[np.int8]:
    """Returns a row of dosages for each variant, from the Balding-Nichols model with Fst from 0.005 to 0.05."""
    concentrations = 1 / np.linspace(0.005, 0.05, POPULATION_COUNT) - 1
    ancestral = rng.uniform(0.05, 0.95, (variant_count, 1))
    frequencies = rng.beta(ancestral * concentrations, (1 - ancestral) * concentrations)
    frequencies = frequencies[:, np.arange(sample_count) % POPULATION_COUNT]
    dosages: NDArray[np.int8] = (rng.random((2, *frequencies.shape), np.float32) < frequencies).sum(0, dtype=np.int8)
    return dosages


def _generate_genotypes(spec: MatrixSpec, rng: np.random.Generator) -> NDArray[Any]:
    x = np.empty((spec.n, spec.d), spec.dtype)
    for columns in np.array_split(x, -(-spec.n * spec.d // _BLOCK_ELEMENT_COUNT), axis=1):
        columns[:] = draw_genotypes(rng, columns.shape[1], spec.n).T
    return x


def _load_fashion(spec: MatrixSpec) -> NDArray[Any]:
    """Returns the training images of Fashion-MNIST, by Zalando Research (MIT license)."""
    if not FASHION_PATH.exists():
        raise SystemExit(f"{FASHION_PATH} is missing: install Debian's dataset-fashion-mnist")
    pixels = np.frombuffer(gzip.decompress(FASHION_PATH.read_bytes()), np.uint8, offset=16).reshape(spec.n, spec.d)
    return pixels if spec.dtype == "uint8" else np.divide(pixels, 255, dtype=spec.dtype)


def _generate_counts(spec: MatrixSpec, rng: np.random.Generator) -> Any:
    import scipy.sparse

    rates = spec.rate * rng.lognormal(-4, 1.2, spec.d)
    groups = []
    for group_rows in np.array_split(np.arange(spec.n), 40):
        # Distributing a Poisson total uniformly over the rows gives each element an independent Poisson count.
        totals = rng.poisson(group_rows.size * rates * rng.lognormal(0, 0.8, spec.d))
        cols = np.repeat(np.arange(spec.d, dtype=np.int32), totals)
        rows = rng.integers(group_rows.size, size=cols.size, dtype=np.int32)
        counts = scipy.sparse.csr_array((np.ones(cols.size, spec.dtype), (rows, cols)), shape=(group_rows.size, spec.d))
        groups.append(counts.log1p())
    return scipy.sparse.vstack(groups, format="csr")


def _generate_matrix(spec: MatrixSpec) -> Any:
    rng = np.random.default_rng([spec.seed, spec.n, spec.d])
    if spec.distribution == "fashion":
        return _load_fashion(spec)
    generators = {"counts": _generate_counts, "power": _generate_power_law, "genotypes": _generate_genotypes}
    x = generators.get(spec.distribution, _generate_synthetic)(spec, rng)
    if spec.missing_fraction:
        x[rng.random(x.shape, np.float32) < spec.missing_fraction] = np.nan
    return x


def get_path(spec: MatrixSpec, directory: Path) -> Path:
    """Returns the file in which `cache_matrix` saves the matrix."""
    return directory / f"{spec.key}.{'npz' if spec.is_sparse else 'npy'}"


def cache_matrix(spec: MatrixSpec, directory: Path) -> None:
    """Writes the matrix of `spec` to `directory`, unless it is already there."""
    path = get_path(spec, directory)
    if path.exists():
        return
    with open_atomic_file(path) as file:
        if spec.is_sparse:
            import scipy.sparse

            scipy.sparse.save_npz(file, _generate_matrix(spec), compressed=False)
        else:
            np.save(file, _generate_matrix(spec))


def load_matrix(spec: MatrixSpec, directory: Path) -> Any:
    """Returns the cached matrix, in `spec.layout`."""
    if spec.is_sparse:
        import scipy.sparse

        x = scipy.sparse.load_npz(get_path(spec, directory))
        return x.tocsc() if spec.layout == "columns" else x
    x = np.load(get_path(spec, directory))
    if spec.layout == "strided":
        return np.repeat(x, 2, axis=1)[:, ::2]
    return np.asfortranarray(x) if spec.layout == "columns" else x


def generate_weights(spec: MatrixSpec) -> NDArray[np.float64]:
    """Returns a weight for each row, uniform in [0.5, 1.5)."""
    return np.random.default_rng(spec.seed).uniform(0.5, 1.5, spec.n)
