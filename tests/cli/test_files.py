"""Every format and every usual way of saving a table gives the same rows, and loses none."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sktopic.cli import _rows
from sktopic.cli._errors import InputError
from sktopic.cli._files import DAMAGE, Source, _delimited, open_table

ROWS = [["a, café", 1], ['say "b"', 2.5], ["c\nd", 3]]
FRAME = pd.DataFrame(ROWS, columns=["text", "stars"])
CSV = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CSV.partition("\n")[2]
JSON_LINES = FRAME.to_json(orient="records", lines=True)
RECORDS = FRAME.to_dict("records")
FILLER = "".join(f"text {number},{number % 5}\n" for number in range(100))


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return archive.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


SHEET = [["text", "stars"], *ROWS]
SAME_ROWS = {
    "plain.csv": CSV,
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac.csv": CSV.replace("\n", "\r"),
    "unicode.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "wide.txt": CSV.encode("utf-32"),
    "german.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";", decimal=",") + ";\n;\n",
    "pipes.dat": FRAME.to_csv(sep="|", quoting=csv.QUOTE_ALL),
    "titled.csv": f"Reviews, by text\nstars,all\n\n Text , STARS ,\n{BODY}",
    "spark.csv": CSV.replace('""b""', r"\"b\""),
    "padded.csv": CSV.replace("a, ", "a,\0"),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "qualtrics.csv": f'text,stars\n"Why,\nthen?",How?\n"{{""ImportId"":""Q1""}}",x\n{BODY}',
    "surveymonkey.csv": f"text,stars\nOpen-Ended Response,Response\n{BODY}",
    "a.csv.gz": gzip.compress(CSV.encode()),
    "a.csv.bz2": bz2.compress(CSV.encode()),
    "a.jsonl.xz": lzma.compress(JSON_LINES.encode()),
    "a.jsonl.zst": pyarrow.compress(JSON_LINES.encode(), "zstd", asbytes=True),
    "a.zip": zipped({"in/a.json": JSON_LINES, "__MACOSX/in/._a.json": "?"}),
    "array.json": json.dumps(RECORDS, indent=1),
    "array.jsonl": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "service.json": json.dumps({"page": 1, "data": {"tags": ["x"], "reviews": RECORDS}}),
    "pandas.json": FRAME.to_json(),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "a.parquet": FRAME.assign(tags=[[1], [], None]).to_parquet(),
    "a.parquet.gz": gzip.compress(FRAME.to_parquet()),
    "a.xlsx": workbook(notes=[["About the text"]], data=[["Title"], [], *SHEET], empty=[]),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_the_same_rows_in_any_form(read, name):
    rows = read(SAME_ROWS[name], name)
    assert rows.frame.to_numpy().tolist() == ROWS
    assert rows.skipped.count == 0


@settings(max_examples=60, derandomize=True, suppress_health_check=list(HealthCheck), deadline=None)
@given(
    st.lists(st.tuples(st.text('ab ,;\t"\n=é', max_size=8), st.integers(1, 5)), min_size=1),
    st.sampled_from(",;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path, monkeypatch, pairs, separator, quoting):
    monkeypatch.setattr(_delimited, "BATCH_ROWS", 3)
    rows = [[f"#{number}", f"x{text}", str(stars)] for number, (text, stars) in enumerate(pairs)]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([["i", "t", "s"], *rows])
    cells = pd.concat(open_table(Source(tmp_path / "a.csv"), ["t"]).batches)
    assert cells.drop(columns=DAMAGE).to_numpy().tolist() == rows
    lines = (tmp_path / "a.csv").read_text("utf-8").split("\n")
    assert all(row[0] in lines[line - 1] for line, row in zip(cells.index, rows, strict=True))


@pytest.mark.parametrize("separator", "\t,")
def test_stray_quotes_in_an_unquoted_file_are_text(read, separator):
    texts = ['"Great stay', "fine", 'a screen of 32"', '"So" they say', "last"]
    lines = [f"{text}{separator}{stars}\n" for stars, text in enumerate(texts)]
    assert read(f"text{separator}stars\n" + "".join(lines)).frame["text"].tolist() == texts


@pytest.mark.parametrize("end", ['32",4', '"then, more",4'])
def test_rows_swallowed_by_a_stray_quote_are_counted(read, end):
    rows = read(f'text,stars\n"a, b",1\n{FILLER}"stray,2\nlost,3\n{end}\nafter,5\n')
    assert (len(rows.frame), rows.frame.index[-1]) == (102, 106)
    assert [(cause.count, cause.first_lines) for cause in rows.skipped.causes] == [
        (3, [103, 104, 105])
    ]


def test_one_broken_line_does_not_make_a_tsv_file_quoted(read):
    rows = read("text\tstars\n" + '"Wow, she said\t1\nof 32"\t2\n"a" b\t3\n' * 9 + '"c\td\t4\n')
    assert (len(rows.frame), rows.skipped.count) == (27, 1)


def test_paragraphs_with_commas_are_one_text(read):
    letter = "Dear hotel,\nNice, clean\nbut loud, 2\nthanks"
    assert read(f'text,stars\n{FILLER}"{letter}",4\n').frame["text"].iloc[-1] == letter


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\na, b\n"c\nd"\n', ["a, b", "c\nd"]),
        ('text\n"a" b\n"c\nd, e"\n', ['"a" b', '"c', 'd, e"']),
    ],
)
def test_a_single_column_keeps_its_commas(read, content, texts):
    assert read(content, target=None).frame["text"].tolist() == texts


def test_columns_have_numbers_if_there_is_no_header(read):
    assert read(BODY, text="1", target="2").frame.to_numpy().tolist() == ROWS
    tabs = "spam\twin, now\nham\thi, you\nspam\ta, b\nham\tc, d\n"
    assert read(tabs, text="2", target="1").frame["text"].tolist()[:2] == ["win, now", "hi, you"]
    assert read("one, two\nthree\n", text="1", target=None).frame["text"][1] == "one, two"


def test_json_keeps_long_ids_nested_keys_and_keys_that_come_late(read):
    lines = ['{"id": 12345678901234567891, "r": {"text": "cut \\ud83d"}}', "", "{oops"]
    lines += ['{"id": null, "r": {"text": "b"}, "shop": "x"}']
    rows = read("\n".join(lines), "a.json", text="r.text", target=None, id="id", by="shop")
    assert rows.frame[["text", "id"]].to_numpy().tolist() == [
        ["cut ?", "12345678901234567891"],
        ["b", ""],
    ]
    assert rows.skipped.describe() == ["1 where the row is not a JSON object (line 3)"]


def test_skipped_rows_are_counted_with_their_lines(read):
    rows = read(f'text,stars\n"a\nb",1\n,2\nc,N/A\nd,e,3\nf,Like\n\ntext,stars\n{FILLER}Total,3\n')
    assert len(rows.frame) == 101
    assert sorted(line for cause in rows.skipped.causes for line in cause.first_lines) == [
        *(4, 5, 6, 7, 9, 110)
    ]
    assert "1 where 'stars' is not a number, such as 'Like' (line 7)" in rows.skipped.describe()
    assert "1 where 'stars' is 'N/A' (line 5)" in rows.skipped.describe()


def test_any_number_of_answers_may_be_left_empty(read):
    rows = read("text,stars\n" + FILLER + ",3\n" * 300)
    assert (len(rows.frame), rows.skipped.count) == (100, 300)


def test_the_encoding_and_the_sheet_can_be_named(read):
    assert read(CSV.encode("cp1252"), source={"encoding": "cp1252"}).frame["text"][2] == "a, café"
    sheets = workbook(May=SHEET[:2], June=SHEET)
    assert read(sheets, "a.xlsx", source={"sheet": "june"}).frame.index.tolist() == [2, 3, 4]


REFUSED = {
    "name.csv": ("Export\nreview;score\na;1\nb;2\n", "no column 'text'.* 'review', 'score'"),
    "name.jsonl": ('{"review": "a", "stars": 1}', "no column 'text'.* 'review', 'stars'"),
    "twice.csv": ("text,stars,text\na,1,b\n", "2 columns are named 'text'"),
    "commas.csv": ("text,stars\n" + "a, b,1\n" * 9, r"(?s)9 of 9 .* more cells .*lines 2, 3"),
    "words.csv": ("text,stars\n" + FILLER + "a,five\n" * 9, r"(?s)'five' \(lines 102.*--labels"),
    "cut.csv": (CSV[:-8], "never closed"),
    "latin.csv": (CSV.encode("cp1252"), "--encoding cp1252"),
    "late.csv": ((CSV + "x" * 2**21).encode() + b"\xe9,1", "--encoding cp1252"),
    "unmarked.csv": (CSV.replace("é", "").encode("utf-16-le"), "not UTF-8"),
    "empty.csv": ("\n\n", "is empty"),
    "header.csv": ("text,stars\n", "no rows"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-12], "cannot be read"),
    "two.zip": (zipped({"a.csv": CSV, "b.csv": CSV}), "holds 2 files"),
    "cut.json": (json.dumps(RECORDS)[:-9], "not valid JSON"),
    "wrong.xlsx": (CSV, "as a workbook"),
    "wrong.parquet": (CSV, "not a Parquet file"),
    "two.xlsx": (workbook(May=SHEET, June=SHEET), "'May', 'June'. Choose one with --sheet"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_the_limit_on_size_counts_unpacked_bytes(read, tmp_path, name):
    large = pd.concat([FRAME] * 3000, ignore_index=True)
    large.to_parquet(tmp_path / name) if "parquet" in name else large.to_csv(tmp_path / name)
    with pytest.raises(InputError, match="too large"):
        read(name=name, source={"max_bytes": 50_000})


def test_the_limits_on_rows_and_on_a_text(read, monkeypatch):
    monkeypatch.setattr(_rows, "MAX_CHARACTERS", 10)
    assert "longer than 10" in read(f"text,stars\n{FILLER}{'a' * 11},1\n").skipped.describe()[0]
    monkeypatch.setattr(_rows, "MAX_ROWS", 99)
    with pytest.raises(InputError, match="more than 99 rows"):
        read()
