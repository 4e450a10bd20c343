"""ACCCN: codes and a neighbour graph that shape each other until it has k components."""

from dataclasses import field

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from fastsc._arrays import Array, Csr
from fastsc.blocks.affinity import symmetrize
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.spectral import cut_graph, graph_spectrum
from fastsc.deep import losses
from fastsc.deep.centers import set_code_scale
from fastsc.deep.graph_layers import some_neighbors, sparse_matrix, sparse_tensors
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.pretrained import Pretrained, finite_codes
from fastsc.pipeline.parameters import Count, NonNegative

_FIRST_PULL = 0.01
_SMALLEST_SHARE = 0.1  # Of the mean cluster size. A smaller component is a stray, not a cluster.


class ACCCN(Pretrained):
    """Alternately pull neighbours' codes together and choose the neighbours again.

    Rows far apart in the graph's k leading eigenvectors are charged more and more for a link, until
    the graph falls into k components, which are the clusters. If it never does, it is cut
    spectrally. There is no `predict`. Rebuilt from a description of Li et al. (2021), so the
    details are fastsc's. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    n_neighbors : int, default=10
    graph_weight : float, default=1.0

    Attributes
    ----------
    affinity_matrix_ : sparse matrix of shape (n, n)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    n_neighbors: Count = 10
    graph_weight: NonNegative = 1.0

    def _start(self, run: Run) -> None:
        run.state["pull"] = _FIRST_PULL
        self._link(run, set_code_scale(run, 1.0))

    def _link(self, run: Run, points: Array) -> Csr:
        """Weigh each row's neighbours by how much nearer they are than the first one left out."""
        count = min(self.n_neighbors, len(points) // self.n_clusters - 1, len(points) - 2)
        found = nearest_neighbors(points, max(count, 0) + 1)
        margins = found.values[:, -1:] ** 2 - found.values**2
        margins[~margins.any(axis=1)] = 1
        S = found.graph(margins / margins.sum(axis=1, keepdims=True))
        S.eliminate_zeros()
        run.state["graph"] = list(sparse_tensors(S, run.X.device))
        return S

    def _graph(self, run: Run) -> Csr:
        edges, weights = run.state["graph"]
        return symmetrize(sparse_matrix(edges, weights, len(run.X)))

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        partners = some_neighbors(run.state["graph"], rows, run.uniform(len(rows)))
        codes, error = self._autoencode(run, torch.cat([rows, partners]))
        own, other = codes.chunk(2)
        gaps = losses.neighbor_gaps(own, other, codes.mean(dim=0))
        return {"reconstruction": error, "graph": self.graph_weight * gaps}

    def _end_epoch(self, run: Run) -> None:
        k, W, state = self.n_clusters, self._graph(run), run.state
        if connected_components(W)[0] <= k or "spectrum" not in state:
            vectors = graph_spectrum(W, k, random_state=run.draw_seed()).vectors
            state["spectrum"] = run.tensor(vectors * np.sqrt(len(vectors) / k))
        codes = finite_codes(run)
        codes = codes / (np.sqrt(codes.var(axis=0).sum()) or 1)
        S = self._link(run, np.c_[codes, state["pull"] ** 0.5 * to_numpy(state["spectrum"])])
        sizes = np.bincount(connected_components(S, directed=False)[1])
        if len(sizes) == k and sizes.min() >= _SMALLEST_SHARE * sizes.mean():
            run.stop()
        state["pull"] *= 2 if len(sizes) < k else 0.5

    def _describe(self, run: Run, codes: Array) -> Array:
        self.affinity_matrix_ = self._graph(run)
        cut = cut_graph(self.affinity_matrix_, self.n_clusters, random_state=run.draw_seed())
        cut.warn_if_unsound("raise n_neighbors")
        return cut.labels
