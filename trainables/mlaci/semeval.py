"""The data of SemEval-2026 Task 11, subtask 1. It has no stated licence, so it is fetched, not shipped."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from search_spaces.errors import DownloadError

REPOSITORY = "https://raw.githubusercontent.com/neuro-symbolic-ai/semeval_2026_task_11"
# The commit and path, and the SHA-256.
FILES = {
    "train": (
        "f968691fe30aba94bef8e94edf02a2fd22708ee1/train_data/subtask 1/train_data.json",
        "d6d6fad0bf58dbd6ba824fa4db91fe8726493d0587a6ed474479141df2a90719",
    ),
    "test": (
        "4b6963854a826b0c116c3ced6fb0013f50d0a6e1/test_data/subtask 1/test_data_subtask_1.json",
        "9ba98e2ebb473b34c627db355f715c890f54e63c3e825b04a85a8879a316ad56",
    ),
}


def download(repository: str = REPOSITORY, files: Mapping[str, tuple[str, str]] = FILES) -> dict[str, Path]:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    splits = {}
    for split, (path, sha256) in files.items():
        url, cache = f"{repository}/{quote(path)}", pooch.os_cache("debias-tune")
        try:
            splits[split] = Path(pooch.retrieve(url, f"sha256:{sha256}", f"semeval-{split}.json", cache))
        except (OSError, ValueError) as error:
            cause = "its SHA-256 is not the pinned one" if "SHA256" in str(error) else type(error).__name__
            raise DownloadError(
                f"The task's {split} file could not be downloaded ({cause}). "
                f"Fetch {url} yourself and give it to --data."
            ) from None
    return splits
