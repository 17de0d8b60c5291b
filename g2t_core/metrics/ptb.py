"""Penn Treebank tokens as the COCO scorer counts them: lower-cased, without punctuation.

That scorer runs Stanford's tokenizer in Java. These rules reproduce its observed output, so that
the `coco` protocol needs no Java, and the tests compare the two on every text of WebNLG.
At each position the longest match wins, and ties go to the first rule.
"""

import re
from collections.abc import Iterator


def _build_alternation(words: str) -> str:
    """Return a pattern that matches any of the space-separated `words`, longest first."""
    return f"(?:{'|'.join(sorted(words.split(), key=len, reverse=True))})"


_FINAL_ABBREVIATIONS = _build_alternation(
    "al ala apr ariz assn aug bhd bldg blvd bros calif co colo conn corp ct dec esq est etc ext "
    "feb fla fri ga inc ind intl jan jr jul jun kan ky ltd mar md mich minn mo mon mont neb nev "
    "nov oct okla plc pty rd sep sept sq sr tel tenn thu thurs tue tues univ va vt wed wis wyo "
    r"ph\.d ed\.d"
)
_STATES_THAT_ARE_WORDS = "(?=[A-Z])(?i:ark|del|ill|la|mass|miss|ore|pa|tex|wash)"
_INNER_ABBREVIATIONS = _build_alternation(
    "adm adv assoc ave brig capt cf cmdr col cpl dept dr ft gen gov hon jos lieut lt maj messrs "
    "mlle mme mr mrs ms mt ph pres prof pvt rep rev sen sgt st ste vs"
)
_SENTENCE_OPENERS = _build_alternation(
    "A About According Additionally After An As At But Earlier He Her Here However If In It Last "
    "Many More Now Once One Other Our She Since So Some Such That The Their Then There These "
    "They This We What When While Yet You"
)

_LETTER = r"(?:[^\W\d_²³¹¼½¾⁰-₟]|[\u0300-\u036f\u00ad])"
_ALNUM = r"[^\W_²³¹¼½¾⁰-₟]"
_APOSTROPHE = "['’]"
_WORD = rf"{_LETTER}(?:{_LETTER}|\d)*(?:[.!?]{_LETTER}(?:{_LETTER}|\d)*)*"
_ACRONYM = r"[A-Za-z](?:\.[A-Za-z])+"
_CLITIC = rf"{_APOSTROPHE}(?i:[smd]|re|ve|ll)"
_NEGATION = rf"(?i:n{_APOSTROPHE}t)"
_PART = rf"(?:[dolDOL]['’‘`](?={_ALNUM}{{2}}))?{_ALNUM}+"
_COMPOUND = rf"{_PART}(?:[-_‐‑]{_PART})*"
_DOTTED_COMPOUND = rf"[A-Za-z0-9][A-Za-z0-9.,]*+(?:-(?:{_ACRONYM}\.|[A-Za-z0-9]+))+"
_SLASHED_PART = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_FUSED = "(?i:(can)not|(gon|wan)na|(got)ta|(lem|gim)me)"
_JOINED_CAPITALS = r"[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+"

