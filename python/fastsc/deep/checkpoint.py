"""The file from which an interrupted fit goes on."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from fastsc._files import replacing

_REMEDY = "Give another checkpoint_dir, or resume=False to overwrite it."


@dataclass(frozen=True)
class Checkpoint:
    """One file, replaced whole after each epoch. `fit` describes the fit that it belongs to."""

    path: Path
    fit: dict[str, str]
    resume: bool

    def read(self, device: torch.device) -> dict[str, Any] | None:
        """Return what `write` was last given, or None if the fit is to start afresh."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not (self.resume and self.path.exists()):
            return None
        try:
            saved = torch.load(self.path, device, weights_only=True)
            theirs = dict(saved["fit"])
        except (EOFError, LookupError, OSError, RuntimeError, pickle.UnpicklingError) as error:
            raise ValueError(f"{self.path} is damaged, or is no checkpoint. {_REMEDY}") from error
        if changed := [name for name, value in self.fit.items() if theirs.get(name) != value]:
            raise ValueError(
                f"{self.path} is from a fit that differs in {', '.join(changed)}. {_REMEDY}"
            )
        return saved

    def write(self, snapshot: dict[str, Any]) -> None:
        """Replace the file."""
        with replacing(self.path) as draft:
            torch.save(snapshot | {"fit": self.fit}, draft)
