"""The file of the user's own categories."""

import json
import re

from sktopic.cli._errors import InputError, excerpt
from sktopic.cli._files import Source

_FORM = "Write each category on a line like 'baggage: bag, lost luggage'."


def read_seeds(source: Source) -> dict[str, list[str]]:
    """Read lines of ``name: word, phrase``, or a JSON object of lists."""
    with source.open_text(in_one_piece=True) as stream:
        content = stream.read()
    seeds: dict[str, list[str]] = {}
    is_json = content.lstrip().startswith("{")
    for name, words in _from_json(content, source) if is_json else _from_lines(content, source):
        words = re.split("[,;，、]", words) if isinstance(words, str) else words
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise InputError(f"In {source.path}, {excerpt(name)} needs a list of words.")
        found = [bare for word in words if (bare := word.strip().strip("\"'[] "))]
        if not name.strip():
            raise InputError(f"In {source.path}, a category has no name. {_FORM}")
        seeds.setdefault(name.strip(), []).extend(found)
    if not seeds:
        raise InputError(f"{source.path} has no categories. {_FORM}")
    return seeds


def _from_json(content: str, source: Source) -> list[tuple[str, object]]:
    try:
        # Pairs, as a dict would drop all but the last of a repeated name.
        return list(json.loads(content, object_pairs_hook=tuple))
    except ValueError as error:
        raise InputError(f"{source.path} is not valid JSON: {error}.") from error


def _from_lines(content: str, source: Source) -> list[tuple[str, object]]:
    categories: list[tuple[str, object]] = []
    for number, line in enumerate(content.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if not (match := re.fullmatch("(.*?)[:：=](.*)", line)):
                raise InputError(f"Line {number} of {source.path} has no colon. {_FORM}")
            categories.append((match[1], match[2]))
    return categories
