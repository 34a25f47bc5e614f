"""The names that a model keeps for its topics."""

from typing import Any


def create_topic_names(estimator: Any, vectorizer: Any, categories: list[Any]) -> list[str]:
    """Name seeded topics after their `categories`, and the others by their words."""
    from sktopic._adapter import TopicModelAdapter, generate_names

    names = generate_names(TopicModelAdapter(estimator, vectorizer))
    groups = getattr(estimator, "classes_", ("negative", "positive"))
    taken = set()
    for topic, category in enumerate(categories):
        if category is not None:
            # Topics are in the order of their groups.
            suffix = f" ({groups[int(category in categories[:topic])]})"
            names[topic] = f"{category}{suffix if categories.count(category) == 2 else ''}"
            taken.add(names[topic])
    return [
        f"{name} ({topic})" if categories[topic] is None and name in taken else name
        for topic, name in enumerate(names)
    ]


def find_topics_without_seeds(
    estimator: Any, vectorizer: Any, top_words: list[list[str]]
) -> list[int]:
    """Return each category's largest topic, if its `top_words` include no seed, even in a phrase.

    The smaller of two topics, such as the praise of a complaint, often has no texts to learn from.
    """
    from sktopic._adapter import are_overlapping

    topics, words = [], vectorizer.get_feature_names_out()
    for category, columns in enumerate(estimator.seed_words or []):
        topic = int((estimator.topic_prevalence_ * (estimator.topic_seeds_ == category)).argmax())
        if not any(are_overlapping(s, term) for s in words[columns] for term in top_words[topic]):
            topics.append(topic)
    return topics
