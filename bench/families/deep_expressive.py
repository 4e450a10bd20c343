import harness

from families import Family, Method

FAMILY = Family(
    "Deep: self-expressive networks",
    {
        "ORL": lambda: harness.images("orl_32x32"),
        "USPS, 500 images": lambda: harness.images("usps", 500),
    },
    [
        Method("DSCNet", "Ji et al. 2017", "known", "n²"),
        Method("ODSC", "Valanarasu and Patel 2021", "known", "n²"),
        Method("LRDSC", "Zeng et al. 2019", "reconstructed", "n²"),
        Method("DPSC", "Zhou et al. 2019", "reconstructed", "n²"),
        Method("EDSSC", "Wang et al. 2024", "reconstructed", "n²"),
        Method("MESCNet", "Peng et al. 2022", "known", "n²"),
        Method("S3CE", "Zhao et al. 2024", "reconstructed", "n²"),
        Method("DLRSC", "Kheirandishfard et al. 2020", "known", "n, then n² for links"),
        Method("DASC", "Zhou, Hou and Feng 2018", "known", "n²"),
        Method("PSSC", "Lv et al. 2021", "known", "n²"),
        Method("StructAE", "Peng et al. 2018", "known", "n² once, then n"),
        Method("ACCCN", "Li et al. 2021", "reconstructed", "n²"),
        Method("KSCN", "Zhang et al. 2018", "known", "n"),
        Method("SENet", "Zhang et al. 2021", "known", "n, then n² for links"),
        Method("MiniBatchDSC", "fastsc's own", "reconstructed", "n"),
    ],
    seeds=3,
)
