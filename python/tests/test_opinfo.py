"""PyTorch's own samples, forward and backward, against PyTorch in float64."""

import importlib
import sys
import types
import unittest

import pytest
import torch

import xejit

# PyTorch's test package imports expecttest, which conda-forge may lack, for a base class that no sample uses.
sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))
op_db = importlib.import_module("torch.testing._internal.common_methods_invocations").op_db

LAYERS = [f"{kind}{axes}d" for kind in ("conv", "conv_transpose") for axes in (1, 2, 3)]
NAMES = ["addmm", "baddbmm", "mv", *(f"nn.functional.{name}" for name in [*LAYERS, "linear", "group_norm"])]
OPERATORS = [op for op in op_db if op.name in NAMES]
# Of the largest expected value. For bfloat16 that is two roundings.
TOLERANCES = {torch.float32: 2e-5, torch.bfloat16: 2**-7}


def run(function, sample, dtype):
    leaves = []

    def convert(value):
        if not isinstance(value, torch.Tensor):
            return value
        leaves.append(value.detach().to(dtype).requires_grad_())
        return leaves[-1]

    arguments = [convert(each) for each in (sample.input, *sample.args)]
    result = function(*arguments, **{name: convert(each) for name, each in sample.kwargs.items()})
    seed = torch.randn(result.shape, generator=torch.Generator().manual_seed(1)).bfloat16()
    return [result, *torch.autograd.grad(result, leaves, seed.to(dtype))]


def test_every_operator_has_samples():
    assert {op.name for op in OPERATORS} == set(NAMES)


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.formatted_name)
def test_samples(op, dtype):
    samples = list(op.sample_inputs("cpu", dtype))
    assert samples
    for sample in samples:
        with xejit.report() as report:
            found = run(getattr(xejit, op.name.split(".")[-1]), sample, dtype)
        assert report.counts("xejit")
        for ours, expected in zip(found, run(op.op, sample, torch.float64), strict=True):
            assert ours.dtype == dtype
            scale = max(1.0, expected.nan_to_num().abs().max().item()) if expected.numel() else 1.0
            torch.testing.assert_close(
                ours.double(),
                expected,
                rtol=0,
                equal_nan=True,  # some samples have a negative epsilon
                atol=TOLERANCES[dtype] * scale,
                msg=lambda text, sample=sample: f"{sample.summary()}\n{text}",
            )
