"""Builds libpca's timed calls."""

import ctypes
import functools
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import datasets
import libpca
import r_runner
import reference
from cases import BUILD_DIRECTORY, CPU_COUNT, MIB, TRAINING_ROW_COUNT, Case, Result, TimedCall, make_repeater
from libpca._abi import ErrorStruct, ModelHandle, lib
from libpca._errors import call
from libpca._input import describe_input, describe_output

_TIMER = ctypes.CDLL(str(BUILD_DIRECTORY / "timer.so"))
_INTEGER, _HANDLE, _VIEW = ctypes.c_int64, ctypes.c_void_p, ctypes.c_char_p
_MODEL, _ERROR = ctypes.POINTER(ModelHandle), ctypes.POINTER(ErrorStruct)
_TIMER.repeat_fit.argtypes = _INTEGER, _HANDLE, _VIEW, _MODEL, _ERROR
_TIMER.repeat_stream.argtypes = _INTEGER, _HANDLE, _VIEW, _INTEGER, _MODEL, _ERROR
_TIMER.repeat_source.argtypes = _TIMER.repeat_stream.argtypes
_TIMER.repeat_transform.argtypes = _INTEGER, _HANDLE, _VIEW, _ERROR


def describe_library() -> str:
    """Describes the build, and the BLAS that it has bound to in this process."""
    blas = "not OpenBLAS"
    if hasattr(lib, "openblas_get_config"):
        lib.openblas_get_config.restype = lib.openblas_get_corename.restype = ctypes.c_char_p
        blas = f"openblas {lib.openblas_get_config().split()[1].decode()} ({lib.openblas_get_corename().decode()})"
    return f"{libpca.version()}, {blas}; {libpca.build_info()}"


def _make_options(case: Case) -> libpca.Options:
    missing = "mean" if case.matrix.missing_fraction else "error"
    return libpca.Options(case.components, backend=case.backend, scale=case.scale, whiten=case.whiten, missing=missing)


def _make_estimator(case: Case) -> "libpca.PCA":
    return libpca.PCA(case.components, backend=case.backend, scale=case.scale, whiten=case.whiten)


def _count_bytes(x: Any) -> int:
    return int(x.data.nbytes + x.indices.nbytes + x.indptr.nbytes if hasattr(x, "indptr") else x.nbytes)


def _split_rows(case: Case) -> list[slice]:
    row_count = case.matrix.n // case.partition_count
    return [slice(index * row_count, (index + 1) * row_count) for index in range(case.partition_count)]


def _make_partitioned_fit(case: Case, x: Any) -> Callable[[], None]:
    options, weights = _make_options(case), datasets.generate_weights(case.matrix) if case.weighted else None
    views = [describe_input(x[rows], None if weights is None else weights[rows]) for rows in _split_rows(case)]

    def run() -> None:
        handle = ModelHandle()
        for view in views:
            call(_TIMER.repeat_fit, 1, options._get_handle(), view[0], handle)

    return run


def _make_partitioned_transform(case: Case, x: Any) -> Callable[[], None]:
    model = libpca.fit(x[:TRAINING_ROW_COUNT], _make_options(case))
    scores = model.transform(x)
    pairs = [(describe_input(x[rows]), describe_output(scores[rows]), scores) for rows in _split_rows(case)]

    def run() -> None:
        for view, output_descriptor, _borrowed in pairs:
            call(lib.pca_transform, model._handle, view[0], output_descriptor)

    return run


def _make_fit_runner(case: Case, x: Any) -> Callable[[int], libpca.Model]:
    options, weights = _make_options(case), datasets.generate_weights(case.matrix) if case.weighted else None
    view = describe_input(x, weights)

    def run_from_c(repeat_count: int) -> libpca.Model:
        handle = ModelHandle()
        if case.operation == "stream":
            call(_TIMER.repeat_stream, repeat_count, options._get_handle(), view[0], case.batch_rows, handle)
        elif case.block_count:
            call(_TIMER.repeat_source, repeat_count, options._get_handle(), view[0], case.block_count, handle)
        else:
            call(_TIMER.repeat_fit, repeat_count, options._get_handle(), view[0], handle)
        return libpca.Model(handle)

    def fit_in_batches() -> libpca.Model:
        stream = libpca.Stream(case.matrix.d, options)
        for row in range(0, case.matrix.n, case.batch_rows):
            stream.add(x[row : row + case.batch_rows])
        return stream.fit()

    if case.interface == "c":
        return run_from_c
    if case.interface == "estimator":
        estimator = _make_estimator(case)
        return make_repeater(lambda: estimator.fit(x, sample_weight=weights).model_)
    if case.interface == "frame":
        import pandas as pd

        names = [f"x{index}" for index in range(case.matrix.d)]
        estimator, frame = _make_estimator(case), pd.DataFrame(x, columns=names, copy=False)
        return make_repeater(lambda: estimator.fit(frame, sample_weight=weights).model_)
    fit_matrix = functools.partial(libpca.fit, x, options, weights=weights)
    return make_repeater(fit_in_batches if case.operation == "stream" else fit_matrix)


