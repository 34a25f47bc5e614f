"""
Who complains, and is it growing?
=================================

In these generated reviews of a hotel on the Moon, guests in the budget wing complain more of noise
and give fewer stars anyway, and breakdowns become more common in the second year. The tables and
plots find both, keep the wing's own lower ratings out of the cost of noise, and say why the mean
rating fell.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import (
    ChangeDecompositionDisplay,
    TopicEffectsDisplay,
    TopicPrevalenceDisplay,
    topic_changes,
    topic_effects,
)

texts, stars, truth = make_reviews(6000, random_state=0, return_truth=True)
rng = np.random.default_rng(0)
about = dict(zip(truth.names, truth.proportions.T > 0.1, strict=True))
wing = np.where(rng.random(6000) < np.where(about["noise"], 0.8, 0.4), "budget", "deluxe")
stars = stars - 0.7 * (wing == "budget")
is_late = rng.random(6000) < np.where(about["breakdowns"], 0.65, 0.45)
dates = np.datetime64("2041-01-01") + 365 * is_late + rng.integers(365, size=6000)

model = make_pipeline(CountVectorizer(), DPPMedLDARegressor(random_state=0))
model.fit(texts[:3000], stars[:3000])

# %%
# Who raises what? Counting needs no ratings, so all reviews can be used.
TopicPrevalenceDisplay.from_estimator(model, texts, by=wing)

# %%
# Noise seems to cost more than it does, until reviews are compared within a wing.
noise = model.transform(["Loud pumps and noisy alarms"]).argmax()
for label, controls in {"all reviews": None, "within a wing": wing[3000:]}.items():
    effects = topic_effects(model, texts[3000:], stars[3000:], controls=controls)
    print(f"{effects['effect'][noise]:+.2f} stars, {label}")

# %%
# Does a complaint cost more in one wing than in the other?
TopicEffectsDisplay.from_estimator(model, texts[3000:], stars[3000:], by=wing[3000:])

# %%
# What is changing? Every line wobbles; only changes that chance does not explain are listed.
display = TopicPrevalenceDisplay.from_estimator(
    model, texts, time=dates, period="quarter", max_topics=6
)
changes = topic_changes(display.prevalence)
for name, change, period, usual, now in zip(
    *(changes[key] for key in ("name", "change", "period", "usual", "prevalence")), strict=True
):
    print(f"{name}: a {change} in {period}, from {usual:.0%} of reviews to {now:.0%}")

# %%
# Why is the second year rated lower? The parts add up to the change in the mean.
ChangeDecompositionDisplay.from_estimator(
    model, texts[3000:], stars[3000:], after=is_late[3000:], by=wing[3000:]
)
plt.show()
