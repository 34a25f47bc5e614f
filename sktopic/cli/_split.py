"""Which rows the model may learn from before it is tested."""

import hashlib
import string
from typing import NamedTuple

import numpy as np
import pandas as pd

_ONE_IN = 4
# Many people write "Great service!", but no two write a longer text alike by chance.
_LONGEST_COINCIDENCE = 50
# Such a text with this many copies is a stock answer, and each copy is evidence of its own.
_MIN_STOCK_ANSWER_COUNT = 10
_IGNORED = (string.punctuation + string.whitespace).encode()


class Split(NamedTuple):
    """Masks of the rows. Further copies of a held-out text are in neither."""

    training: np.ndarray
    held_out: np.ndarray


def identify(texts: pd.Series) -> np.ndarray:
    """Give the same number to texts that differ only in case, spacing and punctuation."""
    digests = bytearray()
    for text in texts:
        whole = " ".join(text.casefold().split()).encode()
        digests += hashlib.blake2b(whole.translate(None, _IGNORED) or whole, digest_size=8).digest()
    return np.frombuffer(digests, "<u8")


def separate_stock_answers(identities: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    """Give each copy of a short and frequent text an identity of its own."""
    rows = frame.assign(identity=identities).reset_index(drop=True)
    groups = rows.sort_values("target" if "target" in rows else "identity").groupby("identity")
    is_stock = (groups["text"].transform("size") >= _MIN_STOCK_ANSWER_COUNT).sort_index()
    is_stock &= rows["text"].map(len) <= _LONGEST_COINCIDENCE
    copy_indices = groups.cumcount().sort_index().to_numpy(np.uint64)
    return np.where(is_stock, pd.util.hash_array(identities + copy_indices), identities)


def mark_one_copy(identities: np.ndarray, target: pd.Series) -> np.ndarray:
    """Mark one row for each text, chosen by a hash and not by the order of the rows."""
    rows = pd.DataFrame({"identity": identities, "target": target.to_numpy()})
    order = pd.util.hash_pandas_object(rows, index=False).sort_values(kind="stable").index
    return ~rows["identity"][order].duplicated().sort_index().to_numpy()


def split_rows(identities: np.ndarray, target: pd.Series) -> Split:
    """Hold out every fourth distinct text of each rating or label."""
    rows = pd.DataFrame({"identity": identities, "target": target.to_numpy()})
    # One copy stands for a held-out text: counting them all would narrow the intervals for nothing.
    distinct = rows[mark_one_copy(identities, target)]
    chosen = distinct.sort_values(["target", "identity"]).iloc[_ONE_IN // 2 :: _ONE_IN]
    if target.dtype.kind != "f":
        # The model must meet every label, however rare.
        needed = rows.groupby("target")["identity"].min()
        chosen = chosen[~chosen["identity"].isin(needed)]
    is_training = ~rows["identity"].isin(chosen["identity"]).to_numpy()
    return Split(is_training, rows.index.isin(chosen.index))


def is_original(frame: pd.DataFrame, identities: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Mark one of each set of rows that are the same row again, as in overlapping exports."""
    rows = frame.drop(columns="id", errors="ignore").assign(text=identities).reset_index(drop=True)
    is_repeat = rows.iloc[np.argsort(~held_out, kind="stable")].duplicated().sort_index()
    return ~is_repeat.to_numpy() | (frame["text"].map(len).to_numpy() <= _LONGEST_COINCIDENCE)
