"""The ATen operators that run on our kernels, and what each becomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from . import _kernels
from ._kernels import PostOp, convolution_of
from ._library import Direction
from ._tensor import TYPES, DeviceTensor, empty, order_of, upload

aten = torch.ops.aten


def _traced_strides(tensor: Tensor) -> list[Any]:
    """Reads the example's values, so as to add no guard. One that depends on data is None."""
    return [each.node.hint if isinstance(each, torch.SymInt) else each for each in tensor.stride()]


def is_supported(value: object) -> bool:
    return (
        isinstance(value, Tensor)
        and value.dtype in TYPES
        and value.layout == torch.strided
        and value.dim() <= 5
        and None not in _traced_strides(value)
    )


@dataclass(frozen=True)
class Result:
    """A result as it was traced. The graph's views rely on its order of dimensions."""

    dtype: torch.dtype
    order: list[int]

    @staticmethod
    def of(traced: Tensor | None) -> "Result | None":
        return None if traced is None else Result(traced.dtype, order_of(_traced_strides(traced)))

    def allocate(self, shape: Sequence[int]) -> DeviceTensor:
        return empty(shape, self.dtype, self.order)


@dataclass(frozen=True)
class Call:
    """What a lowering gets before the operator's own arguments."""

    results: Sequence[Any]
    """A Result for each output, or None for one that is absent or unused. The first is always there forward."""
    post_ops: Sequence[PostOp]


def _convolution(
    call: Call, src: DeviceTensor, weights: DeviceTensor, bias: DeviceTensor | None, *window: Any
) -> DeviceTensor:
    conv = convolution_of(src.meta.dim() - 2, *window)
    dst: DeviceTensor = call.results[0].allocate(conv.output_shape(src.meta.shape, weights.meta.shape))
    conv.run(Direction.FORWARD, src, weights, bias, dst, call.post_ops)
    return dst


def _convolution_backward(
    call: Call, diff_dst: DeviceTensor, src: DeviceTensor, weights: DeviceTensor, *rest: Any
) -> list[DeviceTensor | None]:
    _bias_sizes, *window, wanted = rest
    orders = [result and result.order for result in call.results]
    return convolution_of(src.meta.dim() - 2, *window).backward(diff_dst, src, weights, wanted, orders)


def _addmm(
    call: Call,
    addend: DeviceTensor | None,
    a: DeviceTensor,
    b: DeviceTensor,
    beta: float = 1,
    alpha: float = 1,
) -> DeviceTensor:
    dst: DeviceTensor = call.results[0].allocate((*a.meta.shape[:-1], b.meta.shape[-1]))
    _kernels.matmul(dst, addend, a, b, beta, alpha, call.post_ops)
    return dst


def _mm(call: Call, a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    return _addmm(call, None, a, b)


def _mv(call: Call, matrix: DeviceTensor, vector: DeviceTensor) -> DeviceTensor:
    """As a row times the transposed matrix, so that fused operands need only a leading 1."""
    dst: DeviceTensor = call.results[0].allocate(matrix.meta.shape[:1])
    post_ops = [
        _kernels.Combination(each.function, each.operand.with_rank(2))
        if isinstance(each, _kernels.Combination)
        else each
        for each in call.post_ops
    ]
    _kernels.matmul(dst.with_rank(2), None, vector.with_rank(2), matrix.view(torch.t), post_ops=post_ops)
    return dst


def _group_norm(
    call: Call, src: DeviceTensor, scale: DeviceTensor | None, shift: DeviceTensor | None, *rest: Any
) -> list[DeviceTensor | Tensor | None]:
    *_sizes, groups, epsilon = rest
    result, mean_result, rstd_result = call.results
    dst = result.allocate(src.meta.shape)
    mean, variance = _kernels.group_norm(dst, src, scale, shift, groups, epsilon, call.post_ops)
    return [
        dst,
        mean.download().to(mean_result.dtype) if mean_result else None,
        (variance.download() + epsilon).rsqrt().to(rstd_result.dtype) if rstd_result else None,
    ]


def _group_norm_backward(
    call: Call,
    diff_dst: DeviceTensor,
    src: DeviceTensor,
    mean: Tensor,
    rstd: Tensor,
    scale: DeviceTensor | None,
    *_: Any,
) -> list[DeviceTensor | None]:
    result, *parameters = call.results
    diff_src = result.allocate(src.meta.shape) if result else empty(src.meta.shape, src.meta.dtype)
    # The variance recovered from rstd has epsilon in it already.
    statistics = upload(mean.float().contiguous()), upload(rstd.float().pow(-2).contiguous())
    types = [each and each.dtype for each in parameters]
    return [diff_src, *_kernels.group_norm_backward(diff_src, diff_dst, src, scale, *statistics, 0, types)]


@dataclass(frozen=True)
class Lowering:
    run: Callable[..., Any]
    takes_post_ops: bool = True
    host_arguments: tuple[int, ...] = ()


LOWERINGS: dict[object, Lowering] = {
    aten.convolution.default: Lowering(_convolution),
    aten.convolution_backward.default: Lowering(_convolution_backward, takes_post_ops=False),
    aten.mm.default: Lowering(_mm),
    aten.bmm.default: Lowering(_mm),
    aten.addmm.default: Lowering(_addmm),
    aten.baddbmm.default: Lowering(_addmm),
    aten.mv.default: Lowering(_mv),
    aten.native_group_norm.default: Lowering(_group_norm),
    aten.native_group_norm_backward.default: Lowering(
        _group_norm_backward, takes_post_ops=False, host_arguments=(2, 3)
    ),
}


def is_lowered(node: Node) -> bool:
    values = [each.meta.get("val") for each in node.all_input_nodes]
    return node.target in LOWERINGS and all(is_supported(each) for each in values if isinstance(each, Tensor))
