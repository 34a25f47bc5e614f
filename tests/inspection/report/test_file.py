"""What the file holds, its packed data included."""

import base64
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sktopic import LDATransformer
from sktopic._report import _page
from sktopic._report._masking import mask_personal_data
from sktopic.inspection import build_report, find_mentions


def unpack(page):
    packed = re.findall(r'<script type="application/gzip" id="(\w+)">(.*?)</script>', page)
    return {name: json.loads(gzip.decompress(base64.b64decode(data))) for name, data in packed}


def test_the_search_has_every_text_with_its_rating_and_mentions(regressor, reviews):
    mentions = find_mentions(regressor, reviews.test)
    documents = unpack(build_report(regressor, reviews.test, reviews.stars).html)["documents"]
    assert len(documents) == 300
    for text, caption, rating, topics in documents:
        row = int(caption.split("row ")[1])
        assert (text, rating) == (reviews.test[row], reviews.stars[row])
        assert topics == sorted(mentions["topic"][mentions["document"] == row])


@pytest.mark.parametrize(
    "secret",
    [
        "first.last+tag@mail.example.org",
        "+1 (555) 010-9999",
        "06 12 34 56 78",
        "555-0199",
        "4111 1111 1111 1111",
        "DE89370400440532013000",
        "X7K2PQ",
        "AB12CD",
        "ORD-123456",
        "13800138000",
    ],
)
def test_personal_data_is_masked_in_all_of_the_file(secret, reviews):
    texts = [f"{text[:-1]} says {secret} here." for text in reviews.test]
    model = make_pipeline(CountVectorizer(token_pattern=r"\S+"), LDATransformer(3, random_state=0))
    page = build_report(model.fit(texts), texts).html
    everything = (page + str(unpack(page))).lower()
    assert secret.lower() not in everything
    assert "••••• here." in everything
    assert re.fullmatch("电话[A-Z]*•+谢谢", mask_personal_data(f"电话{secret}谢谢"))


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-01-31 at 10:30",
        "31.12.2023",
        "$1,250,000 or 1.500.000đ",
        "5000mAh iPhone11 @united",
        "2019-2020, 100000 miles, flight UA1234",
    ],
)
def test_dates_amounts_and_product_names_are_not_masked(text):
    assert mask_personal_data(text) == text


def test_a_failed_write_leaves_the_earlier_file(flights, tmp_path, monkeypatch):
    report, path = build_report(flights.model, flights.texts[:100]), tmp_path / "r.html"
    assert report.write(path).read_text("utf-8") == report.html
    write_bytes = Path.write_bytes

    def write_half(self, content):
        write_bytes(self, content[: len(content) // 2])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        report.write(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text("utf-8") == report.html


def test_without_excerpts_no_text_is_in_the_file(reviews):
    texts = [*reviews.test, *["Dirty towels, ask Ermintrude."] * 4]
    model = make_pipeline(CountVectorizer(), LDATransformer(5, random_state=0)).fit(texts)
    ids = [f"booking{row}" for row in range(len(texts))]
    for excerpts in True, False:
        page = build_report(model, texts, ids=ids, excerpts=excerpts).html
        everything = (page + str(unpack(page))).lower()
        assert any(text.split(".")[0].lower() + "." in everything for text in texts) == excerpts
        for secret in "ermintrude", "booking":
            assert (secret in everything) == excerpts
    assert unpack(page) == {"contexts": [], "documents": []}


def test_counts_are_not_quoted(regressor, reviews):
    vectorizer, model = regressor
    X, vocabulary = vectorizer.transform(reviews.test).tocoo(), vectorizer.vocabulary_
    page = build_report(
        model, X, reviews.stars, held_out=reviews.stars > 1, vocabulary=vocabulary
    ).html
    assert "None of the documents is quoted" in page
    assert unpack(page)["documents"] == []


def test_quotes_differ_and_agree_with_their_topic(flights):
    texts, stars = [*flights.texts, *["Luggage missing."] * 200], [*flights.stars, *[1] * 200]
    report = build_report(flights.model, texts, stars, **flights.options)
    card = re.search(rf'id="topic-{report.topics["topic"][0]}".*?</article>', report.html, re.S)[0]
    quotes = [re.sub("<.*?>", "", q) for q in re.findall("<blockquote.*?</blockquote>", card)]
    assert len(set(quotes)) == len(quotes) > 1
    assert all(stars[int(row)] < np.mean(stars) for row in re.findall(r"row (\d+)", card))


def test_the_data_is_cut_to_the_limit(monkeypatch):
    rng = np.random.default_rng(0)
    texts = [
        ". ".join(map("".join, rng.choice(list("abcdefghijklmnop"), (300, 4)))) for _ in range(100)
    ]
    model = make_pipeline(CountVectorizer(), LDATransformer(4, random_state=0)).fit(texts)
    monkeypatch.setattr(_page, "MAX_PAGE_BYTES", 100_000)
    page = build_report(model, texts).html
    assert 80_000 < len(page.encode()) <= 100_000
    assert all(unpack(page).values())
