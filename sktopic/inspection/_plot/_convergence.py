"""The objective over the iterations of a fit."""

from typing import Any, Self

import numpy as np

from sktopic._adapter import TopicModelAdapter
from sktopic.inspection._plot._style import UP, get_axes, import_pyplot


class ConvergenceDisplay:
    """The objective after each iteration of a fit.

    Use `from_estimator` to create one.

    Parameters
    ----------
    objective : array-like of shape (n_iterations,)
        The model's ``objective_history_``.
    converged : bool
        Whether the fit met its stopping rule.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    line_ : matplotlib Line2D
        The curve.

    Examples
    --------
    >>> ConvergenceDisplay(objective=[-9, -8, -7.9], converged=True).plot().ax_.get_title()
    'Converged at iteration 3'
    """

    def __init__(self, *, objective: Any, converged: bool) -> None:
        self.objective = objective
        self.converged = converged

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot the history of a fitted model.

        Parameters
        ----------
        estimator : estimator, Pipeline or search
            A fitted topic model of this package.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.

        Returns
        -------
        ConvergenceDisplay
            The plotted display.
        """
        import_pyplot()
        model = TopicModelAdapter(estimator).estimator
        if not hasattr(model, "objective_history_"):
            raise TypeError("Only sktopic's LDA and neural models keep an objective_history_.")
        return cls(objective=model.objective_history_, converged=model.converged_).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.

        Returns
        -------
        ConvergenceDisplay
            This display.
        """
        ax = get_axes(ax)
        n_iterations = len(self.objective)
        iterations = np.arange(1, n_iterations + 1)
        (self.line_,) = ax.plot(iterations, self.objective, ".-", color=UP)
        ending = "Converged" if self.converged else "Stopped without converging"
        ax.set(
            xlabel="Iteration",
            ylabel="Objective (higher is better)",
            title=f"{ending} at iteration {n_iterations}",
        )
        ax.xaxis.set_major_locator(import_pyplot().MaxNLocator(integer=True))
        ax.ticklabel_format(axis="y", useOffset=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self
