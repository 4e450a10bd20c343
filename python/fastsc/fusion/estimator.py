"""What lets the default estimator take several views, a graph, and a few known labels."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from fastsc._arrays import Array, Csr, Rows, is_view_list
from fastsc._runtime import draw_seed, execution
from fastsc.auto.search import search
from fastsc.auto.verdict import Count, Verdict
from fastsc.blocks.affinity import symmetrize
from fastsc.blocks.laplacians import check_adjacency, neighbor_graph
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.rows import normalize_rows
from fastsc.blocks.spectral import cut_graph
from fastsc.fusion.encoding import Encoder
from fastsc.fusion.guidance import guide
from fastsc.fusion.joint import Fusion
from fastsc.fusion.network import fill_from_links, graph_rows, smooth, weigh_graph
from fastsc.large.sampling import sample_size
from fastsc.pipeline.parameters import check_parameters
from fastsc.pipeline.partial_labels import check_partial_labels
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.subspace import SubspaceEstimator
from fastsc.pipeline.views import check_views, check_widths, keep_every_row

# Components kept of a view of words: this many for each cluster, and at least the second number.
# A graph takes much of the noise out of the rows, so it can afford the third.
_RANK_PER_CLUSTER, _LEAST_RANK, _RANK_WITH_GRAPH = 3, 10, 100
_TOPIC_NEIGHBORS, _TOPIC_NEIGHBORS_WITH_GRAPH = 100, 60
_GUESSED_CLUSTERS = 10
# Beyond this many times the size of its sample, the default's route for many rows takes over.
_SAMPLES_SEARCHED = 2
_RANK_OF_MANY, _NEIGHBORS_OF_MANY = 50, 10


def _cut_topics(rows: Array, n_clusters: int, most_neighbors: int, seed: int) -> Verdict:
    """Cut a wide graph: two texts on one topic share few words, so many neighbours must speak."""
    count = min(max(3, len(rows) // (2 * n_clusters)), most_neighbors, len(rows) - 1)
    found = nearest_neighbors(normalize_rows(rows), count, metric="dot")
    W = symmetrize(found.graph(found.values.clip(0)))
    cut = cut_graph(W, n_clusters, tol=1e-3, random_state=seed)
    reason = f"cut the graph of each row's {count} nearest neighbours by angle"
    return Verdict(labels=cut.labels, embedding=cut.embedding, affinity=W, reason=reason)


class Fusing(SubspaceEstimator):
    """Turns views and a graph into one table for `SubspaceClustering`, and heeds known labels."""

    def fit(
        self, X: Any, y: Any = None, *, adjacency: Any = None, partial_labels: Any = None
    ) -> Self:
        """Cluster the rows of X. `y` is ignored.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame, or a list of them
            A list holds views of the same samples. A row that is all NaN is absent from its view.
            `view_weights_` then tells how much each view counted.
        adjacency : array or sparse matrix of shape (n, n), optional
            Non-negative links between the rows. `graph_weight_` tells how much they counted.
        partial_labels : array of shape (n,), optional
            Numbers or names, with -1, NaN or None for unknown. Known rows keep their class, and
            `cluster_names_` gives each cluster's class, or None.
        """
        X = X[0] if is_view_list(X) and len(X) == 1 else X
        if not is_view_list(X) and adjacency is None and partial_labels is None:
            return self._run_fit(X)
        check_parameters(self)
        self._forget_fit()
        try:
            with execution(self.n_jobs, self.verbose):
                self._fit_together(X, adjacency, partial_labels)
        except BaseException:
            self._forget_fit()
            raise
        return self

    def _adopt(self, prepared: Prepared, verdict: Verdict) -> None:
        raise NotImplementedError

    def _fit_together(self, X: Any, adjacency: Any, partial_labels: Any) -> None:
        views, present = self._check_views(X, reset=True)
        n, seed = len(present), draw_seed(self.random_state)
        graph = None if adjacency is None else check_adjacency(adjacency, n)
        if graph is None and len(lost := np.flatnonzero(~present.any(axis=1))):
            raise ValueError(
                f"{len(lost)} rows are NaN in every view, the first being row {lost[0]}."
            )
        known, classes = np.full(n, -1), np.empty(0, object)
        if partial_labels is not None:
            known, classes = check_partial_labels(partial_labels, n, self.n_clusters)

        def cluster(k: int | None) -> tuple[Prepared, Verdict]:
            if graph is None and len(views) == 1:
                prepared = self._prepare(views[0])
                return prepared, self._search(prepared, k, seed)
            return self._cluster_jointly(views, present, graph, k, seed)

        prepared, verdict = cluster(self.n_clusters)
        if self.n_clusters is None and verdict.labels.max() + 1 < len(classes):
            prepared, verdict = cluster(len(classes))
        if len(classes):
            self._adopt_guided(prepared, verdict, known, classes)
        else:
            self._adopt(prepared, verdict)

    def _cluster_jointly(
        self, views: list[Rows], present: Array, graph: Csr | None, k: int | None, seed: int
    ) -> tuple[Prepared, Verdict]:
        guess = min(k or _GUESSED_CLUSTERS, len(present))
        rank = max(_RANK_PER_CLUSTER * guess, _LEAST_RANK if graph is None else _RANK_WITH_GRAPH)
        self.fusion_, rows = Fusion.fit(views, present, rank, seed).join_fitted(
            views, present, rank
        )
        if len(views) > 1:
            self.view_weights_ = self.fusion_.weights
        if graph is not None:
            self.graph_weight_ = weigh_graph(graph, rows, guess, seed)
            if self.graph_weight_ == 1:
                verdict = self._cut(keep_every_row(graph_rows(graph, seed)), k, True, seed)
                return keep_every_row(rows), verdict
            rows = fill_from_links(graph, rows, present.sum(axis=1) > 0)
            rows = smooth(graph, rows, self.graph_weight_)
        prepared = self._prepare(rows)
        if not self.fusion_.has_words:
            return prepared, self._search(prepared, k, seed)
        return prepared, self._cut(prepared, k, graph is not None, seed)

    def _search(self, prepared: Prepared, k: int | None, seed: int) -> Verdict:
        k = k and self._feasible(prepared, k)
        if len(prepared.kept) <= _SAMPLES_SEARCHED * sample_size(k):
            return search(prepared.rows, k, seed)
        # The route for many rows builds no graph of them all, which known labels need to spread.
        rows = prepared.rows
        large = clone(self).set_params(n_clusters=k, random_state=seed).fit(rows)
        scores = Encoder.fit(rows, _RANK_OF_MANY, seed).scores(rows, _RANK_OF_MANY)
        W, count = neighbor_graph(scores, _NEIGHBORS_OF_MANY), None
        if large.cluster_count_scores_ is not None:
            evidence = large.cluster_count_scores_, "evidence", large.cluster_count_clarity_
            count = Count(large.n_clusters_, *evidence)
        return Verdict(large.labels_, scores, W, large.reason_, count=count)

    def _cut(self, prepared: Prepared, k: int | None, smoothed: bool, seed: int) -> Verdict:
        """Cut the rows as topics. The default's search finds their number, if none is given."""
        most = _TOPIC_NEIGHBORS_WITH_GRAPH if smoothed else _TOPIC_NEIGHBORS
        if k is not None:
            return _cut_topics(prepared.rows, self._feasible(prepared, k), most, seed)
        found = self._search(self._prepare(prepared.rows), None, seed)
        verdict = _cut_topics(prepared.rows, int(found.labels.max()) + 1, most, seed)
        return replace(verdict, count=found.count)

    def _feasible(self, prepared: Prepared, k: int) -> int:
        return self._feasible_clusters(prepared) if self.n_clusters else min(k, len(prepared.kept))

    def _adopt_guided(
        self, prepared: Prepared, verdict: Verdict, known: Array, classes: Array
    ) -> None:
        k = max(len(classes), int(verdict.labels.max()) + 1)
        # Classes that are numbers below k stay the numbers of their clusters.
        own = [int(c) for c in classes if c in range(k)]
        clusters = np.array(own) if len(own) == len(classes) else np.arange(len(classes))
        (rows,) = np.nonzero(known >= 0)
        distinct = np.full(len(prepared.kept), -1)
        distinct[prepared.source[rows]] = clusters[known[rows]]
        labels = guide(verdict.affinity, verdict.labels, distinct, k)
        reason = f"{verdict.reason}; then spread {len(rows)} known labels"
        self._adopt(prepared, replace(verdict, labels=labels, reason=reason, mixture=None))
        filled = np.unique(labels)
        if np.isin(clusters, filled).all():  # Equal rows may have been given different classes.
            self.labels_[rows] = np.searchsorted(filled, clusters)[known[rows]]
        names = dict(zip(clusters, classes, strict=True))
        self.cluster_names_ = [names.get(cluster) for cluster in filled]

    def _check_views(self, X: Any, *, reset: bool) -> tuple[list[Rows], Array]:
        views, present = check_views(X if is_view_list(X) else [X])
        if not is_view_list(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            self.n_features_in_ = sum(view.shape[1] for view in views)
        return views, present

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        if reset or not hasattr(self, "fusion_"):
            return super()._validate(X[0] if is_view_list(X) and len(X) == 1 else X, reset=reset)
        views, present = self._check_views(X, reset=False)
        check_widths([view.shape[1] for view in views], self.fusion_.widths)
        return self.fusion_.join(views, present)

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        if hasattr(self, "view_weights_"):
            lines.append(f"View weights: {', '.join(f'{w:.2f}' for w in self.view_weights_)}")
        if hasattr(self, "graph_weight_"):
            lines.append(f"Graph weight: {self.graph_weight_:g} (0 is the rows alone, 1 the graph)")
        if hasattr(self, "cluster_names_"):
            names = ("(new)" if name is None else str(name) for name in self.cluster_names_)
            lines.append(f"Classes: {', '.join(names)}")
        return lines
