from families import PICTURES, Family, Method

FAMILY = Family(
    "Low rank, least squares and block diagonal",
    PICTURES,
    [
        Method("LSR", "Lu et al. 2012", "code", "n²"),
        Method("LRR", "Liu et al. 2013", "code", "n²"),
    ],
)
