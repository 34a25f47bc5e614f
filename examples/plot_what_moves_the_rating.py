"""
What moves the rating?
======================

Fit a supervised topic model to generated reviews of a hotel on the Moon, read its topics, measure
their effects on held-out reviews, and explain one prediction.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import PredictionErrorDisplay
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import (
    TopicEffectsDisplay,
    TopWordsDisplay,
    explain,
    top_documents,
    topic_stability,
)

texts, stars = make_reviews(random_state=0)
train_texts, test_texts, train_stars, test_stars = train_test_split(texts, stars, random_state=0)
model = make_pipeline(CountVectorizer(), DPPMedLDARegressor(random_state=0))
model.fit(train_texts, train_stars)
print(f"Test R²: {model.score(test_texts, test_stars):.2f}")

# %%
# What do people write about?
TopWordsDisplay.from_estimator(model, n=8)

# %%
# What does each complaint cost? The intervals need reviews that the model has not seen.
effects = TopicEffectsDisplay.from_estimator(model, test_texts, test_stars).effects

# %%
# The complaint that takes most from the mean rating, in the guests' own words:
worst = np.nanargmin(effects["total"])
print(f"{effects['name'][worst]}: raised in {effects['prevalence'][worst]:.0%} of reviews,")
print(f"which are rated {-effects['effect'][worst]:.1f} stars lower")
examples = top_documents(model, test_texts)
for row in np.flatnonzero(examples["topic"] == worst):
    print(" ", examples["quote"][row])

# %%
# Why this prediction?
print(explain(model, "A stunning earthrise, but a filthy shower, stained towels and loud pumps."))

# %%
# Would other reviews tell the same story?
stability = topic_stability(model, train_texts, train_stars)
for name, recurrence in zip(stability["name"], stability["recurrence"], strict=True):
    print(f"{recurrence:4.0%} of refits: {name}")

# %%
# The model is an ordinary regressor, so scikit-learn's displays work on it.
PredictionErrorDisplay.from_estimator(
    model, test_texts, test_stars, kind="actual_vs_predicted", scatter_kwargs={"alpha": 0.2}
)
plt.show()
