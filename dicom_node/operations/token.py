"""The console's token."""

import os
import secrets
import tempfile
from contextlib import suppress

from dicom_node.config import Config

_FILE = "web.token"


def token_of(config: Config, *, create: bool = False) -> str:
    """The configured one, or else one that the node made at its first start."""
    if not config.web:
        raise LookupError("the console is off: add a [web] table with a port")
    if config.web.token:
        return config.web.token.get_secret_value()
    path = config.data_dir / _FILE
    if create and not path.exists():
        # Linked into place whole, since a cluster's listeners start together.
        with (
            tempfile.NamedTemporaryFile("w", dir=config.data_dir) as new,
            suppress(FileExistsError),
        ):
            print(secrets.token_urlsafe(24), file=new, flush=True)
            os.fsync(new.fileno())
            os.link(new.name, path)
    if not path.exists() or len(token := path.read_text().strip()) < 16:
        raise OSError(f"{path} holds no token: remove it if it is there, and start the node")
    return token
