import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktopic.cli._outputs import open_csv, staging, write_csv


def written(table, path):
    with open_csv(path) as stream:
        write_csv(pd.DataFrame(table), stream)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_texts_stay_text_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "+1", "-1+A1", "@SUM(A1)", " =A1", "\t=A1", "\r=A1", "＝A1"]
    harmless = ["-1", "-0.5", 'a,"b"\nc', "é=1"]
    header, *rows = written({"=name": risky + harmless, "x": -np.inf, "y": -0.25}, tmp_path / "a")
    assert header == ["'=name", "x", "y"]
    assert rows == [[cell, "", "-0.25"] for cell in ["'" + cell for cell in risky] + harmless]


def test_a_cell_fits_into_excel(tmp_path):
    _, (letters,), (emoji,) = written({"text": ["a" * 30_000, "🙂" * 20_000]}, tmp_path / "a")
    assert letters == "a" * 30_000
    assert 32_000 < len(emoji.encode("utf-16-le")) // 2 <= 32_767


@pytest.mark.parametrize("failing_move", [None, 0, 1, 2, 3, 4])
def test_files_are_replaced_all_together_or_not_at_all(tmp_path, monkeypatch, failing_move):
    before = {"a": "old", "c": "old", "notes": "mine"}
    for name, content in before.items():
        (tmp_path / name).write_text(content)
    replace, moves = Path.replace, []

    def unreliable(self, target):
        moves.append(self)
        if len(moves) - 1 == failing_move:
            raise PermissionError
        return replace(self, target)

    def write():
        with staging(tmp_path) as folder:
            for name in "abc":
                (folder / name).write_text("new")

    monkeypatch.setattr(Path, "replace", unreliable)
    if failing_move is None:
        write()
        before |= dict.fromkeys("abc", "new")
    else:
        with pytest.raises(PermissionError):
            write()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before
