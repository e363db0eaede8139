import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from spatial_context.process import use_one_thread

# As the commands have it. More threads round sums differently, and tests compare results exactly.
use_one_thread()

# No deadline: the first example may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/results.md describes."""
    beside_checkout = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SPATIAL_CONTEXT_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip("no real data: set SPATIAL_CONTEXT_DATA to its folder")
    return folder
