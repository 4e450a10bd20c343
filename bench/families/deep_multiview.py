import view_data

from families import Family, Method

FAMILY = Family(
    "Deep: several views",
    {"UCI digits": lambda: view_data.load_views("uci_digits")},
    [
        Method("DMVSSC", "Tang et al. 2018", "reconstructed", "n²"),
        Method("EDMVAEDE", "Daneshfar et al. 2025", "reconstructed", "n² once, then n"),
        Method("AMVDSN", "Lu et al. 2021", "reconstructed", "n²"),
        Method("TALMSC", "Lin et al. 2025", "reconstructed", "n²"),
        Method("MvDSCN", "Zhu et al. 2024", "known", "n²"),
        Method("MultiVAE", "Xu et al. 2021", "known", "n"),
    ],
    seeds=3,
)
