"""Compares the tagger's common nouns with the parse trees of SNLI's own files."""

import re
from collections import Counter

from trainables.acda.tagging import NOUNS, tag


def compare_nouns(sentences_and_trees, lexicon):
    """Precision, recall, and the disagreements."""
    agreed = found = expected = 0
    disagreements = []
    for sentence, tree in sentences_and_trees:
        ours = Counter(word.text for word in tag(sentence, lexicon) if word.tag in NOUNS)
        theirs = Counter(word.lower() for word in re.findall(r"\(NNS? ([^()\s]+)\)", tree))
        agreed, found, expected = (
            agreed + (ours & theirs).total(),
            found + ours.total(),
            expected + theirs.total(),
        )
        if ours != theirs:
            disagreements.append((sentence, list(ours - theirs), list(theirs - ours)))
    return agreed / found, agreed / expected, disagreements
