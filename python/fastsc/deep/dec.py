"""DEC and IDEC: self-training on a sharpened soft assignment."""

from dataclasses import field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.deep import losses
from fastsc.deep.centers import CenterClustering, kmeans_centers, set_code_scale
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.pipeline.parameters import Count, Fraction, NonNegative

_CODE_SPREAD = 4.0
_SETTLED_EPOCHS = 3


class DEC(CenterClustering):
    """Deep embedded clustering: pull each code towards the centre that it is surest of.

    After pretraining, the encoder and the centres minimise KL(p || q). q is a Student-t soft
    assignment, and p is q squared and balanced, renewed each epoch. With an augmentation, q is that
    of the changed row and p that of the original. The decoder is left as it was pretrained. The
    other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    tol : float, default=1e-3
        Stop when less than this share of the labels changes in each of three epochs. 0 never stops.

    References
    ----------
    Xie, Girshick and Farhadi, "Unsupervised deep embedding for clustering analysis", ICML 2016.
    Guo, Zhu, Liu and Yin, "Deep embedded clustering with data augmentation", ACML 2018.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> DEC(3, pretrain_epochs=5, random_state=0).fit(X).predict_proba(X).shape
    (150, 3)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    tol: Fraction = 1e-3

    def predict_proba(self, X: Any) -> Array:
        """Return each row's soft assignment q to the clusters."""
        return self._soft(np.asarray(self.transform(X)))

    def _soft(self, codes: Array) -> Array:
        given = (
            torch.tensor(values, dtype=torch.float64) for values in (codes, self.cluster_centers_)
        )
        return to_numpy(losses.soft_assignment(*given))

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, _CODE_SPREAD)
        run.state["centers"] = nn.Parameter(kmeans_centers(run, codes, self.n_clusters))
        run.state["settled"] = 0
        self._renew_target(run)

    @torch.no_grad()
    def _renew_target(self, run: Run) -> None:
        q = losses.soft_assignment(run.network.embed(run.X), run.state["centers"])
        run.state.update(target=losses.sharpened(q), labels=q.argmax(dim=1))

    def _divergence(self, run: Run, rows: Tensor, codes: Tensor) -> Tensor:
        q = losses.soft_assignment(codes, run.state["centers"])
        return losses.divergence(run.state["target"][rows], q)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes = run.network.encode(self._augmented(run, run.X.index_select(0, rows)))
        return {"clustering": self._divergence(run, rows, codes)}

    def _end_epoch(self, run: Run) -> None:
        before = run.state["labels"]
        self._renew_target(run)
        changed = float((run.state["labels"] != before).float().mean())
        run.state["settled"] = run.state["settled"] + 1 if changed < self.tol else 0
        if run.state["settled"] >= _SETTLED_EPOCHS:
            run.stop()

    def _describe(self, run: Run, codes: Array) -> Array:
        labels = super()._describe(run, codes)
        self.confidence_ = self._soft(codes).max(axis=1)
        return labels


class IDEC(DEC):
    """Improved DEC: keep training the decoder, so that the codes still describe the rows.

    The loss is the reconstruction error plus `clustering_weight` times DEC's.

    Parameters
    ----------
    n_clusters : int, default=8
    clustering_weight : float, default=1.0
        Raise it for tighter clusters, and lower it for better reconstructions. The error is a share
        of the variance here, so 1 is about the paper's 0.1 on pixels from 0 to 1.
    tol : float, default=1e-3

    References
    ----------
    Guo, Gao, Liu and Yin, "Improved deep embedded clustering with local structure preservation",
    IJCAI 2017.
    """

    clustering_weight: NonNegative = 1.0

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        divergence = self._divergence(run, rows, codes)
        return {"reconstruction": error, "clustering": self.clustering_weight * divergence}
