"""
A few ratings among many texts
==============================

Texts without a rating still show which words go together. Pass them as ``X_unlabeled``, and the
few ratings have only to say what each topic is worth.
"""

# %%
import matplotlib.pyplot as plt
import sklearn
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews

texts, stars = make_reviews(2000, random_state=0)
test_texts, test_stars = make_reviews(1000, random_state=1)

# %%
# ``transform_input`` makes the pipeline vectorise the unrated texts too. It needs scikit-learn's
# metadata routing, under which a step asks for the arguments that it wants.
#
# The vectorizer learns its words from the rated texts alone. If that leaves out too many, fit one
# on all texts first, and put it in the pipeline as ``FrozenEstimator(vectorizer)``.
sizes = [10, 20, 40, 80, 160]
alone, together = [], []
with sklearn.config_context(enable_metadata_routing=True):
    model = make_pipeline(
        CountVectorizer(),
        DPPMedLDARegressor(random_state=0).set_fit_request(X_unlabeled=True),
        transform_input=["X_unlabeled"],
    )
    for n in sizes:
        model.fit(texts[:n], stars[:n])
        alone.append(model.score(test_texts, test_stars))
        model.fit(texts[:n], stars[:n], X_unlabeled=texts[n:])
        together.append(model.score(test_texts, test_stars))
        print(f"{n:3} ratings: R² {alone[-1]:.2f} alone, {together[-1]:.2f} with the other texts")

# %%
# These reviews were generated from topics, so very few ratings suffice. Real texts need more:
# check the gain on held-out ratings.
_, ax = plt.subplots(layout="constrained")
ax.semilogx(sizes, together, "o-", label="with the unrated texts")
ax.semilogx(sizes, alone, "o-", label="rated texts alone")
ax.set(xlabel="rated texts, of 2,000", ylabel="test R²")
ax.set_xticks(sizes, sizes)
ax.minorticks_off()
ax.legend()
plt.show()
