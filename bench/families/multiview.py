from functools import partial

from view_data import load_views

from families import Family, Loader, Method


def views(name: str, cap: int | None = None) -> Loader:
    return partial(load_views, name, cap)


FAMILY = Family(
    "Several views",
    {
        "3Sources": views("3sources"),
        "BBC": views("bbc"),
        "UCI digits, 500 rows": views("uci_digits", 500),
    },
    [
        Method("MLRSSC", "Brbić and Kopriva 2018", "code", "n³"),
        Method("RLKMSC", "Zhang et al. 2019", "reconstructed", "n³"),
        Method("MVLRSC", "Khan et al. 2023", "reconstructed", "n³"),
        Method("TSVDMSC", "Xie et al. 2018", "known", "n² log n"),
        Method("HNLR", "Wang et al. 2022", "reconstructed", "n³"),
        Method("HMRMSC", "Cai et al. 2023", "code", "n³"),
        Method("MCNMF", "Khan et al. 2022", "reconstructed", "n²"),
        Method("DLRSE", "Xue et al. 2019", "reconstructed", "n²"),
        Method("LMVSC", "Kang et al. 2020", "code", "n"),
        Method("ESPMVSC", "Cheng et al. 2024", "reconstructed", "n"),
    ],
)
