import harness

from families import Family, Method

FAMILY = Family(
    "Deep: generative",
    {"USPS, 2,000 images": lambda: harness.images("usps", 2000)},
    [
        Method("VaDE", "Jiang et al. 2017", "known", "n"),
        Method("TreeVAE", "Manduchi et al. 2023", "known", "n"),
        Method("ClusterGAN", "Mukherjee et al. 2019", "known", "n"),
        Method("HCMGAN", "de Mello et al. 2022", "known", "n"),
    ],
    seeds=3,
)
