"""Loads a pretrained encoder, and embeds words with it."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

Array = np.ndarray


def load_encoder(encoder: Any) -> Any:
    """Return None or an object with ``encode``, for any value of the `encoder` parameter."""
    if not isinstance(encoder, str | os.PathLike):
        return encoder
    try:
        from model2vec import StaticModel
    except ImportError as error:
        raise ImportError(
            f"encoder={encoder!r} needs model2vec, from sktopic's 'embeddings' extra. Run "
            "`pip install model2vec`, or pass encoder=None."
        ) from error
    try:
        return StaticModel.from_pretrained(os.fspath(encoder), force_download=False)
    except (OSError, ValueError):
        # model2vec takes an interrupted download for a cached model.
        return StaticModel.from_pretrained(os.fspath(encoder), force_download=True)


def encode_texts(encoder: Any, texts: Sequence[str]) -> Array:
    """Return a float32 row for each text. A static model's rows are short for common words."""
    is_static = type(encoder).__module__.startswith("model2vec")
    options = {"normalize": False} if is_static else {}
    vectors = np.asarray(encoder.encode(list(texts), **options), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise ValueError(
            f"encoder.encode must return one finite vector for each of {len(texts):,} texts, but "
            f"returned an array of shape {vectors.shape}."
        )
    return vectors
