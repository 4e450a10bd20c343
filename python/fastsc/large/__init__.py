"""How `SubspaceClustering` takes many rows: in memory, on disk, on Dask, or as they arrive."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
