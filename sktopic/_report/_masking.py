"""Masks e-mail addresses, phone numbers and long identifiers in the texts that the page embeds."""

import re

from sktopic._adapter import UNSPACED

_LETTER = rf"[^\W{UNSPACED}]"
_ADDRESS = re.compile(rf"(?:{_LETTER}|[.%+-]){{1,64}}+[@＠](?:{_LETTER}|-)+(?:\.(?:{_LETTER}|-)+)+")
# Searches that begin with a rare character, and so rule most texts out quickly.
_ADDRESS_HINT = re.compile(r"[@＠][\w-]+\.\w")
_NUMBER_HINT = re.compile(r"\d(?:[ .()/\xa0–-]{0,2}\d){6}")
_IDENTIFIER_HINT = re.compile(r"\d(?:\d{4}|-?[A-Za-z](?:[A-Za-z]|-?\d))")
# Digits with the separators of phone, card and account numbers.
_NUMBER = re.compile(r"\+?\(?\d(?:[ .()/\xa0–-]{0,2}\d){6,}")
_DATE_OR_AMOUNT = re.compile(
    r"\(?(?:\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|(?:19|20)\d\d ?[/–-] ?(?:19|20)\d\d"
    r"|[1-9]\d{0,2}(?:[. \xa0]\d{3})+(?<=000))(?: \d\d?)?"
)
# Letters and digits, as in a booking code; "100ml", "iPhone11" and "10minutes" are words.
_IDENTIFIER = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9-]{6})"
    r"(?:[A-Za-z-]*+\d{5}|[A-Za-z]*+\d++-?[A-Za-z]++-?\d|[A-Za-z]++\d++[A-Za-z]{2})[A-Za-z0-9-]*"
)


def mask_personal_data(text: str) -> str:
    """Replace each character of them by a dot, so that offsets into the text stay valid."""
    if _ADDRESS_HINT.search(text):
        text = _ADDRESS.sub(_mask_match, text)
    if _NUMBER_HINT.search(text):
        text = _NUMBER.sub(_mask_number, text)
    if _IDENTIFIER_HINT.search(text):
        text = _IDENTIFIER.sub(_mask_identifier, text)
    return text


def _mask_match(match: re.Match[str]) -> str:
    return "•" * len(match[0])


def _mask_number(match: re.Match[str]) -> str:
    return match[0] if _DATE_OR_AMOUNT.fullmatch(match[0]) else _mask_match(match)


def _mask_identifier(match: re.Match[str]) -> str:
    return match[0] if match[0].isdigit() and match[0].endswith("000") else _mask_match(match)
