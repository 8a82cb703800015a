"""Runs a known kind of encoder on rows with no padding, for as long as nobody changes its modules."""

from search_spaces import TrainingConfig
from trainables.encoder.encoder import Encoder
from trainables.encoder.packed import supports_packing
from trainables.encoder.stock_modules import StockModules
from trainables.training.transforms.transform import FastPath


class PackedRows(FastPath):
    def on_loading(self, encoder: Encoder, config: TrainingConfig) -> None:
        if encoder.token == "first" and supports_packing(encoder.backbone.config):
            encoder.packable = StockModules(encoder.backbone)
