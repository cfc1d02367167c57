"""Alembic's entry point. The caller passes an open connection: see `Ledger.upgrade`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
