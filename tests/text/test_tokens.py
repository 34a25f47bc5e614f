"""The compiled tokeniser against a plain one, written with regular expressions."""

import re
import sys
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sktopic.text import PhraseVectorizer, _characters
from sktopic.text._characters import describe, respell
from sktopic.text._lexicon import Lexicon, to_lines
from sktopic.text._negation import _DEGREES, _NEGATORS

analyze = PhraseVectorizer().build_analyzer()
seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)

SYMBOLS = {
    getattr(_characters, kind): symbol
    for symbol, kind in {
        **{"L": "LETTER", "D": "DIGIT", "M": "MARK", "I": "IGNORED", "J": "JOINER"},
        **{".": "DECIMAL", "U": "UNSPACED", "E": "EMOJI", " ": "SPACE", "-": "HYPHEN"},
        "!": "BREAK",
    }.items()
}
# Z is the zero-width joiner, R half a flag and T a skin tone.
TOKEN = re.compile(
    r"""(?P<word> (?=[LD]) (?: DI*\.(?=I*D) | [LDMI] | [JZ](?=I*[LDM]) )+ )
      | (?P<run> (?:U[MI]*)+ )
      | (?:RR|[ERT]) (?: [MIT] | Z[ERT] )*""",
    re.VERBOSE,
)


def symbol_of(character):
    if character == "\u200d":
        return "Z"
    if "🇦" <= character <= "🇿":
        return "R"
    return "T" if "🏻" <= character <= "🏿" else SYMBOLS[describe(character)[0]]


def reference(text):
    """Return the name, start and stop of each term of a text that has no markup."""
    symbols = "".join(map(symbol_of, text))

    def spelt(start, stop):
        return respell(
            "".join(describe(text[i])[1] for i in range(start, stop) if symbols[i] != "I")
        )

    # Words that may form phrases are gathered in chains.
    terms, chains, word = [], [], None
    for match in TOKEN.finditer(symbols):
        if match["run"]:
            cuts = [i for i in range(*match.span()) if symbols[i] == "U"] + [match.end()]
            sizes = (1,) if len(cuts) == 2 else (2, 3)
            spans = [(cuts[i], cuts[i + n]) for n in sizes for i in range(len(cuts) - n)]
            terms += [(spelt(*span), *span) for span in spans]
        else:
            gap = symbols[word.end() : match.start()] if match["word"] and word else ""
            if not re.fullmatch("-|[ I]+", gap):
                chains.append([])
            chains[-1].append((spelt(*match.span()), *match.span()))
        word = match if match["word"] else None
    return sorted(terms + [term for chain in chains for term in terms_of_chain(*chain)])


def terms_of_chain(first=None, *rest):
    if not rest:
        return [first] if first else []
    second, *rest = rest
    phrase = (f"{first[0]} {second[0]}", first[1], second[2])
    if first[0] not in _NEGATORS or second[0] in _NEGATORS:
        return [first, phrase, *terms_of_chain(second, *rest)]
    if second[0] in _DEGREES and rest:
        return terms_of_chain(first, *rest)
    return [first, phrase, *terms_of_chain(*rest)]


TRICKY = "aAb1é e\u0301'’_.,-  \n\t\0\ud800\udfff\xad\u200d\ufe0f\u200b"
TRICKY += "Σİﬁ酒店かが\u3099ｶﾞーกาก้कि한ᄒ\u1161👍🏽🇩🇪❤"
anything = st.characters(exclude_categories=())
words = st.sampled_from(["not ", "NÃO ", "na\u0303o ", "very ", "very", "good "])
texts = st.lists(st.sampled_from(TRICKY) | words | anything, max_size=30).map("".join)
without_markup = texts.map(lambda text: re.sub(r"[&<@/]|(?i:www|com?|org|net|edu|gov)", " ", text))


@seeded
@given(st.lists(without_markup, max_size=5))
@example(["a\ud83d", "\udc4db", "\0a\0", "a-", "-a", "a'", "1.", "酒", "店", "🇩", "🇪", "👍\u200d"])
def test_counts_and_spans_equal_the_plain_tokeniser(documents):
    documents = [*documents, "word"]
    vectorizer = PhraseVectorizer(min_df=1)
    fitted_counts = vectorizer.fit_transform(documents)
    counts, spans = vectorizer.transform_with_spans(documents)
    names = vectorizer.get_feature_names_out()
    assert (counts != fitted_counts).nnz == 0
    for row, text in enumerate(documents):
        terms = reference(text)
        assert sorted(analyze(text)) == [name for name, _, _ in terms]
        expected = [term for term in terms if term[0] in vectorizer.vocabulary_]
        own = slice(*spans.indptr[row : row + 2])
        found = zip(names[spans.column[own]], spans.start[own], spans.stop[own], strict=True)
        assert sorted(found) == expected
        assert (np.diff(spans.start[own]) >= 0).all()
        row_counts = dict(zip(names[counts[[row]].indices], counts[[row]].data, strict=True))
        assert row_counts == Counter(name for name, _, _ in expected)


FRAGMENTS = re.findall(r"\S+", "a www . com co / : // @ - & amp; #39; #0; #xD800; < > br = é 酒 1")


