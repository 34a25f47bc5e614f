"""
Classifying through topics
==========================

Tell the generated reviews of happy guests from the others. The decision is a weighted sum of the
review's topics, so it can be read. More than two classes work in the same way.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDAClassifier, SLDAClassifier
from sktopic.datasets import make_reviews
from sktopic.inspection import TopicEffectsDisplay, explain

texts, stars = make_reviews(random_state=0)
labels = np.where(stars >= 4, "happy", "disappointed")
train_texts, test_texts, train_labels, test_labels = train_test_split(texts, labels, random_state=0)
model = make_pipeline(CountVectorizer(), DPPMedLDAClassifier(random_state=0))
model.fit(train_texts, train_labels)
print(f"Test accuracy: {model.score(test_texts, test_labels):.2f}")

# %%
# Which topics make a happy guest more likely?
TopicEffectsDisplay.from_estimator(model, test_texts, test_labels)

# %%
# Why this label?
print(test_texts[0], end="\n\n")
print(explain(model, test_texts[0]))

# %%
# The model is an ordinary classifier, so scikit-learn's displays work on it.
_, ax = plt.subplots(figsize=(5, 3.5), layout="constrained")
ConfusionMatrixDisplay.from_estimator(model, test_texts, test_labels, cmap="Blues", ax=ax)
plt.show()

# %%
# A max-margin model gives scores. For probabilities, use ``SLDAClassifier``.
model = make_pipeline(CountVectorizer(), SLDAClassifier(random_state=0))
probabilities = model.fit(train_texts, train_labels).predict_proba(test_texts)
for label, probability in zip(model.classes_, probabilities[0], strict=True):
    print(f"{label}: {probability:.0%}")
