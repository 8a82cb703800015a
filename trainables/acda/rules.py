"""The label of a pair after a swap: the paper's Table 3, and a version that respects monotonicity."""

from trainables.acda.tagging import FINITE, Word

ENTAILMENT, NEUTRAL, CONTRADICTION = "entailment", "neutral", "contradiction"

# By the old label and the relation. A cell that is absent gives no row.
TABLE_3 = {
    ENTAILMENT: {"synonym": ENTAILMENT, "hypernym": ENTAILMENT, "antonym": CONTRADICTION, "hyponym": NEUTRAL},
    NEUTRAL: {"synonym": NEUTRAL, "hypernym": NEUTRAL},
    CONTRADICTION: {"synonym": CONTRADICTION, "hypernym": CONTRADICTION, "hyponym": CONTRADICTION},
}

UPWARD, NEITHER, DOWNWARD = 1, 0, -1
# These reverse the direction of all that follows them in their clause.
NEGATIONS = frozenset(
    """
    no not n't never nobody none nothing neither nor without few rarely hardly noone cannot
    """.split()
)
# These act only on their own noun phrase.
UNIVERSALS = frozenset("all every each everyone everybody everything if".split())
NON_MONOTONE = frozenset("exactly only most half both".split())
CLAUSE_BREAKS = frozenset("but while because although ; so".split())


def monotone_rules(label: str, direction: int) -> dict[str, str]:
    """A weaker hypothesis stays entailed, and a stronger one stays contradicted; the converses fail."""
    rules = {"synonym": label}
    if direction == NEITHER:
        return rules
    weaker, stronger = ("hypernym", "hyponym")[::direction]
    if label == ENTAILMENT:
        rules |= {weaker: ENTAILMENT, stronger: NEUTRAL} | (
            {"antonym": CONTRADICTION} if direction == UPWARD else {}
        )
    elif label == CONTRADICTION:
        rules[stronger] = CONTRADICTION
    return rules


def direction_at(words: list[Word], position: int) -> int:
    clause, phrase, previous = UPWARD, UPWARD, ""
    for word in words[:position]:
        if word.text in CLAUSE_BREAKS:
            clause = phrase = UPWARD
        elif word.text in NEGATIONS and (previous, word.text) != ("a", "few"):
            clause = -clause
        elif word.text in NON_MONOTONE:
            clause = NEITHER
        elif word.text in UNIVERSALS:
            phrase = NEITHER if word.text == "if" else DOWNWARD
        elif phrase == DOWNWARD and word.tag in ("WP", "WDT"):
            # Where a relative clause ends takes a parser to say.
            phrase = NEITHER
        elif phrase == DOWNWARD and word.tag in FINITE:
            phrase = UPWARD
        previous = word.text
    return clause * phrase
