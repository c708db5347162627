"""Loads the shared library, and declares the contents of pca.h."""

import os
import struct
import sys
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
)
from pathlib import Path
from typing import Any

# A pca_input or pca_output is passed as packed bytes, which is several times faster than filling a ctypes structure.
INPUT_STRUCT = struct.Struct("PqqiiqqPPPqii16x")
DENSE_INPUT_STRUCT = struct.Struct("Pqqi4xqqP48x")  # A pca_input without the fields that are 0 for a dense matrix.
OUTPUT_STRUCT = struct.Struct("Pqqi4xqq")
SOURCE_STRUCT = struct.Struct("qqi4xP8xP32x")  # A pca_source with no user pointer.
SPARSE_FORMATS = {"csr": 1, "csc": 2}
ENGINES = {"auto": 0, "native": 1, "cblas": 2}
MISSING_POLICIES = {"error": 0, "mean": 1, "em": 2}


class BlockRequest(Structure):
    """The first two parameters of a pca_read_block_fn. The guard of _callbacks.py takes one argument, and the 64-bit
    calling conventions of x86, Arm, POWER and RISC-V pass this struct in the same two registers."""

    _fields_ = (("start", c_int64), ("block", c_void_p))


# A callback's last parameter, the user pointer, is not declared and so not read.
ProgressFunction = CFUNCTYPE(c_int, c_double)
ReadBlockFunction = CFUNCTYPE(c_int, BlockRequest)


class ErrorStruct(Structure):
    """A pca_error."""

    _fields_ = (("row", c_int64), ("col", c_int64), ("reserved", c_int64 * 2), ("message", c_char * 256))


def _find_library() -> str:
    """The path of the wheel's library, or else the name of the system's."""
    # meson-python puts it in platlib, which on some systems is not the directory that holds this package.
    for directory in (str(Path(__file__).parents[1]), *sys.path):
        for path in Path(directory, ".libpca.mesonpy.libs").glob("libpca.so*"):
            return str(path)
    # The name has the ABI's version, since an unrelated library installs libpca.so.1.
    return "libpca.0.dylib" if sys.platform == "darwin" else "libpca.so.0"


def _load_library() -> CDLL:
    try:
        return CDLL(os.environ.get("PCA_LIBRARY") or _find_library())
    except OSError as error:
        raise ImportError(f"cannot load libpca ({error}); install it, or set PCA_LIBRARY to its path") from error


lib = _load_library()


class Handle(c_void_p):
    """A pointer that frees its target, so that no exception can occur between creating an object and owning it."""

    free: Any

    def __del__(self) -> None:
        self.free(self)


class OptionsHandle(Handle):
    free = lib.pca_options_free


class ModelHandle(Handle):
    free = lib.pca_model_free


class StreamHandle(Handle):
    free = lib.pca_stream_free


def _declare(names: str, result_type: Any, *parameter_types: Any) -> None:
    for name in names.split():
        function = getattr(lib, f"pca_{name}")
        function.restype, function.argtypes = result_type, parameter_types


def _declare_fallible(names: str, *parameter_types: Any) -> None:
    _declare(names, c_int32, *parameter_types, POINTER(ErrorStruct))


_handle = _array = c_void_p
_struct = c_char_p
_new_model, _new_stream, _double_result = POINTER(ModelHandle), POINTER(StreamHandle), POINTER(c_double)

# fit, transform, inverse_transform and model_free take only pointers. Checking their arguments would slow small calls.
lib.pca_model_free.restype = None

_declare("status_string backend_name", c_char_p, c_int32)
_declare("version build_info", c_char_p)
_declare("options_free stream_free options_set_components_mle", None, _handle)
_declare("options_set_components options_set_memory_limit", None, _handle, c_int64)
_declare("options_set_max_iterations options_set_stream_rank", None, _handle, c_int64)
_declare("options_set_missing_code", None, _handle, c_double)
_declare("options_set_variance_fraction options_set_ddof options_set_tolerance", None, _handle, c_double)
_declare("options_set_backend options_set_engine options_set_missing_policy", None, _handle, c_int32)
_declare("options_set_center options_set_scale options_set_whiten", None, _handle, c_int)
_declare("options_set_threads model_set_threads", None, _handle, c_int)
_declare("options_set_progress", None, _handle, ProgressFunction, c_void_p)
_declare("model_n_samples model_n_features model_n_components stream_n_samples stream_n_features", c_int64, _handle)
_declare("model_backend model_get_missing_policy", c_int32, _handle)
_declare("model_whitens", c_int, _handle)
_declare("model_components model_mean model_scale model_singular_values", _array, _handle)
_declare("model_explained_variance model_explained_variance_ratio", _array, _handle)
_declare("model_total_variance model_noise_variance model_sum_of_weights model_ddof", c_double, _handle)
_declare("model_get_missing_code stream_get_discarded_variance", c_double, _handle)
_declare("model_get_feature_name", c_char_p, _handle, c_int64)

_declare_fallible("backend_from_name", c_char_p, POINTER(c_int32))
_declare_fallible("options_new", POINTER(OptionsHandle))
_declare_fallible("estimate_cost", _handle, _struct, POINTER(c_int32), _double_result, POINTER(c_int64))
_declare_fallible("options_set_column_centers options_set_column_scales", _handle, _array, c_int64)
_declare_fallible("model_set_feature_names", _handle, _array, c_int64)
_declare_fallible("fit_source", _handle, _struct, _new_model)
_declare_fallible("transform_source impute_missing", _handle, _struct, _struct)
_declare_fallible("cross_validate_components", _handle, _struct, c_int64, c_int32, _array)
_declare_fallible("fit_covariance", _handle, _struct, _array, c_int64, _new_model)
_declare_fallible("model_from_parts", _handle, _struct, _array, c_double, _array, _array, c_int64, _new_model)
_declare_fallible("model_truncate", _handle, c_int64, _new_model)
_declare_fallible("log_likelihood", _handle, _struct, _array)
_declare_fallible("distances", _handle, _struct, _array, _array)
_declare_fallible("distance_limits", _handle, c_int64, c_double, _double_result, _double_result)
_declare_fallible("stream_new", _handle, c_int64, _new_stream)
_declare_fallible("stream_add", _handle, _struct)
_declare_fallible("stream_merge", _handle, _handle)
_declare_fallible("stream_fit", _handle, _handle, _new_model)
_declare_fallible("model_save", _handle, c_char_p)
_declare_fallible("model_load", c_char_p, _new_model)
_declare_fallible("model_to_bytes stream_to_bytes", _handle, c_void_p, c_size_t, POINTER(c_size_t))
_declare_fallible("model_from_bytes", c_char_p, c_size_t, _new_model)
_declare_fallible("stream_from_bytes", _handle, c_char_p, c_size_t, _new_stream)


def encode_string(name: str, value: str | os.PathLike[str]) -> bytes:
    """The C string of the argument `name`. C would silently truncate one that contains a NUL."""
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError(f"{name} contains a NUL character")
    return encoded


def decode_string(string: bytes) -> str:
    """The text of a C string. A message may quote a path in any encoding, or be truncated inside a character."""
    return string.decode(errors="backslashreplace")


def version() -> str:
    """The loaded library's version, as "major.minor.patch"."""
    return decode_string(lib.pca_version())


def build_info() -> str:
    """One line with the instruction set in use and LAPACK's version."""
    return decode_string(lib.pca_build_info())
