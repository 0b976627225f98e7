"""Finds the pointwise operators that follow one of ours, and turns them into post-ops."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from ._kernels import Activation, Combination, PostOp
from ._library import MAX_POST_OPS, Binary, Eltwise
from ._lowering import LOWERINGS, aten, is_lowered, is_supported
from ._tensor import DeviceTensor, upload

# From an operator's arguments after the first.
_ACTIVATIONS: dict[object, Callable[..., Activation]] = {
    aten.relu.default: lambda: Activation(Eltwise.RELU),
    aten.leaky_relu.default: lambda negative_slope=0.01: Activation(Eltwise.RELU, negative_slope),
    aten.hardtanh.default: lambda min_val=-1, max_val=1: Activation(Eltwise.CLIP, min_val, max_val),
    aten.silu.default: lambda: Activation(Eltwise.SWISH, 1),
    aten.hardswish.default: lambda: Activation(Eltwise.HARDSWISH, 1 / 6, 0.5),
    aten.hardsigmoid.default: lambda: Activation(Eltwise.HARDSIGMOID, 1 / 6, 0.5),
    aten.mish.default: lambda: Activation(Eltwise.MISH),
    aten.sigmoid.default: lambda: Activation(Eltwise.LOGISTIC),
    aten.tanh.default: lambda: Activation(Eltwise.TANH),
    aten.abs.default: lambda: Activation(Eltwise.ABS),
    aten.exp.default: lambda: Activation(Eltwise.EXP),
    aten.gelu.default: lambda approximate="none": Activation(
        Eltwise.GELU_TANH if approximate == "tanh" else Eltwise.GELU_ERF
    ),
}
_BINARIES: dict[object, Binary] = {
    aten.add.Tensor: Binary.ADD,
    aten.sub.Tensor: Binary.SUB,
    aten.mul.Tensor: Binary.MUL,
    aten.div.Tensor: Binary.DIV,
}
_BATCH_NORM = aten._native_batch_norm_legit_no_training.default
_RESHAPES = (aten.view.default, aten._unsafe_view.default)
_PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default)
# Each takes at most two post-ops, and so do addmm's alpha and beta.
_MAX_FUSED = MAX_POST_OPS // 2 - 1


@dataclass
class Chain:
    """One of our operators, and the nodes that its kernel computes too."""

    head: Node
    laid_out_as: Node
    """The last node before any reshape."""
    last: Node
    fused: list[tuple[Node, Node]] = field(default_factory=list)
    """Each pointwise node, with its input that comes down the chain."""
    reshapes: list[Node] = field(default_factory=list)
    absorbed: list[Node] = field(default_factory=list)
    """The nodes after the head, up to the last."""


def selections(node: Node) -> dict[Any, Node]:
    """The nodes that pick used outputs of an operator that has several, by position."""
    return {user.args[1]: user for user in node.users if user.target is operator.getitem and user.users}


def _as_activation(node: Node) -> Activation | None:
    if len(node.all_input_nodes) != 1:
        return None
    if node.target in _ACTIVATIONS:
        return _ACTIVATIONS[node.target](*node.args[1:], **node.kwargs)
    if node.target not in _BINARIES or node.kwargs or not isinstance(number := node.args[1], int | float):
        return None
    match _BINARIES[node.target]:
        case Binary.ADD:
            return Activation(Eltwise.LINEAR, 1, number)
        case Binary.SUB:
            return Activation(Eltwise.LINEAR, 1, -number)
        case Binary.MUL:
            return Activation(Eltwise.LINEAR, number)
    return Activation(Eltwise.LINEAR, 1 / number) if number else None


def _is_combination(node: Node, source: Node) -> bool:
    if node.target not in _BINARIES or node.kwargs or len(node.all_input_nodes) != 2:
        return False
    return (
        (node.args[0] is source or _BINARIES[node.target] in (Binary.ADD, Binary.MUL))
        and all(is_supported(each.meta["val"]) for each in node.all_input_nodes)
        and node.meta["val"].dim() == source.meta["val"].dim()
        and statically_known_true(sym_eq(tuple(node.meta["val"].shape), tuple(source.meta["val"].shape)))
    )


def _fusable_output(node: Node, source: Node, is_reshaped: bool) -> Node | None:
    """The node that holds the result, if `node` can join a kernel that computes `source`."""
    if _as_activation(node) or (not is_reshaped and _is_combination(node, source)):
        return node if node.meta["val"].dtype == source.meta["val"].dtype else None
    if node.target is _BATCH_NORM and not is_reshaped and node.args[0] is source:
        outputs = selections(node)
        return outputs[0] if set(outputs) == {0} else None
    return None


def _grow(head: Node, taken: set[Node]) -> Chain:
    start = head if isinstance(head.meta["val"], Tensor) else selections(head).get(0)
    chain = Chain(head, head, head)
    if start is None or not LOWERINGS[head.target].takes_post_ops:
        return chain
    source = start
    reshapes: list[Node] = []
    while len(source.users) == 1 and len(chain.fused) < _MAX_FUSED:
        (node,) = source.users
        # A linear layer on more than two dimensions has a reshape between its product and its activation.
        if node.target in _RESHAPES and head.target in _PRODUCTS:
            reshapes.append(source := node)
            continue
        output = None if node in taken else _fusable_output(node, source, bool(reshapes))
        if output is None:
            break
        chain.fused.append((node, source))
        chain.reshapes = list(reshapes)
        chain.absorbed += [node, *node.users] if output is not node else [node]
        chain.last = source = output
        if not reshapes:
            chain.laid_out_as = output
    chain.absorbed += chain.reshapes
    if chain.fused and start is not head:
        chain.absorbed.append(start)
    return chain


def find_chains(graph: Graph) -> list[Chain]:
    chains: list[Chain] = []
    taken: set[Node] = set()
    for node in filter(is_lowered, graph.nodes):
        chain = _grow(node, taken)
        # Statistics that are used before the chain's end would not be ready.
        others = [each for position, each in selections(node).items() if position != 0]
        if chain.fused and any(user < chain.last for each in others for user in each.users):
            chain = Chain(node, node, node)
        taken.update(chain.absorbed)
        chains.append(chain)
    return chains


def _batch_norm(
    rank: int,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    _: float,
    eps: float,
) -> list[PostOp]:
    scale = torch.rsqrt(variance.float() + eps) * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - mean * scale
    both = upload(torch.stack([scale, shift]).view(2, -1, *[1] * (rank - 2)))
    return [
        Combination(Binary.MUL, both.view(lambda meta: meta[:1])),
        Combination(Binary.ADD, both.view(lambda meta: meta[1:])),
    ]


def post_ops_of(
    chain: Chain, on_host: Callable[[Any], Any], on_device: Callable[[Any], DeviceTensor]
) -> list[PostOp]:
    post_ops: list[PostOp] = []
    for node, source in chain.fused:
        rank = source.meta["val"].dim()
        if activation := _as_activation(node):
            post_ops.append(activation)
        elif node.target is _BATCH_NORM:
            post_ops += _batch_norm(rank, *on_host(node.args[1:]))
        else:
            operand = on_device(node.args[1] if node.args[0] is source else node.args[0])
            post_ops.append(Combination(_BINARIES[node.target], operand.with_rank(rank)))
    return post_ops
