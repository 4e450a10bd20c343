from families import Family, Method, rows

CURVED = {
    "ORL": rows("orl_32x32"),
    "UMIST": rows("umist"),
    "USPS, 600 rows": rows("usps", 600),
}

FAMILY = Family(
    "Kernel",
    CURVED,
    [
        Method("KSSC", "Patel and Vidal 2014", "known", "n³"),
        Method("KLRR", "Xiao et al. 2016", "known", "n³"),
        Method("RKLRR", "Xiao et al. 2016", "known", "n³"),
        Method("LRKSC", "Ji et al. 2017", "code", "n³"),
        Method("SchattenKSC", "Bai et al. 2022", "reconstructed", "n³"),
        Method("LAKRSC", "Xue et al. 2020", "reconstructed", "n³"),
    ],
)
