import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dicom_node.ledger.database import LedgerError
from dicom_node.ledger.tables import metadata


def test_the_migrations_give_the_tables_that_the_code_expects(ledger):
    ledger.upgrade()  # a second time changes nothing
    with ledger.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_later_releases_ledger_is_left_alone(ledger):
    with ledger.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LedgerError, match="later release"):
        ledger.upgrade()
