"""NLTK's WordNet reader, over NLTK's own copy or any other."""

import io
import warnings
from functools import cache
from typing import Any

from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.data import PathPointer

from trainables.acda.wordnet_files import Folder, locate_wordnet

NOUN_FILES = (
    "Tops act animal artifact attribute body cognition communication event feeling food group location "
    "motive object person phenomenon plant possession process quantity relation shape state substance time"
)
VERB_FILES = (
    "body change cognition communication competition consumption contact creation emotion motion perception "
    "possession social stative weather"
)
# Debian's copy has no `lexnames` file. These are its entries, in order.
LEXNAMES = [
    *("adj.all", "adj.pert", "adv.all"),
    *(f"noun.{name}" for name in NOUN_FILES.split()),
    *(f"verb.{name}" for name in VERB_FILES.split()),
    "adj.ppl",
]


class _Reader(WordNetCorpusReader):
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        with warnings.catch_warnings(action="ignore"):
            super().__init__(_Unused(), None)

    def open(self, file: str) -> Any:
        """NLTK's own method refuses a folder outside its data path."""
        if file == "lexnames":
            return io.StringIO("".join(f"{number} {name} 0\n" for number, name in enumerate(LEXNAMES)))
        # One character for each byte, because WordNet's pointers are byte offsets.
        return io.StringIO((self._folder / file).read_bytes().decode("latin-1"), newline="\n")

    def map_wn(self, version: str = "wordnet") -> None:
        """Only other languages need a mapping between versions."""


class _Unused(PathPointer):
    """A root for the base class, which wants one; `_Reader.open` never looks at it."""

    open = file_size = join = None


@cache
def open_wordnet(named: str | None) -> Any:
    return _Reader(locate_wordnet(named))
