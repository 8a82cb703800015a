"""The folder or object store through which the driver and its trials exchange files."""

import contextlib
import getpass
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pyarrow import fs

from trainables.files import atomically, digest, remove

# An object store cannot rename a folder, so this file, written last, says that one is whole.
WHOLE = ".whole"


class Staging:
    def __init__(self, location: str) -> None:
        self.location = location
        self.local = "://" not in location
        self.root: str
        self.filesystem, self.root = (
            (fs.LocalFileSystem(), location) if self.local else fs.FileSystem.from_uri(location)
        )

    def has(self, name: str) -> bool:
        if self.local:
            return Path(self.root, name).exists()
        infos = self.filesystem.get_file_info([self._path(name), self._path(f"{name}/{WHOLE}")])
        return any(info.is_file for info in infos)

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Gives a local path for a file or a new folder, which is published once it is whole."""
        if self.local:
            with atomically(Path(self.root, name)) as draft:
                yield draft
            return
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, "draft")
            yield draft
            fs.copy_files(str(draft), self._path(name), destination_filesystem=self.filesystem)
            if draft.is_dir():
                self.filesystem.open_output_stream(self._path(f"{name}/{WHOLE}")).close()

    def copy_out(self, name: str, target: Path) -> None:
        if self.local:
            source = Path(self.root, name)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)
        elif self.filesystem.get_file_info(self._path(name)).is_file:
            fs.copy_files(self._path(name), str(target), source_filesystem=self.filesystem)
        else:
            for info in self.filesystem.get_file_info(fs.FileSelector(self._path(name), recursive=True)):
                if info.is_file and info.base_name != WHOLE:
                    file = target / Path(info.path).relative_to(self._path(name))
                    file.parent.mkdir(parents=True, exist_ok=True)
                    fs.copy_files(info.path, str(file), source_filesystem=self.filesystem)

    def on_this_machine(self, name: str) -> Path:
        """A folder that never changes; from an object store it is fetched once for each machine."""
        if self.local or Path(name).is_absolute():
            return Path(self.root, name)
        folder = Path(
            tempfile.gettempdir(), f"debias-tune-{getpass.getuser()}", digest([self.location, name])
        )
        if not folder.exists():
            with atomically(folder) as draft:
                self.copy_out(name, draft)
        return folder

    def delete(self, name: str) -> None:
        if self.local:
            remove(Path(self.root, name))
            return
        for path in (self._path(f"{name}/{WHOLE}"), self._path(name)):
            kind = self.filesystem.get_file_info(path).type
            if kind == fs.FileType.File:
                self.filesystem.delete_file(path)
            elif kind == fs.FileType.Directory:
                self.filesystem.delete_dir(path)

    def _path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"
