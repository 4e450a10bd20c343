"""Find cell types with their marker genes, and genes that are expressed together.

    python examples/cells.py [cells.h5ad]

Without a file, it simulates counts for five types of cell. Writes clustered.h5ad.
"""

import sys

import anndata
import fastsc
import numpy as np
from scipy import sparse


def simulate(n_cells: int = 600, n_genes: int = 500, n_types: int = 5) -> anndata.AnnData:
    """Return counts in which type t raises the 40 genes whose names start with Tt."""
    rng = np.random.default_rng(0)
    types, programmes = rng.integers(n_types, size=n_cells), np.arange(n_genes) // 40
    rates = rng.lognormal(-1, 0.7, n_genes) * rng.lognormal(0, 0.3, (n_cells, 1))
    rates *= np.where(types[:, None] == programmes, 6, 1) * rng.gamma(3, 1 / 3, rates.shape)
    cells = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates), dtype=np.float32))
    cells.var_names = [f"T{p}-{j}" if p < n_types else f"G{j}" for j, p in enumerate(programmes)]
    return cells


cells = anndata.read_h5ad(sys.argv[1]) if sys.argv[1:] else simulate()
result = fastsc.apps.cluster_cells(cells, random_state=0)
print(result)
print(result.markers(2))

fastsc.apps.cluster_genes(cells, result.n_clusters + 1, random_state=0)
print(cells.obs["fastsc"].value_counts(), cells.var["fastsc"].value_counts(), sep="\n")
cells.write_h5ad("clustered.h5ad")
