"""The typed statistics from which the report is formatted. They are not part of the public API."""

# ruff: noqa: F401
from sktopic.inspection._columns import Categories, read_column
from sktopic.inspection._extras import import_extra
from sktopic.inspection._mentions import read_mentions
from sktopic.inspection._periods import PERIODS, Periods
from sktopic.inspection._quotes import Quote
from sktopic.inspection.summary._corpus import MAX_CLASS_TABLE_COUNT, CorpusSummary, TopicSummary
from sktopic.inspection.summary._evaluation import (
    LabelEvaluation,
    RatingEvaluation,
    evaluate_labels,
    evaluate_ratings,
)
from sktopic.inspection.summary._groups import MAX_GROUP_COUNT, GroupSummary, summarize_groups
from sktopic.inspection.summary._trends import find_rating_shift, summarize_trends
