"""JSON and JSON Lines, told apart by their content: both are often named .json."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from sktopic.cli._errors import InputError
from sktopic.cli._files._source import Source
from sktopic.cli._files._table import Table, as_text, in_batches

# Numbers stay as they were written, so that long ids keep their digits.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode
Records = Callable[[], Iterator[tuple[int, object]]]


def open_json(source: Source) -> Table:
    records: Records
    if _has_an_object_on_each_line(source):
        records, unit = partial(_lines, source), "line"
    else:
        records, unit = partial(enumerate, _document(source), 1), "record"
    keys: dict[str, object] = {}
    for _, record in records():
        keys.update(_flatten(record))
    if not keys:
        raise InputError(f"{source.path} has no JSON objects, one for each row.")

    def row(record: object) -> list[str]:
        damage = "" if isinstance(record, dict) else "is not a JSON object"
        return [*map(_cell, map(_flatten(record).get, keys)), damage]

    rows = ((number, row(record)) for number, record in records())
    return Table([_cell(key) for key in keys], in_batches(rows), unit)


def _lines(source: Source) -> Iterator[tuple[int, object]]:
    with source.open_text() as stream:
        for number, line in enumerate(stream, 1):
            if not line.isspace():
                try:
                    yield number, _parse(line)
                except (ValueError, RecursionError):
                    yield number, None


def _has_an_object_on_each_line(source: Source) -> bool:
    lines = _lines(source)
    # One bad line is not held against the file, but an array's last object may stand alone too.
    return sum(isinstance(line[1], dict) for _, line in zip(range(3), lines, strict=False)) > 1


def _document(source: Source) -> list[object]:
    with source.open_text(in_one_piece=True) as stream:
        content = stream.read()
    try:
        document = _parse(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.path} is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    values = list(document.values())
    # A list of records under a key, as web services give them.
    tables = [v for v in _flatten(document).values() if isinstance(v, list) and v]
    if tables := [table for table in tables if isinstance(table[0], dict)]:
        if len(tables) > 1:
            raise InputError(f"{source.path} has {len(tables)} lists of records. Keep just one.")
        return tables[0]
    # Columns, as pandas writes them unless told otherwise.
    if values and all(isinstance(column, list | dict) for column in values):
        columns = [c if isinstance(c, dict) else dict(enumerate(c)) for c in values]
        if all(column.keys() == columns[0].keys() for column in columns):
            return [dict(zip(document, (c[i] for c in columns), strict=True)) for i in columns[0]]
    return [document]


def _flatten(record: object, prefix: str = "") -> dict[str, object]:
    """Name what is inside nested objects with dots: review.text."""
    flat: dict[str, object] = {}
    for key, value in record.items() if isinstance(record, dict) else ():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _cell(value: object) -> str:
    text = "; ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    # JSON can hold half of an emoji, as in a text that was cut short, and no encoding can.
    return text if text.isascii() else text.encode(errors="replace").decode()
