import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

# Set before any library is imported, and inherited by every process that a test starts.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    AWS_EC2_METADATA_DISABLED="true",
    RAY_USAGE_STATS_ENABLED="0",
    OMP_NUM_THREADS="1",  # tests run side by side, and spinning threads would starve each other
)
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SEEDWISE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if "SEEDWISE_TEST_DATA" not in os.environ:
        pytest.skip("needs real data: set SEEDWISE_TEST_DATA to a folder that holds it")
    return Path(os.environ["SEEDWISE_TEST_DATA"]).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SEEDWISE_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"SEEDWISE_TEST_NO_SKIPS is set, but: {report.longrepr[2]}"
    return report


@pytest.fixture
def tracked_project(tmp_path):
    from tests.project import Project

    return Project(tmp_path / "my café")


@pytest.fixture
def project(tracked_project, monkeypatch):
    """Its runs in this process start no MLflow writer, which would take seconds each time."""
    monkeypatch.setattr("seedwise.orchestrator.sweep.run.following", lambda *_: nullcontext())
    return tracked_project
