"""Applies threadpoolctl's limits to the library's threads, which start with each call and so have no global setting."""

import os

from ._abi import version

limit = 0
"""The current limit, or 0 for none."""


def apply_thread_limit(thread_count: int) -> int:
    """The value to pass to the library for the option `thread_count`, in which 0 means the default."""
    return min(thread_count or limit, limit) if limit else thread_count


def _get_default_thread_count() -> int:
    """An upper bound on the library's default, which also observes the cgroup's quota."""
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for name in ("PCA_NUM_THREADS", "OMP_NUM_THREADS"):
        value = os.environ.get(name, "").partition(",")[0]
        if value.isdecimal() and int(value) > 0:
            return min(cpu_count, int(value))
    return cpu_count


def _register_controller() -> None:
    try:
        from threadpoolctl import LibController, register
    except ImportError:
        return

    class Controller(LibController):  # type: ignore[misc]
        user_api = "blas"  # A program that limits the BLAS expects that to limit its PCA.
        internal_api = "libpca"
        filename_prefixes = ("libpca.",)
        check_symbols = ("pca_fit",)

        def get_num_threads(self) -> int:
            return limit or _get_default_thread_count()

        def set_num_threads(self, num_threads: int) -> None:
            global limit
            # threadpoolctl removes a limit by setting the count that it read before.
            limit = int(num_threads) if 0 < num_threads < _get_default_thread_count() else 0

        def get_version(self) -> str:
            return version()

    register(Controller)


_register_controller()
