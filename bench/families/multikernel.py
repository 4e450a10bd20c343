from families import Family, Method, rows
from families.multiview import views

FAMILY = Family(
    "Multiple kernels",
    {"ORL": rows("orl_32x32"), "UMIST": rows("umist"), "BBC, 4 views": views("bbc")},
    [
        Method("SSMKC", "Zhou et al. 2020", "reconstructed", "n³"),
        Method("NKSSMKC", "Zhou et al. 2020", "code", "n³"),
        Method("LLMKL", "Ren et al. 2020", "reconstructed", "n³"),
        Method("OKMSC", "Zhang et al. 2020", "reconstructed", "n³"),
    ],
)
