"""Generated corpora whose topics and weights are known."""

from sktopic.datasets._counts import make_topic_classification, make_topic_regression
from sktopic.datasets._reviews import make_reviews

__all__ = ["make_reviews", "make_topic_classification", "make_topic_regression"]
