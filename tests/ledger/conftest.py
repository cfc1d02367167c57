from contextlib import closing

import pytest

from dicom_node.ledger.database import Ledger


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path, Clock())) as opened:
        opened.upgrade()
        yield opened
