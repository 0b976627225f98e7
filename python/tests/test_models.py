"""Whole models under torch.compile, against eager PyTorch."""

import copy
from collections import Counter

import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import nn

import xejit

OURS = ("conv", "mm", "linear", "group_norm")


class TransformerBlock(nn.Module):
    def __init__(self, width=32, heads=4):
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v
        x = x + self.project(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.norm2(x))


class ResBlock(nn.Module):
    def __init__(self, inputs=16, outputs=32):
        super().__init__()
        self.norm1, self.conv1 = nn.GroupNorm(4, inputs), nn.Conv2d(inputs, outputs, 3, padding=1)
        self.norm2, self.conv2 = nn.GroupNorm(4, outputs), nn.Conv2d(outputs, outputs, 3, padding=1)
        self.time, self.skip = nn.Linear(8, outputs), nn.Conv2d(inputs, outputs, 1)

    def forward(self, x, time):
        h = self.conv1(F.silu(self.norm1(x))) + self.time(F.silu(time))[:, :, None, None]
        return self.conv2(F.silu(self.norm2(h))) + self.skip(x)


def with_varied_norms(model):
    """Fresh norms are the identity, which would hide a mistake in applying them."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d | nn.GroupNorm):
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.normal_(module.bias, std=0.2)
    return model


def calibrated(model):
    """With running statistics that fit, the output depends on the input through every layer."""
    for module in with_varied_norms(model).modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model(torch.randn(16, 3, 32, 32))
    return model.eval()


def assert_near(ours, expected, tolerance):
    limit = tolerance * expected.abs().max().item() + 1e-6
    torch.testing.assert_close(ours, expected, rtol=0, atol=limit, check_dtype=False)


def kernels_of(report):
    assert not [name for name in report.counts("pytorch") if any(word in name for word in OURS)]
    return Counter(each.operators[0] for each in report.placements if each.place == "xejit")


def infer(model, *inputs):
    with torch.no_grad(), xejit.report() as report:
        assert_near(torch.compile(model, backend="xejit", fullgraph=True)(*inputs), model(*inputs), 2e-4)
    return report


def share_relu_decisions(model, twin):
    """Rounding picks the side of an input near 0, and one such flip moves gradients by several percent."""
    outputs = []

    def follow(_module, inputs, own):
        ours = outputs.pop(0)
        assert_near(ours, own, 2e-3)
        return inputs[0] * (ours > 0)

    for leader, follower in zip(model.modules(), twin.modules(), strict=True):
        if isinstance(leader, nn.ReLU):
            leader.register_forward_hook(lambda _module, _inputs, output: outputs.append(output.detach()))
            follower.inplace = False
            follower.register_forward_hook(follow)


def train(model, loss_of, *inputs, tolerance=1e-4):
    twin = copy.deepcopy(model).double()
    share_relu_decisions(model, twin)
    with xejit.report() as report:
        loss_of(torch.compile(model, backend="xejit", fullgraph=True)(*inputs)).backward()
    loss_of(twin(*(each.double() for each in inputs))).backward()
    for each in (model, twin):
        torch.optim.SGD(each.parameters(), lr=0.01).step()
    for ours, expected in zip(model.parameters(), twin.parameters(), strict=True):
        assert_near(ours.grad, expected.grad, tolerance)
    for ours, expected in zip(model.state_dict().values(), twin.state_dict().values(), strict=True):
        assert_near(ours, expected, tolerance)
    return report


def test_resnet18_inference():
    report = infer(calibrated(torchvision.models.resnet18()), torch.randn(1, 3, 32, 32))
    assert kernels_of(report) == {"convolution": 20, "addmm": 1}
    assert report.counts("xejit")["convolution+batch_norm+add+relu"] == 8
    assert report.downloads == 3  # for the two poolings, and the result


def test_resnet18_training_step():
    model = with_varied_norms(torchvision.models.resnet18(num_classes=10))
    labels = torch.arange(4)
    report = train(model, lambda y: F.cross_entropy(y, labels), torch.randn(4, 3, 32, 32), tolerance=2e-3)
    assert kernels_of(report) == {"convolution": 20, "convolution_backward": 20, "addmm": 1, "mm": 2}


def test_mobilenet_v2_inference():
    report = infer(calibrated(torchvision.models.mobilenet_v2()), torch.randn(1, 3, 32, 32))
    assert kernels_of(report) == {"convolution": 52, "addmm": 1}
    assert report.counts("xejit")["convolution+batch_norm+hardtanh"] == 35
    assert report.downloads == 2


def test_transformer_block():
    model, x = TransformerBlock(), torch.randn(2, 9, 32)
    report = infer(model, x)
    assert kernels_of(report) == {"addmm": 4, "bmm": 2}
    assert report.counts("xejit")["addmm+gelu"] == 1
    assert kernels_of(train(model, lambda y: y.square().mean(), x)) == {"addmm": 4, "mm": 8, "bmm": 6}


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_diffusion_resblock(layout):
    model = with_varied_norms(ResBlock()).to(memory_format=layout)
    inputs = torch.randn(2, 16, 6, 6).to(memory_format=layout), torch.randn(2, 8)
    report = infer(model, *inputs)
    assert kernels_of(report) == {"convolution": 3, "native_group_norm": 2, "addmm": 1}
    assert report.counts("xejit")["native_group_norm+silu"] == 2
    assert report.downloads == 1
    inputs[0].requires_grad_()  # without this, PyTorch 2.13's own channels-last GroupNorm crashes backward
    kernels = kernels_of(train(model, lambda y: y.square().mean(), *inputs))
    assert (kernels["convolution_backward"], kernels["native_group_norm_backward"]) == (3, 2)


def test_a_new_size_compiles_no_new_graph():
    model = with_varied_norms(ResBlock())
    compiled = torch.compile(model, backend="xejit", dynamic=True, fullgraph=True)
    for index, (batch, height, width) in enumerate([(2, 5, 7), (3, 9, 6), (5, 3, 3)]):
        inputs = torch.randn(batch, 16, height, width, requires_grad=True), torch.randn(batch, 8)
        with torch.compiler.set_stance("fail_on_recompile" if index else "default"), xejit.report() as report:
            ours, expected = compiled(*inputs), model(*inputs)
            gradients = [torch.autograd.grad(each.square().sum(), inputs[0])[0] for each in (ours, expected)]
        assert_near(ours, expected, 1e-4)
        assert_near(*gradients, 1e-4)
        assert kernels_of(report)["convolution_backward"] == 3
