"""ResNet-18 (He et al., 2016), with the layer names of its published weights."""

from collections import OrderedDict

from torch import Tensor, nn

_WIDTHS = (64, 128, 256, 512)


class _Block(nn.Module):
    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        stride = width // depth
        self.conv1 = nn.Conv2d(depth, width, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(depth, width, 1, stride, bias=False), nn.BatchNorm2d(width)]
            )

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (change + self.downsample(x)).relu()


def resnet18(channels: int, n_outputs: int) -> nn.Sequential:
    """Return the network. Without its last layer, `fc`, it gives 512 features."""
    parts: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(channels, _WIDTHS[0], 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(_WIDTHS[0]),
        relu=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for number, (depth, width) in enumerate(zip(_WIDTHS[:1] + _WIDTHS, _WIDTHS, strict=False), 1):
        parts[f"layer{number}"] = nn.Sequential(_Block(depth, width), _Block(width, width))
    parts.update(
        pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(_WIDTHS[-1], n_outputs)
    )
    return nn.Sequential(parts)
