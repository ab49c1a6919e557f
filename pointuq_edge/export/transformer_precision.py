"""An image tower made ready for float16 or int8. A vision transformer has a few channels far larger than the rest."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from pointuq_edge.training.towers import ImageTower

EIGHT_BIT = "/eight_bit/"  # in the names of the graph's nodes that may be quantised
_MOST_ERROR = 0.035  # a layer whose output int8 would change by more than this share stays float32
_MOST_EFFECT = 0.05  # and so does one whose rounding alone moves the embedding further. DINOv2's first MLP does, by 0.2
_TRIAL_PICTURES = 3


class _WideNorm(nn.Module):
    """Those channels' squares would overflow float16."""

    def __init__(self, norm: nn.Module) -> None:
        super().__init__()
        self.norm = norm.float()

    def forward(self, values: Tensor) -> Tensor:
        return self.norm(values.float()).half()


class _Smoothed(nn.Module):
    """The same linear map, from centred inputs whose range is shared evenly with the weights (SmoothQuant)."""

    def __init__(self, linear: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        self.centre = inputs.mean(dim=0)
        reach = (inputs - self.centre).abs().amax(dim=0) + 1e-3
        self.gain = (linear.weight.abs().amax(dim=0).clamp(min=1e-4) / reach).sqrt()
        self.step = (reach * self.gain).max() / 127
        self.eight_bit = nn.Linear(linear.in_features, linear.out_features)
        self.eight_bit.weight.copy_(linear.weight / self.gain)
        self.eight_bit.bias.copy_(linear(self.centre))

    def forward(self, values: Tensor) -> Tensor:
        rows = ((values - self.centre) * self.gain).flatten(0, -2)
        return self.eight_bit(rows).reshape(-1, *values.shape[1:-1], self.eight_bit.out_features)

    def rounded(self, values: Tensor) -> Tensor:
        """What it gives with 8-bit inputs and 7-bit weights."""
        rows, weights = (values - self.centre) * self.gain, self.eight_bit.weight
        steps = weights.abs().amax(dim=1, keepdim=True) / 63 + 1e-12
        return ((rows / self.step).round() * self.step) @ ((weights / steps).round() * steps).T + self.eight_bit.bias

    def rounding_error(self, inputs: Tensor) -> float:
        """The median share by which rounding changes a row's product."""
        exact = self(rows := inputs[:: len(inputs) // 64 + 1])
        products = exact - self.eight_bit.bias
        return float(((self.rounded(rows) - exact).norm(dim=1) / (products.norm(dim=1) + 1e-12)).median())


def tower_in_half_precision(tower: ImageTower) -> ImageTower:
    tower = copy.deepcopy(tower)
    in_half_with_wide_norms(tower.model)
    return tower


def in_half_with_wide_norms(model: nn.Module) -> nn.Module:
    """Changes the model itself."""
    _replace(model.half(), nn.LayerNorm, _WideNorm)
    return model


@torch.no_grad()
def tower_smoothed(tower: ImageTower, calibration: Tensor) -> ImageTower:
    """A copy with the same outputs, in which the layers that bear int8 on these pictures are marked for it."""
    tower = copy.deepcopy(tower)
    smoothed: dict[nn.Module, _Smoothed] = {}

    def judge(linear: nn.Linear, arguments: tuple[Tensor]) -> None:
        inputs = arguments[0].flatten(0, -2)
        if len(inputs) > len(calibration):  # a layer that runs once a picture is little work, and too few rows show it
            hooks[linear].remove()
            if (layer := _Smoothed(linear, inputs)).rounding_error(inputs) <= _MOST_ERROR:
                smoothed[linear] = layer

    hooks = {each: each.register_forward_pre_hook(judge) for each in tower.modules() if type(each) is nn.Linear}
    tower(calibration)
    for hook in hooks.values():
        hook.remove()
    exact = tower(trial := calibration[:_TRIAL_PICTURES])

    def if_harmless(linear: nn.Linear) -> nn.Module:
        if (layer := smoothed.get(linear)) is None:
            return linear
        with linear.register_forward_hook(lambda _, arguments, __: layer.rounded(*arguments)):
            return layer if (tower(trial) - exact).norm(dim=1).mean() <= _MOST_EFFECT else linear

    _replace(tower, nn.Linear, if_harmless)
    return tower


def _replace(model: nn.Module, kind: type, replacement: Callable[..., nn.Module]) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, kind):
                setattr(parent, name, replacement(child))
