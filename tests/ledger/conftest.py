from contextlib import closing

import pytest

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.jobs import Jobs


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def ledger(request, tmp_path):
    url = None
    if request.param == "PostgreSQL":
        url = request.getfixturevalue("database_server").new_database()
    with closing(Ledger(tmp_path, url, Clock())) as opened:
        opened.upgrade()
        yield opened


@pytest.fixture
def jobs(ledger):
    return Jobs(ledger)
