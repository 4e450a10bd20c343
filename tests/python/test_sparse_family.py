import fastsc
import numpy as np
import pytest
from problems import same_partition


@pytest.mark.parametrize("offset", [0, 1e4])
def test_affine_ssc_separates_skew_lines_wherever_they_lie(offset):
    t, y = np.random.default_rng(0).uniform(-1, 1, (200, 1)), np.arange(200) % 2
    X = np.where(y[:, None], [1, 2, 3] + t * [1, 0, 0.2], [0, 1, 4] + t * [0, 1, 0.1]) + offset
    model = fastsc.SSC(2, affine=True, random_state=0).fit(X)
    assert same_partition(model.labels_, y)
    assert model.representation_matrix_.sum(axis=1) == pytest.approx(1, abs=0.02)
