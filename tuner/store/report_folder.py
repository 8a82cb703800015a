"""Puts a report into a folder that its user may also keep files in."""

import re
import shutil
from itertools import count
from pathlib import Path

from trainables.files import atomically, file_digest, read_json, write_json

# The name and the hash of each file that a report wrote. No other file is ever removed or replaced.
MANIFEST = ".debias-tune-report"


def publish(draft: Path, folder: Path) -> dict[str, str]:
    """Returns the name that each of the draft's files got. Beside a user's file, it is NAME.new.SUFFIX."""
    earlier = _listed(folder)
    if (paper := draft / "paper.tex").exists():
        _point_at_the_new_files(paper, folder, earlier)
    fresh = {
        file.relative_to(draft).as_posix(): file_digest(file)
        for file in sorted(draft.rglob("*"))
        if file.is_file()
    }
    places = {name: _place(folder, name, digest, earlier) for name, digest in fresh.items()}
    written = [[places[name], digest] for name, digest in fresh.items()]
    # If this is interrupted, the files of both reports are known for ours.
    write_json(folder / MANIFEST, [*earlier, *written])
    for name, place in places.items():
        with atomically(folder / place) as file:
            shutil.copyfile(draft / name, file)
    for name, digest in earlier:
        if name not in places.values() and _digest(folder / name) == digest:
            (folder / name).unlink()
    write_json(folder / MANIFEST, written)
    return places


def _point_at_the_new_files(paper: Path, folder: Path, earlier: list[list[str]]) -> None:
    def current(mention: re.Match[str]) -> str:
        command, name = mention.groups()
        suffix = {"input": ".tex", "bibliography": ".bib"}.get(command, "")
        place = _place(folder, name + suffix, file_digest(paper.parent / (name + suffix)), earlier)
        return mention[0].replace(f"{{{name}}}", f"{{{place.removesuffix(suffix)}}}")

    mentions = r"\\(input|bibliography|includegraphics)(?:\[[^]]*\])?\{([^}]*)\}"
    paper.write_text(re.sub(mentions, current, paper.read_text("utf-8")), "utf-8")


def _place(folder: Path, name: str, digest: str, earlier: list[list[str]]) -> str:
    place, numbers = Path(name), count(1)
    while (found := _digest(folder / place)) not in (None, digest) and [
        place.as_posix(),
        found,
    ] not in earlier:
        place = Path(name).with_suffix(".new" * next(numbers) + Path(name).suffix)
    return place.as_posix()


def _digest(path: Path) -> str | None:
    """None where nothing is. A link or a folder is never ours."""
    if path.is_symlink() or path.is_dir():
        return ""
    return file_digest(path) if path.exists() else None


def _listed(folder: Path) -> list[list[str]]:
    try:
        entries = [[name, digest] for name, digest in read_json(folder / MANIFEST)]
        return [entry for entry in entries if (folder / entry[0]).resolve().is_relative_to(folder.resolve())]
    except (OSError, ValueError, TypeError):
        return []
