"""Builds the timed calls that run in an R process: libpca's package, and RSpectra."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np

import reference
from cases import Case, Result, TimedCall


def describe_package(name: str) -> str:
    """Returns the version of the R package `name`."""
    command = ["Rscript", "-e", f'cat("{name}", format(packageVersion("{name}")))']
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _write_matrix(x: Any, path: Path) -> None:
    with path.open("wb") as file:
        if hasattr(x, "tocsc"):
            x = x.tocsc()
            for array in (x.indptr.astype(np.int32), x.indices.astype(np.int32), x.data):
                array.tofile(file)
        else:
            x.T.tofile(file)


def make_timed_call(case: Case, function: str, x: Any, directory: Path) -> TimedCall:
    """Starts a process that fits the f64 matrix `x` with `function` on request, until its standard input closes."""
    path, matrix = directory / "r-exchange.bin", case.matrix
    _write_matrix(x, path)
    arguments = [function, path, matrix.n, matrix.d, case.k, int(matrix.is_sparse), int(case.scale)]
    command = ["Rscript", str(Path(__file__).with_name("r_worker.R")), *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send_request(repeat_count: int) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        print(repeat_count, file=process.stdin, flush=True)
        if not process.stdout.readline():
            raise RuntimeError(f"{function} failed in R")

    def evaluate(_: object, result: Result) -> None:
        process.communicate()
        values = np.fromfile(path)
        path.unlink()
        variances, components = values[: case.k], values[case.k :].reshape(case.k, matrix.d)
        if function == "fit_pca":
            reference.evaluate_fit(case, x, variances, components, directory, result)
        else:
            result.error = reference.compute_variance_error(case, variances, directory)

    send_request(0)
    return TimedCall(send_request, evaluate)
