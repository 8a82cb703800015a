"""The recipe that the system names: its data by name, and which rows each config takes."""

from typing import ClassVar

from search_spaces.mlaci import MlaciConfig
from trainables.mlaci import generator, semeval
from trainables.mlaci.formal.recipe import FormalRecipe
from trainables.mlaci.rows import SyllogismRows
from trainables.recipe import Recipe


class MlaciRecipe(SyllogismRows):
    sources: ClassVar = {"generated": generator.generate, "semeval": semeval.download}
    reads_ids_or_categories = False

    @classmethod
    def for_config(cls, config: MlaciConfig) -> type[Recipe[MlaciConfig]]:
        return FormalRecipe if config.abstract_terms else cls
