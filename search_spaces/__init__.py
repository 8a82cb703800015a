"""What should run: configs, variants, seeds, ranges and profiles."""

from search_spaces.baselines import with_baselines
from search_spaces.config import TrainingConfig
from search_spaces.errors import InputError
from search_spaces.layout import Column, Layout
from search_spaces.system import Profile, Published, Range, System

__all__ = [
    "Column",
    "InputError",
    "Layout",
    "Profile",
    "Published",
    "Range",
    "System",
    "TrainingConfig",
    "with_baselines",
]
