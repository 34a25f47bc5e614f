"""A user's file as a stream of bytes or of text, unpacked and kept within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow

from sktopic.cli._errors import MAX_PIECE_BYTES, InputError

# UTF-32's marks come first, because one of them begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def _only_member(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    # macOS adds hidden files to the archives that it makes.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Unpack it and name one of them.")
    return names[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        try:
            return archive.open(_only_member(path))
        except RuntimeError as error:  # It has a password, or an unusual compression.
            raise InputError(f"{path} cannot be read ({error}). Unpack it first.") from error


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pyarrow.CompressedInputStream(path.open("rb"), "zstd"),
    ".zip": _open_zip,
}


@dataclass(frozen=True)
class Source:
    """A file, and what the user has said about it."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None
    max_bytes: float = math.inf

    @property
    def is_packed(self) -> bool:
        return self.path.suffix.lower() in _UNPACKERS

    @property
    def suffix(self) -> str:
        """The ending that names the format, under that of any compression."""
        if self.path.suffix.lower() == ".zip":
            with self._explaining():
                return PurePosixPath(_only_member(self.path)).suffix.lower()
        return (self.path.with_suffix("") if self.is_packed else self.path).suffix.lower()

    @contextmanager
    def open_bytes(self, in_one_piece: bool = False) -> Iterator[io.BufferedReader]:
        limit = min(self.max_bytes, MAX_PIECE_BYTES) if in_one_piece else self.max_bytes
        self.check_size(self.path.stat().st_size, limit)
        unpack = _UNPACKERS.get(self.path.suffix.lower(), lambda path: path.open("rb"))
        with self._explaining(), unpack(self.path) as stream:
            yield io.BufferedReader(_Metered(stream, self, limit), 2**20)

    @contextmanager
    def open_text(self, in_one_piece: bool = False) -> Iterator[IO[str]]:
        with self.open_bytes(in_one_piece) as stream:
            start = stream.peek()
            marked = (name for mark, name in _MARKS.items() if start.startswith(mark))
            yield io.TextIOWrapper(stream, next(marked, self.encoding or "utf-8"))

    def check_size(self, n_bytes: float, limit: float) -> None:
        if n_bytes > limit:
            raise InputError(
                f"{self.path} is too large: the limit is {limit / 1e9:g} GB, unpacked. Use a "
                "sample of its rows, or a CSV file with only the columns that you need."
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding or 'UTF-8'} text. Save it as UTF-8, or name "
                "its encoding: Excel's plain CSV in Western languages needs --encoding cp1252."
            ) from error
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.path} cannot be read: {error}") from error


class _Metered(io.RawIOBase):
    """Counts bytes as they are unpacked, since a small archive can hold any amount."""

    def __init__(self, stream: IO[bytes], source: Source, limit: float) -> None:
        self._stream, self._source, self._limit = stream, source, limit
        self._in_all = self._in_line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._in_all += len(data)
        self._in_line = 0 if b"\n" in data or b"\r" in data else self._in_line + len(data)
        self._source.check_size(self._in_all, self._limit)
        self._source.check_size(self._in_line, MAX_PIECE_BYTES)
        buffer[: len(data)] = data
        return len(data)
