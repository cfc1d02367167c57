import dataclasses
import json

from dicom_node.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, configuration, exit_on


def status(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the queue, each destination's backlog, and what got no report."""
    settings = configuration(config)

    from dicom_node.ledger.database import LedgerError
    from dicom_node.operations.status import read_status

    with exit_on(LedgerError):
        now = read_status(settings)
    if as_json:
        print(json.dumps(dataclasses.asdict(now)))
        return

    from dicom_node.cli.tables import print_table

    print(f"The node is {'running' if now.running else 'not running'}.")
    print_table([state.capitalize() for state in now.jobs], [now.jobs.values()])
    print_table(
        ["Destination", "Waiting", "Delivered", "Problem"],
        (
            (d.name, d.waiting, d.delivered, d.problem if d.configured else "not configured")
            for d in now.destinations
        ),
    )
    if now.recently_unreported:
        rows = map(dataclasses.astuple, now.recently_unreported)
        print_table(["Job", "SOP Instance UID", "State", "Reason"], rows)
