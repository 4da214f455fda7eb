import pytest
from hypothesis import HealthCheck, settings

from infotheory.runtime import threads

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=["numpy", "compiled"])
def either_path(request, monkeypatch):
    """Runs a test once as a small call, and once with the kernels and threads of a large one."""
    if request.param == "compiled":
        monkeypatch.setattr(threads, "LARGE_WORK", 0)
