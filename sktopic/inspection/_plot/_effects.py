"""Effects with their intervals."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sktopic._adapter import N_WORDS
from sktopic._sklearn import validate_params
from sktopic.inspection._effects import select_leading_outputs, topic_effects
from sktopic.inspection._layout import take_rows
from sktopic.inspection._plot._rows import Rows, index_variables
from sktopic.inspection._plot._style import (
    get_text_properties,
    import_pyplot,
    select_groups,
    truncate_label,
)


class TopicEffectsDisplay:
    """Each topic's effect on the target, with its interval; grey where that includes zero.

    Topics are ordered by what they do to the mean, the costliest on top, and topics of pure mood
    stand apart at the bottom. Groups have a colour each. Use `from_estimator` to create one.

    Parameters
    ----------
    effects : dict of columns
        The result of `topic_effects`.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    points_, intervals_ : matplotlib Collection
        The estimates and their intervals, from the top row down.

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> from sktopic.datasets import make_topic_regression
    >>> X, y = make_topic_regression(200, n_words=100, n_topics=3, random_state=0)
    >>> display = TopicEffectsDisplay.from_estimator(NMF(3).fit(X[:100]), X[100:], y[100:])
    >>> len(display.ax_.get_yticks())
    3
    """

    def __init__(self, effects: Mapping[str, Any]) -> None:
        self.effects = effects

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X_test: Any,
        y_test: Any,
        *,
        controls: Any = None,
        by: Any = None,
        confidence: float = 0.95,
        names: Any = None,
        vocabulary: Any = None,
        label: Any = None,
        groups: Any = None,
        max_topics: int = 30,
        ax: Any = None,
    ) -> Self:
        """Estimate the effects on held-out documents, and plot them.

        Parameters
        ----------
        estimator : estimator, Pipeline or search
            A fitted topic model.
        X_test, y_test, controls, by, confidence, names, vocabulary
            As in `topic_effects`.
        label, groups, max_topics, ax
            As in `plot`.

        Returns
        -------
        TopicEffectsDisplay
            The plotted display.
        """
        import_pyplot()
        effects = topic_effects(
            estimator,
            X_test,
            y_test,
            controls=controls,
            by=by,
            confidence=confidence,
            names=names,
            vocabulary=vocabulary,
        )
        return cls(effects).plot(ax, label=label, groups=groups, max_topics=max_topics)

    @validate_params({"max_topics": N_WORDS}, prefer_skip_nested_validation=True)
    def plot(
        self, ax: Any = None, *, label: Any = None, groups: Any = None, max_topics: int = 30
    ) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure of a fitting size.
        label : label, default=None
            Of more than two classes, or of several ratings, the one to show. None shows for each
            topic the class that it most favours, or the first rating.
        groups : sequence, default=None
            The groups to show; None is the six largest.
        max_topics : int, default=30
            The most topics to show: those that most surely move the mean.

        Returns
        -------
        TopicEffectsDisplay
            This display.
        """
        table = _select_output(index_variables(self.effects), label)
        n_topics = table["variable"].max() + 1
        topics = _rank_variables(table, max_topics)
        rows = Rows(ax, table, topics, select_groups(table, groups))
        ax, table = rows.ax, rows.table

        self.points_, self.intervals_ = rows.draw_differences("effect")

        classes = [truncate_label(str(name), 26) for name in rows.get_first_values("class")]
        if "group" in table:
            heading, notes = (
                "",
                ["groups differ" * int(it) for it in rows.get_first_values("differs")],
            )
        else:
            heading, notes = "raised in", [f"{part:.1%}" for part in table["prevalence"]]
        quantity = truncate_label(str(table["target"][0])) if "target" in table else "the target"
        if len(set(classes)) > 1:
            quantity = "the class's probability"
            notes = [f"{note}  {name}" for note, name in zip(notes, classes, strict=True)]
        elif classes:
            quantity = f"the probability of class {classes[0]}"
        elif "target" in table and table["target"].dtype.kind in "iu":
            quantity = f"rating {quantity}"
        rows.add_notes(heading, notes)
        if (verdicts := np.flatnonzero(rows.get_first_values("mood"))).size:
            ax.axhspan(verdicts[0] - 0.5, len(topics) - 0.3, color="0.95", zorder=0)
            placement = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
            ax.annotate("mood", (0, verdicts[0] - 0.5), (3, -2), va="top", color="0.4", **placement)

        lines = [f"Difference in {quantity} when a document raises the topic"]
        if len(topics) < n_topics:
            lines.append(f"The {len(topics)} clearest of {n_topics} topics")
        if np.isnan(table["low"]).all():
            lines.append("No intervals: the model was fitted on these documents")
        ax.set_xlabel("\n".join(lines), **get_text_properties(lines))
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _select_output(table: dict[str, Any], label: Any) -> dict[str, Any]:
    outputs = table.get("class", table.get("target", np.array([])))
    if label is not None:
        if label not in outputs.tolist():
            shown = np.unique(outputs).tolist()
            raise ValueError(f"label={label!r} is not among the classes or ratings, {shown}.")
        return take_rows(table, outputs == label)
    if "class" in table and "group" in table:
        # All groups must show the same class of a topic.
        classes, codes = np.unique(outputs, return_inverse=True)
        sums = np.zeros((table["variable"].max() + 1, len(classes)))
        np.add.at(
            sums, (table["variable"], codes), np.nan_to_num(table["total"]) * table["n_documents"]
        )
        return take_rows(table, codes == sums.argmax(axis=1)[table["variable"]])
    return select_leading_outputs(table)


def _rank_variables(table: dict[str, Any], n: int) -> np.ndarray:
    """Choose the `n` topics that most surely move the mean, and order them by how they do."""
    topics, codes = np.unique(table["variable"], return_inverse=True)
    mention_counts = np.nan_to_num(table["prevalence"]) * table["n_documents"]
    effect = np.nan_to_num(table["effect"])
    lower_bounds = np.maximum(table["low"], -table["high"]).clip(0)
    lower_bounds = np.bincount(
        codes, mention_counts * np.where(np.isnan(lower_bounds), np.abs(effect), lower_bounds)
    )
    totals, verdicts = (
        np.bincount(codes, mention_counts * effect),
        np.bincount(codes, table["mood"]) > 0,
    )
    kept = np.lexsort([-np.abs(totals), -lower_bounds])[:n]
    return topics[kept[np.lexsort([totals[kept], verdicts[kept]])]]
