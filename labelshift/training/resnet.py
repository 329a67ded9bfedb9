"""ResNet18 and ResNet50 (He et al., 2016), with the parameter names of the published weights.

They are written out here because torchvision, and timm through it, fail to import with some
CPU builds of torch.
"""

from collections import OrderedDict

import torch
from torch import nn

_BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


class _Block(nn.Module):
    """Two 3 x 3 convolutions, or a 1-3-1 bottleneck, added to a shortcut."""

    def __init__(self, n_in: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.n_out = 4 * width if bottleneck else width
        shapes = (
            [(n_in, width, 1, 1), (width, width, 3, stride), (width, self.n_out, 1, 1)]
            if bottleneck
            else [(n_in, width, 3, stride), (width, width, 3, 1)]
        )
        self.depth = len(shapes)
        for number, (a, b, size, step) in enumerate(shapes, start=1):
            self.add_module(f"conv{number}", nn.Conv2d(a, b, size, step, size // 2, bias=False))
            self.add_module(f"bn{number}", nn.BatchNorm2d(b))
        self.downsample = nn.Sequential()
        if stride != 1 or n_in != self.n_out:
            self.downsample.append(nn.Conv2d(n_in, self.n_out, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(self.n_out))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = x
        for number in range(1, self.depth + 1):
            y = getattr(self, f"bn{number}")(getattr(self, f"conv{number}")(y))
            if number < self.depth:
                y = torch.relu(y)
        return torch.relu(y + self.downsample(x))


def resnet(depth: int, n_classes: int, *, small_images: bool = False) -> nn.Sequential:
    """An untrained network for RGB images of any size.

    With `small_images` its first layers keep the resolution, as is usual for 32 x 32 pixels.
    """
    size, step = (3, 1) if small_images else (7, 2)
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, size, step, size // 2, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(),
        maxpool=nn.Identity() if small_images else nn.MaxPool2d(3, 2, 1),
    )
    n_in = 64
    for stage, n_blocks in enumerate(_BLOCKS[depth]):
        blocks: list[_Block] = []
        for index in range(n_blocks):
            stride = 2 if stage > 0 and index == 0 else 1
            blocks.append(_Block(n_in, 64 * 2**stage, stride, bottleneck=depth == 50))
            n_in = blocks[-1].n_out
        layers[f"layer{stage + 1}"] = nn.Sequential(*blocks)
    layers.update(
        avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(n_in, n_classes)
    )
    return nn.Sequential(layers)
