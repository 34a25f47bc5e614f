"""What each character does in a text, and the one spelling of each word."""

import re
import unicodedata

import numpy as np

# The kinds of character. The first three make up words, and kernels rely on that order.
LETTER = 1
DIGIT = 2
MARK = 3  # belongs to the character before it
IGNORED = 4  # invisible, like the soft hyphen
JOINER = 5  # part of a word if the word goes on, like the apostrophe
DECIMAL = 6  # part of a word between digits, like the full stop
UNSPACED = 7  # a letter of a script that puts no spaces between words
EMOJI = 8
SPACE = 9
HYPHEN = 10
BREAK = 11  # ends a phrase

KIND_SHIFT = 24
# Set for characters whose words may need `respell`.
_UNSETTLED = 1 << 23
CODE_MASK = _UNSETTLED - 1

# For each code point, its kind above KIND_SHIFT and its folded form below. Entries stay 0 until
# their character turns up, since describing all of Unicode would cost each process seconds.
TABLE = np.zeros(0x110000, np.uint32)

_APOSTROPHES = "'’‘ʼ`´＇"
_SPECIAL_KINDS = {
    **dict.fromkeys("_\u200c\u200d", JOINER),
    **dict.fromkeys(".,:", DECIMAL),
    **dict.fromkeys("-\u2010\u2011\u05be", HYPHEN),
    **dict.fromkeys("\t\u200b\u0f0b", SPACE),
    # Filed as letters, but they cannot begin a syllable: Japanese length, Thai and Lao vowels.
    **dict.fromkeys("ーะาำๅະາຳ", MARK),
}
# Python has no script property, but a letter's name begins with its script. Katakana is left
# out because a run of it is a word.
_UNSPACED_SCRIPTS = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA ", "BOPOMOFO ", "YI "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "NEW TAI ", "JAVANESE ", "BALINESE "),
)
_EMOJI = re.compile(
    "[\u231a\u231b\u23e9-\u23fa\u2600-\u2767\u2795-\u27bf\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55"
    "\U0001f000-\U0001faff]"
)
# Hangul's are the first letters that combine with the one before them, as marks do.
_FIRST_COMPOSING_LETTER = "\u1100"
# From here on Unicode repeats letters as ligatures, and in other widths and typefaces.
_FIRST_VARIANT = "\ufb00"
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")


def describe(character: str) -> tuple[int, str]:
    """Return a character's kind, and the character that stands for it in a word."""
    plain = _plain(character) if character >= _FIRST_VARIANT else character
    plain = unicodedata.normalize("NFC", plain)
    character = plain if len(plain) == 1 else character
    if character in _APOSTROPHES:
        return JOINER, "'"
    lower = character.lower()
    # The lower case of Σ depends on its place, and that of İ is two characters.
    return _kind(character), lower if len(lower) == 1 and character != "Σ" else character


def _plain(variant: str) -> str:
    plain = unicodedata.normalize("NFKC", variant)
    return plain if variant.isalnum() and " " not in plain else variant


def _kind(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character in _SPECIAL_KINDS:
        return _SPECIAL_KINDS[character]
    if _EMOJI.match(character):
        return EMOJI
    if category == "Cf" or "VARIATION SELECTOR" in name:
        # Tags spell out the flags of regions.
        return MARK if name.startswith(("TAG ", "CANCEL TAG")) else IGNORED
    if category[0] == "L" or category == "Nl":
        return UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else LETTER
    return MARK if category[0] == "M" else {"Nd": DIGIT, "Zs": SPACE}.get(category, BREAK)


def learn(codes: np.ndarray) -> bool:
    """Enter these code points in `TABLE`, and tell if words that hold them may need `respell`.

    Threads may race here, since they write the same values.
    """
    entries = TABLE[codes]
    if np.count_nonzero(entries) == len(entries):
        return bool(np.count_nonzero(entries & _UNSETTLED))
    for code in set(codes[entries == 0].tolist()):
        kind, folded = describe(chr(code))
        may_compose = kind == MARK or (kind == LETTER and folded >= _FIRST_COMPOSING_LETTER)
        is_unsettled = may_compose or respell(folded) != folded
        TABLE[code] = kind << KIND_SHIFT | is_unsettled * _UNSETTLED | ord(folded)
    return learn(codes)


def respell(words: str) -> str:
    """Finish the folding that takes more than one character at a time. Words are one a line."""
    if words.isascii():
        return words
    words = _LIGATURE.sub(lambda match: _plain(match[0]), words)
    words = unicodedata.normalize("NFC", words).lower().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", words)


def phrase_name(first: str, second: str) -> str:
    """Write two neighbouring words as one phrase."""
    if first.isascii() or _known_kind(first[0]) != UNSPACED:
        return f"{first} {second}"
    # These are two overlapping pairs of characters, each character with its marks.
    last = len(second) - 1
    while last and _known_kind(second[last]) != UNSPACED:
        last -= 1
    return first + second[last:]


def _known_kind(character: str) -> int:
    return int(TABLE[ord(character)]) >> KIND_SHIFT or describe(character)[0]


learn(np.arange(128))