@seeded
@given(
    st.lists(st.lists(st.sampled_from([*FRAGMENTS, *" \n"]), max_size=12).map("".join), max_size=5)
)
def test_markup_never_reaches_into_another_text(documents):
    vectorizer = PhraseVectorizer(min_df=1).fit([*documents, "word"])
    counts, spans = vectorizer.transform_with_spans(documents)
    for row, (text, terms) in enumerate(zip(documents, vectorizer.inverse_transform(counts))):  # noqa: B905
        assert set(terms) == set(analyze(text)) & set(vectorizer.vocabulary_)
        assert (spans.stop[slice(*spans.indptr[row : row + 2])] <= len(text)).all()


def test_every_composed_character_agrees_with_its_decomposed_form():
    characters = map(chr, range(sys.maxunicode + 1))
    composed = [c for c in characters if not unicodedata.is_normalized("NFD", c)]
    text = "\n".join(f"{c} a{c}a 店{c}" for c in composed)
    assert analyze(unicodedata.normalize("NFD", text)) == analyze(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("wasn't WASN’T wasn`t wasn&#39;t wasn&amp;rsquo;t", ["wasn't"] * 5),
        ("'quoted' guests' l'hôtel", ["quoted", "guests", "hôtel"]),
        ("café cafe\u0301 CAFÉ caf&eacute; ca\xadfé", ["café"] * 5),
        ("कमरा साफ़ नहीं था।", ["कमरा", "साफ़", "नहीं", "था"]),
        ("الغُرفة، می\u200cخواهم", ["الغُرفة", "می\u200cخواهم"]),
        ("방이 깨끗해요", ["방이", "깨끗해요"]),
        ("ΟΔΟΣ οδος İYİ ﬁne Ｗｉｆｉ 𝐛𝐚𝐝", ["οδος", "οδος", "iyi", "fine", "wifi", "bad"]),
        ("4.5/5 at 10:30, $1,200. 3", ["4.5", "5", "at", "10:30", "1,200", "3"]),
        ("___ snake_case _stress_", ["snake_case", "stress"]),
        ("bad😡😡👍🏽👨‍👩‍👧🇩🇪🇫🇷❤️❤", ["bad", "😡", "😡", "👍🏽", "👨‍👩‍👧", "🇩🇪", "🇫🇷", "❤", "❤"]),
        ("see https://t.co/a?b=1&amp;c=2 or WWW.x.org/y, bit.ly/z", ["see", "or"]),
        ("https://ru.wikipedia.org/wiki/Москва да", ["да"]),
        ("ask jo.ann+x@mail.a-b.co.uk. @united 2@5", ["ask", "united", "2", "5"]),
        ("booking.com amazon.co.uk good.Company", ["booking", "amazon", "good", "company"]),
        ("a &amp; b &lt;3 &quot;c&quot; R&D; d &amp", ["a", "b", "3", "c", "r", "d", "d"]),
        ('x<br />y <a href="u">z</a> 1<2 p>q', ["x", "y", "z", "1", "2", "p", "q"]),
    ],
)
def test_words(text, words):
    assert [term for term in analyze(text) if " " not in term] == words


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("check-in", ["check", "check in", "in"]),
        ("so&nbsp; clean", ["so", "so clean", "clean"]),
        (
            "was not very clean at all",
            ["was", "was not", "not", "not clean", "at", "at all", "all"],
        ),
        ("not very. Clean", ["not", "not very", "clean"]),
        ("никогда не вернусь", ["никогда", "никогда не", "не", "не вернусь"]),
        ("no wifi", ["no", "no wifi", "wifi"]),
        ("a. b, c - d\ne<br>f http://x.y g", list("abcdefg")),
        ("不干净，服务。差", ["不干", "不干净", "干净", "服务", "差"]),
        ("没有wifi了http://a.cn很好", ["没有", "wifi", "了", "很好"]),
        ("ホテルのﾍﾞｯﾄﾞ", ["ホテル", "の", "ベッド"]),
        ("ดีมาก", ["ดีมา", "ดีมาก", "มาก"]),
    ],
)
def test_phrases(text, terms):
    assert analyze(text) == terms


def test_the_words_of_negation_are_distinct_and_spelt_as_features():
    listed = _NEGATORS + _DEGREES
    assert analyze("\n".join(listed)) == list(dict.fromkeys(listed))


@pytest.mark.parametrize(
    "unit", ["a", "é", "a.", "a@", "a'", "1\xad", "<a b=", "&amp;", "a.bc.", "a:"]
)
def test_a_megabyte_without_a_space(unit):
    text = unit * (2**20 // len(unit))
    counts, spans = PhraseVectorizer().fit([text, "word"]).transform_with_spans([text, "word"])
    assert counts.sum() == len(spans.stop)
    if unit.isalpha():
        assert spans.stop.tolist() == [len(text), 4]


def test_words_with_one_hash_get_their_own_numbers():
    """The words are entered with the key of another, so only their letters tell them apart."""
    word = "a" * 12
    lexicon = Lexicon(f"{word}\n")
    assert lexicon.find(to_lines(f"{word}\n")).tolist() == [0]
    for other in [word[:-1] + "b", word[:-1], word + "a"]:
        lexicon._letters = to_lines(f"{other}\n")
        assert lexicon.find(to_lines(f"{word}\n")).tolist() == [1]
