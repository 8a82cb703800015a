"""Keeps users' text from steering the terminal."""

import re


def printable(text: str) -> str:
    """Control characters are spelt out, as in \\x1b. Tabs and line ends stay."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)
