"""Multiplies the linear layers through the fastest back end that this machine has."""

from search_spaces import TrainingConfig
from trainables.encoder.encoder import Encoder
from trainables.encoder.linear import route_linear_layers
from trainables.training.transforms.transform import FastPath


class FastProducts(FastPath):
    def on_loading(self, encoder: Encoder, config: TrainingConfig) -> None:
        route_linear_layers(encoder.backbone)
        encoder.routes_products = True
