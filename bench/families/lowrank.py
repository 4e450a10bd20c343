from families import PICTURES, Family, Method

FAMILY = Family(
    "Low rank, least squares and block diagonal",
    PICTURES,
    [
        Method("LSR", "Lu et al. 2012", "code", "n²"),
        Method("BDR", "Lu et al. 2019", "code", "n²"),
        Method("LRR", "Liu et al. 2013", "code", "n, then n² for links"),
        Method("LRSC", "Vidal and Favaro 2014", "code", "n, then n² for links"),
        Method("LatLRR", "Liu and Yan 2011", "known", "n, then n² for links"),
        Method("IRFLLRR", "Liu et al. 2023", "code", "n, then n² for links"),
        Method("SCLA", "Peng et al. 2015", "known", "n, then n² for links"),
        Method("SchattenLRR", "Zhang et al. 2016", "known", "n, then n² for links"),
        Method("SLog", "Shen et al. 2022", "reconstructed", "n, then n² for links"),
        Method("WSLog", "Shen et al. 2022", "reconstructed", "n, then n² for links"),
        Method("MTFLRR", "Liu, Jiao and Shang 2013", "reconstructed", "n, then n² for links"),
        Method("ALRR", "Fan et al. 2018", "reconstructed", "n, then n² for links"),
        Method("RSIM", "Ji et al. 2015", "code", "n²"),
    ],
)
