"""Splits English text into tokens, and reduces words to stems that ignore their endings."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

LETTER = r"[^\W\d_]"
NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![^\s($])\.\d+"
MINUS_SIGN = r"(?<![^\s(\[:=~])[-–]"
"""A dash after a word or a number is a hyphen or marks a range."""
CURRENCY_SYMBOL = r"[$¢-¥₠-₿]"
_STOP_WORD_LIST = (
    "a am an and are as at be by de for from has have he her his in is it its of on or per she "
    "that the their they to us was were which who with"
)
STOP_WORDS = frozenset(_STOP_WORD_LIST.split())

_UNSPACED_SCRIPTS = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"((?:{MINUS_SIGN})?(?:{NUMBER})|{CURRENCY_SYMBOL}|[%<>≤≥{_UNSPACED_SCRIPTS}]"
    r"|[A-Z]\.(?: [A-Z]\.)+"  # N. R. Pogson
    rf"|{LETTER}(?:\.{LETTER}(?!{LETTER}))+"  # U.S.A
    rf"|[^\W\d_{_UNSPACED_SCRIPTS}]+(?:'t\b|[+#]+(?!\w))?)(?:\s?'s\b)?"
)
_SPACED_SEPARATOR = re.compile(r"(?<=\d) (\.) (?=\d)|(?<=\d) (,) (?=\d{3}\b)")
_CHARACTER_REPLACEMENTS = str.maketrans("_−’\u00a0\u202f", " -'  ")
_ENDINGS = re.compile(r"(.{4,}?)(?:an|ed|er|or|ing|ion|ish|ist|[aeisy]){0,4}")
_IRREGULAR_FORM_LIST = (
    "argentine:argentina belgian:belgium british:britain chinese:china cypriot:cyprus "
    "danish:denmark dutch:netherlands filipino:philippines finnish:finland french:france "
    "greek:greece icelandic:iceland irish:ireland mexican:mexico moroccan:morocco "
    "norwegian:norway peruvian:peru polish:poland portuguese:portugal scottish:scotland "
    "spanish:spain swedish:sweden swiss:switzerland thai:thailand welsh:wales "
    "born:birth died:death dies:death high:height tall:height wide:width deep:depth "
    "long:length weigh:weight weighs:weight weighing:weight cost:price costs:price "
    "color:colour center:centre deceased:death"
)
_IRREGULAR_FORMS = dict(pair.split(":") for pair in _IRREGULAR_FORM_LIST.split())


class Token(NamedTuple):
    """A word, number or symbol, with its span in the text."""

    key: str
    """Its spelling without case and accents."""
    start: int
    end: int


def normalize_text(text: str) -> str:
    """Return `text` with one spelling for accents, signs and tokenised numbers.

    >>> normalize_text("Grey_Heron: −16 . 37")
    'Grey Heron: -16.37'
    """
    text = unicodedata.normalize("NFC", text).translate(_CHARACTER_REPLACEMENTS)
    return _SPACED_SEPARATOR.sub(r"\1\2", " ".join(text.split()))


def tokenize_text(text: str) -> list[Token]:
    """Return the tokens of the normalised `text`, without punctuation.

    >>> [token.key for token in tokenize_text("Łódź's A.C. isn't -1,200 (X-5).")]
    ['lodz', 'ac', 'not', '-1200', 'x', '5']
    """
    return [Token(_make_key(match[1]), *match.span()) for match in _TOKEN.finditer(text)]


@lru_cache(maxsize=1 << 16)
def _make_key(spelling: str) -> str:
    """Return the key under which tokens are compared."""
    key = anyascii(spelling).lower().replace(",", "") or spelling
    if key.endswith("n't"):
        return "not"
    return key if key[-1].isdigit() else key.replace(".", "").replace(" ", "")


@lru_cache(maxsize=1 << 16)
def stem_word(key: str) -> str:
    """Return a stem that a word shares with its plural, adjective and verb forms.

    A standard stemmer would not join a country with its adjective.

    >>> [stem_word(key) for key in ("italy", "italian", "french", "france", "eggs", "norvik")]
    ['ital', 'ital', 'franc', 'franc', 'egg', 'norvik']
    """
    word = _IRREGULAR_FORMS.get(key, key)
    word = word.removesuffix("s") if len(word) > 3 else word
    match = _ENDINGS.fullmatch(word)
    return match[1] if match else word


def list_content_stems(text: str) -> list[str]:
    """Return the stems of the tokens of `text` that are not stop words."""
    tokens = tokenize_text(normalize_text(text))
    return [stem_word(token.key) for token in tokens if token.key not in STOP_WORDS]


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, without surrounding white space."""
    from sentencex import segment

    return [sentence for part in segment("en", text) if (sentence := part.strip())]
