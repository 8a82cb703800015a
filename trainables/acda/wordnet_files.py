"""Finds WordNet's files without importing NLTK, which takes seconds."""

import hashlib
import io
import os
import sys
import zipfile
from functools import cache
from pathlib import Path

from search_spaces.errors import DownloadError, InputError

SYSTEM_FOLDERS = ("/usr/share/wordnet", "/usr/local/share/wordnet", "/usr/local/WordNet-3.0/dict")
NLTK_FOLDERS = (
    "~/nltk_data",
    f"{sys.prefix}/nltk_data",
    "/usr/share/nltk_data",
    "/usr/local/share/nltk_data",
)
NEEDED = ("data.noun", "index.noun", "noun.exc", "index.verb", "index.adj", "cntlist.rev")
HOW_TO_GET = (
    "Install it with `python -m nltk.downloader wordnet` or `apt-get install wordnet-base`, "
    "or name a folder that holds data.noun with --set wordnet=FOLDER."
)

# NLTK keeps its copy zipped.
Folder = Path | zipfile.Path


@cache
def locate_wordnet(named: str | None) -> Folder:
    if named:
        path = Path(named).expanduser()
        found = _holding_wordnet([path, path / "dict", *_in_nltk_data(path)])
        if found is None:
            raise InputError(f"{named} holds no WordNet ({', '.join(NEEDED)}). {HOW_TO_GET}")
        return found
    return installed_wordnet() or _download()


def installed_wordnet() -> Folder | None:
    nltk_folders = [*filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep)), *NLTK_FOLDERS]
    in_nltk = [place for folder in nltk_folders for place in _in_nltk_data(Path(folder).expanduser())]
    return _holding_wordnet([*in_nltk, *map(Path, SYSTEM_FOLDERS)])


@cache
def wordnet_identity(named: str | None) -> str:
    folder = locate_wordnet(named)
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in NEEDED)).hexdigest()[:20]


def _in_nltk_data(folder: Path) -> list[Path]:
    return [folder / "corpora" / "wordnet", folder / "corpora" / "wordnet.zip"]


def _holding_wordnet(places: list[Path]) -> Folder | None:
    for place in places:
        folder = zipfile.Path(place, "wordnet/") if place.is_file() and zipfile.is_zipfile(place) else place
        if all((folder / name).is_file() for name in NEEDED):
            return folder
    return None


def _download() -> Folder:
    import nltk

    target = Path(NLTK_FOLDERS[0]).expanduser()
    # NLTK returns False, and only prints the reason.
    said = io.StringIO()
    nltk.download("wordnet", str(target), quiet=True, print_error_to=said)
    found = _holding_wordnet(_in_nltk_data(target))
    if found is None:
        reason = " ".join(said.getvalue().replace("[nltk_data]", "").split()) or "no reason given"
        raise DownloadError(
            f"WordNet is not on this machine, and could not be downloaded ({reason}). {HOW_TO_GET}"
        )
    return found
