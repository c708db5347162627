"""Fixtures common to the tests."""

import numpy as np
import pytest
from numpy.typing import NDArray


@pytest.fixture
def points() -> NDArray[np.float64]:
    """Mean 0, variances 50 and 12.5, components (0.6, 0.8) and (0.8, -0.6)."""
    return np.array([[6.0, 8], [-6, -8], [4, -3], [-4, 3], [0, 0]])


@pytest.fixture
def counts() -> NDArray[np.float64]:
    """60 x 7 integers that are representable in every element type; half of them are 0."""
    rng = np.random.default_rng(1)
    return (rng.integers(0, 15 * np.arange(1, 8), (60, 7)) * rng.integers(0, 2, (60, 7))).astype(np.float64)
