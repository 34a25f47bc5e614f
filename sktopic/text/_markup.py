"""Takes HTML, URLs and e-mail addresses out of a text without moving any other character."""

import html
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic.text._characters import IGNORED, KIND_SHIFT, MARK, TABLE, learn
from sktopic.text._lexicon import to_lines

# No pattern matches a line break, which is what parts one text from the next.
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?: +[a-zA-Z-]+=[^<>\n]*| */?)>")
_ENTITY = re.compile(
    r"&(?:amp;){0,3}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};"
    r"|(?:amp|lt|gt|quot|nbsp)(?![a-zA-Z0-9]))"
)
_INVISIBLE = "\u2060"
_BLANK, _DOT, _SLASH, _COLON, _AT, _DASH, _AMPERSAND, _LESS_THAN = map(ord, "\n./:@-&<")
_IN_MAILBOX = tuple(map(ord, "._%+-"))
_AROUND_URL = tuple(map(ord, '<>"'))
_WWW, *_GENERIC = (
    int.from_bytes(label.encode()) for label in ("www", "com", "org", "net", "edu", "gov", "co")
)
_GENERIC_LABELS = tuple(_GENERIC)


def plain_codes(text: str) -> tuple[np.ndarray, bool]:
    """Return the code points of a text that begins and ends with a line break, without markup.

    Every one of them is then in `TABLE`. The second result is that of `learn`.
    """
    codes, is_ascii = to_lines(text), text.isascii()
    suspects = _is_suspect(codes).nonzero()[0]
    for match in _matches(_ENTITY, text, codes, suspects):
        if (meant := _meant(match[0], match[1])) is not None:
            codes[match.start() : match.end()], is_ascii = meant, False
    for match in _matches(_TAG, text, codes, suspects):
        codes[match.start() : match.end()] = _BLANK
    is_unsettled = not is_ascii and learn(codes[codes > 127])
    _blank_addresses(codes, TABLE, suspects)
    return codes, is_unsettled


def _matches(
    pattern: re.Pattern[str], text: str, codes: np.ndarray, suspects: np.ndarray
) -> Iterable[re.Match[str]]:
    """Try a pattern wherever its first character stands. A search would hold the GIL longer."""
    if (opener := pattern.pattern[0]) not in text:
        return ()
    starts = suspects[codes[suspects] == ord(opener)].tolist()
    return filter(None, map(pattern.match, repeat(text), starts))


@lru_cache(maxsize=1024)
def _meant(written: str, entity: str) -> np.ndarray | None:
    """Return an entity's character, padded to its length, or None if it is no entity after all."""
    meant = html.unescape("&" + entity) or "\n"
    if len(meant) > 1 and meant[-1].isascii():
        return None
    return to_lines(meant[0].ljust(len(written), _INVISIBLE))


@kernel
def _is_suspect(codes: np.ndarray) -> np.ndarray:
    """Mark the few characters that might belong to markup, in one vectorised pass."""
    marks = np.empty(len(codes), np.bool_)
    marks[-1] = False
    following = codes[1:]
    for i in range(len(following)):
        code = codes[i]
        in_address = (code == _DOT) | (code == _COLON) | (code == _AT)
        marks[i] = (in_address | (code == _AMPERSAND) | (code == _LESS_THAN)) & (following[i] > 32)
    return marks


@kernel
def _blank_addresses(codes: np.ndarray, table: np.ndarray, suspects: np.ndarray) -> None:
    """Every scan stops at a line break, so the two at the ends keep it in bounds."""
    for i in suspects:
        start = stop = i
        if codes[i] == _COLON and codes[i + 1] == _SLASH and codes[i + 2] == _SLASH:
            while _is_ascii_letter(codes[start - 1]):
                start -= 1
            stop = _url_end(codes, table, i)
        elif _in_word(table, codes[i - 1]) and _in_word(table, codes[i + 1]):
            if codes[i] == _AT:
                start, stop = _email(codes, table, i)
            elif codes[i] == _DOT:
                start, stop = _bare_url(codes, table, i)
        for j in range(start, stop):
            codes[j] = _BLANK


@subroutine
def _email(codes: np.ndarray, table: np.ndarray, at: int) -> tuple[int, int]:
    stop, has_domain = at + 1, False
    while True:
        if codes[stop] == _DOT and _in_word(table, codes[stop + 1]):
            has_domain |= _is_ascii_letter(codes[stop + 1])
        elif not (_in_word(table, codes[stop]) or codes[stop] == _DASH):
            break
        stop += 1
    return (_name_start(codes, table, at), stop) if has_domain else (at, at)


@subroutine
def _bare_url(codes: np.ndarray, table: np.ndarray, dot: int) -> tuple[int, int]:
    """Find "www.a.b" or "a.ly/b" around a dot. Of "booking.com", only the ending is markup."""
    if dot > 3 and not _in_word(table, codes[dot - 4]) and _label(codes, table, dot - 3) == _WWW:
        return dot - 3, _url_end(codes, table, dot)
    label, stop = _label(codes, table, dot + 1), dot
    is_generic = label in _GENERIC_LABELS
    if is_generic:
        stop += 3 if label < 1 << 16 else 4
    if codes[stop] == _DOT and 1 << 8 < _label(codes, table, stop + 1) < 1 << 16:
        stop += 3
    if codes[stop] == _SLASH:
        return _name_start(codes, table, dot), _url_end(codes, table, stop)
    return dot, stop if is_generic else dot


@subroutine
def _label(codes: np.ndarray, table: np.ndarray, start: int) -> int:
    """Return the lower-case bytes of a word of up to three ASCII letters as a number, or else 0."""
    label, stop = 0, start
    while stop < start + 3 and _is_ascii_letter(codes[stop]):
        label = label << 8 | int(codes[stop]) | 32
        stop += 1
    return 0 if _in_word(table, codes[stop]) else label


@subroutine
def _name_start(codes: np.ndarray, table: np.ndarray, i: int) -> int:
    while _in_word(table, codes[i - 1]) or codes[i - 1] in _IN_MAILBOX:
        i -= 1
    return i


@subroutine
def _url_end(codes: np.ndarray, table: np.ndarray, i: int) -> int:
    while (32 < codes[i] < 127 and codes[i] not in _AROUND_URL) or (
        table[codes[i]] >> KIND_SHIFT <= IGNORED
    ):
        i += 1
    return i


@subroutine
def _in_word(table: np.ndarray, code: int) -> bool:
    return table[code] >> KIND_SHIFT <= MARK


@subroutine
def _is_ascii_letter(code: int) -> bool:
    return 97 <= code | 32 <= 122
