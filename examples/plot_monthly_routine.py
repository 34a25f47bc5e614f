"""
Your own categories, month after month
======================================

A hotel on the Moon reports on noise, dirt and food. Its model is set up once, and then learns from
each month's generated reviews under the same names. In April, guests begin to complain of moths.
"""

# %%
import tempfile
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import TopicEffectsDisplay, topic_effects
from sktopic.text import GuidedTopics

texts, stars = make_reviews(3000, random_state=0)
months = {
    month: make_reviews(600, random_state=seed)
    for seed, month in enumerate(["February", "March", "April"], 1)
}
april_texts, april_stars = months["April"]
for i in range(0, 600, 15):
    april_texts[i] += " Moths chewed my socks."
    april_stars[i] = max(april_stars[i] - 1, 1)

# %%
# Once: a few seed words for each category. The other topics find what is not on the list.
seeds = {"noise": ["loud", "pumps"], "dirt": ["dirty", "shower"], "food": ["breakfast", "coffee"]}
model = GuidedTopics(DPPMedLDARegressor(16, random_state=0), seed_words=seeds).fit(texts, stars)
print(*model.topic_names_, sep="\n")

# %%
# Nobody praises noise or dirt here, and nobody complains of the food, so one topic each will do.
for category in seeds:
    model.merge([f"{category} (negative)", f"{category} (positive)"], name=category)
bills = np.argmax(model.transform(["Expensive bill, hidden fees"]) - model.topic_prevalence_)
model.rename({bills: "prices"})
folder = tempfile.TemporaryDirectory()
path = Path(folder.name, "model.joblib")
joblib.dump(model, path)

# %%
# Every month: report on the new reviews while the model has not seen them, and then learn.
for month, (texts, stars) in months.items():
    model = joblib.load(path)
    effects = topic_effects(model, texts, stars)
    dirt = list(effects["name"]).index("dirt")
    print(
        f"{month}: dirt in {effects['prevalence'][dirt]:.0%}, {effects['effect'][dirt]:+.1f} stars"
    )
    if month == "April":
        TopicEffectsDisplay.from_estimator(model, texts, stars)

    joblib.dump(model.update(texts, stars), path)
    for topic in np.flatnonzero(model.drift_["drifted"]):
        print(f"  {model.topic_names_[topic]} now has {model.drift_['gained'][topic]}")
    for words, share in zip(model.uncovered_["words"], model.uncovered_["prevalence"], strict=True):
        print(f"  No topic covers {', '.join(words)}: {share:.0%} of reviews")
folder.cleanup()
plt.show()
