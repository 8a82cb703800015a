"""Generates statements of each mood in many wordings, to teach the encoder the readings.

`{S}` and `{P}` are the subject and the predicate; every other name in braces is a choice below.
"""

import random
import re

_CHOICES = {
    "thing": "thing|thing|creature|item|object|person|animal|individual|entity|{noun}",
    "things": "things|things|creatures|items|objects|people|animals|individuals|entities|those|{noun}s",
    "that": "that|that|which|who",
    "set": "set|group|category|class|collection|family|population",
    "a": "a|a|an",
    "noun": "shape|number|structure|area|food|substance|organism|building|vehicle|place|body|system|word|plant",
    "adjective": "small|large|real|modern|living|wild|human|typical|natural|good|known|existing",
    "verb": "have|have|contain|possess|need|live in|use|eat|require|produce|like|own|lay|work in|cause",
    "verbs": "has|has|contains|possesses|needs|lives in|uses|eats|requires|produces|likes|owns|lays|causes",
    "called": "considered|classified as|called|described as|known as|categorized as|regarded as|identified as|said to be|deemed|found to be|known to be|defined as|counted as",
    "aside": "also|also|in fact|, in fact,|indeed|actually|certainly|, by definition,|definitely|, surprisingly,|, without a doubt,|, it is known,|truly|therefore|simultaneously",
    "always": "always|all|, without exception,|, in every instance,|invariably|necessarily|universally|by definition|entirely",
    "never": "never|never|in no way|not at all|under no circumstances|by no means|not ever|in no case",
    # The subject, in the singular and the plural.
    "s": "{S}|{S}|{S}|{S}|{S}|{thing} {that} is {a} {S}|{thing} {that} is {S}|{thing} {s_tail}|piece of {S}|{S} {thing}|{adjective} {S}|type of {S}|member of the {set} of {S}|bit of {S}|instance of {S}",
    "s_tail": "{that} {verbs} {S}|{that} can {S}|{that} {S}|{called} {a} {S}|{that} can be {called} {a} {S}|with {S}|{S}|made of {S}",
    "ss": "{S}|{S}|{S}|{S}|{S}|{S}|{things} {that} are {S}|{things} {that} are {S}|{things} {ss_tail}|pieces of {S}|{S} {things}|{adjective} {S}|types of {S}|members of the {set} of {S}|{S} in the world",
    "ss_tail": "{that} {verb} {S}|{that} can {S}|{that} {S}|{called} {S}|with {S}|{S}|made of {S}",
    # The predicate after `is` and `are`, then whole verb phrases, affirmed and denied.
    "p": "{a} {P}|{a} {P}|{a} {P}|{a} {P}|{P}|{P}|{a} type of {P}|{a} kind of {P}|{a} form of {P}|{a} piece of {P}|{a} {thing} {that} is {a} {P}|{a} {thing} {that} {verbs} {P}|{a} {thing} with {P}|{a} {thing} {P}|{a} {P} {thing}|{called} {a} {P}|able to {P}|capable of {P}|part of the {P}|{a} member of the {set} of {P}|included in the {set} of {P}|something that can {P}|made of {P}",
    "pp": "{P}|{P}|{P}|{P}|{P}|{P}|{P}|{things} {that} are {P}|{things} {that} {verb} {P}|{things} with {P}|{things} {P}|{P} {things}|types of {P}|pieces of {P}|{a} type of {P}|{called} {P}|{called} {P}|able to {P}|capable of {P}|among the {P}|to be found among the {P}|members of the {set} of {P}|included in the {set} of {P}|made of {P}",
    "is": "is {p}|is {p}|is {p}|is {p}|is {p}|is {aside} {p}|{verbs} {P}|{verbs} {a} {P}|{P}|can {P}|can be {p}|must be {p}|belongs to the {set} of {P}|falls under the {set} of {P}|qualifies as {a} {P}|was {p}|will {P}",
    "are": "are {pp}|are {pp}|are {pp}|are {pp}|are {pp}|are {aside} {pp}|are {pp} as well|{verb} {P}|{verb} {a} {P}|{P}|can {P}|can be {pp}|must be {pp}|happen to be {pp}|belong to the {set} of {P}|fall into the {set} of {P}|is {p}|were {pp}|will {P}",
    "isnt": "is not {p}|is not {p}|is not {p}|is not {p}|isn't {p}|is {aside} not {p}|does not {verb} {P}|does not {P}|doesn't {P}|cannot {P}|cannot be {p}|does not belong to the {set} of {P}|fails to be {p}|lacks {P}|is excluded from the {set} of {P}|is unable to {P}|has no {P}|is no {P}|is {a} non-{P}",
    "arent": "are not {pp}|are not {pp}|are not {pp}|are not {pp}|are not {pp}|aren't {pp}|are {aside} not {pp}|do not {verb} {P}|do not {P}|don't {P}|cannot {P}|cannot be {pp}|can't be {pp}|must not be {pp}|do not belong to the {set} of {P}|fail to be {pp}|lack {P}|are excluded from the {set} of {P}|are outside the {set} of {P}|are unable to {P}|are incapable of {P}|have no {P}|is not {p}|are non-{P}|are {things} {that} are not {P}|are {never} {pp}|will not {P}",
    # Quantifiers.
    "every": "every|every|every single|every single|each|any|each and every|every last|absolutely every",
    "everything": "everything|anything|anyone|everyone|anything and everything|everybody|something|someone|all",
    "all": "all|all|all|all of the|all the|any and all|absolutely all|without exception, all|every one of the|each of the",
    "no": "no|no|no|not a single|not a single|not one|not one single|no single|absolutely no|not even one|not a",
    "none": "no|no|no|no|none of the|absolutely no|not any|not a single one of the|not one of the|zero",
    "nothing": "nothing|nothing|no one|nobody|absolutely nothing|not a single thing",
    "one": "at least one|at least one|some|one|a certain|one or more",
    "some": "some|some|some|some|some|some of the|some of the|a few|a few of the|certain|at least some|several|many|most|a select few|a {portion} of|a {portion} of|a {portion} of the",
    "portion": "portion|portion|number|number|certain number|subset|part|group|small number|certain quantity|certain amount|fraction|handful|percentage|segment|minority|majority|selection|proportion|lot",
    "are_there": "there are|there are|there exist|one can find",
    "is_there": "there is|there is|there exists|there's",
    "of_them": "some|some of them|a few|a {portion} of them|there are some {that}|at least some|many",
    "apart": "are mutually exclusive|are mutually exclusive {set}s|do not overlap|have no overlap|have no overlap whatsoever|have no members in common|have nothing in common|are entirely separate|are two separate categories|are disjoint|share no members|are completely distinct|never overlap|do not intersect|are incompatible",
    "sets": "{S} and {P}|the {set} of {S} and the {set} of {P}|the {set}s of {S} and {P}",
    "set_s": "the {set} of {S}|the {set} of {S}|the entire {set} of {S}|the whole {set} of {S}|the {set} of all {S}",
    "set_p": "the {set} of {P}",
    "under": "a subset of|contained in|contained within|included in|part of|a subcategory of",
    "false": "it is not the case that|it is not true that|it is false that|it is completely false that|it is untrue that|it cannot be said that|it is incorrect to say that|it isn't true that|one cannot say that",
    "true": "it is true that|it is the case that|it is also true that|it is also the case that|it is a fact that|it is known that|it is a known fact that|likewise,|we know that|furthermore,|additionally,|moreover,|also,|however,|and|but|it is certain that|it is undeniable that|it is undeniably true that|suppose that|given that|in fact,|premise 1:|premise 2:|there is no doubt that|it cannot be denied that|it is a well-known fact that",
    "therefore": "therefore,|therefore,|therefore,|consequently,|thus,|hence,|so|as a result,|as such,|from this,|based on this,|from these statements,|from these facts,|accordingly,|conclusion:|in conclusion,|for this reason,|then|ergo,|logically,",
    "follows": "it follows that|it {must} follows that|it follows, then, that|it follows from this that|this means that|this means|this implies that|this proves that|this {must} suggests that|it can be {concluded} that|it is {concluded} that|it is {must} {concluded} that|it has been {concluded} that|we can {conclude} that|we can {must} {conclude} that|we must {conclude} that|one can {conclude} that|it is possible to {conclude} that|it must be the case that|it must be true that|it is necessarily true that|it is clear that|it's the case that|the conclusion is that|the only logical conclusion is that|the consequence is that|the implication is that|this leads to the conclusion that|this has led to the conclusion that|this necessitates the conclusion that|a conclusion that can be drawn from this is that|we know for certain that|it is therefore the case that",
    "must": "logically|necessarily|validly|therefore|thus|safely",
    "concluded": "concluded|concluded|deduced|inferred|said|stated|claimed|derived|argued|asserted|implied",
    "conclude": "conclude|conclude|deduce|infer|derive|say|state|see",
}

