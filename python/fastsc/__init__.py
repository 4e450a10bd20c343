"""Fast subspace clustering of high-dimensional data."""

import lazy_loader

# __init__.pyi is the one table of public names. Each loads on first use, since importing
# scikit-learn takes most of a second.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
