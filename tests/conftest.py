import os
from pathlib import Path

import pytest
from hypothesis import settings

from dicom_node import Analyzer
from tests.support.cluster import postgresql
from tests.support.images import chest
from tests.support.node import Node
from tests.support.peers import Pacs

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _away_from_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    for name in [name for name in os.environ if name.startswith("DICOM_NODE_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def data():
    if "CHEST_DATA" not in os.environ:
        pytest.skip("CHEST_DATA does not name a data folder: see docs/training.md")
    return Path(os.environ["CHEST_DATA"])


@pytest.fixture(scope="session")
def analyzer():
    with Analyzer() as loaded:
        yield loaded


@pytest.fixture(scope="session")
def usual(analyzer):
    """What the node finds on the sample radiograph, as it is."""
    return analyzer.analyze(chest()).cardiothoracic


@pytest.fixture(scope="session")
def database_server():
    with postgresql() as running:
        yield running


@pytest.fixture
def pacs():
    with Pacs() as running:
        yield running


@pytest.fixture
def node(tmp_path):
    """Not yet started."""
    with Node(tmp_path) as stopped:
        yield stopped
