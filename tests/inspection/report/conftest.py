import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sktopic.inspection import top_words, write_report

SUBJECTS = {
    "luggage": "luggage suitcase carousel missing bag lost claim belt tag dented",
    "delays": "delay waiting gate hours late queue tarmac stuck postponed slow",
    "crew": "crew kind smiling helpful steward polite warm captain caring calm",
    "weather": "weather clouds rain wind fog snow sun storm frost breeze",
}


@pytest.fixture(scope="session")
def flights():
    """Lost luggage costs 2 stars and is commoner in economy; delays cost 1 and rise in July."""
    rng = np.random.default_rng(0)
    n = 2400
    cabin = pd.Series(rng.choice(["economy", "business"], n), name="cabin")
    dates = np.datetime64("2024-01-01") + rng.integers(365, size=n)
    late = dates >= np.datetime64("2024-07-01")
    rates = [np.where(cabin == "economy", 0.35, 0.15), np.where(late, 0.2, 0.05), 0.1, 0.18]
    # One subject at most, so that there is no doubt about who raises what.
    limits = np.cumsum(np.broadcast_arrays(*rates), axis=0)
    raised = (rng.random(n) > limits).sum(axis=0)[:, None] == np.arange(4)
    words = [subject.split() for subject in SUBJECTS.values()]
    texts = [
        " ".join(
            [f"Trip {row}."]
            + [" ".join(rng.choice(words[k], 6)).capitalize() + "." for k in np.flatnonzero(own)]
        )
        for row, own in enumerate(raised)
    ]
    stars = 4 + raised @ [-2, -1, 1, 0] + rng.normal(0, 0.5, n)
    vectorizer = CountVectorizer(vocabulary=" ".join(SUBJECTS.values()).split())
    model = make_pipeline(vectorizer, NMF(4, init="nndsvd", tol=0.01, random_state=0)).fit(texts)
    names = [
        next(name for name, subject in SUBJECTS.items() if best in subject)
        for (best,) in top_words(model, 1)
    ]

    def with_head(head, y):
        return make_pipeline(*clone(model), head).fit(texts, y)

    options = {"names": names, "document_name": "reviews", "target_name": "stars"}
    return SimpleNamespace(
        texts=texts,
        stars=stars,
        cabin=cabin,
        dates=dates,
        raised=raised,
        model=model,
        with_head=with_head,
        options=options,
    )


@pytest.fixture(scope="session")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report on a phone, and check that it loads nothing and logs no error."""
    page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
    page.set_default_timeout(20_000)
    path, events = tmp_path / "r.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))

    def visit(*arguments, **options):
        page.goto(write_report(*arguments, path=path, **options).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield visit
    page.close()
    assert events == [path.as_uri()]
