"""What the command refuses, and how large an input may be."""

# `predict` streams, so only the limits on one piece bind it.
MAX_ROWS = 5_000_000
MAX_BYTES = 4 * 10**9
# For a line, and for a workbook or a JSON document, which are read in one piece.
MAX_PIECE_BYTES = 10**9
MAX_CHARACTERS = 1_000_000
MAX_LABELS = 200


class InputError(Exception):
    """A fault in the user's files or options. The message names the cause and the cure."""


def excerpt(value: str, width: int = 40) -> str:
    """Quote the start of a user's value in a message."""
    return repr(value if len(value) <= width else value[:width] + "...")
