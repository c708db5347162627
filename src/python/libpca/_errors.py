"""Converts the library's statuses to exceptions."""

import enum
import errno
import os
from collections.abc import Callable
from ctypes import byref, c_size_t, create_string_buffer

from ._abi import ErrorStruct, Handle, decode_string, lib


class Status(enum.IntEnum):
    """The error codes of pca.h."""

    ARGUMENT = 1
    SHAPE = 2
    NOT_FINITE = 3
    MEMORY = 4
    TOO_LARGE = 5
    CONVERGENCE = 6
    CANCELLED = 7
    IO = 8
    FORMAT = 9
    UNSUPPORTED = 10
    SINGULAR = 11

    @property
    def description(self) -> str:
        """A short description of this error code."""
        return decode_string(lib.pca_status_string(self))


class Error(Exception):
    """A failed call. It is also a ValueError, MemoryError, OSError or RuntimeError, according to its status."""

    status: Status
    row: int | None
    """The invalid element's row, if there is one."""
    col: int | None
    """The invalid element's column, if there is one."""


class InputError(Error, ValueError):
    """The data, an option or the model is invalid for the call."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, or would exceed the memory limit."""


class UnfinishedError(Error, RuntimeError):
    """The call was cancelled, or did not converge."""


class FileError(Error, OSError):
    """A file could not be read or written. After a failed system call, it has `errno`, `strerror` and `filename`."""

    message: str

    def __str__(self) -> str:
        return getattr(self, "message", super().__str__())


class FileMissingError(FileError, FileNotFoundError):
    """ENOENT."""


class FilePermissionError(FileError, PermissionError):
    """EACCES or EPERM."""


class FileIsDirectoryError(FileError, IsADirectoryError):
    """EISDIR."""


class FileNotDirectoryError(FileError, NotADirectoryError):
    """ENOTDIR."""


_CLASSES_BY_STATUS: dict[int, type[Error]] = {
    Status.MEMORY: OutOfMemoryError,
    Status.TOO_LARGE: OutOfMemoryError,
    Status.CONVERGENCE: UnfinishedError,
    Status.CANCELLED: UnfinishedError,
}
_CLASSES_BY_ERRNO = {
    errno.ENOENT: FileMissingError,
    errno.EACCES: FilePermissionError,
    errno.EPERM: FilePermissionError,
    errno.EISDIR: FileIsDirectoryError,
    errno.ENOTDIR: FileNotDirectoryError,
}


def _create_file_error(message: str, path: str | os.PathLike[str] | None) -> FileError:
    """A pca_error has no errno, but the message of a failed system call ends with its strerror()."""
    code = next((code for code in errno.errorcode if message.endswith(f": {os.strerror(code)}")), None)
    if code is None or path is None:
        return FileError(message)
    error = _CLASSES_BY_ERRNO.get(code, FileError)(code, os.strerror(code), os.fspath(path))
    error.message = message
    return error


def call(function: Callable[..., int], *arguments: object, path: str | os.PathLike[str] | None = None) -> None:
    """Calls a function whose last parameter is a pca_error, and raises its error. `path` is the file that it opens."""
    details = ErrorStruct()
    if status := function(*arguments, byref(details)):
        message = decode_string(details.message)
        if status == Status.IO:
            error: Error = _create_file_error(message, path)
        else:
            error = _CLASSES_BY_STATUS.get(status, InputError)(message)
        error.status = Status(status)
        error.row = details.row if details.row >= 0 else None
        error.col = details.col if details.col >= 0 else None
        try:
            raise error
        finally:
            del error  # A reference cycle through this frame would keep the caller's matrices allocated.


def serialize_handle(function: Callable[..., int], handle: Handle) -> bytes:
    """The result of a `to_bytes` function."""
    size = c_size_t()
    call(function, handle, None, 0, size)
    buffer = create_string_buffer(size.value)
    call(function, handle, buffer, size.value, size)
    return buffer.raw
