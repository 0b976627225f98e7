"""The library's operations, on device tensors. The caller allocates each result, and so chooses its layout."""

import functools
import weakref
from collections.abc import Mapping, Sequence
from ctypes import Structure, byref, c_void_p
from dataclasses import dataclass
from typing import Any

import torch

from ._device import device
from ._library import (
    NORM_SAVE_STATISTICS,
    NORM_SCALE,
    NORM_SHIFT,
    Arg,
    Binary,
    Conv,
    Direction,
    Eltwise,
    GroupNorm,
    Layout,
    Matmul,
    Memory,
    Type,
    call,
    library,
)
from ._tensor import DeviceTensor, empty


@dataclass(frozen=True)
class Activation:
    function: Eltwise
    alpha: float = 0.0
    beta: float = 0.0


@dataclass(frozen=True)
class Combination:
    function: Binary
    operand: DeviceTensor


@dataclass(frozen=True)
class Accumulation:
    scale: float


PostOp = Activation | Combination | Accumulation
_AttributeCall = tuple[Any, ...]


class _Operation:
    def __init__(self, kind: str, first: bytes, second: bytes | c_void_p) -> None:
        self.handle = c_void_p()
        call(f"{kind}_create", device().engine, first, second, byref(self.handle))
        weakref.finalize(self, library().xejit_op_destroy, self.handle)


@functools.lru_cache(maxsize=512)
def _operation(kind: str, request: bytes, attribute_calls: tuple[_AttributeCall, ...]) -> _Operation:
    attributes = c_void_p()
    call("attr_create", byref(attributes))
    try:
        for name, *arguments in attribute_calls:
            call(name, attributes, *arguments)
        return _Operation(kind, request, attributes)
    finally:
        library().xejit_attr_destroy(attributes)


def _enqueue(operation: _Operation, tensors: Mapping[int, DeviceTensor | None]) -> None:
    memories = [
        Memory(arg, tensor.buffer.handle, None, tensor.meta.storage_offset() * tensor.meta.element_size())
        for arg, tensor in tensors.items()
        if tensor
    ]
    array = (Memory * len(memories))(*memories)
    call("op_run", operation.handle, device().queue, array, len(memories), None, 0, None)


def _run(
    kind: str, request: Structure, tensors: dict[int, DeviceTensor | None], post_ops: Sequence[PostOp] = ()
) -> None:
    calls: list[_AttributeCall] = []
    for position, post_op in enumerate(post_ops):
        match post_op:
            case Activation(function, alpha, beta):
                calls.append(("attr_add_eltwise", function, alpha, beta, 1.0))
            case Combination(binary, operand):
                calls.append(("attr_add_binary", binary, bytes(operand.layout())))
                tensors[Arg.POST_OP + position] = operand
            case Accumulation(scale):
                calls.append(("attr_add_sum", scale, 0, Type.NONE))
    _enqueue(_operation(kind, bytes(request), tuple(calls)), tensors)


def _layout(tensor: DeviceTensor | None) -> Layout:
    return tensor.layout() if tensor else Layout()


def copy(src: DeviceTensor, dst: DeviceTensor) -> DeviceTensor:
    _enqueue(_Operation("reorder", bytes(src.layout()), bytes(dst.layout())), {Arg.SRC: src, Arg.DST: dst})
    return dst


def _as_type(tensor: DeviceTensor, dtype: torch.dtype) -> DeviceTensor:
    """The result is contiguous too, as GroupNorm's vectors must be."""
    if tensor.meta.dtype == dtype and tensor.meta.is_contiguous():
        return tensor
    return copy(tensor, empty(tensor.meta.shape, dtype))


# The arguments that a convolution's src, weights, bias and dst become in each direction.
_CONV_ARGS = {
    Direction.FORWARD: (Arg.SRC, Arg.WEIGHTS, Arg.BIAS, Arg.DST),
    Direction.BACKWARD_DATA: (Arg.DIFF_SRC, Arg.WEIGHTS, Arg.BIAS, Arg.DIFF_DST),
    Direction.BACKWARD_WEIGHTS: (Arg.SRC, Arg.DIFF_WEIGHTS, Arg.DIFF_BIAS, Arg.DIFF_DST),
}


