"""Converts an estimator's argument X under scikit-learn's rules for shapes, types and feature names."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from ._arguments import check_unmasked
from ._feature_names import check_feature_names, join_labels
from ._frames import is_frame
from ._input import Labels, convert_matrix


def _convert_values(X: Any, min_rows: int) -> tuple[Any, Labels]:
    """The matrix, and its labels if they are strings.

    The library finds NaN in its own pass, so scikit-learn sees only what it must convert or has a message for.
    """
    try:
        matrix, labels = convert_matrix(X)
    except ValueError:
        if not isinstance(X, np.ndarray | list | tuple):
            raise
        check_unmasked("X", X)
        matrix, labels = convert_matrix(check_array(X, dtype=np.float64, ensure_all_finite=False))
    if matrix.shape[0] < min_rows or matrix.shape[1] == 0:
        check_array(np.broadcast_to(0.0, matrix.shape), ensure_min_samples=min_rows, ensure_all_finite=False)
    if labels is None or join_labels(labels) is not None:
        return matrix, labels
    if any(isinstance(label, str) for label in labels):
        type_names = sorted({type(label).__name__ for label in labels})
        raise TypeError(f"the column labels of X have the types {type_names}, but all or none must be strings")
    return matrix, None


def convert_first_input(X: Any, min_rows: int) -> tuple[Any, Labels, dict[str, Any]]:
    """The matrix of a fit, its feature names, and the estimator's attributes that describe it."""
    matrix, labels = _convert_values(X, min_rows)
    names = {} if labels is None else {"feature_names_in_": np.array(labels, object)}
    return matrix, labels, {"n_features_in_": matrix.shape[1], **names}


def convert_later_input(estimator: Any, X: Any) -> Any:
    """The matrix of a call on a fitted `estimator`, which must have the columns of the fit."""
    matrix, labels = _convert_values(X, min_rows=1)
    names = estimator.__dict__.get("feature_names_in_")
    has_same_names = labels is None if names is None else labels == np.asarray(names).tolist()
    if not has_same_names or matrix.shape[1] != estimator.__dict__.get("n_features_in_"):
        if labels is None or is_frame(X):
            # It warns or raises, with the messages of every other estimator.
            validate_data(estimator, X if is_frame(X) else matrix, reset=False, skip_check_array=True)
        else:
            check_feature_names(names, labels)
    return matrix
