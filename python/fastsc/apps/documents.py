"""Documents, grouped by their words."""

from typing import Any

from fastsc.apps import stored
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.apps.scaling import are_counts, inverse_document_frequency, weighted_terms
from fastsc.pipeline.estimator import Estimator


def cluster_documents(
    documents: Any,
    n_clusters: int | None = None,
    *,
    model: Estimator | None = None,
    **parameters: Any,
) -> Result:
    """Group documents by topic. The result's `markers()` are each cluster's top terms.

    `documents` is a list of texts, a folder of text files, or a matrix of documents x terms. Counts
    are weighted by tf-idf; other weights are taken as they are.
    """
    data = as_dataset(documents, "documents")
    idf = inverse_document_frequency(data.X) if are_counts(data.X) else None
    weights = data.X if idf is None else weighted_terms(data.X, idf)
    steps = (
        [] if idf is None else ["Weighted by tf-idf the terms that two or more documents share."]
    )
    result = fit(data, estimator(model, n_clusters, parameters), weights, steps)
    result.values = weights
    stored.remember(result.model, data, idf=idf)
    return result
