"""The torch.compile backend: runs ATen graphs, with each value left where it was made until needed elsewhere."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from ._fusion import Chain, find_chains, post_ops_of, selections
from ._lowering import LOWERINGS, Call, Result, aten
from ._report import record
from ._tensor import DeviceTensor, require_host, upload

# These read only a tensor's description, so they move no data and are left out of reports.
_VIEWS = {
    aten.view.default,
    aten._unsafe_view.default,
    aten.t.default,
    aten.transpose.int,
    aten.permute.default,
    aten.expand.default,
    aten.squeeze.dim,
    aten.unsqueeze.default,
    aten.select.int,
    aten.slice.Tensor,
    aten.detach.default,
    aten.alias.default,
    aten.sym_size.int,
    aten.sym_stride.int,
    aten.sym_numel.default,
}


def _name(node: Node) -> str:
    name = str(getattr(node.target, "__name__", node.target)).split(".")[0]
    return "batch_norm" if name == "_native_batch_norm_legit_no_training" else name


def _traced_results(chain: Chain) -> list[Result | None]:
    traced = chain.head.meta["val"]
    if isinstance(traced, Tensor):
        return [Result.of(chain.laid_out_as.meta["val"])]
    used = selections(chain.head)
    results = [Result.of(each) if position in used else None for position, each in enumerate(traced)]
    if LOWERINGS[chain.head.target].takes_post_ops:
        results[0] = Result.of(chain.laid_out_as.meta["val"] if chain.fused else traced[0])
    return results


class _Values:
    """The values of one run of a graph."""

    def __init__(self) -> None:
        self.made: dict[Node, Any] = {}
        self._uploaded: dict[Node, DeviceTensor] = {}

    def on_host(self, arguments: Any) -> Any:
        def fetch(node: Node) -> Any:
            value = self.made[node]
            return value.download() if isinstance(value, DeviceTensor) else value

        return map_arg(arguments, fetch)

    def on_device(self, arguments: Any) -> Any:
        def fetch(node: Node) -> Any:
            if isinstance(self.made[node], Tensor) and node not in self._uploaded:
                self._uploaded[node] = upload(self.made[node])
            return self._uploaded.get(node, self.made[node])

        return map_arg(arguments, fetch)

    def drop(self, node: Node) -> None:
        self.made.pop(node, None)
        self._uploaded.pop(node, None)


class _Program:
    def __init__(self, module: GraphModule) -> None:
        self._module = module
        self._chains = {chain.last: chain for chain in find_chains(module.graph)}
        self._results = {last: _traced_results(chain) for last, chain in self._chains.items()}
        self._inputs = module.graph.find_nodes(op="placeholder")
        members = {last: [chain.head, *chain.absorbed] for last, chain in self._chains.items()}
        for last, chain in self._chains.items():
            if chain.fused:  # the statistics appear along with the fused result
                members[last] += chain.head.users if not isinstance(chain.head.meta["val"], Tensor) else []
        inside = {node for nodes in members.values() for node in nodes} - set(members)
        self._steps = [node for node in module.graph.nodes if node.op != "placeholder" and node not in inside]
        last_use = {
            used: step
            for step in self._steps
            for node in members.get(step, [step])
            for used in node.all_input_nodes
        }
        self._dead_after: dict[Node, list[Node]] = {step: [] for step in self._steps}
        for used, step in last_use.items():
            self._dead_after[step].append(used)

    def __call__(self, *inputs: Any) -> Any:
        values = _Values()
        values.made.update(zip(self._inputs, inputs, strict=True))
        *steps, output = self._steps
        for step in steps:
            chain = self._chains.get(step)
            values.made[step] = self._run_chain(chain, values) if chain else self._run_node(step, values)
            for node in self._dead_after[step]:
                values.drop(node)
        return list(values.on_host(output.args[0]))

    def _run_chain(self, chain: Chain, values: _Values) -> Any:
        head, lowering = chain.head, LOWERINGS[chain.head.target]
        arguments = [
            values.on_host(each) if position in lowering.host_arguments else values.on_device(each)
            for position, each in enumerate(head.args)
        ]
        call = Call(self._results[chain.last], post_ops_of(chain, values.on_host, values.on_device))
        result = lowering.run(call, *arguments, **values.on_host(head.kwargs))
        record("xejit", _name(head), *(_name(node) for node, _ in chain.fused))
        if chain.fused and isinstance(result, list):
            values.made.update({node: result[i] for i, node in selections(head).items() if i != 0})
            result = result[0]
        for node in chain.reshapes:
            result = DeviceTensor(result.buffer, result.meta.view(values.on_host(node.args[1])))
        return result

    def _run_node(self, node: Node, values: _Values) -> Any:
        if isinstance(node.target, str):
            return operator.attrgetter(node.target)(self._module)
        first = values.made[node.args[0]] if node.args and isinstance(node.args[0], Node) else None
        if node.target in _VIEWS and isinstance(first, DeviceTensor):
            seen = node.target(first.meta, *values.on_host(node.args[1:]), **values.on_host(node.kwargs))
            return DeviceTensor(first.buffer, seen) if isinstance(seen, Tensor) else seen
        if isinstance(node.target, torch._ops.OperatorBase) and node.target not in _VIEWS:
            record("pytorch", _name(node))
        return node.target(*values.on_host(node.args), **values.on_host(node.kwargs))


def _compile(module: GraphModule, _example_inputs: Sequence[Any]) -> Any:
    return make_boxed_func(_Program(module))


def backend(module: GraphModule, example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """What `torch.compile(model, backend="xejit")` calls."""
    for each in example_inputs:
        if isinstance(each, Tensor):
            require_host(each)
    compiled: Callable[..., Any] = aot_autograd(fw_compiler=_compile)(module, example_inputs)
    return compiled


register_backend(backend, name="xejit")
