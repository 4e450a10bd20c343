"""DSCNet, and the models that change its penalty on C."""

import math
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, ClassVar, Literal, Self

from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.deep import losses
from fastsc.deep.augment import Augmentation
from fastsc.deep.expressive.base import Step
from fastsc.deep.expressive.coefficients import (
    FactoredCoefficients,
    SparseCoefficients,
    TrainedCoefficients,
)
from fastsc.deep.loop import Run, Stage, Terms
from fastsc.deep.network import EncoderKind
from fastsc.pipeline.parameters import NonNegative, Positive, PositiveFraction, check_value

PresetName = Literal["orl", "yale_b", "coil20", "coil100"]
# Channels, kernels, steps, and then mass, subspace_dim and power.
_PRESETS: dict[str, tuple[Any, ...]] = {
    "orl": ((3, 3, 5), (3, 3, 3), 700, 0.2, 3, 1.0),
    "yale_b": ((10, 20, 30), (5, 3, 3), None, None, 10, 3.5),
    "coil20": ((15,), (3,), 30, 0.04, 12, 8.0),
    "coil100": ((50,), (5,), 120, 0.04, 12, 8.0),
}
_STEPS_OF_PATIENCE = 50
_FIRST_TEMPERATURE = 0.1
_CONTRASTED_ROWS = 256


class DSCNet(SparseCoefficients):
    """Deep subspace clustering: an autoencoder that decodes each code from the others.

    The paper trains C by gradient steps. Here the core solves for it, exactly, between steps on
    the network, which end early once 50 have gained under 1%, unless `patience` is None. The other
    parameters are those of `ExpressiveNetwork`.

    Parameters
    ----------
    n_clusters : int, default=8
    penalty : {"l2", "l1"}, default="l2"

    References
    ----------
    Ji, Zhang, Li, Salzmann and Reid, "Deep subspace clustering networks", NeurIPS 2017.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images = load_digits(n_class=3).images
    >>> DSCNet(3, pretrain_epochs=2, epochs=5, random_state=0).fit(images).affinity_matrix_.shape
    (537, 537)
    """

    penalty: Literal["l2", "l1"] = "l2"

    @classmethod
    def preset(cls, name: PresetName, n_clusters: int, **parameters: Any) -> Self:
        """Return a model with the paper's network, steps and post-processing for a data set.

        As in the paper, pixels keep their contrast, and the few steps are what regularises C. Its
        loss weights suit only the scale of its own pretrained codes, and are not used.
        """
        check_value("name", name, PresetName)
        channels, kernels, steps, mass, dimension, power = _PRESETS[name]
        given = {
            "hidden_sizes": channels,
            "kernel_sizes": kernels,
            "epochs": steps or 50 + 25 * n_clusters,
            "lam": "steps",
            "scaling": "global",
            "pretrain_epochs": 300,
            "expression_weight": 0.1,
            "postprocess": "subspace",
            "mass": mass,
            "subspace_dim": dimension,
            "power": power,
        }
        return cls(n_clusters, **given | parameters)

    @property
    def _l1_ratio(self) -> float:
        return float(self.penalty == "l1")

    def _fine_tuning(self, run: Run) -> Stage:
        return replace(super()._fine_tuning(run), patience=self.patience and _STEPS_OF_PATIENCE)


class EDSSC(SparseCoefficients):
    """DSCNet with an elastic net on C, and an l1 penalty on the codes.

    Rebuilt from a description of Wang et al. (2024), so the details are fastsc's.

    Parameters
    ----------
    n_clusters : int, default=8
    l1_ratio : float, default=0.5
    sparsity_weight : float, default=0.01
        Of the mean l1 norm of the codes, at unit length.
    """

    l1_ratio: PositiveFraction = 0.5
    sparsity_weight: NonNegative = 0.01

    @property
    def _l1_ratio(self) -> float:
        return self.l1_ratio

    def _terms(self, run: Run, step: Step) -> Terms:
        return {"sparsity": self.sparsity_weight * step.directions.abs().sum(dim=1).mean()}


class DLRSC(FactoredCoefficients):
    """DSCNet whose C is the square of a thin matrix, so that training is linear in the rows.

    The parameters are those of `FactoredCoefficients`.

    References
    ----------
    Kheirandishfard, Zohrizadeh and Kamangar, "Deep low-rank subspace clustering", CVPR
    Workshops 2020.
    """


class MESCNet(TrainedCoefficients):
    """Maximum-entropy subspace clustering: even weights on the rows of one's own subspace.

    The decoder reads the codes themselves, so only self-expression and entropy shape C. Its rows
    are held to the simplex, where the paper only clips them. The other parameters are those of
    `ExpressiveNetwork`.

    Parameters
    ----------
    n_clusters : int, default=8
    entropy_weight : float, default=0.1
        Raise it to spread each row's weight further.

    References
    ----------
    Peng, Jia, Liu, Hou and Zhang, "Maximum entropy subspace clustering network", IEEE TCSVT 2022.
    """

    entropy_weight: NonNegative = 0.1

    _decodes_mixture: ClassVar[bool] = False

    def _first_coefficients(self, run: Run, U: Array) -> list[Tensor]:
        codes = run.tensor(U)
        return [codes @ codes.T / _FIRST_TEMPERATURE]

    def _logits(self, run: Run) -> Tensor:
        return run.state["C"][0].clone().fill_diagonal_(-1e4)

    def _dense(self, run: Run, which: int = 0) -> Tensor:
        return self._logits(run).softmax(dim=1)

    def _terms(self, run: Run, step: Step) -> Terms:
        logs = self._logits(run).log_softmax(dim=1)
        shortfall = math.log(len(logs)) + (logs.exp() * logs).sum(dim=1).mean()
        return {"entropy": self.entropy_weight * shortfall}


class S3CE(MESCNet):
    """MESCNet without a decoder: the codes learn to match two augmentations of each row.

    Rebuilt from a description of Zhao et al. (2024), so the details are fastsc's.

    Parameters
    ----------
    n_clusters : int, default=8
    temperature : float, default=0.5
    """

    temperature: Positive = 0.5
    decoder: nn.Module | None = field(default=None, init=False)
    augmentation: Literal["auto"] | Augmentation | None = "auto"

    _image_encoder: ClassVar[EncoderKind] = "conv"
    _design: ClassVar[Mapping[str, Any]] = {"decodes": False}

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        first, second = self._twins(run, rows).chunk(2)
        return {"contrast": losses.contrast(first, second, self.temperature)}

    def _terms(self, run: Run, step: Step) -> Terms:
        contrast = self._pretraining_loss(run, run.some_rows(_CONTRASTED_ROWS))
        return super()._terms(run, step) | contrast
