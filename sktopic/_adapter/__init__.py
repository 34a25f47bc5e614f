"""Finds the topic model, its vocabulary, its texts and its linear head in any fitted estimator."""

# ruff: noqa: F401
from sktopic._adapter._cooccurrence import compute_coherence
from sktopic._adapter._cv_results import (
    compute_standard_errors,
    get_fold_scores,
    get_numeric_parameter,
)
from sktopic._adapter._documents import Documents, are_proportions
from sktopic._adapter._head import (
    LinearHead,
    compute_zero_column_intercept,
    find_linear_head,
    get_predictor,
    predict,
    predict_probabilities,
)
from sktopic._adapter._keywords import Keywords, compute_strengths, find_keywords
from sktopic._adapter._model import TopicModelAdapter
from sktopic._adapter._names import check_names, generate_names, resolve_names
from sktopic._adapter._ranking import N_WORDS, RANK_BY, list_words, rank_words, select_largest
from sktopic._adapter._route import FACTORIZATIONS
from sktopic._adapter._terms import UNSPACED, are_overlapping, is_function_word, split_term
