"""The training loop that every deep model runs on."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch
from torch import Tensor

from fastsc._runtime import track
from fastsc.deep.checkpoint import Checkpoint

Terms: TypeAlias = dict[str, Tensor]
"""A loss, as named scalars that the loop adds up."""
Hook: TypeAlias = Callable[["Run"], None]

HOOKS = ("on_start", "on_step", "on_epoch")
_LEAST_GAIN = 0.01  # A loss that falls by less than this share in `patience` epochs has settled.


@dataclass(frozen=True)
class Objective:
    """A loss on the rows of a batch, with the parameters that an Adam of its own moves for it."""

    loss: Callable[["Run", Tensor], Terms]
    parameters: Callable[["Run"], Iterable[Any]]
    """Tensors, or PyTorch's groups of them, which may have learning rates of their own."""
    learning_rate: float
    adam_options: Mapping[str, Any] = field(default_factory=dict)
    steps: int = 1
    """Steps on each batch, before the next objective has its turn."""
    decays: bool = False
    """Whether the learning rates fall along half a cosine over the stage's epochs."""


@dataclass(frozen=True)
class Stage:
    """Epochs on some objectives. `on_start` runs before the optimisers are made."""

    name: str
    epochs: int
    objectives: Sequence[Objective]
    batch_size: int | None = None
    """None is the full batch, with the rows in their order."""
    patience: int | None = None
    """Stop once the loss has not fallen for this many epochs."""
    on_start: Hook | None = None
    on_step: Hook | None = None
    on_epoch: Hook | None = None


