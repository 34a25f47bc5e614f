"""What other packages of sktopic use to read texts clause by clause. It is not a user API."""

from sktopic.text import _word_lists as word_lists
from sktopic.text._boilerplate import Templates, find_templates, remove_boilerplate
from sktopic.text._clause_counts import (
    ClauseCounts,
    build_vocabulary,
    count_clauses,
    hash_documents,
)
from sktopic.text._clauses import (
    ClauseSpans,
    TokenizedClauses,
    concatenate_clauses,
    split_clauses,
    tokenize_clauses,
)
from sktopic.text._dask import map_text_partitions, split_text_partitions
from sktopic.text._input import Block, batches
from sktopic.text._languages import LANGUAGES, detect_languages, is_english
from sktopic.text._term_statistics import TermStatistics, describe_terms
from sktopic.text._tokens import words_of
from sktopic.text._vocabulary import Vocabulary

__all__ = [
    "LANGUAGES",
    "Block",
    "ClauseCounts",
    "ClauseSpans",
    "Templates",
    "TermStatistics",
    "TokenizedClauses",
    "Vocabulary",
    "batches",
    "build_vocabulary",
    "concatenate_clauses",
    "count_clauses",
    "describe_terms",
    "detect_languages",
    "find_templates",
    "hash_documents",
    "is_english",
    "map_text_partitions",
    "remove_boilerplate",
    "split_clauses",
    "split_text_partitions",
    "tokenize_clauses",
    "word_lists",
    "words_of",
]
