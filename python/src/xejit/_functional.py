"""Autograd-aware operators with the signatures of their namesakes in torch and torch.nn.functional."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, cast

from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from . import _kernels
from ._kernels import Convolution, convolution_of
from ._library import Direction
from ._report import record
from ._tensor import download_optional, empty, upload, upload_optional

Sizes = int | Sequence[int]
Gradients = tuple[Tensor | None, ...]


def _order_like(tensor: Tensor) -> list[int] | None:
    """Channels-last in gives channels-last out."""
    is_channels_last = not tensor.is_contiguous() and tensor.movedim(1, -1).is_contiguous()
    return [0, *range(2, tensor.dim()), 1] if is_channels_last else None


def _require_one_type(*tensors: Tensor | None) -> None:
    types = [tensor.dtype for tensor in tensors if tensor is not None]
    if len(set(types)) > 1:
        raise TypeError(f"the operands are {', '.join(map(str, types))}: expected one type")


def _apply(function: Any, *arguments: object) -> Tensor:
    """Function.apply has no types."""
    return cast(Tensor, function.apply(*arguments))


class _Convolution(Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, weights: Tensor, bias: Tensor | None, conv: Convolution) -> Tensor:
        ctx.save_for_backward(src, weights)
        ctx.conv = conv
        shape = conv.output_shape(src.shape, weights.shape)
        if min(shape[2:]) < 1:
            raise ValueError(
                f"input {list(src.shape)} and weight {list(weights.shape)} give an output of {shape}"
            )
        inputs = upload(src), upload(weights), upload_optional(bias)
        dst = empty(shape, src.dtype, _order_like(src))
        conv.run(Direction.FORWARD, *inputs, dst)
        record("xejit", "convolution")
        return dst.download()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, diff_dst: Tensor) -> Gradients:
        src, weights = ctx.saved_tensors
        orders = _order_like(src), _order_like(weights)
        gradients = ctx.conv.backward(*map(upload, (diff_dst, src, weights)), ctx.needs_input_grad, orders)
        record("xejit", "convolution_backward")
        return *map(download_optional, gradients), None


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, addend: Tensor | None, a: Tensor, b: Tensor, beta: float, alpha: float) -> Tensor:
        ctx.save_for_backward(a, b)
        ctx.beta, ctx.alpha, ctx.addend_shape = beta, alpha, None if addend is None else addend.shape
        inputs = upload_optional(addend), upload(a), upload(b)
        dst = empty((*a.shape[:-1], b.shape[-1]), a.dtype)
        _kernels.matmul(dst, *inputs, beta, alpha)
        names = ("mm", "bmm") if addend is None else ("addmm", "baddbmm")
        record("xejit", names[a.dim() - 2])
        return dst.download()

    @staticmethod
    def backward(ctx: Any, diff_dst: Tensor) -> Gradients:
        a, b = ctx.saved_tensors
        wanted = ctx.needs_input_grad
        return (
            diff_dst.sum_to_size(ctx.addend_shape) * ctx.beta if wanted[0] else None,
            _product(diff_dst.dim(), None, diff_dst, b.mT, 0, ctx.alpha) if wanted[1] else None,
            _product(diff_dst.dim(), None, a.mT, diff_dst, 0, ctx.alpha) if wanted[2] else None,
            None,
            None,
        )


class _GroupNorm(Function):
    @staticmethod
    def forward(
        ctx: Any, src: Tensor, scale: Tensor | None, shift: Tensor | None, groups: int, epsilon: float
    ) -> Tensor:
        ctx.save_for_backward(src, scale, shift)
        ctx.epsilon = epsilon
        inputs = upload(src), upload_optional(scale), upload_optional(shift)
        dst = empty(src.shape, src.dtype, _order_like(src))
        ctx.statistics = _kernels.group_norm(dst, *inputs, groups, epsilon)
        record("xejit", "native_group_norm")
        return dst.download()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, diff_dst: Tensor) -> Gradients:
        src, *parameters = ctx.saved_tensors
        types = [each.dtype if ctx.needs_input_grad[1 + i] else None for i, each in enumerate(parameters)]
        diff_src = empty(src.shape, src.dtype, _order_like(src))
        mean, variance = ctx.statistics
        inputs = upload(diff_dst), upload(src), upload_optional(parameters[0]), mean, variance
        gradients = _kernels.group_norm_backward(diff_src, *inputs, ctx.epsilon, types)
        record("xejit", "native_group_norm_backward")
        return diff_src.download(), *map(download_optional, gradients), None, None


def _convolve(src: Tensor, weights: Tensor, bias: Tensor | None, conv: Convolution) -> Tensor:
    _require_one_type(src, weights, bias)
    rank = len(conv.strides) + 2
    if weights.dim() != rank or src.dim() not in (rank - 1, rank):
        raise ValueError(
            f"input and weight have {src.dim()} and {weights.dim()} dimensions: "
            f"expected {rank} each, or an input without its batch"
        )
    if conv.groups < 1 or len(weights) % conv.groups:
        raise ValueError(f"weight's {len(weights)} channels do not divide into {conv.groups} groups")
    if min(conv.strides) < 1 or min(conv.pad_begin) < 0:
        raise ValueError(f"stride is {conv.strides} and padding {conv.pad_begin}: expected at least 1 and 0")
    if src.dim() < rank:
        return _convolve(src.unsqueeze(0), weights, bias, conv).squeeze(0)
    return _apply(_Convolution, src, weights, bias, conv)


@dataclasses.dataclass(frozen=True)
class _Conv:
    """torch.nn.functional.conv1d, conv2d or conv3d."""

    axes: int

    def __call__(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        pads = 0 if isinstance(padding, str) else padding
        conv = convolution_of(self.axes, stride, pads, dilation, False, 0, groups)
        if padding == "same" and set(conv.strides) == {1}:
            totals = [(taps - 1) * step for taps, step in zip(weight.shape[2:], conv.dilations, strict=False)]
            begin, end = tuple(total // 2 for total in totals), tuple((total + 1) // 2 for total in totals)
            conv = dataclasses.replace(conv, pad_begin=begin, pad_end=end)
        elif isinstance(padding, str) and padding != "valid":
            raise ValueError(f"padding is '{padding}': expected 'valid', or 'same' with a stride of 1")
        return _convolve(input, weight, bias, conv)


@dataclasses.dataclass(frozen=True)
class _ConvTranspose:
    """torch.nn.functional.conv_transpose1d, conv_transpose2d or conv_transpose3d."""

    axes: int

    def __call__(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
    ) -> Tensor:
        conv = convolution_of(self.axes, stride, padding, dilation, True, output_padding, groups)
        return _convolve(input, weight, bias, conv)


conv1d, conv2d, conv3d = _Conv(1), _Conv(2), _Conv(3)
conv_transpose1d, conv_transpose2d, conv_transpose3d = _ConvTranspose(1), _ConvTranspose(2), _ConvTranspose(3)


def _product(rank: int, addend: Tensor | None, a: Tensor, b: Tensor, beta: float, alpha: float) -> Tensor:
    _require_one_type(addend, a, b)
    if a.dim() != rank or b.dim() != rank or b.shape[:-1] != (*a.shape[:-2], a.shape[-1]):
        expected = "[M, K] and [K, N]" if rank == 2 else "[B, M, K] and [B, K, N]"
        raise ValueError(f"cannot multiply {list(a.shape)} by {list(b.shape)}: expected {expected}")
    return _apply(_Product, addend, a, b, beta, alpha)


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _product(2, input, mat1, mat2, beta, alpha)


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _product(3, input, batch1, batch2, beta, alpha)


def mv(input: Tensor, vec: Tensor) -> Tensor:
    return _product(2, None, input, vec.unsqueeze(-1), 0, 1).squeeze(-1)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    rows = input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
    result = _product(2, bias, rows, weight.unsqueeze(1) if weight.dim() == 1 else weight.mT, 1, 1)
    return result.view((*input.shape[:-1], *weight.shape[:-1]))


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    if input.dim() < 2 or num_groups < 1:
        raise ValueError(
            f"input has {input.dim()} dimensions and {num_groups} groups: expected at least 2 and 1"
        )
    for parameter in (weight, bias):
        if parameter is not None and parameter.shape != input.shape[1:2]:
            raise ValueError(f"weight or bias has shape {list(parameter.shape)}: expected [{input.shape[1]}]")
    if input.dim() > 5:
        return group_norm(input.flatten(2), num_groups, weight, bias, eps).reshape(input.shape)
    return _apply(_GroupNorm, input, weight, bias, num_groups, eps)
