"""Excel and OpenDocument workbooks."""

import io
import zipfile

import pandas as pd
from python_calamine import CalamineError

from sktopic.cli._errors import MAX_PIECE_BYTES, InputError
from sktopic.cli._files._source import Source
from sktopic.cli._files._table import (
    HEAD_ROWS,
    Table,
    as_text,
    find_header,
    fold,
    header_names,
    in_batches,
    only_data,
)


def open_workbook(source: Source, wanted: list[str]) -> Table:
    try:
        sheets = _read_sheets(source)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{source.path} cannot be read as a workbook: {error}") from error
    if not sheets:
        raise InputError(f"{source.path} is empty.")
    headers = {name: find_header(rows[:HEAD_ROWS], wanted) for name, rows in sheets.items()}
    fitting = [
        name for name, (n_found, place) in headers.items() if n_found == len(wanted) or place < 0
    ]
    if len(fitting) > 1:
        raise InputError(
            f"Several sheets have these columns: {', '.join(map(repr, fitting))}. "
            "Choose one with --sheet."
        )
    best = max(sheets, key=lambda name: (headers[name][0], len(sheets[name])))
    rows, place = sheets[best], headers[best][1]
    data = enumerate(([*row, ""] for row in rows[place + 1 :]), place + 2)
    return Table(header_names(rows, place, len(rows[0])), only_data(in_batches(data)), "row")


def _read_sheets(source: Source) -> dict[str, list[list[str]]]:
    """Return the cells of the chosen sheet, or of all that have any."""
    with source.open_bytes(in_one_piece=True) as stream:
        content = io.BytesIO(stream.read())
    if zipfile.is_zipfile(content):
        parts = zipfile.ZipFile(content).infolist()
        source.check_size(sum(part.file_size for part in parts), MAX_PIECE_BYTES)
    content.seek(0)
    with pd.ExcelFile(content, engine="calamine") as workbook:
        names = workbook.sheet_names
        chosen = [name for name in names if fold(source.sheet or name) == fold(name)]
        if not chosen:
            raise InputError(f"There is no sheet {source.sheet!r}. The sheets are {names}.")
        sheets = pd.read_excel(workbook, chosen, header=None, dtype=object, na_filter=False)
    return {
        name: [list(map(as_text, row)) for row in sheet.to_numpy().tolist()]
        for name, sheet in sheets.items()
        if not sheet.empty
    }
