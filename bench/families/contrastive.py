import harness

from families import Family, Method

FAMILY = Family(
    "Deep: contrastive",
    {"USPS, 2,000 images": lambda: harness.images("usps", 2000)},
    [
        Method("CC", "Li et al. 2021", "known", "n"),
        Method("SCAN", "Van Gansbeke et al. 2020", "known", "n² once, and n"),
        Method("NNM", "Dang et al. 2021", "known", "n²"),
        Method("CoHiClust", "Znaleźniak et al. 2023", "known", "n² once, and n"),
        Method("DiscDC", "Cai et al. 2026", "reconstructed", "n"),
    ],
    seeds=3,
)
