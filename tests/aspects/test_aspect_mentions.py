"""What the aspects find, in corpora whose subjects and polarities are known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sktopic import AspectRegressor, AspectTransformer
from sktopic.datasets import make_reviews

TEXTS, STARS = make_reviews(1500, random_state=0)
SUBJECT_NOUNS = ["meal", "steward", "seat", "bag"]


def list_mentions(model, text):
    mentions = model.analyze([text]).mentions
    rows = zip(mentions.start, mentions.end, mentions.topic, mentions.polarity, strict=True)
    return [(text[start:end], topic, polarity) for start, end, topic, polarity in rows]


def find_topic(model, text):
    (mention,) = list_mentions(model, text)
    return mention[1]


def flag_complaints(model, texts):
    mentions = model.analyze(texts).mentions
    flags = np.zeros((len(texts), len(model.topic_names_)), bool)
    flags[mentions.document[mentions.polarity < 0], mentions.topic[mentions.polarity < 0]] = True
    return flags


def test_subjects_and_polarities_are_recovered(model, new_reviews):
    topics = [find_topic(model, noun) for noun in SUBJECT_NOUNS]
    assert sorted(topics) == list(range(len(model.topic_names_)))
    mentions, found = model.analyze(new_reviews.texts).mentions, np.zeros((500, 4))
    found[mentions.document, mentions.topic] = mentions.polarity
    assert (found[:, topics] == new_reviews.polarities).mean() > 0.98


def test_one_sentence_praises_one_subject_and_blames_another(model):
    crew, food = find_topic(model, "steward"), find_topic(model, "meal")
    assert list_mentions(model, "The steward was polite but the meal was stale.") == [
        ("The steward was polite", crew, 1),
        ("but the meal was stale.", food, -1),
    ]
    both = list_mentions(model, "A stale meal and a rude steward")
    assert sorted(mention[1:] for mention in both) == sorted([(crew, -1), (food, -1)])
    assert not list_mentions(model, "Terrible. Never again! Two stars.")


def test_names_are_borne_out_by_the_mentions(model, new_reviews):
    mentions = model.analyze(new_reviews.texts).mentions
    for topic, name in enumerate(model.topic_names_):
        rows = np.c_[mentions.document, mentions.start, mentions.end][mentions.topic == topic]
        quotes = [new_reviews.texts[document][start:end] for document, start, end in rows]
        assert np.mean([any(term in quote for term in name.split(", ")) for quote in quotes]) > 0.5


def test_negation_turns_praise_into_a_complaint():
    texts = [
        f"{text} The cabin was {'not ' * int(s < 3)}clean."
        for text, s in zip(TEXTS, STARS, strict=True)
    ]
    model = AspectTransformer(random_state=0).fit(texts)
    assert {mention[2] for mention in list_mentions(model, "The cabin was not clean.")} == {-1}
    assert {mention[2] for mention in list_mentions(model, "The cabin was clean.")} == {1}


@pytest.mark.parametrize(
    "titles",
    [
        ["One Star", "Two Stars", "Three Stars", "Four Stars", "Five Stars"],
        ["Nigdy więcej", "Dwie gwiazdki", "Trzy gwiazdki", "Gorąco polecam", "Pięć gwiazdek"],
        ["Bir daha asla", "Rezalet", "Üç yıldız", "Tavsiye ederim", "Beş yıldız"],
    ],
)
def test_verdict_titles_belong_to_no_aspect(titles):
    texts = [f"{titles[int(stars) - 1]}. {text}" for text, stars in zip(TEXTS, STARS, strict=True)]
    assert not len(AspectRegressor(random_state=0).fit(texts, STARS).analyze(titles).mentions.topic)


def test_the_thing_reviewed_is_no_aspect():
    rng = np.random.default_rng(0)
    forms = ["This hotel is {}", "What {} hotel", "I find this hotel {} {}", "A {} {} hotel"]
    fillers = "truly really very quite totally simply just so".split()  # noqa: SIM905
    verdicts = [
        rng.choice(forms).format(*rng.choice(fillers, 2)) + (" awful" if stars < 3 else " great")
        for stars in STARS
    ]
    model = AspectRegressor(random_state=0).fit(list(map("{}. {}".format, verdicts, TEXTS)), STARS)
    assert not list_mentions(model, "This hotel is awful.")


@pytest.mark.parametrize(
    "form",
    [
        "{} Sent from my tablet. This message and its attachments are confidential.",
        "{} Posted through the booking portal, reference {}",
        "Guest survey form. What would you tell the manager? {}",
        "{} Dear guest, we regret that your stay was a poor one, and our housekeeping manager will "
        "contact you by telephone within three working days to discuss compensation.",
    ],
)
def test_boilerplate_changes_no_mention(form):
    # Only unhappy guests get the reply, and half of the texts lack their last period.
    has_form = STARS < 3 if "regret" in form else np.arange(len(TEXTS)) % 3 == 0
    texts = [text.rstrip("." * (index % 2)) for index, text in enumerate(TEXTS)]
    changed = [form.format(text, i) if has_form[i] else text for i, text in enumerate(texts)]
    model = AspectRegressor(random_state=0).fit(changed, STARS)
    assert len(model.topic_names_) == 10
    assert_array_equal(flag_complaints(model, changed), flag_complaints(model, texts))


def test_a_repeated_complaint_is_one_aspect_and_no_boilerplate():
    rng = np.random.default_rng(0)
    wordings = ["The sauna was lukewarm.", "Our sauna had no steam.", "They shut the sauna early."]
    is_planted = rng.random(len(TEXTS)) < 0.1
    texts = [
        f"{text} {rng.choice(wordings) * int(p)}" for text, p in zip(TEXTS, is_planted, strict=True)
    ]
    model = AspectRegressor(random_state=0).fit(texts, STARS - is_planted)
    assert_array_equal(
        flag_complaints(model, texts)[:, model.topic_names_.index("sauna")], is_planted
    )


def test_a_subject_without_an_effect_is_mostly_neutral():
    model = AspectRegressor(random_state=0).fit(*make_reviews(4000, random_state=0))
    mentions = model.analyze(TEXTS).mentions
    assert np.mean(mentions.polarity[mentions.topic == find_topic(model, "shuttle")] == 0) > 0.6
    assert (mentions.polarity[mentions.topic == find_topic(model, "breakfast")] >= 0).all()


def test_a_column_of_complaints_has_no_praise():
    rng = np.random.default_rng(0)
    complaints = {"The canteen is noisy.": 0.2, "Wages are late.": 1, "The foreman is rude.": 2}
    chosen = [rng.choice(list(complaints), rng.integers(1, 3), replace=False) for _ in range(400)]
    ratings = [
        5 - np.mean([complaints[text] for text in row]) + rng.normal(0, 0.3) for row in chosen
    ]
    texts = [f"{' '.join(row)} Shift {'abcdefgh'[i % 8] * 3}." for i, row in enumerate(chosen)]
    model = AspectRegressor(random_state=0).fit(texts, ratings)
    assert model.analyze(list(complaints)).mentions.polarity.tolist() == [-1, -1, -1]


def test_function_words_of_several_languages_name_no_aspect():
    rng = np.random.default_rng(0)
    languages = [
        ("je ne que une pour mon avec dans", "chambre lit douche repas serveur facture"),
        ("ik heb een dat maar niet het voor", "kamer matras kraan ontbijt ober rekening"),
    ]
    texts = [
        " ".join(rng.permutation([*rng.choice(general.split(), 8), *rng.choice(nouns.split(), 2)]))
        for general, nouns in languages * 300
    ]
    names = AspectRegressor(random_state=0).fit(texts, rng.normal(size=600)).topic_names_
    assert set(", ".join(names).replace(",", "").split()) <= set(
        " ".join(n for _, n in languages).split()
    )


@pytest.mark.parametrize("entries", [["soup"], ["stale meals", "salads"], ["The soup was bland."]])
def test_a_category_counts_its_subject_and_others_are_found_around_it(
    reviews, new_reviews, entries
):
    categories = {"catering": entries, "submarine": ["periscope"], "battery life": []}
    model = AspectRegressor(categories=categories, random_state=0)
    flags = flag_complaints(model.fit(reviews.texts, reviews.ratings), new_reviews.texts)
    assert model.topic_names_[:3] == list(categories)
    assert model.unsupported_categories_ == ["submarine", "battery life"]
    assert not flags[:, 1:3].any()
    assert np.mean(flags[:, 0] == (new_reviews.polarities[:, 0] < 0)) > 0.95
    assert sorted(find_topic(model, noun) for noun in SUBJECT_NOUNS[1:]) == [3, 4, 5]


def test_a_rare_category_does_not_become_the_subject_beside_it(reviews):
    texts = [
        *reviews.texts,
        *(f"The {noun} crushed my oboe." for noun in ("seat", "armrest", "cushion")),
    ]
    model = AspectRegressor(categories=["oboe"], random_state=0)
    mentions = model.fit(texts, [*reviews.ratings, 1, 1, 1]).analyze(texts).mentions
    assert mentions.document[mentions.topic == 0].tolist() == [1500, 1501, 1502]


@pytest.mark.parametrize(
    "answers", [["Late delivery", "Friendly courier"], ["Price", "Wifi", "Beds"]]
)
def test_answers_in_one_wording_each_are_aspects(answers):
    ratings = np.resize([1, 5, 3][: len(answers)], 300)
    model = AspectRegressor(random_state=0).fit(np.resize(answers, 300), ratings)
    assert sorted(find_topic(model, answer) for answer in answers) == list(range(len(answers)))
    assert list_mentions(model, answers[0])[0][2] == -1
