"""Imports tensors by the DLPack protocol. `numpy.from_dlpack` supports neither bfloat16 nor device memory."""

import ctypes
from ctypes import POINTER, Structure, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._element_types import BF16, UnsupportedTypeError

_HOST_DEVICE_TYPES = (1, 3, 11)  # kDLCPU, kDLCUDAHost and kDLROCMHost.
_KINDS_BY_TYPE_CODE = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_BFLOAT_TYPE_CODE = 4
_READ_ONLY_FLAG = 1


class DLTensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("type_code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class DLManagedTensorVersioned(Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("dl_tensor", DLTensor),
    )


def read_capsule(capsule: object) -> tuple[DLTensor, bool]:
    """The tensor in `capsule`, and whether it is read-only. The capsule is not consumed, so it still owns it."""
    get_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    get_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    if get_name(capsule) != b"dltensor_versioned":
        return DLTensor.from_address(get_pointer(capsule, b"dltensor")), False
    managed = DLManagedTensorVersioned.from_address(get_pointer(capsule, b"dltensor_versioned"))
    if managed.version[0] != 1:
        raise BufferError(f"the tensor uses DLPack {managed.version[0]}, but only version 1 is supported")
    return managed.dl_tensor, bool(managed.flags & _READ_ONLY_FLAG)


def _get_dtype(tensor: DLTensor) -> np.dtype[Any]:
    if tensor.lanes == 1 and (tensor.type_code, tensor.bits) == (_BFLOAT_TYPE_CODE, 16):
        return BF16
    if tensor.lanes == 1 and tensor.type_code in _KINDS_BY_TYPE_CODE and tensor.bits in (8, 16, 32, 64, 128):
        return np.dtype(f"{_KINDS_BY_TYPE_CODE[tensor.type_code]}{tensor.bits // 8}")
    raise UnsupportedTypeError(f"the DLPack type code {tensor.type_code} with {tensor.bits} bits is not supported")


def import_tensor(name: str, x: Any) -> NDArray[Any]:
    """An array that shares the memory of `x`, which must be host memory."""
    if x.__dlpack_device__()[0] not in _HOST_DEVICE_TYPES:
        device = getattr(x, "device", x.__dlpack_device__())
        raise UnsupportedTypeError(f"{name} is a {type(x).__name__} on the device {device}; copy it to the CPU")
    try:
        capsule = x.__dlpack__(max_version=(1, 0))
    except TypeError:  # The producer predates DLPack 1.0.
        capsule = x.__dlpack__()
    tensor, is_read_only = read_capsule(capsule)
    dtype, shape = _get_dtype(tensor), tuple(tensor.shape[i] for i in range(tensor.ndim))
    if not tensor.data:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "data": (tensor.data + tensor.byte_offset, is_read_only),
        "shape": shape,
        "strides": tuple(tensor.strides[i] * dtype.itemsize for i in range(tensor.ndim)) if tensor.strides else None,
        "typestr": dtype.str,
        "descr": dtype.descr,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=capsule))
