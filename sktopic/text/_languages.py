"""Short word lists for common languages, and which of these languages a corpus uses.

Aspects work without a list for their language, but a list sharpens them, above all without an
encoder. Words that are subjects in English, such as Dutch "door", are omitted.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from sktopic.text import _word_lists
from sktopic.text._tokens import words_of
from sktopic.text._word_lists import parse_words

# A language is in use if this many of its general words each make up MIN_WORD_SHARE of the tokens,
# or together MIN_TOTAL_SHARE, not counting those that a more frequent language has too.
MIN_FREQUENT_WORD_COUNT, MIN_WORD_SHARE, MIN_TOTAL_SHARE = 5, 0.0005, 0.2
# About half of an English text's words are listed. A text of enough words with fewer is foreign.
_MIN_DETECTION_WORDS, _MIN_LISTED_SHARE, _MAX_FOREIGN_SHARE = 12, 0.1, 0.1
_DETECTION_LENGTH = 1000


class Language(NamedTuple):
    """Words without a subject or a sentiment, verdicts, and the forms of "this"."""

    general: tuple[str, ...]
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    demonstratives: tuple[str, ...]


def _parse_language(general: str, positive: str, negative: str, demonstratives: str) -> Language:
    texts = f"{general} {demonstratives}", positive, negative, demonstratives
    return Language(*map(parse_words, texts))


LANGUAGES = {
    "en": Language(
        _word_lists.FUNCTION_WORDS + _word_lists.GENERAL_WORDS,
        _word_lists.POSITIVE_VERDICTS,
        _word_lists.NEGATIVE_VERDICTS,
        ("this",),
    ),
    "de": _parse_language(
        """der die das den dem des ein eine einen einem einer und oder aber ich wir sie er es mir
        mich uns mein meine unser ist sind war waren hat habe haben hatte wird wurde kann nicht kein
        keine nie sehr auch noch nur schon wieder immer mehr alles nichts zu zum zur im in mit von
        für auf an am bei nach aus als wie wenn dass da so sich einmal leider stern sterne""",
        "gut gute super toll perfekt hervorragend empfehlen empfehlenswert zufrieden danke prima",
        "schlecht schlechte schrecklich furchtbar katastrophe enttäuscht enttäuschend frechheit",
        "dieser diese dieses diesem diesen",
    ),
    "nl": _parse_language(
        """de het een en of maar ik we wij ze je u mij mijn ons is zijn was waren heb heeft hebben
        had wordt werd kan niet geen nooit heel erg zeer ook nog al weer meer alles niets te in met
        van voor op aan bij na naar uit om als dan dat die er zo wel helaas ster sterren""",
        "goed goede prima geweldig uitstekend perfect aanrader tevreden bedankt fijn",
        "slecht slechte vreselijk waardeloos teleurgesteld teleurstellend belachelijk",
        "dit deze",
    ),
    "fr": _parse_language(
        """le la les un une des du de et ou mais je nous vous il elle ils on me mon ma mes notre est
        sont était étaient suis ai a avons ont avait été fait ne pas plus jamais très trop aussi
        tout tous rien à au aux en dans avec pour par sur sans que qui si se y ça même vraiment
        encore étoile étoiles""",
        "bon bonne bien super parfait excellent excellente génial recommande satisfait merci",
        "mauvais mauvaise nul nulle horrible déçu déçue décevant honteux lamentable fuir éviter",
        "ce cet cette",
    ),
    "es": _parse_language(
        """el la los las un una y o pero yo me mi mis nos nuestro es son era fue está estaba he ha
        han hay había tiene no ni nunca muy más también todo nada a al de del en con por para sin
        que como cuando si se lo le su ya solo vez volver volveré estrella estrellas""",
        "bueno buena buen bien excelente perfecto genial recomiendo recomendable encantó gracias",
        "malo mala mal pésimo pésima horrible fatal peor decepción decepcionante vergüenza",
        "este esta",
    ),
    "it": _parse_language(
        """il lo la i gli le un una e o ma io mi mio mia ci noi è sono era erano ho ha abbiamo hanno
        stato stata non mai molto più anche tutto niente a al alla di del della da in nel con per su
        senza che come quando se si solo davvero stella stelle""",
        "buono buona bene ottimo ottima perfetto eccellente fantastico consiglio consigliato",
        "male cattivo pessimo pessima orribile deluso delusa delusione sconsiglio vergogna",
        "questo questa",
    ),
    "pt": _parse_language(
        """o a os as um uma e ou mas eu me meu minha nós é são era foi está estava tem tinha não nem
        nunca muito mais também tudo nada ao de do da dos das em no na com por para pra sem que como
        quando se já só vez estrela estrelas""",
        "bom boa bem ótimo ótima excelente perfeito maravilhoso recomendo adorei gostei obrigado",
        "ruim mau péssimo péssima horrível pior decepção decepcionante vergonha",
        "este esta esse essa",
    ),
    "id": _parse_language(
        """yang yg dan atau tapi tetapi saya aku kami kita anda ada adalah tidak tdk gak ga nggak
        bukan belum sudah udah akan bisa sangat banget sekali agak cukup kurang terlalu juga lagi
        saja aja hanya cuma semua di ke dari dengan untuk pada karena kalau jadi itu nya lebih masih
        harus saat pas sih pernah bintang""",
        "bagus baik mantap puas memuaskan suka terbaik keren oke lumayan terima kasih",
        "buruk jelek kecewa mengecewakan parah payah kapok terburuk",
        "ini",
    ),
    "vi": _parse_language(
        """và hoặc nhưng mà thì là của cho với ở trong từ đến để vì nên nếu khi tôi mình em anh bạn
        mọi người có không ko k chưa được đc dc bị đã đang sẽ vẫn còn cũng rất quá lắm hơi khá hơn
        nhất chỉ lại rồi mới các những một cái đó gì nào sao như vậy thế ra vào đi về thấy nói chung
        biết phải ạ nha luôn nữa thật ngày tháng tuần lần mua dùng xài sài""",
        "tốt tuyệt vời ổn ok thích ưng ngon hài lòng",
        "tệ chán kém dở thất vọng tồi bực",
        "này",
    ),
    "ru": _parse_language(
        """и или но а я мы вы он она они мне меня нас нам мой наш был была было были есть не нет ни
        никогда очень тоже ещё еще уже только всё все ничего больше в на с к по из за от для у о что
        как когда если так это же бы вообще просто раз звезда звезды""",
        "хорошо хороший хорошая отлично отличный отличная супер рекомендую понравилось спасибо",
        "плохо плохой плохая ужасно ужасный ужас отвратительно кошмар разочарование",
        "этот эта этом этого эту",
    ),
    # Pairs of characters, as the tokenizer reads them.
    "zh": _parse_language(
        """我们 他们 自己 一个 没有 不是 就是 还是 也是 但是 不过 而且 因为 所以 如果 虽然 可以 不能
        不会 非常 比较 特别 真的 真是 实在 有点 一点 什么 怎么 这样 这么 已经 还有 只有 时候 感觉
        觉得 知道 总体 总的 来说 下次 以后 再也 一次 一般 一下 的是 也不 都不 的时""",
        "不错 很好 满意 推荐 喜欢 挺好 值得 很棒",
        "很差 太差 最差 失望 糟糕 垃圾 不好 差劲 郁闷",
        "这个 这家 这款 这本",
    ),
}


def detect_languages(token_shares: Mapping[str, float]) -> dict[str, float]:
    """Return the listed languages in use, each with its general words' share of the tokens.

    `token_shares` maps each word of a corpus to its share of the tokens. A word that several
    languages have counts for the most frequent of them.
    """
    shares = {
        code: {word: token_shares[word] for word in language.general if word in token_shares}
        for code, language in LANGUAGES.items()
    }
    detected: dict[str, float] = {}
    claimed: set[str] = set()
    for code in sorted(shares, key=lambda code: -sum(shares[code].values())):
        unclaimed = [share for word, share in shares[code].items() if word not in claimed]
        frequent_count = sum(share >= MIN_WORD_SHARE for share in unclaimed)
        if frequent_count >= MIN_FREQUENT_WORD_COUNT or sum(unclaimed) >= MIN_TOTAL_SHARE:
            detected[code] = sum(unclaimed)
            claimed |= shares[code].keys()
    return detected


def is_english(texts: list[str]) -> bool:
    """Return whether nearly all of the words of `texts` are in English texts."""
    listed = {*LANGUAGES["en"].general, *LANGUAGES["en"].positive, *LANGUAGES["en"].negative}
    listed |= {*_word_lists.SUBJECT_EXAMPLES, *_word_lists.NEGATIVE_QUALITIES}
    documents = [words_of(text[:_DETECTION_LENGTH])[0] for text in texts]
    counts = Counter(word for words in documents for word in words)
    total = max(counts.total(), 1)
    shares = detect_languages({word: count / total for word, count in counts.items()})
    english_share = shares.pop("en", 0.0)
    foreign_count = sum(
        len(words)
        for words in documents
        if len(words) >= _MIN_DETECTION_WORDS
        and sum(word in listed for word in words) < _MIN_LISTED_SHARE * len(words)
    )
    return (
        sum(counts[word] for word in listed) >= _MIN_LISTED_SHARE * total
        and foreign_count <= _MAX_FOREIGN_SHARE * total
        and sum(shares.values()) <= _MAX_FOREIGN_SHARE * english_share
    )
