"""Finds libxejit, and mirrors the part of xejit.h that PyTorch needs."""

import ctypes
import functools
import os
import sys
from ctypes import Structure, c_char_p, c_float, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from enum import IntEnum
from pathlib import Path

SONAME = "libxejit.so.0"
MAX_RANK = 6
MAX_BLOCKS = 4
MAX_POST_OPS = 32
NORM_SCALE, NORM_SHIFT, NORM_SAVE_STATISTICS = 1, 2, 8


class XejitError(RuntimeError):
    """The library or the device refused a request."""


class Type(IntEnum):
    NONE = 0
    F32 = 1
    BF16 = 2
    F16 = 3


class Direction(IntEnum):
    FORWARD = 0
    BACKWARD_DATA = 1
    BACKWARD_WEIGHTS = 2


class Arg(IntEnum):
    SRC = 0
    WEIGHTS = 1
    BIAS = 2
    DST = 3
    DIFF_SRC = 4
    DIFF_WEIGHTS = 5
    DIFF_BIAS = 6
    DIFF_DST = 7
    SCALE = 8
    SHIFT = 9
    MEAN = 10
    VARIANCE = 11
    DIFF_SCALE = 12
    DIFF_SHIFT = 13
    POST_OP = 32


class Eltwise(IntEnum):
    RELU = 0
    LINEAR = 1
    CLIP = 2
    SWISH = 4
    HARDSWISH = 5
    MISH = 6
    LOGISTIC = 8
    ABS = 9
    EXP = 10
    TANH = 15
    GELU_ERF = 16
    GELU_TANH = 17
    HARDSIGMOID = 19


class Binary(IntEnum):
    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3


class Layout(Structure):
    """xejit_tensor"""

    _fields_ = (
        ("type", c_int),
        ("rank", c_int32),
        ("sizes", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("any_layout", c_int32),
        ("block_count", c_int32),
        ("block_dims", c_int32 * MAX_BLOCKS),
        ("block_sizes", c_int32 * MAX_BLOCKS),
        ("reserved", c_int64 * 3),
    )


class Conv(Structure):
    _fields_ = (
        ("direction", c_int),
        ("transposed", c_int32),
        *((name, Layout) for name in ("src", "weights", "bias", "dst")),
        *((name, c_int64 * 3) for name in ("strides", "dilations", "pad_begin", "pad_end")),
    )


class Matmul(Structure):
    _fields_ = tuple((name, Layout) for name in ("src", "weights", "bias", "dst"))


class GroupNorm(Structure):
    _fields_ = (
        ("direction", c_int),
        *((name, Layout) for name in ("src", "dst", "diff_src")),
        ("groups", c_int64),
        ("epsilon", c_float),
        ("flags", c_uint32),
    )


class Memory(Structure):
    _fields_ = (("arg", c_int), ("buffer", c_void_p), ("usm", c_void_p), ("offset", c_size_t))


_SIGNATURES: dict[str, list[type]] = {
    "device_check": [c_void_p],
    "engine_create": [c_void_p] * 3,
    "engine_hw": [c_void_p],
    "attr_create": [c_void_p],
    "attr_destroy": [c_void_p],
    "attr_add_eltwise": [c_void_p, c_int, c_float, c_float, c_float],
    "attr_add_binary": [c_void_p, c_int, c_void_p],
    "attr_add_sum": [c_void_p, c_float, c_int32, c_int],
    "conv_create": [c_void_p] * 4,
    "matmul_create": [c_void_p] * 4,
    "group_norm_create": [c_void_p] * 4,
    "reorder_create": [c_void_p] * 4,
    "op_destroy": [c_void_p],
    "op_run": [c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p],
}


@functools.cache
def library_folder() -> Path | None:
    """The folder of the library and the simulator, or None to leave the search to the dynamic linker."""
    if chosen := os.environ.get("XEJIT_LIBRARY_DIR"):
        return Path(chosen).resolve()
    source_tree = Path(__file__).resolve().parent.parent.parent.parent
    folders = (source_tree / "build/release/lib", Path(sys.prefix) / "lib", Path("/usr/local/lib"))
    return next((folder for folder in folders if (folder / SONAME).exists()), None)


def load(name: str) -> ctypes.CDLL:
    folder = library_folder()
    try:
        return ctypes.CDLL(str(folder / name) if folder else name)
    except OSError as error:
        raise XejitError(
            f"cannot load {name} ({error}): run ./dev build, or set XEJIT_LIBRARY_DIR to its folder"
        ) from None


@functools.cache
def library() -> ctypes.CDLL:
    loaded = load(SONAME)
    for name, arguments in _SIGNATURES.items():
        getattr(loaded, f"xejit_{name}").argtypes = arguments
    loaded.xejit_last_error.restype = loaded.xejit_engine_hw.restype = c_char_p
    return loaded


def call(name: str, *arguments: object) -> None:
    """Calls a function that returns a status."""
    if getattr(library(), f"xejit_{name}")(*arguments):
        raise XejitError(library().xejit_last_error().decode())
