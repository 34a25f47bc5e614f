"""Costs and changes through the aspects: planted truths, coverage, and findings in noise."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.utils import Bunch

import sktopic
from benchmarks.protocol import N_THREADS, Row, Run
from sktopic import inspection
from sktopic.text import GuidedTopics

ENCODERS = {"corpus": None, "potion-base-8M": "minishlab/potion-base-8M"}
COSTS = {"hotel": 1.0, "airline_tweets": 0.5}
# The last three complaints of each corpus were used in choosing the aspect models' settings.
COMPLAINTS = {
    "hotel": {
        "safe": [
            "The safe jammed with our passports inside.",
            "Our safe would not lock.",
            "The keypad of the safe was dead.",
        ],
        "mosquitoes": [
            "Mosquitoes bit us until dawn.",
            "There was no net against the mosquitoes.",
            "We were covered in mosquito bites.",
            "Swarms of mosquitoes got in through the torn screen.",
        ],
        "gym": [
            "The treadmill in the gym was broken.",
            "The gym had only rusty dumbbells.",
            "Half of the gym equipment was out of order.",
        ],
        "laundry": [
            "The laundry shrank my sweater.",
            "Our laundry came back damp and a shirt was torn.",
            "The dry cleaning ruined two of my shirts.",
            "They lost my trousers in the laundry.",
        ],
        "pigeons": [
            "Pigeons were nesting on the ledge and left droppings everywhere.",
            "We could not get rid of the pigeons.",
            "Pigeon droppings covered the railing.",
        ],
        "bicycles": [
            "The rental bicycles had flat tyres.",
            "My rented bicycle was rusty and its brakes failed.",
            "The bicycle that they lent me had a broken chain.",
        ],
    },
    "airline_tweets": {
        "stroller": [
            "Our stroller came back with a wheel missing.",
            "They would not let us take the stroller.",
            "The stroller was crushed.",
        ],
        "lavatory": [
            "The lavatory was filthy and overflowing.",
            "No soap or water in the lavatory.",
            "Both lavatories were out of order.",
            "the lavatory door would not shut",
        ],
        "armrest": [
            "My armrest was sticky and cracked.",
            "The armrest fell off.",
            "A broken armrest cut my elbow.",
        ],
        "headphones": [
            "The headphones crackled the entire time.",
            "My headphones had a broken jack.",
            "Only one side of the headphones worked.",
        ],
        "wheelchair": [
            "The wheelchair we ordered never showed up.",
            "Nobody brought a wheelchair for my grandmother.",
            "They bent the frame of my wheelchair.",
            "wheelchair assistance forgot about us",
        ],
        "blankets": [
            "The blanket smelled of mildew.",
            "They ran out of blankets and pillows.",
            "My pillow and blanket were stained.",
        ],
    },
}


def make_aspect_model(encoder: str | None, seed: int) -> sktopic.AspectRegressor:
    return sktopic.AspectRegressor(encoder=encoder, n_jobs=N_THREADS, random_state=seed)


def load_corpus(run: Run, corpus: str) -> tuple[np.ndarray, np.ndarray]:
    data = run.texts(corpus)
    return np.r_[data.X_train, data.X_test], np.r_[data.y_train, data.y_test]


def plant_complaint(run: Run, corpus: str, complaint: str, encoder: str | None, seed: int) -> Bunch:
    """Add a complaint to a tenth of the texts, fit on one half and return the other."""
    (texts, y), rng = load_corpus(run, corpus), np.random.default_rng(seed)
    is_planted = rng.random(len(y)) < 0.1
    sentences = np.array(COMPLAINTS[corpus][complaint], dtype=object)
    texts[is_planted] += " " + rng.choice(sentences, is_planted.sum())
    y = y - COSTS[corpus] * is_planted
    train, test = np.array_split(rng.permutation(len(y)), 2)
    model = make_aspect_model(encoder, seed).fit(texts[train], y[train])
    # The aspect is identified on the training half.
    mentions = inspection.find_mentions(model, texts[train])
    flags = np.zeros((len(train), len(model.topic_names_)))
    is_complaint = mentions["polarity"] < 0
    flags[mentions["document"][is_complaint], mentions["topic"][is_complaint]] = 1
    covariances = (is_planted[train] - is_planted[train].mean()) @ flags
    row = 2 * (covariances / flags.std(axis=0).clip(1e-9)).argmax()
    return Bunch(model=model, texts=texts[test], y=y[test], is_planted=is_planted[test], row=row)


def planted(run: Run) -> Iterator[Row]:
    """A complaint in a tenth of the texts; and dated so that it rises from 4% to 16%."""

    def measure(corpus: str, complaint: str, encoder: str | None, seed: int) -> Row:
        case, cost = plant_complaint(run, corpus, complaint, encoder, seed), COSTS[corpus]
        effects = inspection.topic_effects(case.model, case.texts, case.y)
        draws = np.random.default_rng([seed, 1]).random(len(case.y))
        after = draws < np.where(case.is_planted, 16 / 20, 84 / 180)
        parts = inspection.decompose_change(case.model, case.texts, case.y, after=after)
        rise = case.is_planted[after].mean() - case.is_planted[~after].mean()
        return {
            "prevalence": effects["prevalence"][case.row],
            "effect / cost": effects["effect"][case.row] / -cost,
            "part of the fall / truth": parts["contribution"][case.row] / (-cost * rise),
        }

    for corpus in run.corpora(*COMPLAINTS):
        for complaint in COMPLAINTS.get(corpus, []):
            for name, encoder in ENCODERS.items():
                labels = {"corpus": corpus, "complaint": complaint, "vectors": name}
                yield labels | run.mean(measure, corpus, complaint, encoder)


def cross_fitted_coverage(run: Run) -> Iterator[Row]:
    """Intervals on a model's own training texts, against its effects on all the other texts."""
    for corpus in run.corpora("airline_tweets", "hotel_aspects"):
        (texts, y), rng = load_corpus(run, corpus), np.random.default_rng(0)
        for size in 300, 1000:
            is_covered = []
            for seed in range(4 * len(run.seeds)):
                own, others = np.split(rng.permutation(len(y)), [size])
                model = make_aspect_model(None, seed).fit(texts[own], y[own])
                table, reference = (
                    inspection.topic_effects(model, texts[rows], y[rows]) for rows in (own, others)
                )
                # The reference is an estimate too, which adds to the variance of the difference.
                errors = (reference["effect"] - table["effect"]) / np.sqrt(1 + size / len(others))
                truth = table["effect"] + errors
                is_known = np.isfinite(truth)
                is_covered += ((table["low"] <= truth) & (truth <= table["high"]))[
                    is_known
                ].tolist()
            row = {"corpus": corpus, "documents": size, "intervals": len(is_covered)}
            yield row | {"coverage": np.mean(is_covered)}


