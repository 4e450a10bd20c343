from typing import Any

from fastsc import datasets
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from families import Family, Method


def wine() -> tuple[Any, Any]:
    X, y = load_wine(return_X_y=True)
    return scale(X), y


BOXES, FLATS, WINE = "planted boxes", "planted flats", "wine, standardised"
CLEAN = {"noise_share": 0, "random_state": 1}

FAMILY = Family(
    "Projected and correlation clustering",
    {
        BOXES: lambda: datasets.make_axis_parallel_clusters(2000, 15, 4, **CLEAN)[:2],
        FLATS: lambda: datasets.make_correlation_clusters(2000, 8, **CLEAN)[:2],
        WINE: wine,
    },
    [
        Method("CLIQUE", "Agrawal et al. 1998", "known", "n"),
        Method("SUBCLU", "Kailing et al. 2004", "known", "n log n to n²"),
        Method("PROCLUS", "Aggarwal et al. 1999", "known", "n"),
        Method("FourC", "Böhm et al. 2004", "known", "n; up to n² with `eps` given"),
        Method("ORCLUS", "Aggarwal and Yu 2000", "known", "n"),
        Method("SubKMeans", "Mautz et al. 2017", "known", "n"),
        Method("NrKMeans", "Mautz et al. 2018", "known", "n"),
    ],
)
