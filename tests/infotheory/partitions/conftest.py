import dask
import pytest


@pytest.fixture(autouse=True)
def _one_thread():
    """Tiny partitions run quickest in the calling thread."""
    with dask.config.set(scheduler="synchronous"):
        yield
