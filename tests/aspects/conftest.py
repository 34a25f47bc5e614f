import numpy as np
import pytest
from sklearn.utils import Bunch

from sktopic import AspectRegressor

# For each subject: its nouns, words of complaint and words of praise.
SUBJECTS = {
    "food": ("meal soup salad sandwich", "stale bland soggy", "tasty crisp spicy"),
    "crew": ("steward pilot captain hostess", "rude grumpy curt", "polite cheerful attentive"),
    "seat": ("seat armrest legroom cushion", "cramped torn lumpy", "roomy soft plush"),
    "luggage": ("bag suitcase trunk backpack", "dented missing scuffed", "intact early tagged"),
}
FORMS = ["The {0} was {1}", "Our {0} seemed {1}", "A {1} {0} and a {1} {2}", "My {0} was so {1}"]


def generate_reviews(count, seed=0):
    """Return texts, ratings, and each text's polarity about each subject."""
    rng = np.random.default_rng(seed)
    polarities = rng.choice([-1, 0, 0, 1], (count, len(SUBJECTS)))
    polarities[~polarities.any(axis=1), 0] = -1
    texts = []
    for row in polarities:
        sentences = []
        for (nouns, bad, good), polarity in zip(SUBJECTS.values(), row, strict=True):
            if polarity:
                first, second = rng.choice(nouns.split(), 2, replace=False)
                adjective = rng.choice((good if polarity > 0 else bad).split())
                sentences.append(rng.choice(FORMS).format(first, adjective, second) + ".")
        texts.append(" ".join(rng.permutation(sentences)))
    ratings = 3 + 0.7 * polarities.sum(axis=1) + rng.normal(0, 0.3, count)
    return Bunch(texts=texts, ratings=ratings, polarities=polarities)


@pytest.fixture(scope="session")
def reviews():
    return generate_reviews(1500)


@pytest.fixture(scope="session")
def new_reviews():
    return generate_reviews(500, seed=1)


@pytest.fixture(scope="session")
def model(reviews):
    return AspectRegressor(random_state=0).fit(reviews.texts, reviews.ratings)