@dataclass(frozen=True)
class Convolution:
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pad_begin: tuple[int, ...]
    pad_end: tuple[int, ...]
    groups: int
    transposed: bool

    def output_shape(self, src: Sequence[int], weights: Sequence[int]) -> list[int]:
        shape = [src[0], weights[1] * self.groups if self.transposed else weights[0]]
        for i, (size, taps) in enumerate(zip(src[2:], weights[2:], strict=True)):
            overhang = (taps - 1) * self.dilations[i] + 1 - self.pad_begin[i] - self.pad_end[i]
            stride = self.strides[i]
            shape.append(
                (size - 1) * stride + overhang if self.transposed else (size - overhang) // stride + 1
            )
        return shape

    def run(
        self,
        direction: Direction,
        src: DeviceTensor,
        weights: DeviceTensor,
        bias: DeviceTensor | None,
        dst: DeviceTensor,
        post_ops: Sequence[PostOp] = (),
    ) -> None:
        if self.groups > 1:
            weights = weights.view(
                lambda meta: torch.unflatten(meta, 0, (self.groups, len(meta) // self.groups))
            )
        if self.transposed:
            first = int(self.groups > 1)
            weights = weights.view(lambda meta: meta.transpose(first, first + 1))
        tensors = (src, weights, bias, dst)
        window = (self.strides, self.dilations, self.pad_begin, self.pad_end)
        request = Conv(direction, self.transposed, *map(_layout, tensors), *window)
        _run("conv", request, dict(zip(_CONV_ARGS[direction], tensors, strict=True)), post_ops)

    def backward(
        self,
        diff_dst: DeviceTensor,
        src: DeviceTensor,
        weights: DeviceTensor,
        wanted: Sequence[bool],
        orders: Sequence[Sequence[int] | None] = (None, None),
    ) -> list[DeviceTensor | None]:
        """The wanted ones of the gradients of src, weights and bias."""
        diff_src = diff_weights = diff_bias = None
        if wanted[0]:
            diff_src = empty(src.meta.shape, src.meta.dtype, orders[0])
            self.run(Direction.BACKWARD_DATA, diff_src, weights, None, diff_dst)
        if wanted[1] or wanted[2]:
            diff_weights = empty(weights.meta.shape, weights.meta.dtype, orders[1])
            diff_bias = empty(diff_dst.meta.shape[1:2], weights.meta.dtype) if wanted[2] else None
            self.run(Direction.BACKWARD_WEIGHTS, src, diff_weights, diff_bias, diff_dst)
        return [diff_src, diff_weights if wanted[1] else None, diff_bias]


def per_axis(value: int | Sequence[int], axes: int) -> tuple[int, ...]:
    values = (value,) if isinstance(value, int) else tuple(value)
    if len(values) not in (1, axes):
        raise ValueError(f"{value} has {len(values)} values: expected 1 or {axes}, one a spatial dimension")
    return values * (axes // len(values))


def convolution_of(
    axes: int,
    stride: int | Sequence[int],
    padding: int | Sequence[int],
    dilation: int | Sequence[int],
    transposed: bool,
    output_padding: int | Sequence[int],
    groups: int,
) -> Convolution:
    """From the arguments of aten.convolution."""
    begin, extra = per_axis(padding, axes), per_axis(output_padding if transposed else 0, axes)
    end = tuple(pad - more for pad, more in zip(begin, extra, strict=True))
    return Convolution(per_axis(stride, axes), per_axis(dilation, axes), begin, end, groups, transposed)


def matmul(
    dst: DeviceTensor,
    addend: DeviceTensor | None,
    a: DeviceTensor,
    b: DeviceTensor,
    beta: float = 1,
    alpha: float = 1,
    post_ops: Sequence[PostOp] = (),
) -> None:
    """dst = post_ops(beta * addend + alpha * a @ b). As in BLAS, a beta of 0 ignores even NaNs."""
    scaling: list[PostOp] = [] if alpha == 1 else [Activation(Eltwise.LINEAR, alpha)]
    bias = None
    if addend and alpha == beta == 1:
        bias = addend.with_rank(dst.meta.dim())
    elif addend and beta != 0:
        copy(addend.view(lambda meta: meta.expand(dst.meta.shape)), dst)
        scaling.append(Accumulation(beta))
    request = Matmul(*map(_layout, (a, b, bias, dst)))
    _run("matmul", request, {Arg.SRC: a, Arg.WEIGHTS: b, Arg.BIAS: bias, Arg.DST: dst}, [*scaling, *post_ops])


def group_norm(
    dst: DeviceTensor,
    src: DeviceTensor,
    scale: DeviceTensor | None,
    shift: DeviceTensor | None,
    groups: int,
    epsilon: float,
    post_ops: Sequence[PostOp] = (),
) -> tuple[DeviceTensor, DeviceTensor]:
    """Returns the mean and the variance."""
    mean, variance = (empty((len(src.meta), groups), torch.float32) for _ in range(2))
    flags = NORM_SAVE_STATISTICS | (NORM_SCALE if scale else 0) | (NORM_SHIFT if shift else 0)
    request = GroupNorm(Direction.FORWARD, src.layout(), dst.layout(), Layout(), groups, epsilon, flags)
    tensors: dict[int, DeviceTensor | None] = {
        Arg.SRC: src,
        Arg.DST: dst,
        Arg.SCALE: scale and _as_type(scale, torch.float32),
        Arg.SHIFT: shift and _as_type(shift, torch.float32),
        Arg.MEAN: mean,
        Arg.VARIANCE: variance,
    }
    _run("group_norm", request, tensors, post_ops)
    return mean, variance


def group_norm_backward(
    diff_src: DeviceTensor,
    diff_dst: DeviceTensor,
    src: DeviceTensor,
    scale: DeviceTensor | None,
    mean: DeviceTensor,
    variance: DeviceTensor,
    epsilon: float,
    wanted_types: Sequence[torch.dtype | None],
) -> list[DeviceTensor | None]:
    """Returns the gradients of the scale and the shift, each where its type is given."""
    channels, groups = src.meta.shape[1], mean.meta.shape[1]
    to_parameters = any(wanted_types)
    diff_scale = empty((channels,), torch.float32) if scale and to_parameters else None
    diff_shift = empty((channels,), torch.float32) if wanted_types[1] else None
    flags = (NORM_SCALE if scale else 0) | (NORM_SHIFT if diff_shift else 0)
    direction = Direction.BACKWARD_WEIGHTS if to_parameters else Direction.BACKWARD_DATA
    request = GroupNorm(direction, *map(_layout, (src, diff_dst, diff_src)), groups, epsilon, flags)
    tensors: dict[int, DeviceTensor | None] = {
        Arg.SRC: src,
        Arg.DIFF_DST: diff_dst,
        Arg.DIFF_SRC: diff_src,
        Arg.SCALE: scale and _as_type(scale, torch.float32),
        Arg.MEAN: mean,
        Arg.VARIANCE: variance,
        Arg.DIFF_SCALE: diff_scale,
        Arg.DIFF_SHIFT: diff_shift,
    }
    _run("group_norm", request, tensors)
    return [
        _as_type(gradient, dtype) if gradient and dtype else None
        for gradient, dtype in zip((diff_scale, diff_shift), wanted_types, strict=True)
    ]
