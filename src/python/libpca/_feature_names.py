"""Stores column labels as a model's feature names, and checks later matrices against them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._abi import ModelHandle, lib
from ._errors import call
from ._input import get_address

_MAX_LISTED_NAMES = 5


def join_labels(labels: Sequence[Any]) -> str | None:
    """The labels separated by NUL characters, or None unless all are strings."""
    try:
        return "\0".join(labels)
    except TypeError:
        return None


def format_labels(labels: Sequence[Any]) -> tuple[str, ...]:
    """The feature names of column labels of any type."""
    return tuple(labels if join_labels(labels) is not None else map(str, labels))


def write_feature_names(handle: ModelHandle, names: tuple[str, ...] | None) -> None:
    """Sets or clears the names of a model."""
    if names is None:
        return call(lib.pca_model_set_feature_names, handle, None, 0)
    # One buffer and vectorized pointers are ten times as fast as a ctypes array, which matters on a wide frame.
    text = np.frombuffer("\0".join(("", *names, "")).encode(errors="surrogateescape"), np.uint8)
    pointers = np.flatnonzero(text == 0)[:-1].astype(np.uintp) + np.uintp(get_address(text) + 1)
    if len(pointers) != len(names):
        raise ValueError("a feature name contains a NUL character")
    return call(lib.pca_model_set_feature_names, handle, get_address(pointers), len(names))


def read_feature_names(handle: ModelHandle) -> tuple[str, ...] | None:
    """The names of a model, if it has any."""
    if lib.pca_model_get_feature_name(handle, 0) is None:
        return None
    names = (lib.pca_model_get_feature_name(handle, index) for index in range(lib.pca_model_n_features(handle)))
    return tuple(name.decode(errors="surrogateescape") for name in names)


def _list_names(names: list[str]) -> str:
    remaining_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(map(repr, names[:_MAX_LISTED_NAMES])) + (f" and {remaining_count} more" * (remaining_count > 0))


def check_feature_names(expected: Sequence[str] | None, labels: Sequence[Any] | None) -> None:
    """Rejects column labels that differ from the `expected` names. Either may be None, which matches anything."""
    if expected is None or labels is None or (actual := format_labels(labels)) == tuple(expected):
        return
    expected_set, actual_set = set(expected), set(actual)
    differences = {
        "missing": [name for name in expected if name not in actual_set],
        "unexpected": [name for name in actual if name not in expected_set],
    }
    details = [f"{kind} {_list_names(names)}" for kind, names in differences.items() if names] or [
        f"column {index} is {name!r}, but was {expected_name!r}; they must be in the same order"
        for index, (name, expected_name) in enumerate(zip(actual, expected, strict=False))
        if name != expected_name
    ][:1]
    cause = "; ".join(details) or f"there are {len(actual)}, but there were {len(expected)}"
    raise ValueError(f"the columns differ from those of the fit: {cause}")
