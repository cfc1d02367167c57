from typing import Annotated

import typer

from dicom_node.cli.options import (
    DEFAULT_CONFIG,
    FAILED,
    AsJson,
    ConfigFile,
    configuration,
    exit_on,
    print_json,
)


def status(
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if not running.")] = False,
) -> None:
    """Show the queue, each destination's backlog, and what got no report.

    Example: dicom-node status --json
    """
    settings = configuration(config)

    from dicom_node.ledger.database import LedgerError
    from dicom_node.operations.status import read_status

    with exit_on(LedgerError, OSError):
        now = read_status(settings)
    if as_json:
        print_json(now)
    else:
        from dicom_node.cli.tables import print_table

        print(f"The node is {'running' if now.running else 'not running'}.")
        if now.trial:
            print(f"On silent trial: {', '.join(now.trial)}.")
        print_table([state.capitalize() for state in now.jobs], [now.jobs.values()])
        print_table(
            ["Destination", "Waiting", "Delivered", "Held", "To withdraw", "Problem"],
            (
                (d.name, d.waiting, d.delivered, d.held, d.to_withdraw, d.remark)
                for d in now.destinations
            ),
        )
        if now.recently_unreported:
            rows = ((x.study, x.job, x.state, x.reason) for x in now.recently_unreported)
            print_table(["Study", "Job", "State", "Reason"], rows)
    if check and not now.running:
        raise typer.Exit(FAILED)
