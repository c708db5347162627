"""Progress callbacks run in Python, and a Python exception cancels the library call."""

import os
import signal
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import libpca
from assertions import Array


def test_progress_increases_monotonically_to_one(counts: Array) -> None:
    fractions: list[float] = []
    libpca.fit(counts, libpca.Options(progress=fractions.append))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_callback_exception_cancels_batch_and_keeps_stream_usable(counts: Array) -> None:
    pending = [LookupError("stop")]

    def raise_once(_fraction: float) -> None:
        if pending:
            raise pending.pop()

    stream = libpca.Stream(7, libpca.Options(progress=raise_once))
    with pytest.raises(LookupError, match="stop"):
        stream.add(counts)
    assert stream.n_samples == 0
    stream.add(counts)
    assert stream.n_samples == 60


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fit", [libpca.fit, libpca.PCA().fit, libpca.PCA().partial_fit])
def test_sigint_cancels_long_fit(fit: Callable[[Any], object]) -> None:
    # Overlapping windows make 10^7 x 4,000 elements from 80 MB.
    x = np.lib.stride_tricks.sliding_window_view(np.random.default_rng(0).random(10**7), 4000)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        fit(x)
    signal.signal(signal.SIGINT, previous_handler)
