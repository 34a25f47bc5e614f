"""Estimators of one family share the description of each parameter."""

import inspect
import textwrap
from collections.abc import Iterable


def fill_docstring(estimator: type, parameters: dict[str, str], attributes: Iterable[str]) -> None:
    """Replace ``{sections}`` in an estimator's docstring by its parameters and attributes.

    A parameter's text has its type on the first line. Its default comes from the signature.
    """
    signature = inspect.signature(estimator).parameters
    lines = ["Parameters", "----------"]
    for name in sorted(signature, key=list(parameters).index):
        kind, text = parameters[name].split("\n", 1)
        lines.append(f"{name} : {kind}, default={signature[name].default!r}")
        lines.append(textwrap.indent(textwrap.dedent(text), "    "))
    lines += ["", "Attributes", "----------", *map(str.strip, attributes)]
    docstring = inspect.cleandoc(estimator.__doc__ or "")
    estimator.__doc__ = docstring.replace("{sections}", "\n".join(lines))
