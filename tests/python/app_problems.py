"""Made-up data for the applications, with known answers."""

import anndata
import numpy as np
from scipy import sparse

TOPICS = (
    ["orbit", "planet", "comet", "star", "moon", "galaxy", "nebula", "quasar"],
    ["flour", "butter", "sugar", "oven", "yeast", "dough", "salt", "cream"],
)


def stripes(n_bands=20, noise=0.1):
    """Return a cube of three stripes, and their map."""
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], 15)[None].repeat(30, axis=0)
    spectra = rng.uniform(1, 2, (3, n_bands))
    return spectra[classes] + rng.normal(0, noise, (30, 45, n_bands)), classes


def texts():
    rng = np.random.default_rng(0)
    topics = np.arange(60) % 2
    return [" ".join(rng.choice([*TOPICS[t], "report", "today"], 12)) for t in topics], topics


def counted_cells():
    """Return cells of three types, where type t raises the genes 20 t to 20 t + 19."""
    rng = np.random.default_rng(0)
    types = np.arange(150) % 3
    rates = np.where(types[:, None] == np.arange(60) // 20, 9, 1) * rng.uniform(0.5, 2, (150, 1))
    cells = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates), dtype=np.float32))
    cells.var_names = [f"g{j}" for j in range(60)]
    return cells, types
