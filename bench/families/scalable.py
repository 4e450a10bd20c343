from typing import Any

import fastsc
import harness
import numpy as np

from families import Family, Method, rows


def fashion_components() -> tuple[Any, Any]:
    X, y = harness.fashion()
    U, s, _ = fastsc.linalg.truncated_svd(fastsc.blocks.normalize_rows(X.astype(np.float32)), 150)
    return U * s, y


FAMILY = Family(
    "Scalable",
    {
        "Salinas-A": rows("salinas_a", None),
        "USPS": rows("usps", None),
        "Fashion-MNIST, 70,000 x 150": fashion_components,
    },
    [
        Method("SSSC", "Peng et al. 2013", "known", "n"),
        Method("LSC", "Cai and Chen 2014", "known", "n"),
        Method("S5C", "Matsushima and Brbic 2019", "code", "n"),
        Method("KFSC", "Fan 2021", "code", "n"),
        Method("SketchSSCTV", "Huang et al. 2020", "reconstructed", "n²", ["Salinas-A", "USPS"]),
    ],
)
