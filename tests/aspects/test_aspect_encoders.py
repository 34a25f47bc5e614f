"""Encoders: any object with ``encode``, a model2vec directory, and the pretrained default."""

import pickle
import shutil
import sys
import zlib

import numpy as np
import pytest
from model2vec import StaticModel
from numpy.testing import assert_array_equal
from tokenizers import Tokenizer, models, pre_tokenizers

from sktopic import AspectRegressor, AspectTransformer

FOOD = ["meal", "soup", "salad", "sandwich", "catering"]
PRETRAINED = "minishlab/potion-base-8M"


class SynonymEncoder:
    """Gives random unit vectors, as a sentence encoder might, and similar ones to food words."""

    def encode(self, texts):
        def draw_vector(text):
            return np.random.default_rng(zlib.crc32(text.encode())).normal(size=200)

        vectors = np.array([draw_vector(t) + 2 * draw_vector("food") * (t in FOOD) for t in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def find_names(model, texts):
    mentions = model.analyze(texts).mentions
    return [
        {model.topic_names_[k] for k in mentions.topic[mentions.document == i]}
        for i in range(len(texts))
    ]


def test_an_object_with_encode_resolves_a_name_that_no_text_has(reviews):
    model = AspectRegressor(categories=["catering"], random_state=0)
    assert model.fit(reviews.texts, reviews.ratings).unsupported_categories_ == ["catering"]
    model.set_params(encoder=SynonymEncoder()).fit(reviews.texts, reviews.ratings)
    food, seat = find_names(model, ["The soup was stale.", "The seat was torn."])
    assert "catering" in food - seat


def test_a_saved_model_needs_neither_its_directory_nor_model2vec(reviews, tmp_path, monkeypatch):
    words = ["[UNK]", *sorted(set(" ".join(reviews.texts).lower().replace(".", "").split()))]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = SynonymEncoder().encode(words).astype(np.float32)
    StaticModel(vectors, tokenizer).save_pretrained(tmp_path / "encoder")
    model = AspectRegressor(encoder=tmp_path / "encoder", random_state=0).fit(
        reviews.texts, reviews.ratings
    )

    shutil.rmtree(tmp_path / "encoder")
    monkeypatch.setitem(sys.modules, "model2vec", None)
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict(reviews.texts), model.predict(reviews.texts))
    with pytest.raises(ImportError, match="'embeddings' extra"):
        restored.fit(reviews.texts, reviews.ratings)


def test_a_wrong_encoder_output_is_refused(reviews):
    encoder = SynonymEncoder()
    encoder.encode = lambda texts: np.zeros(len(texts))
    with pytest.raises(ValueError, match="one finite vector for each"):
        AspectTransformer(encoder=encoder).fit(reviews.texts)


@pytest.mark.pretrained
def test_pretrained_encoder_finds_categories_by_name_alone(reviews):
    model = AspectRegressor(
        encoder=PRETRAINED, categories=["food", "luggage", "mortgage"], random_state=0
    )
    model.fit(reviews.texts, reviews.ratings)
    assert model.unsupported_categories_ == ["mortgage"]
    texts = ["The soup was stale.", "My suitcase was dented.", "The pilot was rude."]
    found = [names & {"food", "luggage"} for names in find_names(model, texts)]
    assert found == [{"food"}, {"luggage"}, set()]


@pytest.mark.pretrained
def test_pretrained_encoder_improves_polarity_without_a_target(reviews):
    def compute_correlation(encoder):
        model = AspectTransformer(encoder=encoder, random_state=0).fit(reviews.texts)
        return np.corrcoef(model.transform(reviews.texts).sum(axis=1), reviews.ratings)[0, 1]

    assert compute_correlation(PRETRAINED) > compute_correlation(None) + 0.05
