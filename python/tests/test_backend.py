"""Fusion, and what must not be fused."""

import pytest
import torch
import torch.nn.functional as F

import xejit


def compare(function, *inputs, **tolerances):
    with xejit.report() as report:
        ours = torch.compile(function, backend="xejit", fullgraph=True)(*inputs)
    torch.testing.assert_close(ours, function(*inputs), **(tolerances or {"rtol": 1e-4, "atol": 1e-4}))
    return report


def test_each_pointwise_operator_fuses():
    functions = [
        *(F.relu, F.leaky_relu, F.relu6, F.silu, F.hardswish, F.hardsigmoid, F.mish, F.gelu),
        *(torch.sigmoid, torch.tanh, torch.abs, torch.exp),
        lambda y: F.gelu(y, approximate="tanh"),
        lambda y: ((y + 2) * 3 - 1) / 4,
    ]
    x, weights = torch.randn(2, 5, 8), torch.randn(len(functions), 7, 8)
    report = compare(
        lambda x, weights: [f(F.linear(x, weights[i])) for i, f in enumerate(functions)], x, weights
    )
    assert not report.counts("pytorch")
    assert report.counts("xejit").total() == len(functions)


@pytest.mark.parametrize("clamp", [F.relu, F.relu6, F.hardtanh, F.hardsigmoid])
def test_a_fused_clamp_keeps_nan_and_clamps_infinities(clamp):
    x, weights = torch.ones(4, 8), torch.ones(8, 5)
    x[:3, 0] = torch.tensor([torch.nan, -torch.inf, torch.inf])
    report = compare(lambda x, weights: clamp(x @ weights), x, weights, equal_nan=True)
    assert not report.counts("pytorch")


@pytest.mark.parametrize(
    ("tail", "kernel"),
    [
        (lambda y, z: (z + y).relu(), "convolution+add+relu"),
        (lambda y, z: (y - z) / z[0, :, :1, :1].exp(), "convolution+sub+div"),
        (lambda y, z: (z.mT * y).mT.view(-1), "convolution+mul"),
        (lambda y, z: z - y, "convolution"),
        (lambda y, z: y * y, "convolution"),
        (lambda y, z: torch.add(y, z, alpha=2), "convolution"),
        (lambda y, z: y + torch.stack([z, z]), "convolution"),
        (lambda y, z: y + z.double(), "convolution"),
        (lambda y, z: (y.relu(), y[1]), "convolution"),
    ],
)
def test_convolution_and_what_follows(tail, kernel):
    x, weights, z = torch.randn(2, 3, 6, 6), torch.randn(5, 3, 3, 3), torch.randn(2, 5, 4, 4)
    report = compare(lambda x, weights, z: tail(F.conv2d(x, weights), z), x, weights, z)
    assert report.counts("xejit") == {kernel: 1}


def test_the_other_operators_compile():
    def function(x, weights, a, b, vector):
        return (
            F.conv_transpose1d(x, weights, stride=2, padding=1, output_padding=1, groups=2),
            torch.baddbmm(vector[:1], a, b, beta=0.5, alpha=2).relu(),
            torch.mv(a[0], vector) + a[1, :, 0],
        )

    report = compare(function, *map(torch.randn, [(2, 4, 5), (4, 3, 3), (2, 3, 4), (2, 4, 5), (4,)]))
    assert report.counts("xejit") == {"convolution": 1, "baddbmm+relu": 1, "mv+add": 1}


def test_bfloat16():
    def function(x, weights, scale):
        return F.silu(F.group_norm(F.conv2d(x, weights), 2, scale))

    inputs = [torch.randn(shape).bfloat16() for shape in [(2, 8, 5, 5), (16, 8, 3, 3), (16,)]]
    report = compare(function, *inputs, rtol=0.03, atol=0.03)
    assert report.counts("xejit") == {"convolution": 1, "native_group_norm+silu": 1}


def test_float64_is_left_to_pytorch():
    report = compare(lambda a: a @ a, torch.randn(3, 3, dtype=torch.float64))
    assert str(report) == "pytorch    1  mm\n0 copies to the device, 0 back"
