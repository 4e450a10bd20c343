from families import PICTURES, Family, Method

FAMILY = Family(
    "Low rank and sparse",
    PICTURES,
    [
        Method("LRSSC", "Wang, Xu and Leng 2013", "known", "n³"),
        Method("LRSR", "Wang et al. 2016", "reconstructed", "n³"),
        Method("SSCLRSP", "Sui et al. 2019", "reconstructed", "n³"),
        Method("LSS", "Zhu et al. 2019", "reconstructed", "n², after one n³ step"),
        Method("GMCLRSSC", "Brbić and Kopriva 2020", "code", "n³"),
        Method("S0L0LRSSC", "Brbić and Kopriva 2020", "code", "n³"),
    ],
)
