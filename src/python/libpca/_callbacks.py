"""Python functions as C callbacks. An exception in one, such as KeyboardInterrupt, cancels the library call."""

from collections.abc import Callable, Generator
from typing import Any

from ._abi import OptionsHandle, ProgressFunction, lib
from ._errors import call
from ._optional import import_optional
from ._options import Options, create_options_handle


def _run_guarded(function: Callable[[Any], object], exceptions: list[BaseException]) -> Generator[int, Any, None]:
    """Calls `function` with each value sent, and yields the number of exceptions so far: non-zero cancels.

    A pending signal handler runs as soon as Python code does. In a function that is before any `try`, and ctypes would
    print and discard the KeyboardInterrupt. A generator resumes inside its `try`.
    """
    while True:
        try:
            while True:
                function((yield len(exceptions)))
        except GeneratorExit:
            return
        except BaseException as exception:
            exceptions.append(exception)


class _ProgressBar:
    """Shows a tqdm bar from the first report of a call until `close`."""

    def __init__(self) -> None:
        self._bar_class = import_optional("tqdm.auto", "progress=True", extra="progress").tqdm
        self._bar: Any = None

    def __call__(self, fraction: float) -> None:
        if self._bar is None:
            self._bar = self._bar_class(total=1.0, desc="libpca", bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]")
        self._bar.update(fraction - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


class CallbackContext:
    """The callbacks of library calls, and the exceptions that they raise. For one thread at a time."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._exceptions: list[BaseException] = []
        self._progress_bar = _ProgressBar() if options.progress is True else None
        # Without a progress function, the callback still lets Python run its signal handlers.
        report_progress = options.progress if callable(options.progress) else self._progress_bar or (lambda _: None)
        self._progress_callback = self.create_callback(ProgressFunction, report_progress)

    def create_callback(self, prototype: Callable[..., Any], function: Callable[[Any], object]) -> Any:
        """A C function that calls `function`, and returns non-zero if any callback has raised an exception."""
        generator = _run_guarded(function, self._exceptions)
        next(generator)
        return prototype(generator.send)

    def create_options_handle(self) -> OptionsHandle:
        """Native options with the progress callback, which is valid while this context is."""
        handle = create_options_handle(self._options)
        lib.pca_options_set_progress(handle, self._progress_callback, None)
        return handle

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        """Makes a library call, and raises the first exception of a callback in place of the call's own error."""
        try:
            call(function, *arguments)
        finally:
            if self._progress_bar:
                self._progress_bar.close()
            if self._exceptions:
                exception = self._exceptions[0]
                self._exceptions.clear()
                raise exception from exception.__cause__
