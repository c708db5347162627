"""Validates scikit-learn's solver parameters. The library selects its own solver, so they can only add accuracy."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._arguments import check_choice, check_integer, check_real
from ._element_types import LOW_PRECISION_TYPES
from ._options import Options

# The library's default tolerance, and the one that stands for machine precision.
_F64_TOLERANCES, _F32_TOLERANCES = (1e-8, 1e-13), (1e-4, 1e-6)


def check_count(name: str, value: object, minimum: int) -> None:
    """Rejects anything but an integer of at least `minimum`."""
    if check_integer(name, value) < minimum:
        raise ValueError(f"{name} is {value}, but must be at least {minimum}")


def check_solver_parameters(tol: Any, n_oversamples: Any, power_iteration_normalizer: Any, random_state: Any) -> None:
    """Checks the parameters that PCA and TruncatedSVD share."""
    if not check_real("tol", tol) >= 0:
        raise ValueError(f"tol is {tol}, but must be at least 0")
    check_count("n_oversamples", n_oversamples, 1)
    check_choice("power_iteration_normalizer", power_iteration_normalizer, ("auto", "QR", "LU", "none"))
    is_seed = isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32
    if not (is_seed or isinstance(random_state, np.random.RandomState | None)):
        raise ValueError(f"random_state is {random_state!r}, but must be None, a RandomState or an integer below 2**32")


def tighten_tolerance(options: Options, tol: float, dtype: np.dtype[Any]) -> Options:
    """`options` with the tolerance `tol`, in which 0 is machine precision, unless they set their own or a lower one."""
    default, minimum = _F32_TOLERANCES if dtype in LOW_PRECISION_TYPES else _F64_TOLERANCES
    if options.tolerance is not None or tol >= default:
        return options
    return dataclasses.replace(options, tolerance=max(tol, minimum))


def cache_options(create_options: Callable[..., Options], names: Iterable[str]) -> Callable[[Any], Options]:
    """A method that calls `create_options` with the estimator's parameters `names`, unless it has the result already.

    Validating parameters and creating native options take longer than a small fit.
    """
    names = tuple(names)
    get_values = operator.attrgetter(*names)

    @functools.lru_cache(maxsize=64, typed=True)  # Typed, since 1 is a count and 1.0 a fraction.
    def create_from_values(*values: object) -> Options:
        return create_options(**dict(zip(names, values, strict=True)))

    def get_options(estimator: Any) -> Options:
        values = get_values(estimator)
        try:
            return create_from_values(*values)
        except TypeError:  # A parameter is not hashable.
            return create_from_values.__wrapped__(*values)

    return get_options
