import os
import signal
import threading
from contextlib import suppress

from dicom_node.cli.logs import start_logging
from dicom_node.cli.options import DEFAULT_CONFIG, ConfigFile, configuration, exit_on


def serve(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Run the node until Ctrl-C or SIGTERM."""
    settings = configuration(config)

    from dicom_node.operations.node import StartError, running_node

    start_logging()
    os.umask(0o077)  # all that the node writes is patient data
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), exit_on(StartError), running_node(settings):
        threading.Event().wait()
