"""Cache keys for a recipe's prepared rows. A subclass that overrides a method does not inherit its key."""

from trainables.files import digest
from trainables.recipe import Recipe

# Each setting, with the methods whose results it names.
VOUCHES_FOR = {"input_setting": ("fit", "texts", "columns"), "rows_setting": ("augment", "training_rows")}


def input_identity(recipe: Recipe) -> str:
    """Equal for recipes whose `fit`, `texts` and `columns` are."""
    return _identity(recipe, "input_setting")


def rows_identity(recipe: Recipe) -> str:
    """Equal for recipes whose prepared training rows are."""
    return digest([input_identity(recipe), _identity(recipe, "rows_setting")])


def reads_ids_or_categories(recipe: Recipe) -> bool:
    return {**vars(type(recipe)), **vars(recipe)}.get("reads_ids_or_categories", True)


def _identity(recipe: Recipe, setting: str) -> str:
    declared = _defined_in(recipe, setting)
    if declared is not Recipe and all(
        issubclass(declared, _defined_in(recipe, name)) for name in VOUCHES_FOR[setting]
    ):
        named = getattr(recipe, setting)()
    else:
        named = [recipe.config.stored(), recipe.seed]
    return digest([type(recipe).__qualname__, named, recipe.identity()])


def _defined_in(recipe: Recipe, method: str) -> type:
    return next(base for base in type(recipe).__mro__ if method in vars(base))
