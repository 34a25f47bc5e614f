"""Raw texts on Dask give what they give in memory."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import top_words
from sktopic.text import PhraseVectorizer

dask = pytest.importorskip("dask")
da, db, dd = (pytest.importorskip(f"dask.{name}") for name in ["array", "bag", "dataframe"])

TEXTS, RATINGS = make_reviews(300, random_state=0)[:2]
TEXTS = [None, "Café 酒店"] * 2 + list(TEXTS[4:])
FRAME = pd.DataFrame({"text": TEXTS, "rating": RATINGS})


@pytest.mark.parametrize(
    "texts",
    [
        db.from_sequence(TEXTS, npartitions=6).map(lambda text: text),
        dd.from_pandas(FRAME, npartitions=6).text,
        da.from_array(np.array(TEXTS), chunks=((100, 0, 200),)),
    ],
    ids=["bag", "series", "array"],
)
def test_equals_a_local_fit(texts):
    local, vectorizer = PhraseVectorizer(), PhraseVectorizer()
    with dask.config.set(scheduler="threads"):
        lazy = vectorizer.fit_transform(texts)
        assert vectorizer.vocabulary_ == local.fit(TEXTS).vocabulary_
        vectorizer.fit(["a later fit"])
        assert (lazy.compute() != local.transform(TEXTS)).nnz == 0


def test_a_table_is_refused():
    with pytest.raises(ValueError, match="one column"):
        PhraseVectorizer().fit(dd.from_pandas(FRAME, npartitions=2))


def test_a_pipeline_on_a_cluster_has_readable_words():
    distributed = pytest.importorskip("distributed")
    frame = dd.from_pandas(FRAME, npartitions=3)
    model = make_pipeline(PhraseVectorizer(), DPPMedLDARegressor(4, tol=0.1, random_state=0))
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None):
        predictions = model.fit(frame.text, frame.rating).predict(frame.text).compute()
    np.testing.assert_allclose(predictions, model.predict(TEXTS), atol=1e-4)
    assert all(any(word in text for text in TEXTS[4:]) for word in top_words(model, 1)[0])
