"""Files that appear whole or not at all, and CSV that is safe in a spreadsheet."""

import codecs
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow
from pyarrow import csv

from sktopic.cli._errors import InputError

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d*[.,]?\d+")
# Excel spills the rest of a longer cell into the next rows. It counts an emoji as two.
_CELL_CHARACTERS = 32_760


def check_outputs(folder: Path, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
    """Refuse before the work what would fail, or do harm, after it."""
    existing = _nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder. Choose another --output.")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Nothing can be written in {existing}: {error.strerror}.") from error
    kept = [path for path in inputs if path and path.exists()]
    for path in (folder / name for name in names):
        # Moving a file into place would replace a link itself, and not what it leads to.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is a link, a folder or a device. Choose another --output.")
        if path.exists() and any(map(path.samefile, kept)):
            raise InputError(f"{path} is an input and would be replaced. Choose another --output.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Give a scratch folder whose files all move to `folder` at the end, or else none does."""
    with tempfile.TemporaryDirectory(prefix=".sktopic-", dir=_nearest_existing(folder)) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        yield new
        folder.mkdir(parents=True, exist_ok=True)
        # Windows refuses to move a file that is open in Excel, so any one move may fail.
        with ExitStack() as undo:
            for file in sorted(new.iterdir()):
                place = folder / file.name
                if place.exists():
                    undo.callback(place.replace(old / file.name).replace, place)
                undo.callback(file.replace(place).unlink)
            undo.pop_all()


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


@contextmanager
def open_csv(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as stream:
        # Without the byte-order mark, Excel takes UTF-8 for the local code page.
        stream.write(codecs.BOM_UTF8)
        yield stream


def write_csv(table: pd.DataFrame, stream: IO[bytes], header: bool = True) -> None:
    # Arrow writes long texts several times faster than pandas.
    columns = [_for_spreadsheets(column) for _, column in table.items()]
    cells = pyarrow.table(columns, names=[_as_text(name) or "" for name in table.columns])
    csv.write_csv(cells, stream, csv.WriteOptions(include_header=header))


def _for_spreadsheets(column: pd.Series) -> pyarrow.Array:
    if column.dtype.kind == "f":
        # A spreadsheet would take the -inf of an unbounded interval for a formula.
        cells = [float(f"{x:.7g}") if math.isfinite(x) else None for x in column.tolist()]
        return pyarrow.array(cells, pyarrow.float64())
    if column.dtype.kind == "M":
        return pyarrow.array(column).cast(pyarrow.date32())
    return pyarrow.array(map(_as_text, column.tolist()), from_pandas=True)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    if not cell:
        return None
    if len(cell) > _CELL_CHARACTERS // 2:
        units = cell.encode("utf-16-le")
        if len(units) > 2 * _CELL_CHARACTERS:
            cell = units[: 2 * _CELL_CHARACTERS].decode("utf-16-le", "ignore") + "…"
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
