import harness
import pytest
from fastsc import _core


@pytest.fixture(
    params=range(_core.widest_isa() + 1), ids=["baseline", "avx2", "avx512"].__getitem__
)
def isa(request):
    """Run the test once on each instruction set that the processor has."""
    _core.force_isa(request.param)
    yield
    _core.force_isa(_core.widest_isa())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip any test that asks the harness for real data that is not there."""
    try:
        return (yield)
    except harness.MissingDataError as missing:
        pytest.skip(str(missing))
