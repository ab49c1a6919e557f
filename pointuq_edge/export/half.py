"""The network in float16."""

import copy

from torch import Tensor, nn

from pointuq_edge.training.encoders.layers import Encoding
from pointuq_edge.training.network import Network


class _HalfEncoder(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder.half()

    def forward(self, *inputs: Tensor) -> Encoding:
        main, levels = self.encoder(*(tensor.half() if tensor.is_floating_point() else tensor for tensor in inputs))
        return Encoding(main.float(), [level.float() for level in levels])


def in_half_precision(network: Network) -> Network:
    """The encoder in float16. Attention, whitening and the norms are tiny and sensitive, and stay float32."""
    network = copy.deepcopy(network)
    network.backbone.add_module("encoder", _HalfEncoder(network.backbone.encoder))
    return network
