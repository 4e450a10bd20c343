"""The base of the pretrained models that can place new rows."""

from typing import Any

import numpy as np
import torch
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fastsc._arrays import Array
from fastsc._runtime import execution
from fastsc.deep.hardware import to_numpy, torch_threads
from fastsc.deep.inputs import InputScaling
from fastsc.deep.network import Autoencoder, weights_of, with_weights
from fastsc.deep.pretrained import Pretrained


class AutoencoderClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Pretrained):
    """A `Pretrained` model whose `_assign` labels a row by its code alone."""

    def transform(self, X: Any) -> Array:
        """Return the code of each row or image."""
        with execution(self.n_jobs, self.verbose):
            return self._codes(self._validate(X, reset=False))

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row or image."""
        with execution(self.n_jobs, self.verbose):
            return self._assign(self._codes(self._validate(X, reset=False)))

    @available_if(lambda self: self._design.get("decodes", True))
    def reconstruct(self, X: Any) -> Any:
        """Return what the decoder makes of each row's code, in the shape and the units of X."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False)
            rebuilt = self.autoencoder_.scaling.undo(self._decode(self._codes(rows)), rows)
        return rebuilt if getattr(X, "ndim", 0) == 2 else self._in_given_form(rebuilt)

    def _assign(self, codes: Array) -> Array:
        """Label codes by the fitted attributes."""
        raise NotImplementedError

    def _keep(self, network: Autoencoder, scaling: InputScaling) -> None:
        super()._keep(network, scaling)
        self.head_weights_ = weights_of(network.heads)

    def _fitted_heads(self) -> Any:
        """Return the trained heads, on the processor."""
        with torch.device("meta"):
            heads = torch.nn.ModuleDict(self._heads(self.autoencoder_.architecture))
        return with_weights(heads, self.head_weights_)

    def _codes(self, X: Array) -> Array:
        fitted: Any = self.autoencoder_
        rows = fitted.scaling.apply(X)
        if hasattr(fitted, "encode"):  # It has been compressed.
            codes = fitted.encode(rows)
        else:
            with torch_threads():
                network = self._module()
                codes = to_numpy(network.embed(torch.from_numpy(rows).to(network.code_gain.device)))
        if not np.isfinite(codes).all():
            raise ValueError(
                "X has values so far beyond the fitted ones that their codes overflow."
            )
        return codes

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
