from families import Family, Method, rows

FAMILY = Family(
    "Graph convolution without a network",
    {
        "ORL": rows("orl_32x32"),
        "UMIST": rows("umist"),
        "USPS, 600 rows": rows("usps", 600),
    },
    [
        Method("EGCSC", "Cai et al. 2020", "code", "n²"),
        Method("EKGCSC", "Cai et al. 2020", "code", "n³"),
        Method("AGCSC", "Wei et al. 2023", "code", "n³"),
        Method("DLGAMC", "Liao et al. 2022", "reconstructed", "n²"),
    ],
)
