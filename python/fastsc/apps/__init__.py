"""From a kind of data to an answer: thin functions over the estimators.

Each takes the data (also as a path, or as `fastsc.io.load` returns it) and `n_clusters`, where None
chooses it. Further keywords, such as `random_state`, go to the estimator, and `model=` puts another
estimator in its place. Each returns a `Result`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
