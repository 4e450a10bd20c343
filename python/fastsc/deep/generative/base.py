"""What the generative models share: drawing samples and, for variational ones, cleaning rows."""

from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from fastsc._arrays import Array, is_view_list, to_dense
from fastsc._runtime import Seed, draw_seed, execution
from fastsc.deep.hardware import to_numpy, torch_threads
from fastsc.deep.heads import HeadClustering
from fastsc.deep.inputs import InputScaling, ScalingKind
from fastsc.deep.loop import Run
from fastsc.pipeline.parameters import Count, Positive, check_value

_CLEANING_STEPS, _CLEANING_RATE, _CLEANING_STARTS = 60, 0.1, 500
_ROWS_IN_A_PASS = 1024


class Generative(HeadClustering):
    """A model that can draw new rows. `scaling` is "global" or "columns", which can be undone."""

    _picture_scaling: ClassVar[ScalingKind] = "global"

    def sample(self, n: int, cluster: int | None = None, *, random_state: Seed = None) -> Any:
        """Return `n` new rows in the form and units of X: of one cluster, or of all by size."""
        check_is_fitted(self)
        check_value("n", n, Count)
        if cluster not in (None, *range(self.n_clusters_)):
            raise ValueError(f"cluster must be None or from 0 to {self.n_clusters_ - 1}.")
        rng = np.random.default_rng(draw_seed(random_state))
        clusters = rng.choice(self.labels_, n) if cluster is None else np.full(n, cluster)
        generator = torch.Generator().manual_seed(draw_seed(rng))
        with execution(self.n_jobs, self.verbose), torch_threads(), torch.no_grad():
            outputs = torch.tensor(self.outputs_[clusters])
            rows = self._decode(to_numpy(self._draw(self._fitted_heads(), outputs, generator)))
        return self._in_given_form(self.autoencoder_.scaling.undo(rows, rows.astype(float)))

    def _draw(self, heads: Any, outputs: Tensor, generator: torch.Generator) -> Tensor:
        """Return, for each of these outputs, a random input to the decoder."""
        raise NotImplementedError

    def _prepare(self, X: Array, generator: torch.Generator) -> tuple[Any, InputScaling, Array]:
        network, scaling, rows = super()._prepare(X, generator)
        if scaling.kind not in ("global", "columns"):
            raise ValueError(
                f'{type(self).__name__} needs scaling="global" or "columns", for `pretrained` too: '
                f'a new sample has no light of its own to put back after "{scaling.kind}".'
            )
        return network, scaling, rows


class Variational(Generative):
    """A generative model with a Gaussian likelihood, whatever the units of X.

    Parameters
    ----------
    noise : float, default=1.0
        The likelihood's variance, as a multiple of the pretrained autoencoder's error. Raise it to
        lean on the prior, and so on the clusters, and lower it for truer reconstructions.
    """

    noise: Positive = 1.0

    def clean(self, X: Any) -> Any:
        """Return what the model takes each row to be without its damage, in the form of X.

        It searches for the code that best rebuilds the entries that are not NaN, and wild entries
        count for little. With several views, a whole view of a row may be NaN.
        """
        given = [np.asarray(to_dense(x), float) for x in (X if is_view_list(X) else [X])]
        absent = np.hstack([np.isnan(x).reshape(len(x), -1) for x in given])
        zeroed = [np.where(np.isnan(x), 0, x) for x in given]
        if hasattr(X, "columns"):
            zeroed = [X.fillna(0)]
        with execution(self.n_jobs, self.verbose), torch_threads(), torch.no_grad():
            rows = self._validate(zeroed if is_view_list(X) else zeroed[0], reset=False)
            scaling, network = self.autoencoder_.scaling, self._module()
            network.heads = self._fitted_heads().to(device := network.code_gain.device)
            gaps = torch.tensor(absent, device=device)
            known = torch.tensor(scaling.apply(rows), device=device).masked_fill(gaps, 0)
            blocks = zip(known.split(_ROWS_IN_A_PASS), gaps.split(_ROWS_IN_A_PASS), strict=True)
            rebuilt = torch.cat([network.decode(self._likeliest(network, *x)) for x in blocks])
            cleaned = scaling.undo(to_numpy(rebuilt), rows)
        return cleaned if getattr(X, "ndim", 0) == 2 else self._in_given_form(cleaned)

    def _likeliest(self, network: Any, known: Tensor, gaps: Tensor) -> Tensor:
        """Return the codes of scaled rows under Cauchy noise, from the fitted code that fits best.

        The encoder has seen only whole rows, and would take a gap for a faint value.
        """
        stride = -(-len(self.embedding_) // _CLEANING_STARTS)
        starts, seen = torch.tensor(self.embedding_[::stride]).to(known), (~gaps).to(known)
        mean, variance = starts.mean(dim=0), starts.var(dim=0, correction=0).clamp(min=1e-6)
        images = network.requires_grad_(False).decode(starts)
        codes = starts[(seen @ images.square().T - 2 * known @ images.T).argmin(dim=1)]
        optimizer = torch.optim.Adam([codes.requires_grad_()], _CLEANING_RATE)
        for _ in range(_CLEANING_STEPS):
            optimizer.zero_grad()
            with torch.enable_grad():
                misfit = (seen * (network.decode(codes) - known).square().log1p()).sum()
                (misfit + ((codes - mean).square() / variance).sum() / 2).backward()
            optimizer.step()
        return codes.detach()

    @torch.no_grad()
    def _measure_noise(self, run: Run) -> None:
        rows = run.X[run.some_rows(2048)]
        error = float((run.network.decode(run.network.embed(rows)) - rows).square().mean())
        run.state["variance"] = self.noise * max(error, 0.01)

    def _surprise(self, run: Run, latent: Tensor, rows: Tensor) -> Tensor:
        """Return each row's negative log-likelihood under `latent`, up to a constant."""
        return (run.network.decode(latent) - rows).square().sum(dim=1) / (2 * run.state["variance"])


def drawn(mean: Tensor, log_variance: Tensor, generator: torch.Generator) -> Tensor:
    """Return a draw from diagonal Gaussians, through which gradients pass."""
    return mean + torch.randn(mean.shape, generator=generator).to(mean) * (log_variance / 2).exp()
