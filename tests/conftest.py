"""Fixtures that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from boolmodel.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images and tables, which may not be published with the project."""
    folder = os.environ.get("BOOLMODEL_DATA")
    if not folder:
        pytest.skip("needs the real data: set BOOLMODEL_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture
def run(capsys):
    """Run a `boolmodel` command; returns the exit code, standard output and standard error."""

    def run_command(*words):
        code = main([str(word) for word in words])
        return (code, *capsys.readouterr())

    return run_command
