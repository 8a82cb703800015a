"""A table's rows as they are."""

from typing import Any, ClassVar

from search_spaces.classify import ClassifyConfig
from trainables.classify import generator
from trainables.recipe import Recipe


class ClassifyRecipe(Recipe[ClassifyConfig]):
    sources: ClassVar = {"generated": generator.generate}
    reads_ids_or_categories = False

    def input_setting(self) -> dict[str, Any]:
        return {}
