"""The quality of topics: coherence, diversity and held-out perplexity."""

from sktopic.metrics._coherence import coherence
from sktopic.metrics._diversity import cross_kl_divergence, topic_uniqueness
from sktopic.metrics._perplexity import perplexity
from sktopic.metrics._scorers import coherence_scorer, cross_kl_scorer, uniqueness_scorer

__all__ = [
    "coherence",
    "coherence_scorer",
    "cross_kl_divergence",
    "cross_kl_scorer",
    "perplexity",
    "topic_uniqueness",
    "uniqueness_scorer",
]
