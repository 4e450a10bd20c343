import harness

from families import Family, Method, rows

FAMILY = Family(
    "Direct subspace fitters",
    {
        "Yale B, 10 subjects": rows("yaleb_32x32", classes=10),
        "USPS, 1,500 rows": rows("usps", 1500),
        "Hopkins, 1R2RC": lambda: harness.hopkins()["1R2RC"],
    },
    [
        Method("KSubspaces", "Bradley and Mangasarian 2000", "known", "n"),
        Method("MKF", "Zhang et al. 2009", "known", "n"),
        Method("MPPCA", "Tipping and Bishop 1999", "known", "n"),
        Method("RANSACSC", "Arias-Castro and Wang 2017", "known", "n"),
    ],
)
