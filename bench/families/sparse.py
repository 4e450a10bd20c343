from families import PICTURES, Family, Method

FAMILY = Family(
    "Sparse",
    PICTURES,
    [
        Method("SSC", "Elhamifar and Vidal 2013", "code", "n²"),
        Method("EnSC", "You, Li, Robinson and Vidal 2016", "code", "n²"),
        Method("SSCOMP", "You, Robinson and Vidal 2016", "code", "n²"),
        Method("TSC", "Heckel and Bölcskei 2015", "known", "n²"),
        Method("L0SSC", "Yang et al. 2016", "known", "n²"),
        Method("RSSC", "Xu et al. 2015", "code", "n²"),
        Method("S3C", "Li, You and Vidal 2017", "code", "n²"),
        Method("SSCSLp", "Dong et al. 2019", "reconstructed", "n²"),
        Method("LCLpSSC", "Cheng et al. 2016", "reconstructed", "n²"),
        Method("L12L21SC", "Dong et al. 2022", "reconstructed", "n²"),
        Method("CASS", "Lu et al. 2013", "known", "n²", sets=list(PICTURES)[:1]),
    ],
)
