"""Group documents by topic, and list each topic's top terms.

    python examples/documents.py [FOLDER]

Without a folder of texts, it takes the help pages of three parts of SciPy.
"""

import sys

import fastsc
from scipy import linalg, ndimage, optimize

modules = (linalg, ndimage, optimize)
pages = [getattr(module, name).__doc__ or "" for module in modules for name in module.__all__]
documents, k = (sys.argv[1], None) if sys.argv[1:] else (list(filter(None, pages)), len(modules))
result = fastsc.apps.cluster_documents(documents, k, random_state=0)
print(result)
