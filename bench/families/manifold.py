from families import Family, Method
from families.kernel import CURVED

FAMILY = Family(
    "Manifold",
    CURVED,
    [
        Method("SMCE", "Elhamifar and Vidal 2011", "known", "n²"),
        Method("LapLRR", "Liu et al. 2014", "known", "n³"),
        Method("LLESSC", "Yang et al. 2018", "reconstructed", "n³"),
        Method("LLELRR", "Yang et al. 2018", "reconstructed", "n³"),
        Method("LRLER", "Deng et al. 2020", "reconstructed", "n³"),
        Method("CMR", "Xing et al. 2024", "reconstructed", "n³"),
        Method("SMR", "Hu et al. 2014", "code", "n³"),
    ],
)
