"""Keeps the tests, and the processes that they start, away from the user's cache and workspaces."""

import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Spark keeps its jars elsewhere, in `~/.ivy2*`, and so does not download them again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_sign_in():
    """Whatever a test does with the SDK stays on this machine."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("DATABRICKS_"):
                patch.delenv(name)
        patch.setenv("DATABRICKS_HOST", "http://127.0.0.1:9")
        patch.setenv("DATABRICKS_TOKEN", "dummy")
        patch.setenv("DATABRICKS_AUTH_TYPE", "pat")
        patch.setenv("DATABRICKS_CONFIG_FILE", os.devnull)
        yield