@dataclass(eq=False)
class Run:
    """A fit in progress: what losses, hooks and callbacks work on.

    Attributes
    ----------
    network : torch.nn.Module
    X : Tensor
        The scaled rows, on the device.
    generator : torch.Generator
        The source of all randomness. It is on the CPU, so a seed draws alike on every device.
    state : dict
        What the method learns beside the network: tensors, parameters, numbers and lists of them.
        Checkpoints hold it, so hooks keep nothing elsewhere.
    fixed : dict
        What is derived from the input before training. Checkpoints leave it out.
    stage : Stage
    epoch : int
        The epochs done in this stage.
    history : dict
        ``history[stage][term]`` lists that term's mean in each epoch.
    """

    network: Any
    X: Tensor
    generator: torch.Generator
    callbacks: Sequence[Any] = ()
    state: dict[str, Any] = field(default_factory=dict)
    fixed: dict[str, Any] = field(default_factory=dict)
    history: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    optimizers: list[torch.optim.Adam] = field(default_factory=list)
    stage: Stage = field(init=False)
    epoch: int = 0
    stopped: bool = False

    def stop(self) -> None:
        """End the stage after this epoch."""
        self.stopped = True

    def repeat(self) -> None:
        """Count the stage's epochs from zero again."""
        self.epoch = 0

    def draw_seed(self) -> int:
        """Return a seed for the core."""
        return int(torch.randint(2**31 - 1, (), generator=self.generator))

    def normal(self, *shape: int) -> Tensor:
        """Return standard Gaussian numbers on the device."""
        return torch.randn(shape, generator=self.generator).to(self.X.device)

    def uniform(self, *shape: int) -> Tensor:
        """Return numbers from 0 to 1 on the device."""
        return torch.rand(shape, generator=self.generator).to(self.X.device)

    def integers(self, end: int, *shape: int) -> Tensor:
        """Return whole numbers below `end` on the device."""
        return torch.randint(end, shape, generator=self.generator).to(self.X.device)

    def some_rows(self, count: int) -> Tensor:
        """Return the numbers of `count` different rows, or of all if there are no more."""
        return torch.randperm(len(self.X), generator=self.generator)[:count].to(self.X.device)

    def tensor(self, values: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return a copy of an array on the device."""
        return torch.tensor(values, dtype=dtype, device=self.X.device)

    def renew_optimizers(self) -> None:
        """Take up the objectives' present parameters. New ones start with no Adam moments."""
        moments = [optimizer.state for optimizer in self.optimizers]
        self.optimizers = [
            torch.optim.Adam(
                each.parameters(self), each.learning_rate, fused=True, **each.adam_options
            )
            for each in self.stage.objectives
        ]
        for optimizer, known in zip(self.optimizers, moments, strict=False):
            parameters = (p for group in optimizer.param_groups for p in group["params"])
            optimizer.state.update({p: known[p] for p in parameters if p in known})

    def train(self, stages: Sequence[Stage], checkpoint: Checkpoint | None = None) -> None:
        """Run the stages in turn, from where the checkpoint left off."""
        saved = checkpoint.read(self.X.device) if checkpoint else None
        first = saved["stage"] if saved else 0
        self.network.train()
        for number, self.stage in enumerate(stages[first:], first):
            self.optimizers = []
            if saved and number == first:
                self._restore(saved)
            else:
                self.epoch, self.stopped = 0, False
                self._call("on_start")
                self.renew_optimizers()
            for _ in track(self._epochs(), self.stage.name, self.stage.epochs - self.epoch):
                self._train_epoch()
                self.epoch += 1
                self._call("on_epoch")
                if checkpoint:
                    checkpoint.write(self._snapshot() | {"stage": number})

    def _epochs(self) -> Iterator[None]:
        while self.epoch < self.stage.epochs and not self.stopped:
            yield

    def _call(self, name: str) -> None:
        for owner in (self.stage, *self.callbacks):
            if hook := getattr(owner, name, None):
                hook(self)

    def _batches(self) -> Sequence[Tensor]:
        n, size = len(self.X), self.stage.batch_size
        if size is None:
            return [torch.arange(n, device=self.X.device)]
        # Nearly equal sizes: a small last batch would take a noisy step just before the hooks.
        return self.some_rows(n).tensor_split(-(-n // size))

    def _decay(self) -> None:
        share = (1 + math.cos(math.pi * self.epoch / self.stage.epochs)) / 2
        for objective, optimizer in zip(self.stage.objectives, self.optimizers, strict=True):
            for group in optimizer.param_groups if objective.decays else ():
                group["lr"] = share * group.setdefault("initial_lr", group["lr"])

    def _train_epoch(self) -> None:
        names: list[str] = []
        values: list[Tensor] = []
        self._decay()
        for rows in self._batches():
            for objective, optimizer in zip(self.stage.objectives, self.optimizers, strict=True):
                for _ in range(objective.steps):
                    terms = objective.loss(self, rows)
                    stacked = torch.stack(list(terms.values()))
                    optimizer.zero_grad()
                    torch.autograd.backward(stacked.sum())
                    optimizer.step()
                    names += terms
                    values.append(stacked.detach())
            self._call("on_step")
        self._record(names, torch.cat(values).cpu())  # The one wait for the device in an epoch.

    def _record(self, names: list[str], values: Tensor) -> None:
        if len(broken := (~values.isfinite()).nonzero()):
            first = int(broken[0])  # The steps after it spoil the other terms too.
            raise FloatingPointError(
                f"The {names[first]} loss became {values[first]} in epoch {self.epoch + 1} of "
                f"{self.stage.name}. Lower the learning rate."
            )
        curves = self.history.setdefault(self.stage.name, {})
        for name in dict.fromkeys(names):
            own = values[torch.tensor([each == name for each in names])]
            curves.setdefault(name, []).append(float(own.mean()))
        if (patience := self.stage.patience) and self.epoch >= patience:
            totals = [sum(terms) for terms in zip(*curves.values(), strict=False)]
            earlier = min(totals[:-patience])
            if earlier - min(totals[-patience:]) < _LEAST_GAIN * abs(earlier):
                self.stop()

    def _snapshot(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "stopped": self.stopped,
            "history": self.history,
            "state": self.state,
            "weights": self.network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "generator": self.generator.get_state(),
            "global_generator": torch.get_rng_state(),  # A user's dropout layer draws from it.
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self.epoch, self.stopped = saved["epoch"], saved["stopped"]
        self.history, self.state = saved["history"], saved["state"]
        self.network.load_state_dict(saved["weights"])
        self.renew_optimizers()
        for optimizer, state in zip(self.optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.generator.set_state(saved["generator"].cpu())
        torch.set_rng_state(saved["global_generator"].cpu())
