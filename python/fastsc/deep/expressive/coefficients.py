"""The other ways to hold C: sparse and solved, dense and trained, or trained as a thin factor."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array, Rows
from fastsc.auto.partitions import matching_names
from fastsc.blocks.coders import elastic_net_codes
from fastsc.blocks.products import gram
from fastsc.deep import losses
from fastsc.deep.expressive.base import ExpressiveNetwork, Step
from fastsc.deep.graph_layers import propagate, sparse_matrix, sparse_tensors
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.pipeline.parameters import Count, NonNegative

_GAMMA = 5.0  # Of `elastic_net_codes`. Codes are denoised already, so few atoms are enough.
_STEPS_BETWEEN_LABELS = 5


class SparseCoefficients(ExpressiveNetwork):
    """C is the core's elastic net, without a diagonal, wherever `_l1_ratio` is above 0.

    `lam` is then the l1 weight as a share of that at which a row's coefficients vanish.
    """

    @property
    def _l1_ratio(self) -> float:
        raise NotImplementedError

    def _renew(self, run: Run, U: Array) -> None:
        if not self._l1_ratio:
            super()._renew(run, U)
            return
        share = None if self.lam == "steps" else self.lam
        if share and share >= 1:
            raise ValueError(f"With an l1 penalty, lam must be below 1; got {share}.")
        gamma = 1 / share if share else _GAMMA
        C = elastic_net_codes(U, gamma, self._l1_ratio, tol=1e-3).coefficients
        run.state["C"] = list(sparse_tensors(C, run.X.device))

    def _mix(self, run: Run, U: Tensor) -> Tensor:
        return propagate(U, *run.state["C"])

    def _matrix(self, run: Run) -> Rows:
        if not self._l1_ratio:
            return super()._matrix(run)
        edges, values = run.state["C"]
        return sparse_matrix(edges, values, len(run.X))


class TrainedCoefficients(ExpressiveNetwork):
    """C is dense, has no diagonal, and is trained with the network, from the ridge solution.

    Its parameters are the list ``run.state["C"]``, and their steps are sized to their entries.
    """

    _square_arrays: ClassVar[int] = 10
    _step_share: ClassVar[float] = 0.05

    def _first_coefficients(self, run: Run, U: Array) -> list[Tensor]:
        factor, run.state["lam"] = self._ridge_factor(U)
        return [run.tensor(gram(factor)).fill_diagonal_(0)]

    def _dense(self, run: Run, which: int = 0) -> Tensor:
        return run.state["C"][which].clone().fill_diagonal_(0)

    def _start(self, run: Run) -> None:
        first = self._first_coefficients(run, self._present_codes(run))
        run.state["C"] = [nn.Parameter(each) for each in first]
        run.state["C rate"] = self._step_share * float(first[0].square().mean().sqrt())

    def _end_epoch(self, run: Run) -> None:
        pass

    def _parameters(self, run: Run) -> Iterable[Any]:
        network = {"params": list(super()._parameters(run))}
        if "C" not in run.state:
            return [network]
        return [network, {"params": run.state["C"], "lr": run.state["C rate"]}]

    def _mix(self, run: Run, U: Tensor) -> Tensor:
        return self._dense(run) @ U

    def _matrix(self, run: Run) -> Rows:
        return to_numpy(self._dense(run))

    def _ridge(self, run: Run, C: Tensor) -> Tensor:
        """Return the penalty that, with the self-expression term, ridge codes would minimise."""
        return self.expression_weight * run.state["lam"] * C.square().sum() / len(run.X)


class FactoredCoefficients(TrainedCoefficients):
    """C is ``B @ B.T`` for a thin, trained B, which starts at random.

    Parameters
    ----------
    rank : int or None, default=None
        The columns of B. None is ten for each cluster.
    """

    rank: Count | None = None

    _square_arrays: ClassVar[int] = 4
    _step_share: ClassVar[float] = 0.3

    def _first_coefficients(self, run: Run, U: Array) -> list[Tensor]:
        factor, run.state["lam"] = self._ridge_factor(U)
        rank = min(self.rank or 10 * self.n_clusters, len(U))
        # A random sketch of the ridge factor: noise outside its span would never wear off.
        return [run.tensor(factor) @ run.normal(factor.shape[1], rank) * rank**-0.5]

    def _mix(self, run: Run, U: Tensor) -> Tensor:
        (B,) = run.state["C"]
        return B @ (B.T @ U)

    def _matrix(self, run: Run) -> Rows:
        return gram(to_numpy(run.state["C"][0]))

    def _terms(self, run: Run, step: Step) -> Terms:
        (B,) = run.state["C"]
        return {"coefficients": self._ridge(run, B.T @ B)}


class SelfSupervised(TrainedCoefficients):
    """Clusters C every five steps. Those labels train a head, and weaken the links between them.

    Parameters
    ----------
    label_weight : float, default=0.1
    """

    label_weight: NonNegative = 0.1

    def _start(self, run: Run) -> None:
        super()._start(run)
        run.state["labels"] = run.tensor(self._present_labels(run), torch.int64)

    def _end_epoch(self, run: Run) -> None:
        if run.epoch % _STEPS_BETWEEN_LABELS == 0:
            last = to_numpy(run.state["labels"])
            new = self._present_labels(run)
            names = matching_names(new, last, self.n_clusters)
            run.state["labels"] = run.tensor(names[new], torch.int64)

    def _label_terms(self, run: Run, logits: Iterable[Tensor], C: Tensor) -> Terms:
        labels = run.state["labels"]
        errors = torch.stack([functional.cross_entropy(each, labels) for each in logits])
        return {"labels": self.label_weight * (errors.mean() + losses.crossing(C, labels))}
