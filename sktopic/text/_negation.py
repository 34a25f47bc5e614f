"""Keeps "not clean" from counting as "clean".

In any language the pair is a phrase of its own. But its second word would still speak for the
opposite, and a rare pair cannot outweigh a common word. So after a known negator, that word is
counted in the pair only.
"""

from functools import cache

import numpy as np

from sktopic._jit import kernel
from sktopic.text._lexicon import ONE, Index, Lexicon

# How a word stands to the one before it: 0 if they cannot form a phrase, or one of these.
LINKED, NEGATED = 1, 3

# Only words that stand before what they negate. "no" and "kein" are left out: "no wifi" is about
# the wifi.
_NEGATORS = """
    not never cannot n't ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't
    isn't shouldn't wasn't weren't won't wouldn't
    aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont
    wouldnt
    nicht nie niemals  niet nooit  pas jamais  non  nunca não nao  inte aldrig ikke aldri  nigdy
    nem  не никогда ніколи  δεν όχι  tidak bukan  không chưa  안 못
    ليس لم لن غير  לא
""".split()  # noqa: SIM905
# Passed over after a negator, so that "not very clean" is "not clean".
_DEGREES = """
    very so too that really quite overly particularly especially exactly
    sehr ganz besonders wirklich  erg zo  très si trop vraiment  molto muito  så särskilt
    zbyt bardzo  очень слишком особо дуже  πολύ  terlalu begitu
""".split()  # noqa: SIM905


@cache
def _listed() -> Lexicon:
    return Lexicon("".join(f"{word}\n" for word in _NEGATORS + _DEGREES))


def are_negators(words: np.ndarray) -> np.ndarray:
    """Tell this of each word, given as lines."""
    return _listed().find(words) < len(_NEGATORS)


def negate(words: np.ndarray, *tokens: np.ndarray) -> int:
    """Apply `_negate` to the tokens of these words, and return how many are left."""
    return _negate(_listed().find(words), len(_NEGATORS), _listed().size, *tokens)


@kernel
def _negate(
    listed: np.ndarray,
    n_negators: int,
    n_listed: int,
    indptr: np.ndarray,
    numbers: np.ndarray,
    links: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> Index:
    """Mark the negated words, end their phrases, and drop the words of degree, all in place."""
    n_kept = first = Index(0)
    for text in range(1, len(indptr)):
        last, after_negator, after_negated = Index(indptr[text]), False, False
        for i in range(first, last):
            word, link = listed[Index(numbers[i])], 0 if after_negated else links[i]
            is_negator = word < n_negators
            after_negated = after_negator and link > 0 and not is_negator
            if after_negated:
                if word < n_listed and i + ONE < last and links[i + ONE]:
                    after_negated = False
                    continue
                link = NEGATED
            numbers[n_kept], links[n_kept] = numbers[i], link
            starts[n_kept], stops[n_kept] = starts[i], stops[i]
            n_kept += ONE
            after_negator = is_negator
        first, indptr[text] = last, n_kept
    return n_kept
