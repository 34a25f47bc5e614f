"""
Streaming a large file
======================

``partial_fit`` learns from one chunk at a time, so the file can be far larger than memory. Every
chunk needs the same columns: here the vocabulary comes from a sample of the file.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import top_words

model = DPPMedLDARegressor(10, random_state=0)
test_texts, test_stars = make_reviews(1000, random_state=1)
scores = {}

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "reviews.csv"
    texts, stars = make_reviews(20_000, random_state=0)
    pd.DataFrame({"text": texts, "stars": stars}).to_csv(path, index=False)

    vectorizer = CountVectorizer().fit(pd.read_csv(path, nrows=2000)["text"])
    X_test = vectorizer.transform(test_texts)
    with pd.read_csv(path, chunksize=1000) as chunks:
        for chunk in chunks:
            model.partial_fit(vectorizer.transform(chunk["text"]), chunk["stars"])
            scores[chunk.index.stop] = model.score(X_test, test_stars)

for weight, words in zip(
    model.coef_, top_words(make_pipeline(vectorizer, model), n=5), strict=True
):
    print(f"{weight:+.1f} stars:", *words)

figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.plot(list(scores), list(scores.values()), marker="o")
ax.set(xlabel="Reviews read", ylabel="R² on held-out reviews")
plt.show()
