"""Maps the inflections of a word to one key."""

import re
from functools import lru_cache

_ENDING = re.compile(r"(?<=...)(?:ing|ed|(?<!s)s)$")
# A final e or a doubled consonant comes and goes with the ending: price, priced; stop, stopped.
_UNSTABLE_END = re.compile(r"(?<=....)e$|(?<=..([^aeiou]))\1$")


@lru_cache(maxsize=2**16)
def get_stem(word: str) -> str:
    """Strip a plural in -s, or an English verb ending."""
    return _UNSTABLE_END.sub("", _ENDING.sub("", re.sub(r"(?<=..)ie[sd]$", "y", word)))
