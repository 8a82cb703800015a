"""Compares the tagger's common nouns with the parse trees of SNLI's own files."""

import re
from collections import Counter

from trainables.acda.tagging import NOUNS, tag


def compare_nouns(sentences_and_trees, lexicon):
    """Precision and recall."""
    agreed = found = expected = 0
    for sentence, tree in sentences_and_trees:
        ours = Counter(word.text for word in tag(sentence, lexicon) if word.tag in NOUNS)
        theirs = Counter(word.lower() for word in re.findall(r"\(NNS? ([^()\s]+)\)", tree))
        agreed, found, expected = (
            agreed + (ours & theirs).total(),
            found + ours.total(),
            expected + theirs.total(),
        )
    return agreed / found, agreed / expected
