"""Clustering with neural networks, on one training loop. It needs PyTorch."""

import lazy_loader

from fastsc._optional import require

require("torch", "fastsc.deep")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
