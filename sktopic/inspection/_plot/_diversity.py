"""What diversity costs, over the candidates of a search."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sktopic._adapter import compute_standard_errors, get_fold_scores, get_numeric_parameter
from sktopic.inspection._plot._style import get_axes, import_pyplot


class DiversityDisplay:
    """A search's scores against ``diversity``, with a line for each number of topics.

    Bars are one standard error, and a ring marks the candidate that the search chose. Where
    other parameters were searched too, each point is the best over them. Use `from_estimator`
    to create a display.

    Parameters
    ----------
    cv_results : dict
        The search's ``cv_results_``.
    best_index : int, default=None
        The candidate to mark.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    lines_ : list of matplotlib Line2D
        One for each number of topics, from the smallest.

    Examples
    --------
    >>> results = {"params": [{"diversity": 0}, {"diversity": 1}], "split0_test_score": [0.6, 0.5]}
    >>> DiversityDisplay(results).plot().lines_[0].get_ydata().tolist()
    [0.6, 0.5]
    """

    def __init__(self, cv_results: Mapping[str, Any], best_index: int | None = None) -> None:
        self.cv_results = cv_results
        self.best_index = best_index

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        metric: str | None = None,
        against: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot the results of a fitted search.

        Parameters
        ----------
        estimator : GridSearchCV or RandomizedSearchCV
            A fitted search over ``diversity``, and perhaps ``n_components``.
        metric, against, ax
            As in `plot`.

        Returns
        -------
        DiversityDisplay
            The plotted display.
        """
        import_pyplot()
        check_is_fitted(estimator)
        if not hasattr(estimator, "cv_results_"):
            raise TypeError("DiversityDisplay takes a fitted search, such as a GridSearchCV.")
        display = cls(estimator.cv_results_, getattr(estimator, "best_index_", None))
        return display.plot(ax, metric=metric, against=against)

    def plot(
        self, ax: Any = None, *, metric: str | None = None, against: str | None = None
    ) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.
        metric : str, default=None
            Which of several metrics to show; None is the first in ``scoring``.
        against : str, default=None
            Another of them, such as one from ``uniqueness_scorer``, to put on the horizontal
            axis in place of the parameter.

        Returns
        -------
        DiversityDisplay
            This display.
        """
        candidates = self.cv_results["params"]
        diversity = np.array(
            [get_numeric_parameter(c, "diversity", np.nan) for c in candidates], dtype=float
        )
        if np.isnan(diversity).all():
            raise ValueError("The search did not set diversity, so there is nothing to plot.")
        diversity = np.nan_to_num(diversity)
        sizes = np.array(
            [get_numeric_parameter(candidate, "n_components", 0) for candidate in candidates]
        )
        metric, folds = get_fold_scores(self.cv_results, metric)
        scores, errors = folds.mean(axis=0), compute_standard_errors(folds)
        # Values such as 0, 0.1, 1 and 1000 suit neither a linear nor a logarithmic axis.
        levels, x = np.unique(diversity, return_inverse=True)
        if against is not None:
            x = get_fold_scores(self.cv_results, against)[1].mean(axis=0)

        ax = get_axes(ax)
        self.lines_ = []
        by_score = np.argsort(-scores, kind="stable")
        for size in np.unique(sizes):
            rows = by_score[sizes[by_score] == size]
            rows = rows[np.unique(diversity[rows], return_index=True)[1]]
            name = f"{size} topics" if size else None
            (line,) = ax.plot(x[rows], scores[rows], "o-", label=name)
            ax.errorbar(x[rows], scores[rows], errors[rows], fmt="none", color=line.get_color())
            self.lines_.append(line)
            for row in rows if against is not None else []:
                placement = {"xytext": (5, 5), "textcoords": "offset points", "size": 8}
                ax.annotate(f"{diversity[row]:.3g}", (x[row], scores[row]), **placement)
        if (best := self.best_index) is not None:
            ax.plot(x[best], scores[best], "ko", markersize=14, fillstyle="none", label="chosen")
        if against is None:
            ticks = np.arange(0, len(levels), -(-len(levels) // 10))
            ax.set_xticks(ticks, [f"{level:.3g}" for level in levels[ticks]])
        ax.set_xlabel("diversity" if against is None else f"{against} (labelled by diversity)")
        ax.set_ylabel(f"Cross-validated {metric}")
        if ax.get_legend_handles_labels()[0]:
            ax.legend(frameon=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self