def _make_timed_fit(case: Case, x: Any, directory: Path) -> TimedCall:
    n, d = case.matrix.n, case.matrix.d

    def evaluate(model: libpca.Model, result: Result) -> None:
        result.solver, k = model.backend, len(model.explained_variance)
        cost = libpca.estimate_cost(x, _make_options(case))
        result.estimated_bytes = cost.bytes
        is_krylov = model.backend == "krylov"
        nominal_flops = n * d * min(n, d) * (2 if model.backend == "svd" else 1)
        result.flops = cost.flops if is_krylov or case.matrix.is_sparse else nominal_flops
        result.traffic_bytes = _count_bytes(x)
        result.peak_bytes -= 8 * (k + 3) * d
        max_element_count = 10 * (k + 16) * (n + d) if is_krylov else 8 * min(n, d) ** 2
        result.max_bytes = (16 + 2 * CPU_COUNT) * MIB + 8 * max_element_count
        reference.evaluate_fit(case, x, model.explained_variance, model.components, directory, result)

    return TimedCall(_make_fit_runner(case, x), evaluate)


def _make_timed_program(case: Case, x: Any, directory: Path) -> TimedCall:
    model_path = directory / "model.pca"
    arguments = [f"--variance={case.fraction}" if case.fraction else f"--components={case.k}", f"--model={model_path}"]
    arguments += ["--scale"] * case.scale + ["--missing=mean"] * (case.matrix.missing_fraction > 0)
    command = [BUILD_DIRECTORY.parent / "src/cli/pca", "fit", datasets.get_path(case.matrix, directory), *arguments]

    def evaluate(_: object, result: Result) -> None:
        model = libpca.Model.load(model_path)
        reference.evaluate_fit(case, x, model.explained_variance, model.components, directory, result)

    return TimedCall(make_repeater(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)), evaluate)


def _make_timed_transform(case: Case, x: Any) -> TimedCall:
    estimator = _make_estimator(case).fit(x[:TRAINING_ROW_COUNT]) if case.interface == "estimator" else None
    model = estimator.model_ if estimator else libpca.fit(x[:TRAINING_ROW_COUNT], _make_options(case))
    inputs = model.transform(x) if case.operation == "inverse" else x[:1] if case.operation == "row" else x
    method_names = {"inverse": "inverse_transform", "likelihood": "log_likelihood", "distances": "distances"}
    method = getattr(estimator or model, method_names.get(case.operation, "transform"))
    run_from_python = functools.partial(method, inputs)
    view = describe_input(inputs)

    def run_from_c(repeat_count: int) -> None:
        call(_TIMER.repeat_transform, repeat_count, model._handle, view[0])

    def evaluate(output: Any, result: Result) -> None:
        if output is None:
            output = run_from_python()
        elif case.operation == "distances":
            output = np.column_stack(output)
        parameters = reference.ModelParameters(
            model.mean, model.components, model.explained_variance, model.noise_variance, model.scale
        )
        result.error = reference.compute_output_error(case, inputs, output, parameters)
        result.bound_ratio = result.error / reference.get_tolerances(case)[0]
        result.solver = "-"
        result.flops = 2.0 * case.k * (output.size if case.operation == "inverse" else inputs.size)
        result.traffic_bytes = _count_bytes(inputs) + output.nbytes
        result.peak_bytes -= output.nbytes

    return TimedCall(run_from_c if case.interface == "c" else make_repeater(run_from_python), evaluate)


def make_timed_call(case: Case, x: Any, directory: Path) -> TimedCall:
    """Prepares the call of libpca for `case`."""
    if case.interface == "r":
        return r_runner.make_timed_call(case, "fit_pca", x, directory)
    if case.interface == "cli":
        return _make_timed_program(case, x, directory)
    if case.partition_count:
        make_call = _make_partitioned_fit if case.is_fit else _make_partitioned_transform
        return TimedCall(make_repeater(make_call(case, x)), lambda *_: None)
    return _make_timed_fit(case, x, directory) if case.is_fit else _make_timed_transform(case, x)
