"""Tensors in device memory."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ._device import device
from ._library import MAX_RANK, Layout, Type, XejitError
from ._report import open_reports

TYPES = {torch.float32: Type.F32, torch.bfloat16: Type.BF16, torch.float16: Type.F16}


def require_host(tensor: Tensor) -> None:
    if tensor.device.type != "cpu":
        raise XejitError(
            f"a tensor is on '{tensor.device}': xejit takes CPU tensors and copies them to the GPU itself; "
            "XPU tensors are not yet taken"
        )


def _span(tensor: Tensor) -> int:
    if not tensor.numel():
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))


class Buffer:
    def __init__(self, size: int, contents: int | None = None) -> None:
        self.size = size
        self.handle = device().allocate(size, contents)
        self.host_copy: Tensor | None = None
        weakref.finalize(self, device().release, self.handle)


@dataclass(frozen=True, eq=False)
class DeviceTensor:
    """A buffer, seen through the sizes, strides and offset of a meta tensor. It is written once."""

    buffer: Buffer
    meta: Tensor

    def view(self, change: Callable[[Tensor], Tensor]) -> "DeviceTensor":
        return DeviceTensor(self.buffer, change(self.meta))

    def with_rank(self, rank: int) -> "DeviceTensor":
        """Adds leading dimensions of 1, as broadcasting does."""
        return self.view(lambda meta: meta[(None,) * (rank - meta.dim())])

    def layout(self) -> Layout:
        meta = self.meta
        if meta.dim() > MAX_RANK:
            raise XejitError(f"a tensor has {meta.dim()} dimensions: expected at most {MAX_RANK}")
        return Layout(TYPES[meta.dtype], meta.dim(), tuple(meta.shape), meta.stride())

    def download(self) -> Tensor:
        """Views of one buffer share one copy, so they alias on the host as they do here."""
        buffer, meta = self.buffer, self.meta
        if buffer.host_copy is None:
            copy = torch.empty(buffer.size // meta.element_size(), dtype=meta.dtype, device="cpu")
            device().read(buffer.handle, buffer.size, copy.data_ptr())
            buffer.host_copy = copy
            for report in open_reports:
                report.downloads += 1
        # Detached, since autograd forbids in-place changes to a view that a custom function returns.
        return buffer.host_copy.as_strided(meta.shape, meta.stride(), meta.storage_offset()).detach()


def empty(shape: Sequence[int], dtype: torch.dtype, order: Sequence[int] | None = None) -> DeviceTensor:
    """A dense tensor. `order` lists its dimensions, outermost first."""
    strides, elements = [0] * len(shape), 1
    for dim in reversed(order or range(len(shape))):
        strides[dim] = elements
        elements *= max(shape[dim], 1)
    meta = torch.empty_strided(shape, strides, dtype=dtype, device="meta")
    return DeviceTensor(Buffer(meta.numel() * meta.element_size()), meta)


def order_of(strides: Sequence[int]) -> list[int]:
    return sorted(range(len(strides)), key=lambda dim: -strides[dim])


def upload(tensor: Tensor) -> DeviceTensor:
    require_host(tensor)
    if tensor.dtype not in TYPES or tensor.layout != torch.strided:
        raise XejitError(
            f"a tensor is {tensor.dtype} and {tensor.layout}: expected float32, bfloat16 or float16, and strided"
        )
    tensor = tensor.resolve_neg()
    if _span(tensor) > tensor.numel():
        tensor = tensor.contiguous()
    for report in open_reports:
        report.uploads += 1
    meta = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
    return DeviceTensor(Buffer(_span(tensor) * tensor.element_size(), tensor.data_ptr()), meta)


def upload_optional(tensor: Tensor | None) -> DeviceTensor | None:
    return None if tensor is None else upload(tensor)


def download_optional(tensor: DeviceTensor | None) -> Tensor | None:
    return None if tensor is None else tensor.download()