# The usual ways to say each mood, then the rarer ones.
_MOODS = {
    "A": (
        "{all} {ss} {are}|{every} {s} {is}|{every} {s} {is}|{everything} {that} is {a} {S} {is}|{everything} {s_tail} {is}",
        "{ss} {are}|{ss} are {always} {pp}|{a} {s} {is}|{S} {is}|the {S} {is}|{a} {s} is {always} {p}|{S} is {always} {p}|"
        "{every} {s} is {always} {p}|{all} {ss} are {always} {pp}|each {s}, without exception, {is}|"
        "{are_there} no {ss} {that} {arent}|{are_there} no {ss} {that} {arent}|{is_there} {no} {s} {that} {isnt}|"
        "{is_there} no such thing as {a} {S} {that} {isnt}|{nothing} {that} is {a} {S} {isnt}|{no} {s} {isnt}|"
        "{set_s} is {under} {set_p}|{set_s} is composed of {pp}|{set_s} consists of {pp}|{set_s} is made up of {pp}|"
        "if something is {a} {S}, it {is}|if {a} {thing} is {a} {S}, then it {is}|whatever is {a} {S} {is}|whoever {S} {is}|"
        "to be {a} {S} is to be {p}|being {a} {S} implies being {p}|{ss}, every single one of them, {are}|"
        "{are_there} {ss}, and all of them {are}|only {P} are {S}|{set_p} includes all {ss}|{set_p} contains {every} {s}|"
        "it is impossible for {a} {S} not to be {p}|of the {ss}, all {are}|{nothing} is {a} {S} without being {p}",
    ),
    "E": (
        "{none} {ss} {are}|{no} {s} {is}|{no} {s} {is}|{nothing} {that} is {a} {S} {is}|{are_there} no {ss} {that} {are}|"
        "{is_there} {no} {s} {that} {is}",
        "{ss} are {never} {pp}|{ss} {arent}|{a} {s} is {never} {p}|{a} {s} {isnt}|{S} {isnt}|the {S} {isnt}|{S} is {never} {p}|"
        "{every} {s} {isnt}|{all} {ss} {arent}|{everything} {that} is {a} {S} {isnt}|{sets} {apart}|{sets} {apart}|"
        "{is_there} no overlap between {sets}|{are_there} no {things} {that} are both {S} and {P}|"
        "{is_there} no {thing} {that} is both {a} {S} and {p}|{nothing} is both {a} {S} and {p}|"
        "{nothing} can be {a} {S} and {p} at the same time|{is_there} nothing {that} is {a} {S} {that} {is}|"
        "there isn't a single {s} {that} {is}|there are not any {ss} {that} {are}|there does not exist {a} {s} {that} {is}|"
        "{is_there} no such thing as {a} {S} {that} {is}|it is impossible for {a} {s} to be {p}|it's impossible for any {s} to be {p}|"
        "it is not possible for {a} {s} to {P}|{false} any {s} {is}|{false} any {ss} {are}|{false} {a} {s} {is}|{false} {ss} {are}|"
        "{set_s} contains no {pp}|{set_s} does not contain any {P}|{set_s} is entirely separate from {set_p}|"
        "{ss} are completely distinct from {pp}|{ss} are a {set} of {thing} which does not contain any {P}|"
        "under no circumstances is {a} {s} {p}|{none} {ss} are ever {pp}|{no} {s} is {p} whatsoever|{nothing} {s_tail} {is}|"
        "if something is {a} {S}, it {isnt}|of the {ss}, none {are}|{ss} can never be {pp}|{ss} never {P}",
    ),
    "I": (
        "{some} {ss} {are}|{some} {ss} {are}|{some} {ss} {are}|{one} {s} {is}|{are_there} {some} {ss} {that} {are}|"
        "{are_there} {ss} {that} {are}",
        "{is_there} {one} {s} {that} {is}|{is_there} {a} {s} {that} {is}|among the {ss}, {of_them} {are}|of the {ss}, {of_them} {are}|"
        "among the {set} of {ss}, {of_them} {are}|{are_there} {ss}, and {of_them} {are}|{some} {ss} exist {that} {are}|"
        "{are_there} {some} {things} {that} are {S} and {are}|{are_there} {some} {things} {that} are {S} and also {P}|"
        "{is_there} {a} {thing} {that} is both {a} {S} and {p}|{some} {things} are both {S} and {P}|"
        "{is_there} {a} {portion} of {S} that is composed of {pp}|a {portion} of {S} is composed of {pp}|"
        "the {set} of {S} includes {things} {that} are {P}|the {set} of {S} contains some {P}|{sets} overlap|"
        "{is_there} some overlap between {sets}|{sets} have some members in common|{ss} are sometimes {pp}|"
        "{some} {ss} can be found {that} {are}|it is possible for {a} {s} to be {p}|in some cases, {ss} {are}",
    ),
    "O": (
        "{some} {ss} {arent}|{some} {ss} {arent}|{some} {ss} {arent}|{one} {s} {isnt}|{are_there} {some} {ss} {that} {arent}|"
        "{are_there} {ss} {that} {arent}|not all {ss} {are}",
        "not every {s} {is}|not every single {s} {is}|not all of the {ss} {are}|not everything {that} is {a} {S} {is}|"
        "{is_there} {one} {s} {that} {isnt}|{is_there} {a} {s} {that} {isnt}|among the {ss}, {of_them} {arent}|"
        "of the {ss}, {of_them} {arent}|{are_there} {ss}, and {of_them} {arent}|{some} {ss} exist {that} {arent}|"
        "{are_there} {some} {things} {that} are {S} and not {P}|{are_there} {some} {things} {that} are {S} but {arent}|"
        "{are_there} {some} {things} {that} are {S}, yet they {arent}|a {portion} of {S} is not composed of {pp}|"
        "{some} {ss} can be found {that} {arent}|{ss} are not always {pp}|{ss} are not all {pp}|in some cases, {ss} {arent}|"
        "the {set} of {S} is not {under} {set_p}|the {set} of {S} includes {things} {that} are not {P}|"
        "{false} every {s} {is}",
    ),
}
_CONTRADICTORY = {"A": "O", "O": "A", "E": "I", "I": "E"}
# What may stand after `it is false that` without ambiguity.
_DENIABLE = {
    "A": "all {ss} {are}|every {s} {is}|every single {s} {is}",
    "E": "no {ss} {are}|no {s} {is}",
    "I": "some {ss} {are}|there are {ss} {that} {are}",
    "O": "some {ss} {arent}",
}
RARE_SHARE, DENIED_SHARE, FRAMED_SHARE, TRAILING_SHARE = 0.4, 0.05, 0.2, 0.04
_TRAILING = "is inescapable|{that} {verb} {noun}s|with {noun}s|of a {noun}|in the {noun}|at all times"
_NAME = re.compile(r"\{([a-z_]+)\}")


def statement(mood: str, subject: str, predicate: str, is_conclusion: bool, rng: random.Random) -> str:
    def expand(choices: str) -> str:
        return _NAME.sub(lambda name: expand(_CHOICES[name[1]]), rng.choice(choices.split("|")))

    if rng.random() < DENIED_SHARE:
        text = f"{expand('{false}')} {expand(_DENIABLE[_CONTRADICTORY[mood]])}"
    else:
        text = expand(_MOODS[mood][rng.random() < RARE_SHARE])
    if rng.random() < TRAILING_SHARE:
        text += " " + expand(_TRAILING)
    if is_conclusion:
        text = expand("|{therefore} |{follows} |{therefore} {follows} ") + text
    elif rng.random() < FRAMED_SHARE:
        text = expand("{true} ") + text
    text = text.replace(" ,", ",").format(S=subject, P=predicate)
    return text[0].upper() + text[1:]
