"""The one call that needs no tuning."""

from dataclasses import field, replace

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc._runtime import draw_seed
from fastsc.auto.merging import Verdict, stability
from fastsc.auto.partitions import links
from fastsc.auto.placement import model_clusters
from fastsc.auto.search import search
from fastsc.fusion.estimator import Fusing
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.prepare import Prepared


class SubspaceClustering(Fusing):
    """Cluster any rows, with nothing to tune.

    Parameters
    ----------
    n_clusters : int or None, default=None
        None chooses the number from the data.
    """

    n_clusters: Count | None = field(default=None, kw_only=False)  # type: ignore[assignment]

    def _is_affine(self) -> bool:
        return True

    def _fit(self, X: Rows) -> None:
        prepared = self._prepare(X)
        k = None if self.n_clusters is None else self._feasible_clusters(prepared)
        self._adopt(prepared, search(prepared.rows, k, draw_seed(self.random_state)))

    def _adopt(self, prepared: Prepared, verdict: Verdict) -> None:
        """Set every fitted attribute from a verdict on the prepared rows."""
        verdict = replace(verdict, labels=np.unique(verdict.labels, return_inverse=True)[1])
        self._describe(prepared, verdict.labels, model_clusters(prepared.rows, verdict))
        inside, whole = links(verdict.affinity, verdict.labels)
        self.confidence_: Array = prepared.spread(inside / whole.clip(1e-30))
        self.embedding_ = prepared.spread(verdict.embedding)
        self.affinity_matrix_ = prepared.spread_affinity(verdict.affinity)
        self.cluster_count_scores_ = verdict.count_scores
        self.stability_ = stability(verdict.voters)
        self.decisive_ = verdict.decisive or verdict.mixture is not None
        self.reason_ = verdict.reason

    def _summary_lines(self) -> list[str]:
        return [*super()._summary_lines(), f"Method: {self.reason_}"]
