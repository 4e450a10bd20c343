"""Documents as counts of their terms."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from fastsc.io.dataset import Dataset


def count_terms(texts: Sequence[str]) -> Dataset:
    """Return how often each word occurs in each text, without the commonest English words."""
    counter = CountVectorizer(
        stop_words="english", token_pattern=r"(?u)\b[^\W\d_]\w+\b", dtype=np.float32
    )
    counts = sparse.csr_array(counter.fit_transform(texts))
    notes = ["Counted words, without numbers and the commonest English words."]
    terms = counter.get_feature_names_out()
    return Dataset(counts, "documents", feature_names=terms, sources=list(texts), notes=notes)
