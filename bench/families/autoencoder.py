import harness

from families import Family, Method, rows

FAMILY = Family(
    "Deep: autoencoders and the hybrid",
    {
        "USPS, 2,000 images": lambda: harness.images("usps", 2000),
        "pendigits, 2,000 rows": rows("pendigits", 2000),
    },
    [
        Method("AEKMeans", "Xie et al. 2016", "known", "n"),
        Method("DEC", "Xie et al. 2016", "known", "n"),
        Method("IDEC", "Guo et al. 2017", "known", "n"),
        Method("BRB", "Miklautz et al. 2025", "known", "n"),
        Method("DeepECT", "Mautz et al. 2020", "known", "n"),
        Method("DipEncoder", "Leiber et al. 2022", "known", "n"),
        Method("DipDECK", "Leiber et al. 2021", "known", "n log n"),
        Method("SHADE", "Beer et al. 2024", "known", "n²"),
        Method("ENRC", "Miklautz et al. 2020", "known", "n"),
        Method("ACeDeC", "Miklautz et al. 2021", "known", "n"),
        Method("HybridSC", "fastsc's own", "reconstructed", "n log n"),
    ],
    seeds=3,
)
