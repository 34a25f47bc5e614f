"""Validates topic names, and resolves references to topics by name or index."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any


def resolve_topics(topics: Iterable[object], names: list[str]) -> list[int]:
    """Return the indices of topics that are given by index or by name."""
    indices = []
    for topic in topics:
        if isinstance(topic, str) and topic in names:
            indices.append(names.index(topic))
        elif isinstance(topic, Integral) and 0 <= int(topic) < len(names):
            indices.append(int(topic))
        else:
            raise ValueError(
                f"There is no topic {topic!r}. Give a number from 0 to {len(names) - 1}, or one "
                f"of the names {names}."
            )
    if len(set(indices)) < len(indices):
        raise ValueError(f"A topic is given twice, among the topics {indices}.")
    return indices


def resolve_renaming(new_names: Mapping[Any, str], names: list[str]) -> dict[int, str]:
    """Return the argument of ``rename`` with indices as its keys."""
    if not isinstance(new_names, Mapping):
        raise TypeError("names must map topics to their new names, as {7: 'refunds'} does.")
    return dict(zip(resolve_topics(new_names, names), new_names.values(), strict=True))


def resolve_merge(topics: Iterable[object], names: list[str]) -> list[int]:
    """Return the argument of ``merge`` as indices."""
    is_list = isinstance(topics, Iterable) and not isinstance(topics, str)
    indices = resolve_topics(topics if is_list else [topics], names)
    if len(indices) < 2:
        raise ValueError("merge takes a list of at least two topics, such as [3, 5].")
    return indices


def check_names(names: list[str]) -> list[str]:
    """Refuse names that could not head the columns of a table."""
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"A topic's name must be a string that is not blank; got {name!r}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"Two topics would be called {repeated[0]!r}. Choose another name, or merge them."
        )
    return [str(name) for name in names]
