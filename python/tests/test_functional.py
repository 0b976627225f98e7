"""What PyTorch's samples leave out: views, in-place use and bad input."""

import pytest
import torch
import torch.nn.functional as F
from torch import ones

import xejit


def test_views_and_in_place_use():
    x = torch.randn(2, 5, 7, 4).permute(0, 3, 1, 2).requires_grad_()
    weights, scale = torch.randn(6, 4, 3, 6)[..., ::2], torch.tensor(2.0).expand(6)
    ours, expected = (each.group_norm(each.conv2d(x, weights), 2, scale).relu_() for each in (xejit, F))
    assert ours.is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(ours, expected, rtol=1e-4, atol=1e-4)
    gradients = [torch.autograd.grad(each.sum(), x) for each in (ours, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_a_negative_epsilon_is_taken():
    x = torch.tensor([[-1.0, 1.0]])
    torch.testing.assert_close(xejit.group_norm(x, 1, eps=-0.75), 2 * x)


def test_a_beta_of_zero_ignores_nan():
    assert xejit.addmm(ones(2) * torch.nan, ones(2, 3), ones(3, 2), beta=0).tolist() == [[3, 3], [3, 3]]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: xejit.mv(ones(2, 2, device="meta"), ones(2)), "XPU tensors are not yet taken"),
        (lambda: xejit.mv(ones(2, 2).double(), ones(2).double()), "expected float32, bfloat16 or float16"),
        (lambda: xejit.mv(ones(2, 2).half(), ones(2)), "expected one type"),
        (lambda: xejit.linear(ones(2, 3), ones(4, 5)), r"cannot multiply \[2, 3\] by \[5, 4\]"),
        (lambda: xejit.conv1d(ones(1, 3, 5), ones(2, 4, 3)), "src has 3 channels"),
        (lambda: xejit.conv1d(ones(1, 3, 2), ones(2, 3, 3)), r"an output of \[1, 2, 0\]"),
        (lambda: xejit.conv1d(ones(1, 3, 5), ones(2, 3, 3), stride=2, padding="same"), "a stride of 1"),
        (lambda: xejit.conv2d(ones(1, 3, 5), ones(2, 3, 3)), "3 and 3 dimensions"),
        (lambda: xejit.group_norm(ones(1, 6, 2), 4), "6 channels do not divide into 4 groups"),
        (lambda: xejit.group_norm(ones(1, 6, 2), 2, ones(7)), r"expected \[6\]"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises((xejit.XejitError, TypeError, ValueError), match=message):
        attempt()
