"""The OpenCL device: the first supported Intel GPU, or else the simulator."""

import ctypes
import functools
import os
import threading
import warnings
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

from ._library import XejitError, call, library, load

_CL_PLATFORM_NAME = 0x0902
_CL_DEVICE_NAME = 0x102B
_CL_DEVICE_TYPE_GPU = 4
_CL_MEM_READ_WRITE = 1
_CL_MEM_COPY_HOST_PTR = 32
_CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL = 1 << 23
_MAX_LISTED = 64

# Those that return an object also take a pointer to their status.
_SIGNATURES: dict[str, tuple[type, list[type]]] = {
    "clGetPlatformIDs": (c_int, [c_uint, c_void_p, c_void_p]),
    "clGetPlatformInfo": (c_int, [c_void_p, c_uint, c_size_t, c_void_p, c_void_p]),
    "clGetDeviceIDs": (c_int, [c_void_p, c_uint64, c_uint, c_void_p, c_void_p]),
    "clGetDeviceInfo": (c_int, [c_void_p, c_uint, c_size_t, c_void_p, c_void_p]),
    "clCreateContext": (c_void_p, [c_void_p, c_uint, *[c_void_p] * 4]),
    "clCreateCommandQueueWithProperties": (c_void_p, [c_void_p] * 4),
    "clCreateBuffer": (c_void_p, [c_void_p, c_uint64, c_size_t, c_void_p, c_void_p]),
    "clEnqueueReadBuffer": (
        c_int,
        [c_void_p, c_void_p, c_uint, c_size_t, c_size_t, c_void_p, c_uint, c_void_p, c_void_p],
    ),
    "clReleaseMemObject": (c_int, [c_void_p]),
}


class Device:
    def __init__(self) -> None:
        # Looked up through libxejit, these are the functions of the very loader that it calls.
        self._cl = library()
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(self._cl, name)
            function.restype, function.argtypes = result, arguments
        choice = os.environ.get("XEJIT_DEVICE", "")
        if choice not in ("", "gpu", "sim"):
            raise XejitError(f"XEJIT_DEVICE is '{choice}': expected gpu or sim")
        gpu = None if choice == "sim" else self._find_gpu()
        if choice == "gpu" and not gpu:
            raise XejitError("XEJIT_DEVICE is gpu, and there is no supported Intel GPU")
        device = gpu or self._load_simulator()
        self._context = self._create("clCreateContext", None, 1, byref(c_void_p(device)), None, None)
        self.queue = self._create("clCreateCommandQueueWithProperties", self._context, device, None)
        self.engine = c_void_p()
        call("engine_create", self._context, device, byref(self.engine))
        hw = library().xejit_engine_hw(self.engine).decode()
        self.name = self._text("clGetDeviceInfo", gpu, _CL_DEVICE_NAME) if gpu else f"sim:{hw}"
        if not gpu and not choice:
            warnings.warn(f"no supported Intel GPU: using the {hw} simulator, which is slow", stacklevel=1)

    def _create(self, function: str, *arguments: object) -> int:
        status = c_int()
        handle: int = getattr(self._cl, function)(*arguments, byref(status))
        if status.value:
            raise XejitError(f"{function} failed with OpenCL error {status.value}")
        return handle

    def _list(self, function: str, *arguments: object) -> list[int]:
        handles, count = (c_void_p * _MAX_LISTED)(), c_uint()
        failed = getattr(self._cl, function)(*arguments, _MAX_LISTED, handles, byref(count))
        return [] if failed else [handle for handle in handles[: count.value] if handle]

    def _text(self, function: str, handle: int, query: int) -> str:
        text = ctypes.create_string_buffer(256)
        getattr(self._cl, function)(handle, query, len(text), text, None)
        return text.value.decode()

    def _find_gpu(self) -> int | None:
        for platform in self._list("clGetPlatformIDs"):
            if not self._text("clGetPlatformInfo", platform, _CL_PLATFORM_NAME).startswith("xejit"):
                for gpu in self._list("clGetDeviceIDs", platform, _CL_DEVICE_TYPE_GPU):
                    if library().xejit_device_check(gpu) == 0:
                        return gpu
        return None

    def _load_simulator(self) -> int:
        """The loader dispatches through each object's own table, so it serves a driver it has not listed."""
        os.environ.setdefault("XEJIT_SIM_STRICT", "1")
        find = load("libxejit-sim.so").clGetExtensionFunctionAddress
        find.restype, find.argtypes = c_void_p, [c_char_p]
        list_platforms = ctypes.CFUNCTYPE(c_int, c_uint, c_void_p, c_void_p)(find(b"clIcdGetPlatformIDsKHR"))
        platform = c_void_p()
        failed = list_platforms(1, byref(platform), None)
        devices = [] if failed else self._list("clGetDeviceIDs", platform, _CL_DEVICE_TYPE_GPU)
        if not devices:
            raise XejitError("the simulator has no device: check XEJIT_SIM_HW")
        return devices[0]

    def allocate(self, size: int, contents: int | None) -> int:
        """`contents` is a host address. OpenCL has no empty buffers."""
        flags = _CL_MEM_READ_WRITE | _CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL
        if contents and size:
            flags |= _CL_MEM_COPY_HOST_PTR
            return self._create("clCreateBuffer", self._context, flags, size, contents)
        return self._create("clCreateBuffer", self._context, flags, max(size, 1), None)

    def read(self, buffer: int, size: int, address: int) -> None:
        if size and (
            status := self._cl.clEnqueueReadBuffer(self.queue, buffer, 1, 0, size, address, 0, None, None)
        ):
            raise XejitError(f"clEnqueueReadBuffer failed with OpenCL error {status}")

    def release(self, buffer: int) -> None:
        self._cl.clReleaseMemObject(buffer)


_opening = threading.Lock()
_open_once = functools.cache(Device)


def device() -> Device:
    with _opening:
        return _open_once()


def device_name() -> str:
    """The GPU's name, or "sim:HW" for the simulator."""
    return device().name
