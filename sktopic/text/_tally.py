"""How often words and pairs occur. Tallies add up, so batches, streams and Dask share them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sktopic._jit import kernel
from sktopic._threads import Threads
from sktopic.text._input import Block, Texts
from sktopic.text._lexicon import Lexicon, to_lines
from sktopic.text._negation import NEGATED
from sktopic.text._tokens import Tokens, split

# With more distinct pairs than this the rarest are forgotten, which bounds a stream's memory.
MAX_PAIRS = 2**22
# A term's key has its first word's number in the high half, and in the low half its second
# word's number plus 1, or 0 if it is a single word.
HALF = 32
LOW_HALF = (1 << HALF) - 1


def term_words(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's first word, and its second or -1."""
    return keys >> HALF, (keys & LOW_HALF) - 1


def renumbered(keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return the keys of the same terms when word i is given ``numbers[i]``."""
    first, second = term_words(keys)
    numbers = np.append(numbers.astype(np.int64), -1)
    return numbers[first] << HALF | numbers[second] + 1


class Terms(NamedTuple):
    """Words and pairs, each with its occurrences and the number of texts that hold it."""

    keys: np.ndarray
    occurrences: np.ndarray
    texts: np.ndarray

    def plus(self, other: "Terms", n_words: int) -> "Terms":
        """Add terms whose words are numbered alike."""
        if not len(self.keys):
            return other
        total = Terms(*_add_up(*map(np.concatenate, zip(self, other, strict=True)), n_words))
        if len(total.keys) - n_words <= MAX_PAIRS:
            return total
        is_pair = term_words(total.keys)[1] >= 0
        too_rare = np.partition(total.texts[is_pair], -MAX_PAIRS // 2)[-MAX_PAIRS // 2]
        kept = ~is_pair | (total.texts > too_rare)
        return Terms(*(values[kept] for values in total))


class Tally(NamedTuple):
    """All that a vocabulary is chosen from."""

    n_texts: int
    # One a line.
    words: str
    terms: Terms

    def plus(self, other: "Tally") -> "Tally":
        lexicon = Lexicon(self.words)
        keys = renumbered(other.terms.keys, lexicon.add(to_lines(other.words)))
        terms = self.terms.plus(other.terms._replace(keys=keys), lexicon.size)
        return Tally(self.n_texts + other.n_texts, lexicon.text(), terms)


EMPTY = Tally(0, "", Terms(*np.zeros((3, 0), np.int64)))


def tally_of(batches: Iterable[Texts], threads: Threads, keep: list[Tokens] | None = None) -> Tally:
    """Tally some texts. `keep` receives their tokens, numbered as the tally's words are."""
    n_texts, lexicon, terms = 0, Lexicon(), EMPTY.terms
    for batch in batches:
        blocks = []
        for tokens, words in threads.map(_tokenize, batch.blocks(threads.size)):
            lexicon.add(words).take(tokens.numbers, out=tokens.numbers, mode="clip")
            blocks.append(tokens)
        if keep is not None:
            keep += blocks
        new_terms = _count_terms(
            np.concatenate([np.diff(block.indptr) for block in blocks]),
            np.concatenate([block.numbers for block in blocks]),
            np.concatenate([block.links for block in blocks]),
            lexicon.size,
        )
        terms = terms.plus(Terms(*new_terms), lexicon.size)
        n_texts += len(batch.strings)
    return Tally(n_texts, lexicon.text(), terms)


def tally_tokens(tokens: Tokens, words: str) -> Tally:
    """Tally texts that are tokenized already; `words` has one word a line."""
    lengths = np.diff(tokens.indptr)
    terms = _count_terms(lengths, tokens.numbers, tokens.links, words.count("\n"))
    return Tally(len(lengths), words, Terms(*terms))


def _tokenize(block: Block) -> tuple[Tokens, np.ndarray]:
    (indptr, numbers, links), words, *_ = split(*block)
    # Copies let go of the scanner's oversized buffers.
    return Tokens(indptr, numbers.copy(), links.copy()), words.copy()


@kernel
def _add_up(
    keys: np.ndarray, occurrences: np.ndarray, texts: np.ndarray, n_words: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add the counts of each repeated key to its first, in place, and close the gaps."""
    # A linked list of the terms of each first word, the earliest first.
    heads, links = np.zeros(n_words, np.int64), np.empty(len(keys), np.int64)
    for term in range(len(keys) - 1, -1, -1):
        links[term], heads[keys[term] >> HALF] = heads[keys[term] >> HALF], term + 1
    earliest = np.zeros(n_words + 1, np.int64)
    for word in range(n_words):
        head = heads[word]
        while head:
            term, second = head - 1, keys[head - 1] & LOW_HALF
            twin = earliest[second] - 1
            if twin >= 0 and keys[twin] == keys[term]:
                occurrences[twin] += occurrences[term]
                texts[twin] += texts[term]
                texts[term] = 0
            else:
                earliest[second] = head
            head = links[term]
    n_terms = 0
    for term in range(len(keys)):
        keys[n_terms], occurrences[n_terms] = keys[term], occurrences[term]
        texts[n_terms] = texts[term]
        n_terms += texts[term] > 0
    return keys[:n_terms], occurrences[:n_terms], texts[:n_terms]


@kernel
def _count_terms(
    lengths: np.ndarray, numbers: np.ndarray, links: np.ndarray, n_words: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the keys, occurrences and texts of all words and pairs.

    Sorting the tokens by word puts each word's successors together, to be counted in a small
    array. One hash table of all pairs would miss the cache at nearly every token.
    """
    n_tokens = len(numbers)
    ends = np.zeros(n_words + 1, np.int64)
    for i in range(n_tokens):
        # A negated word has no successor, and is not counted by itself.
        ends[numbers[i] + 1] += links[i] != NEGATED
    size = 0
    for word in range(n_words):
        size += 1 + min(ends[word + 1], n_words)
        ends[word + 1] += ends[word]
    successors = np.empty((n_tokens, 2), np.uint32)
    stop = 0
    for text in range(len(lengths)):
        start, stop = stop, stop + lengths[text]
        for i in range(start, stop):
            if links[i] == NEGATED:
                continue
            after = min(i + 1, n_tokens - 1)
            place = ends[numbers[i]]
            ends[numbers[i]] += 1
            successors[place, 0] = (numbers[after] + 1) * ((links[after] > 0) & (i + 1 < stop))
            successors[place, 1] = text

    keys, occurrences, texts = (
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
    )
    # For each successor: its entry in the result, and the last text in which it was seen.
    entries, last_texts = np.zeros(n_words + 1, np.int64), np.zeros(n_words + 1, np.int64)
    n_terms = stop = 0
    for word in range(n_words):
        start, stop = stop, ends[word]
        if start == stop:
            continue
        own, last_text = n_terms, -1
        keys[own], occurrences[own], texts[own] = word << HALF, stop - start, 0
        n_terms += 1
        for place in range(start, stop):
            successor, text = successors[place, 0], successors[place, 1]
            texts[own] += text != last_text
            last_text = text
            if not successor:
                continue
            entry = entries[successor]
            if entry <= own:
                entries[successor] = n_terms
                keys[n_terms], occurrences[n_terms], texts[n_terms] = word << HALF | successor, 1, 1
                n_terms += 1
            else:
                occurrences[entry] += 1
                texts[entry] += text != last_texts[successor]
            last_texts[successor] = text
    return keys[:n_terms], occurrences[:n_terms], texts[:n_terms]
