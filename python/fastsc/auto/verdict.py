"""What the search hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.auto.candidates import Candidate
from fastsc.auto.mixture import Mixture
from fastsc.auto.partitions import indicators, links
from fastsc.auto.table import Table
from fastsc.auto.views import View

Clarity = Literal["clear", "unclear", "no clusters"]


class Count(NamedTuple):
    """A number of clusters, and the evidence for it."""

    k: int
    scores: dict[int, float]
    """For each number tried; higher is better."""
    measure: str
    clarity: Clarity


@dataclass(frozen=True)
class Verdict:
    """A clustering, the reason for it, and the candidates behind it."""

    labels: Array
    embedding: Array
    affinity: Rows
    reason: str
    voters: Sequence[Candidate] = ()
    """The candidates that had a say, best first."""
    n_candidates: int = 0
    decisive: bool = False
    mixture: Mixture | None = None
    mixture_view: View | None = None
    table: Table | None = None
    count: Count | None = None
    """The evidence for the number of clusters, if it was chosen."""

    def confidence(self) -> Array:
        """Return how surely each row belongs to its cluster, from 0 to 1.

        It is the mixture's posterior. Otherwise it is the mean of two shares: of the row's
        neighbours that are in its cluster, and of its cluster mates in each voter that are.
        """
        if self.mixture is not None:
            return self.mixture.memberships[:-1].max(axis=0)
        inside, whole = links(self.affinity, self.labels)
        near = np.divide(inside, whole, out=np.zeros(len(whole)), where=whole > 0).clip(0, 1)
        mates = []
        for voter in self.voters:
            shared = indicators(voter.labels).T @ indicators(self.labels)
            mates.append(shared[voter.labels, self.labels] / shared.sum(axis=1)[voter.labels])
        return (near + np.mean(mates, axis=0)) / 2 if mates else near
