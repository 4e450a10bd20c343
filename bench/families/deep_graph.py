from typing import Any

import view_data

from families import Family, Method


def cora() -> tuple[Any, Any, Any]:
    X, A, y = view_data.load_graph("cora")
    return X, y, A


FAMILY = Family(
    "Deep: graph networks",
    {"Cora, with its graph": cora},
    [
        Method("SGCMC", "Xia et al. 2022", "known", "n²"),
        Method("MSGA", "Wang et al. 2021", "reconstructed", "n²"),
        Method("DLRGCSC", "Han et al. 2022", "reconstructed", "n, then n² for links"),
        Method("SDCN", "Bo et al. 2020", "known", "n"),
        Method("AGCN", "Peng et al. 2021", "known", "n"),
    ],
    seeds=3,
)
