"""
Choosing the number of topics and their diversity
=================================================

Search both for DPP-MedLDA as published, and keep the simplest and most diverse model that predicts
about as well as the best. Too little diversity lets topics repeat one another's words, and too much
ruins the predictions. The reviews are generated from ten themes.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import ConvergenceDisplay, DiversityDisplay, TopicSimilarityDisplay
from sktopic.metrics import cross_kl_scorer
from sktopic.model_selection import simplest_within_one_se

search = GridSearchCV(
    make_pipeline(CountVectorizer(), DPPMedLDARegressor(word_weighting=None, random_state=0)),
    {
        "dppmedldaregressor__n_components": [2, 4, 12],
        "dppmedldaregressor__diversity": [0, 0.03, 0.3, 3, 30],
    },
    scoring={"R²": "r2", "CDiv": cross_kl_scorer},
    refit=simplest_within_one_se,
    cv=3,
).fit(*make_reviews(900, random_state=0))
print(search.best_params_)

# %%
# The rule reads the first metric. CDiv shows what the diversity buys.
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
DiversityDisplay.from_estimator(search, metric="R²", ax=left)
DiversityDisplay.from_estimator(search, metric="R²", against="CDiv", ax=right)

# %%
# The darkest cells are the most alike. An overlap near 1 would mean that two topics say the same.
TopicSimilarityDisplay.from_estimator(search)

# %%
# The objective of the chosen model's fit:
ConvergenceDisplay.from_estimator(search)
plt.show()
