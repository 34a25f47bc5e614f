"""From texts and ratings to a report, in Python. For a file, the `sktopic` command does this."""

from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews
from sktopic.inspection import build_report, explain
from sktopic.text import PhraseVectorizer

texts, stars = make_reviews(random_state=0)
train_texts, test_texts, train_stars, test_stars = train_test_split(texts, stars, random_state=0)

model = make_pipeline(PhraseVectorizer(), DPPMedLDARegressor(12, random_state=0))
model.fit(train_texts, train_stars)
print(f"Test R²: {model.score(test_texts, test_stars):.2f}\n")
print(explain(model, "Stunning view, but a dirty shower and loud pumps."), end="\n\n")

report = build_report(model, test_texts, test_stars, target_name="stars", document_name="reviews")
print(report)
print(f"\nWrote {report.write('report.html')}")
