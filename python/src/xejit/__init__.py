"""PyTorch on xejit's kernels. Importing this registers the `torch.compile` backend "xejit"."""

from ._backend import backend
from ._device import device_name
from ._functional import (
    addmm,
    baddbmm,
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    group_norm,
    linear,
    mv,
)
from ._library import XejitError
from ._report import Placement, Report, report

__all__ = [
    "Placement",
    "Report",
    "XejitError",
    "addmm",
    "backend",
    "baddbmm",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "device_name",
    "group_norm",
    "linear",
    "mv",
    "report",
]
