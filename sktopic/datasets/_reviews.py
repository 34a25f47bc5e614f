"""Readable reviews of a hotel on the Moon, with planted topics."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from sktopic._sklearn import validate_params
from sktopic.datasets._counts import COMMON_CONSTRAINTS, draw_seed


class _Theme(NamedTuple):
    name: str
    # What a review about nothing else would add to three stars, before rounding and clipping.
    stars: float
    adjectives: str
    nouns: str


_THEMES = (
    _Theme(
        "helpful robots",
        3.5,
        "friendly helpful attentive polite cheerful patient thoughtful charming",
        "robots concierge porter android crew guide butler welcome",
    ),
    _Theme(
        "views",
        2.8,
        "stunning breathtaking glorious panoramic dazzling magical serene majestic",
        "earthrise view craters stars dome horizon telescope skylight",
    ),
    _Theme(
        "comfort",
        2.0,
        "spotless cosy soft roomy warm comfortable plush snug",
        "cabin hammock pillows duvet suite bathrobe mattress blankets",
    ),
    _Theme(
        "food",
        1.2,
        "delicious fresh tasty crisp generous homemade spicy sweet",
        "breakfast dumplings salad coffee noodles buffet pancakes soup",
    ),
    _Theme(
        "excursions",
        0.4,
        "guided long dusty bouncy weekly optional steep brisk",
        "moonwalk rover tour hike golf museum trail expedition",
    ),
    _Theme(
        "the journey",
        0.0,
        "direct daily overnight scheduled orbital routine early connecting",
        "shuttle launch landing flight transfer spaceport docking rocket",
    ),
    _Theme(
        "prices",
        -1.2,
        "expensive overpriced hidden extra costly inflated unexpected pricey",
        "bill fees surcharge deposit minibar tariff invoice tax",
    ),
    _Theme(
        "noise",
        -2.0,
        "loud noisy rattling constant deafening buzzing shrill relentless",
        "pumps alarms drilling neighbours generator fans sirens compressor",
    ),
    _Theme(
        "breakdowns",
        -2.8,
        "broken faulty jammed leaking unreliable cracked dead flickering",
        "airlock heater gravity lift wifi spacesuit thermostat hatch",
    ),
    _Theme(
        "dirt",
        -3.5,
        "dirty filthy smelly stained mouldy sticky grimy greasy",
        "shower carpet towels toilet sheets sink curtains floor",
    ),
)
# Every theme uses the same sentences, so their small words belong to no topic.
_SENTENCES = (
    "The {0} {1} and the {2} {3}.",
    "Such {0}, {2} {1}, and the {3} too.",
    "{0} {1}, {2} {3}.",
    "{0} {1} and {2} {3}.",
    "The {1}: {0}. The {3}: {2}.",
)
_MIN_SENTENCES, _MEAN_EXTRA_SENTENCES = 4, 5
_DOC_TOPIC_PRIOR = 0.2


@validate_params(COMMON_CONSTRAINTS, prefer_skip_nested_validation=True)
def make_reviews(
    n_documents: int = 2000,
    *,
    noise: float = 0.3,
    random_state: Any = None,
    return_truth: bool = False,
) -> tuple[Any, ...]:
    """Write reviews of an imaginary hotel on the Moon, rated from 1 to 5 stars.

    Each sentence is about one of ten themes, which are the same for every seed. The rating is
    ``3 + proportions @ coef`` plus noise, rounded and clipped to the scale.

    Parameters
    ----------
    n_documents : int, default=2000
        The number of reviews.
    noise : float, default=0.3
        The standard deviation of the Gaussian noise, in stars.
    random_state : int, RandomState or None, default=None
        The seed.
    return_truth : bool, default=False
        Also return what was planted.

    Returns
    -------
    texts : list of str
        The reviews.
    stars : ndarray of shape (n_documents,)
        Whole numbers from 1 to 5, as floats.
    truth : Bunch
        Only with `return_truth`: the themes' ``names``, their ``words``, their ``coef`` (10,)
        and ``proportions`` (n_documents, 10), the share of each review's sentences on each.

    Examples
    --------
    >>> texts, stars, truth = make_reviews(100, random_state=0, return_truth=True)
    >>> len(texts), truth.names[0], truth.words[0][:2]
    (100, 'helpful robots', ['friendly', 'helpful'])
    """
    rng = np.random.default_rng(draw_seed(random_state))
    lengths = _MIN_SENTENCES + rng.poisson(_MEAN_EXTRA_SENTENCES, n_documents)
    mixtures = rng.dirichlet(np.full(len(_THEMES), _DOC_TOPIC_PRIOR), n_documents)
    n_sentences = rng.multinomial(lengths, mixtures)
    themes = np.repeat(np.tile(np.arange(len(_THEMES)), n_documents), n_sentences.ravel())

    adjectives = np.array([theme.adjectives.split() for theme in _THEMES], dtype=object)
    nouns = np.array([theme.nouns.split() for theme in _THEMES], dtype=object)
    adjective, other_adjective = _two_words(rng, adjectives, themes)
    noun, other_noun = _two_words(rng, nouns, themes)
    forms = rng.choice(np.array(_SENTENCES, dtype=object), len(themes))
    drafts = map(str.format, forms, adjective, noun, other_adjective, other_noun)
    sentences = [draft[0].upper() + draft[1:] for draft in drafts]
    ends = lengths.cumsum()
    texts = [" ".join(sentences[i:j]) for i, j in zip(ends - lengths, ends, strict=True)]

    proportions = n_sentences / lengths[:, None]
    coef = np.array([theme.stars for theme in _THEMES])
    stars = rng.normal(3 + proportions @ coef, noise).round().clip(1, 5)
    truth = Bunch(
        names=[theme.name for theme in _THEMES],
        words=np.hstack([adjectives, nouns]).tolist(),
        coef=coef,
        proportions=proportions,
    )
    return (texts, stars, truth) if return_truth else (texts, stars)


def _two_words(
    rng: np.random.Generator, words: np.ndarray, themes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw two different words of each sentence's theme, favouring the first in its list."""
    n = words.shape[1]
    weights = 1 / np.arange(1, n + 1)
    first = rng.choice(n, len(themes), p=weights / weights.sum())
    second = (first + rng.integers(1, n, len(themes))) % n
    return words[themes, first], words[themes, second]