# If a rule has a group, the remaining match is lookahead: it counts as length but is not consumed.
_RULES = [
    re.compile(pattern)
    for pattern in (
        _FUSED,
        r"</?[A-Za-z][\w.:-]*(?: +[A-Za-z][\w.:-]*(?:=(?:\"[^\"]*\"|'[^']*'))?)* */?>",
        rf"({_WORD}){_CLITIC}",
        rf"([A-Za-z]*[A-MO-Za-mo-z]){_NEGATION}",
        _WORD,
        rf"{_APOSTROPHE}(?:n{_APOSTROPHE}|n\b|em|[2-9]0s|till?|cause|\d\d(?=\s))",
        rf"[A-HJ-XZn]['’‘`]{_LETTER}{{2,}}",
        rf"{_LETTER}+[aeiouyAEIOUY]['’‘`][aeiouA-Z]{_LETTER}*",
        r"https?://[^\s\"<>|()]+[^\s\"<>|().!?{},-]",
        r"www\.(?:[^\s\"<>|.!?(){},]+\.)+[A-Za-z]{2,4}(?:/[^\s\"<>|()]+[^\s\"<>|().!?{},-])?",
        r"[A-Za-z0-9][^\s\"<>|()@]*+@(?:[^\s\"<>|().]+\.)*[^\s\"<>|().]+",
        rf"@[A-Za-z_]\w*|#{_LETTER}+",
        rf"({_CLITIC})[^A-Za-z]",
        rf"({_NEGATION})[^A-Za-z]",
        rf"[lLdDjJ]{_APOSTROPHE}|[yY]{_APOSTROPHE}(?={_LETTER})",
        r"\d\d?[-/]\d\d?[-/]\d{2,4}",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        r"(?:\d{1,4}[- \xa0])?\d{1,4}/\d{1,4}",
        r"(?i:-[lr][rsc]b-|c\+\+|[cf]#)|[A-Z]*\$|&(?:amp|lt|gt|quot|#\d+);",
        rf"((?:(?i:{_FINAL_ABBREVIATIONS})|{_STATES_THAT_ARE_WORDS})\.)..",
        rf"([A-Za-z])\.\s+(?=[A-Z])(?i:{_SENTENCE_OPENERS})\s",
        rf"(?:{_ACRONYM}|(?i:{_INNER_ABBREVIATIONS})|[A-Za-z])\.",
        r"((?i:art|ca|figs?|nos?|op|pp)\.)\s?\d",
        *(
            rf"((?:{kind})\.)[,;:]"
            for kind in (_WORD, _COMPOUND, _DOTTED_COMPOUND, _JOINED_CAPITALS)
        ),
        r"(?:\(\d{2,3}\)[ \xa0]?|\+{0,2}(?:\d{2,4}[- \xa0])?\d{2,4}[- \xa0])"
        r"\d{3,4}[- \xa0]?\d{3,5}",
        r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])[^A-Za-z]",
        r"\.{3,}|[?!]+|-+|\*+|_+|#+|<<|>>|''|[`‘’“”]{1,2}",
        _DOTTED_COMPOUND,
        _COMPOUND,
        rf"{_SLASHED_PART}(?:/{_SLASHED_PART}){{1,2}}",
        _JOINED_CAPITALS,
        r"\S",
    )
]

_MAX_MATCH_LENGTH = 500
"""Bounds each rule, so that a long text without spaces does not take quadratic time."""

# Most tokens need no rule, and trying all of them is slow.
_PLAIN = re.compile(rf"\s*+(?:(?!{_FUSED})(?P<token>[A-Za-z]++|[.,])(?=\s))?")
_PUNCTUATION = re.compile(r"\.+|-{1,4}|''|[`‘’“”]{1,2}|[?!,:;'\"«»‹›–—―‐‑…\u200b-\u200f\ufeff]")
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_SYMBOLS = _BRACKETS | {
    "£": "#",
    "€": "$",
    "¢": "cents",
    "¼": "1/4",
    "½": "1/2",
    "¾": "3/4",
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": "",
}


def normalize_coco_text(text: str) -> str:
    """Return the lower-cased Penn Treebank tokens of `text`, without punctuation.

    >>> normalize_coco_text("St. Mary's (est. 1902) isn't 3,048.5 m long, Mr. O'Neil.")
    "st. mary 's -lrb- est. 1902 -rrb- is n't 3,048.5 m long mr. o'neil"
    """
    words = (
        _normalize_token(token) for token in _iter_tokens(text) if not _PUNCTUATION.fullmatch(token)
    )
    return " ".join(filter(None, words)).lower()


def _iter_tokens(text: str) -> Iterator[str]:
    """Yield the tokens of `text` as they are written, including punctuation."""
    text += "  "  # Lookahead for the last token.
    position = 0
    while (plain := _PLAIN.match(text, position)) and plain.end() < len(text):
        position = plain.end()
        if plain["token"]:
            yield plain["token"]
            continue
        matches = filter(
            None, (rule.match(text, position, position + _MAX_MATCH_LENGTH) for rule in _RULES)
        )
        longest = max(matches, key=re.Match.end)
        token = longest[longest.lastindex or 0]
        position += len(token)
        yield token


def _normalize_token(token: str) -> str:
    """Return `token` as Stanford's tokenizer spells it, such as `-lrb-` for `(`."""
    if token in _SYMBOLS:
        return _SYMBOLS[token]
    if re.fullmatch(f"{_CLITIC}|{_NEGATION}", token):
        return token.replace("’", "'")
    for old, new in (("(", "-lrb-"), (")", "-rrb-"), ("&amp;", "&"), ("\xad", ""), (" ", "\xa0")):
        token = token.replace(old, new)
    return token
