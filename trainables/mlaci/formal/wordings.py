"""Generates statements of each mood in many wordings, to teach the encoder the readings."""

import random
import re
import tomllib
from pathlib import Path

WORDINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CONTRADICTORY = {"A": "O", "O": "A", "E": "I", "I": "E"}
RARE_SHARE, DENIED_SHARE, FRAMED_SHARE, TRAILING_SHARE = 0.4, 0.05, 0.2, 0.04
_CHOICE = re.compile(r"\{([a-z_]+)\}")
_FRAMES = ("true", "false", "therefore", "follows", "must", "aside", "always")


def frame_adverbs() -> set[str]:
    """Those that stand around a statement, such as `undeniably`."""
    text = " ".join(wording for frame in _FRAMES for wording in WORDINGS["choices"][frame])
    return set(re.findall(r"\w+ly\b", text))


def statement(mood: str, subject: str, predicate: str, is_conclusion: bool, rng: random.Random) -> str:
    def expand(*choices: str) -> str:
        return _CHOICE.sub(lambda name: expand(*WORDINGS["choices"][name[1]]), rng.choice(choices))

    if rng.random() < DENIED_SHARE:
        text = expand("{false} ") + expand(*WORDINGS["deniable"][CONTRADICTORY[mood]])
    else:
        text = expand(*WORDINGS["rare" if rng.random() < RARE_SHARE else "usual"][mood])
    if rng.random() < TRAILING_SHARE:
        text += expand(" {trailing}")
    if is_conclusion:
        text = expand("", "{therefore} ", "{follows} ", "{therefore} {follows} ") + text
    elif rng.random() < FRAMED_SHARE:
        text = expand("{true} ") + text
    text = text.replace(" ,", ",").format(S=subject, P=predicate)
    return text[0].upper() + text[1:]
