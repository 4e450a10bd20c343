"""The building blocks of every method, for composing your own. Samples are rows throughout."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
