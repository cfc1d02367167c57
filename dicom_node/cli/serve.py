import os
import signal
import threading
from contextlib import AbstractContextManager, suppress

from dicom_node.cli.logs import start_logging
from dicom_node.cli.options import DEFAULT_CONFIG, ConfigFile, configuration, exit_on


def serve(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Run the node until Ctrl-C or SIGTERM.

    Example: dicom-node serve --config /etc/dicom-node/dicom-node.toml
    """
    settings, console = configuration(config), None

    from dicom_node.operations.node import running_node

    if settings.web:
        from dicom_node.web.app import console_app

        console = console_app
    _run(running_node(settings, console))


def worker(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Analyse the jobs of a cluster on this machine, until Ctrl-C or SIGTERM.

    Example: DICOM_NODE_WORKERS=8 dicom-node worker
    """
    settings = configuration(config)

    from dicom_node.operations.node import running_workers

    _run(running_workers(settings))


def _run(running: AbstractContextManager[object]) -> None:
    from dicom_node.operations.node import StartError

    start_logging(as_json=True)
    os.umask(0o077)  # all that the node writes is patient data
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), exit_on(StartError), running:
        threading.Event().wait()
