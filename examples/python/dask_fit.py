"""Fits a Dask array: each worker summarizes its own chunks, and the summaries are merged in a tree.

The size of a summary depends only on the number of columns.
"""

import math

import dask.array
import numpy as np
from dask.delayed import delayed
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import libpca


def summarize_block(block: NDArray[np.float64]) -> bytes:
    # Dask already runs a task on each core.
    stream = libpca.Stream(block.shape[1], libpca.Options(threads=1))
    stream.add(block)
    return stream.to_bytes()


def merge_summaries(first: bytes, *others: bytes) -> bytes:
    stream = libpca.Stream.from_bytes(first)
    for other in others:
        stream.merge(libpca.Stream.from_bytes(other))
    return stream.to_bytes()


def fit_array(array: dask.array.Array, options: libpca.Options) -> libpca.Model:
    """Fits the rows of an n x d array with any chunks, on Dask's current scheduler."""
    if not isinstance(array, dask.array.Array):
        raise TypeError(f"array is a {type(array).__name__}, but must be a Dask array")
    if array.ndim != 2:
        raise ValueError(f"array has shape {array.shape}, but must have 2 dimensions")
    # A summary needs whole rows. Dask can resize chunks along the rows only if it knows their lengths.
    row_chunks = None if math.isnan(array.shape[0]) or array.numblocks[1] == 1 else "auto"
    blocks = array.rechunk({0: row_chunks, 1: -1}).to_delayed()[:, 0]
    summaries = [delayed(summarize_block)(block) for block in blocks]
    while len(summaries) > 1:
        summaries = [delayed(merge_summaries)(*summaries[i : i + 2]) for i in range(0, len(summaries), 2)]
    return libpca.Stream.from_bytes(summaries[0].compute()).fit(options)


def create_local_cluster() -> LocalCluster:
    """Two worker processes that listen only on the loopback interface."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard the scheduler serves health checks, by default on a fixed port that may be in use.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def main() -> None:
    # Random values in place of a stored array. The columns have standard deviations 20, 19, ... 1.
    array = dask.array.random.default_rng(0).normal(size=(350_000, 20), chunks=(50_000, 20)) * np.arange(20, 0, -1)
    with create_local_cluster() as cluster, Client(cluster):
        model = fit_array(array, libpca.Options(3))
    print(f"{model.n_samples} rows; the first deviations are", np.sqrt(model.explained_variance).round(2))


if __name__ == "__main__":
    main()
