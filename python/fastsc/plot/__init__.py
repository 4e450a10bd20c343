"""Pictures of a clustering, drawn with matplotlib.

Each function takes a fitted estimator or an application's `Result`, draws on `ax` or on a new
figure, and returns the axes. `report` gathers them in one HTML page.
"""

import lazy_loader

from fastsc._optional import require

require("matplotlib", "fastsc.plot")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
