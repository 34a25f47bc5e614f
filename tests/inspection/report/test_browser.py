"""The page in Chromium, as a reader uses it."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline

from sktopic import LDATransformer, MedLDAClassifier
from sktopic.inspection import build_report, find_mentions, top_words

SCRIPT = "<script>window.ran=1</script>"
IMAGE = '"><img/src=x/onerror=window.ran=1>{{7*7}}'


def search(page, query):
    page.fill("#search", query)
    page.wait_for_function(
        "(query) => document.querySelector('#result:not([hidden]) h3 bdi')?.textContent === query",
        arg=query.strip(),
    )
    return page.locator("#result")


def on_screen(locator):
    box = locator.bounding_box()
    toolbar = locator.page.locator(".toolbar").bounding_box()
    return toolbar["height"] <= box["y"] and box["y"] + box["height"] <= 700


def test_search_finds_a_word_that_no_topic_lists(visit, regressor, reviews):
    vectorizer = regressor[0]
    listed = {word for words in top_words(regressor, 12) for word in words}
    counts = Counter(
        word for text in reviews.test for word in set(re.findall(r"\w+", text.lower()))
    )
    unlisted = sorted(vectorizer.vocabulary_.keys() - listed)
    word = next(word for word in unlisted if 10 <= counts[word] <= 30)
    page = visit(regressor, reviews.test, reviews.stars)
    page.keyboard.press("End")
    result = search(page, f" {word.upper()} ")
    assert f"is in {counts[word]} of the 300 documents" in result.inner_text()
    assert {mark.lower() for mark in result.locator("mark").all_inner_texts()} == {word}
    assert on_screen(result.locator("mark").first)
    is_match = np.array([word in re.findall(r"\w+", text.lower()) for text in reviews.test])
    assert f"Average rating: {reviews.stars[is_match].mean():.2f}," in result.inner_text()
    mentions = find_mentions(regressor, reviews.test)
    weights = is_match[mentions["document"]] / is_match.sum() - 1 / 300
    closest = np.bincount(mentions["topic"], weights).argmax()
    assert page.locator(".topic:visible").first.get_attribute("id") == f"topic-{closest}"
    result.get_by_text("More quotes").click()
    assert result.locator("blockquote").count() > 3

    assert "is in none of the 300" in search(page, "zebra (.*").inner_text()
    assert page.locator(".topic:visible").count() == 0
    page.click("nav a[href='#trust']")
    assert page.locator(".topic:visible").count() == 10
    assert page.locator("mark.found:visible").count() == 0
    assert on_screen(page.locator("#trust h2"))


def test_search_finds_stems_and_phrases_across_stop_words(visit):
    texts = ["The room was dirty, and the towels stained.", "The Café is great, and staff kind."]
    vectorizer = CountVectorizer(ngram_range=(2, 2), stop_words="english", strip_accents="unicode")
    model = make_pipeline(vectorizer, LDATransformer(2, random_state=0)).fit(texts * 20)
    page = visit(model, texts * 20)
    for query, marks in (
        ("room dirty", ["room", "dirty"]),
        ("cafe", ["Café"]),
        ("tow", ["tow"]),
        ("towels-stained", ["towels stained"]),
    ):
        assert (
            search(page, query).locator("blockquote").first.locator("mark").all_inner_texts()
            == marks
        )
        assert page.locator(".topic:visible").count()


def test_the_keyboard_enters_a_search_and_returns_to_its_place(visit, flights):
    page = visit(flights.model, flights.texts, flights.stars, **flights.options)
    page.evaluate("scrollTo(0, 900); document.getElementById('search').focus()")
    page.keyboard.type("suitcase\n")
    page.wait_for_function("() => document.activeElement.id === 'result'")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    assert page.input_value("#search") == ""
    assert page.evaluate("[scrollY, document.activeElement.id]") == [900, "search"]


def test_a_link_reaches_the_last_of_many_topics(visit, reviews):
    model = make_pipeline(CountVectorizer(), LDATransformer(40, random_state=0))
    page = visit(model.fit(reviews.train), reviews.test)
    page.get_by_text("Show all 40").click()
    link = page.locator(".ranking a").nth(30)
    link.click()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert on_screen(page.locator(f"{link.get_attribute('href')} h3"))


def test_a_group_that_stands_out_is_not_folded_away(visit, flights):
    routes = np.array(list("abcdefghijklmno"))[np.arange(len(flights.texts)) % 15]
    routes[np.flatnonzero(flights.raised[:, 0])[:40]] = "z"
    page = visit(flights.model, flights.texts, flights.stars, by=routes, **flights.options)
    assert page.locator("#groups tbody th:visible").all_inner_texts()[10:] == ["z"]


def test_more_quotes_and_their_full_text(visit, regressor, reviews):
    page = visit(regressor, reviews.test, reviews.stars)
    card = page.locator(".topic").first
    assert card.locator("blockquote:visible").count() == 3
    card.locator("summary").click()
    assert card.locator("blockquote:visible").count() > 3
    figure = card.locator("figure:has([data-context])").first
    passage = figure.locator("blockquote").inner_text()
    row = int(figure.locator("figcaption").inner_text().split("row ")[1].split()[0])
    figure.get_by_text("Full text").click()
    assert figure.locator(".whole").inner_text() == reviews.test[row]
    figure.get_by_text("Show less").click()
    assert figure.locator("blockquote:not(.whole)").inner_text() == passage


def test_tables_sort_by_their_headings(visit, flights):
    page = visit(flights.model, flights.texts, **flights.options)
    table = page.locator(".ranking")
    for heading, first in ("Topic", "crew"), ("Topic", "weather"), ("Share", "luggage"):
        table.get_by_role("button", name=heading).press("Enter")
        assert table.locator("tbody th").first.inner_text() == first
    table.get_by_role("button", name="Share").click()
    assert table.locator("tbody th").all_inner_texts() == ["crew", "delays", "weather", "luggage"]


def test_costs_come_first_and_the_keyboard_follows_the_screen(visit, flights):
    options = flights.options | {"by": flights.cabin, "time": flights.dates}
    page = visit(flights.model, flights.texts, flights.stars, **options)
    assert on_screen(page.get_by_text("costs the most"))
    locate = """() => {
        const box = document.activeElement.getBoundingClientRect();
        const isLast = document.activeElement === document.body;
        const inToolbar = document.activeElement.closest(".toolbar");
        return isLast || inToolbar ? null : [box.top, box.top + scrollY, box.bottom + scrollY];
    }"""
    toolbar = page.locator(".toolbar").bounding_box()["height"]
    page.focus("#search")
    for key, direction in ("Tab", 1), ("Shift+Tab", -1):
        places = []
        while page.keyboard.press(key) or (place := page.evaluate(locate)):
            places.append(place)
        seen_at, tops, bottoms = np.transpose(places[::direction])
        assert len(places) > 30
        assert seen_at.min() >= toolbar
        assert (bottoms[1:] > tops[:-1]).all()
        page.locator("main :is(a, button, summary):visible").last.focus()


@pytest.mark.parametrize("scale", [1e-7, 1e9])
def test_numbers_on_the_axis_keep_apart(visit, flights, scale):
    y = scale * (1000 + flights.stars)
    page = visit(flights.with_head(LinearRegression(), y), flights.texts, y)
    boxes = [tick.bounding_box() for tick in page.locator(".ticks small").all()]
    edges = [edge for box in boxes for edge in (box["x"], box["x"] + box["width"])]
    assert len(boxes) >= 2
    assert edges == sorted(edges)


def test_twenty_classes_print_whole(visit, flights, tmp_path):
    codes = flights.raised @ [4, 8, 12, 16] + np.arange(len(flights.texts)) % 4
    labels = np.array([f"department.{letter * 9}" for letter in "abcdefghijklmnopqrst"])[codes]
    model = flights.with_head(LogisticRegression(C=100, max_iter=1000), labels)
    page = visit(model, flights.texts, labels)
    classes, expected = np.unique(labels), confusion_matrix(labels, model.predict(flights.texts))
    assert page.locator(".matrix thead th").all_inner_texts()[1:] == classes.tolist()
    cells = [int(text or 0) for text in page.locator(".matrix td").all_inner_texts()]
    assert cells == expected.ravel().tolist()
    np.fill_diagonal(expected, 0)
    actual, predicted = classes[list(np.unravel_index(expected.argmax(), expected.shape))]
    worst = page.locator("#confused li").first.inner_text()
    assert worst.startswith(f"{actual} taken for {predicted}: {expected.max()} of")

    if shutil.which("pdftotext") is None:
        pytest.skip("needs poppler's pdftotext")
    sources = page.locator("figcaption").all_text_contents()
    search(page, "crew")
    page.pdf(path=tmp_path / "r.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "r.pdf", "-"], text=True)
    matrix = "".join(printed.split("Actual against predicted")[1].split("\f")[0].split())
    assert [matrix.count(label) for label in classes] == [2] * len(classes)
    assert all(source.removesuffix(" · Full text") in printed for source in sources)


def test_markup_in_anything_from_the_user_stays_text(visit):
    texts = [f"{SCRIPT} cat cat", f"{IMAGE} dog </style> <!--", f"owl {'o' * 300}"] * 20
    labels = [SCRIPT, IMAGE, "owl"] * 20
    model = make_pipeline(
        CountVectorizer(token_pattern=r"\S+"), MedLDAClassifier(3, random_state=0)
    )
    options = {"title": f"</title>{SCRIPT}", "target_name": IMAGE, "document_name": IMAGE}
    options |= {"names": {0: SCRIPT}, "by": labels, "ids": labels, "time": [2023, 2024] * 30}
    page = visit(model.fit(texts, labels), texts, labels, **options)
    assert texts[0] in search(page, "<script> cat").locator("blockquote").all_inner_texts()
    state = "[window.ran, document.images.length, document.querySelectorAll('script').length]"
    assert page.evaluate(state) == [None, 0, 3]
    assert "{{7*7}}" in page.content()


def test_right_to_left_names_do_not_reorder_their_neighbours(visit, flights):
    names = ["חדר", "غرفة", "צוות", "مطر"]
    by = np.where(flights.cabin == "economy", "תיירים", "עסקים")
    options = {"names": names, "by": by, "target_name": "כוכבים", "document_name": "ביקורות"}
    page = visit(flights.model, flights.texts, flights.stars, **options)
    page.set_viewport_size({"width": 1200, "height": 700})
    lefts = page.locator("figcaption").first.evaluate("""(caption) => {
        const text = caption.firstChild;
        return [...text.data.matchAll(/·|\\d+/g)].map(({ index }) => {
            const range = new Range();
            range.setStart(text, index);
            range.setEnd(text, index + 1);
            return range.getBoundingClientRect().left;
        });
    }""")
    assert len(lefts) >= 4
    assert lefts == sorted(lefts)


def test_chinese_is_marked_and_found(visit):
    texts = ["房间很干净，床也舒服"] * 2 + ["房间很干净，月球"] + ["早餐太难吃，咖啡冷"] * 3
    vectorizer = CountVectorizer(analyzer="char", ngram_range=(2, 2))
    page = visit(make_pipeline(vectorizer, LDATransformer(2, random_state=0)).fit(texts), texts)
    assert any("干净" in text for text in page.locator("blockquote").all_inner_texts())
    for query, text in ("月球", texts[2]), ("太难吃", texts[3]), ("啡", texts[3]):
        result = search(page, query)
        assert result.locator("blockquote").all_inner_texts() == [text] * texts.count(text)
        assert set(result.locator("mark").all_inner_texts()) == {query}
        assert page.locator(".topic:visible").count()


def test_a_notebook_shows_the_page_with_working_links_and_search(browser, flights, tmp_path):
    report = build_report(flights.model, flights.texts, flights.stars, **flights.options)
    (path := tmp_path / "notebook.html").write_text(
        f"<meta charset=utf-8>{report._repr_html_()}", "utf-8"
    )
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    frame = page.frame_locator("iframe")
    frame.locator(".findings a").first.click()
    assert frame.locator(".topic:target .name").inner_text() == "luggage"
    frame.locator("#search").fill("suitcase")
    assert frame.locator("#result mark").first.inner_text().lower() == "suitcase"
    page.close()
