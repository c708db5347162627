"""The functions that create a model."""

from ctypes import byref, c_double, c_int32, c_int64
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._abi import ModelHandle, decode_string, lib
from ._arguments import check_integer, check_real
from ._callbacks import CallbackContext
from ._errors import call
from ._input import (
    Doubles,
    Labels,
    Matrix,
    convert_matrix,
    convert_vector,
    describe_input,
    describe_shape,
    describe_source,
    get_address,
    load_matrix,
)
from ._model import Model
from ._options import DEFAULTS, Options
from ._source import Source

# A fit of fewer elements ends before Ctrl-C could matter, and a callback would slow it measurably.
_MIN_INTERRUPTIBLE_ELEMENTS = 250_000


class Cost(NamedTuple):
    """The first plan of a fit."""

    backend: str
    flops: float
    bytes: int
    """The peak allocation, the model included."""


def fit_matrix(matrix: Any, labels: Labels, options: Options, weights: ArrayLike | None) -> Model:
    """`fit` of the results of `convert_matrix`."""
    handle = ModelHandle()
    if type(matrix) is Source:
        context = CallbackContext(options)
        struct, _owners = describe_source(matrix, context, weights)
        context.call(lib.pca_fit_source, context.create_options_handle(), struct, handle)
    else:
        struct, _owners = describe_input(matrix, weights)
        row_count, column_count = matrix.shape
        # A small fit first runs with no callback and no pca_error. If it fails, it is repeated with both.
        is_small = row_count * column_count < _MIN_INTERRUPTIBLE_ELEMENTS and not options._needs_callback
        if not is_small or lib.pca_fit(options._get_handle(), struct, byref(handle), None):
            context = CallbackContext(options)
            context.call(lib.pca_fit, context.create_options_handle(), struct, byref(handle))
    return Model(handle, options.threads, labels)


def fit(x: Matrix, options: Options = DEFAULTS, *, weights: ArrayLike | None = None) -> Model:
    """Fits a model to the n x d matrix `x`. A weight of 2 is equivalent to repeating the row."""
    matrix, labels = convert_matrix(x)
    return fit_matrix(matrix, labels, options, weights)


def estimate_cost(x: Matrix, options: Options = DEFAULTS) -> Cost:
    """The first plan of `fit`, from the matrix's sizes, type and format alone, as if it were in memory."""
    struct, _owners = describe_shape(convert_matrix(x)[0])
    backend, flops, byte_count = c_int32(), c_double(), c_int64()
    call(lib.pca_estimate_cost, options._get_handle(), struct, backend, flops, byte_count)
    return Cost(decode_string(lib.pca_backend_name(backend)), flops.value, byte_count.value)


def cross_validate(
    x: Matrix, max_components: int, options: Options = DEFAULTS, *, folds: int = 5, weights: ArrayLike | None = None
) -> Doubles:
    """The mean squared prediction errors of 0 to `max_components` components. Row i is in fold i mod `folds`."""
    max_components, folds = check_integer("max_components", max_components), check_integer("folds", folds, bits=32)
    matrix, _labels = load_matrix(x)
    struct, _owners = describe_input(matrix, weights)
    errors = np.empty(min(max(max_components, 0), matrix.shape[1]) + 1)  # The library rejects a count beyond that.
    context = CallbackContext(options)
    handle = context.create_options_handle()
    context.call(lib.pca_cross_validate_components, handle, struct, max_components, folds, get_address(errors))
    return errors


def fit_covariance(
    covariance: Matrix, n_samples: int, options: Options = DEFAULTS, *, mean: ArrayLike | None = None
) -> Model:
    """Fits a model to the whole d x d covariance or correlation matrix of `n_samples` rows."""
    matrix, labels = load_matrix(covariance)
    struct, _owners = describe_input(matrix)
    means = convert_vector("mean", mean, matrix.shape[1])
    n_samples = check_integer("n_samples", n_samples)
    handle, context = ModelHandle(), CallbackContext(options)
    context.call(lib.pca_fit_covariance, context.create_options_handle(), struct, get_address(means), n_samples, handle)
    return Model(handle, options.threads, labels)


def from_parts(
    components: Matrix,
    explained_variance: ArrayLike,
    total_variance: float,
    n_samples: int,
    options: Options = DEFAULTS,
    *,
    mean: ArrayLike | None = None,
    scale: ArrayLike | None = None,
) -> Model:
    """Imports a model that was trained elsewhere: k x d orthonormal components, and their variances, largest first."""
    matrix, labels = load_matrix(components)
    struct, _owners = describe_input(matrix)
    component_count, feature_count = matrix.shape
    variances = convert_vector("explained_variance", explained_variance, component_count)
    means, scales = convert_vector("mean", mean, feature_count), convert_vector("scale", scale, feature_count)
    total_variance, n_samples = check_real("total_variance", total_variance), check_integer("n_samples", n_samples)
    handle = ModelHandle()
    arguments = get_address(variances), total_variance, get_address(means), get_address(scales), n_samples
    call(lib.pca_model_from_parts, options._get_handle(), struct, *arguments, handle)
    return Model(handle, options.threads, labels)