def random_targets(run: Run) -> Iterator[Row]:
    """The share of reports on held-out texts with random targets that name a clear effect."""
    rng = np.random.default_rng(0)
    targets = {"1 to 5": partial(rng.integers, 1, 6), "log-normal": partial(rng.lognormal, 0, 1)}
    for corpus in run.corpora("hotel_aspects", "airline_tweets"):
        data = run.texts(corpus)
        models = {
            "20 word topics": GuidedTopics(sktopic.DPPMedLDARegressor(20, random_state=0)),
            "40 aspects": make_aspect_model(None, 0).set_params(n_components=40),
        }
        for name, model in models.items():
            model.fit(data.X_train[:3000], data.y_train[:3000])
            row = {"corpus": corpus, "model": name}
            for size in 50, 200:
                for kind, draw_target in targets.items():
                    has_finding = []
                    for _ in range(100 * len(run.seeds)):
                        texts = rng.choice(data.X_test, size, replace=False)
                        report = inspection.build_report(
                            model, texts, draw_target(size), excerpts=False
                        )
                        has_finding.append(report.topics["clear"].any())
                    row[f"{size}, {kind}"] = np.mean(has_finding)
            yield row


def random_groups(run: Run) -> Iterator[Row]:
    """The share of reports on 2,000 texts with random groups and dates that find a difference."""
    phrases = {
        "prevalence by group": "comes up more",
        "effect by group": "matters more",
        "trend": "for the same mix",
        "mean rating": "The average ",
    }
    for corpus in run.corpora("hotel_aspects", "airline_tweets"):
        (texts, y), rng = load_corpus(run, corpus), np.random.default_rng(0)
        model = make_aspect_model(None, 0).fit(texts[:2000], y[:2000])
        for group_count in 5, 50:
            findings = []
            for _ in range(30 * len(run.seeds)):
                by, time = rng.permutation(2000) % group_count, rng.integers(2000, 2012, 2000)
                options = {"by": by, "time": time, "excerpts": False}
                findings.append(
                    str(inspection.build_report(model, texts[:2000], y[:2000], **options))
                )
            rates = {
                key: np.mean([text in own for own in findings]) for key, text in phrases.items()
            }
            yield {"corpus": corpus, "groups": group_count} | rates


PARTS = [planted, cross_fitted_coverage, random_targets, random_groups]
