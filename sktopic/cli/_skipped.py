"""The account of rows and cells that could not be used."""

from dataclasses import dataclass, field

import pandas as pd

from sktopic.cli._errors import InputError, excerpt

# More unreadable rows than both of these are no slips: the file is being misread.
_RARE_SHARE, _RARE_COUNT = 0.05, 3
_LINES_NAMED = 5


@dataclass
class Cause:
    """Rows that share a fault."""

    description: str
    count: int = 0
    first_lines: list[int] = field(default_factory=list)
    example: str = ""


class Ledger:
    """Rows by the cause of their trouble, which is a phrase such as "has no text"."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._causes: dict[str, Cause] = {}
        self._unreadable: set[str] = set()

    @property
    def causes(self) -> list[Cause]:
        return list(self._causes.values())

    @property
    def count(self) -> int:
        return sum(cause.count for cause in self.causes)

    def add_empty(self, description: str, lines: pd.Index) -> None:
        """Note cells that were left empty. Any number may be, as in a survey."""
        if len(lines):
            cause = self._causes.setdefault(description, Cause(description))
            cause.count += len(lines)
            cause.first_lines += lines[: _LINES_NAMED - len(cause.first_lines)].tolist()

    def add_unreadable(
        self, faults: pd.Series, subject: str = "the row", cells: pd.Series | None = None
    ) -> None:
        """Note each line's fault, such as "is not a number", and an example from the `cells`."""
        for fault, lines in faults.groupby(faults, sort=False).groups.items():
            description = f"{subject} {fault}"
            self.add_empty(description, lines)
            self._unreadable.add(description)
            if cells is not None and not self._causes[description].example:
                self._causes[description].example = excerpt(cells[lines[0]])

    def stop_if_many(self, n_rows: int, advice: str = "") -> None:
        causes = [cause for cause in self.causes if cause.description in self._unreadable]
        count = sum(cause.count for cause in causes)
        if count > max(_RARE_COUNT, _RARE_SHARE * n_rows):
            lines = [f"{count:,} of {n_rows:,} rows cannot be read, which is too many to skip."]
            raise InputError("\n  ".join([*lines, *map(self._describe, causes), advice]).strip())

    def describe(self) -> list[str]:
        return [self._describe(cause) for cause in self.causes]

    def _describe(self, cause: Cause) -> str:
        lines = ", ".join(map(str, cause.first_lines))
        more = ", ..." if cause.count > len(cause.first_lines) else ""
        example = f", such as {cause.example}" if cause.example else ""
        plural = "s" if cause.count > 1 else ""
        where = f"{self._unit}{plural} {lines}{more}"
        return f"{cause.count:,} where {cause.description}{example} ({where})"
