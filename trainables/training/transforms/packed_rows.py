"""Runs a known kind of model on rows with no padding, for as long as nobody changes its modules."""

from search_spaces import TrainingConfig
from trainables.encoder.encoder import Encoder
from trainables.encoder.packed import family_of
from trainables.encoder.stock_modules import StockModules
from trainables.training.transforms.transform import FastPath


class PackedRows(FastPath):
    def on_loading(self, encoder: Encoder, config: TrainingConfig) -> None:
        family = family_of(encoder.backbone.config)
        if family and family.token == encoder.token and (family.takes_lora or not config.uses_lora):
            encoder.packable = StockModules(encoder.backbone)
