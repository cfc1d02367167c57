from typing import Annotated

import typer

from dicom_node.cli.admin import (
    Accession,
    Patient,
    Since,
    Study,
    Until,
    Yes,
    administering,
    selected,
)
from dicom_node.cli.options import DEFAULT_CONFIG, ConfigFile

Destination = Annotated[str | None, typer.Argument(help="A destination's name. Default: all.")]


def retry(
    accession: Accession = None, study: Study = None, config: ConfigFile = DEFAULT_CONFIG
) -> None:
    """Try failed jobs again: those of one study, or all.

    Example: dicom-node retry --accession A123456
    """
    from dicom_node.operations import interventions

    with administering(config) as admin:
        count = interventions.retry(admin, selected(accession, study=study))
    print(f"Jobs queued again: {count}." if count else "Nothing has failed.")


def reanalyse(
    accession: Accession = None,
    patient: Patient = None,
    study: Study = None,
    since: Since = None,
    until: Until = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Analyse studies again with today's models and settings, and send new results.

    Example: dicom-node reanalyse --accession A123456
    """
    from dicom_node.operations import interventions

    with administering(config) as admin:
        count = interventions.reanalyse(admin, selected(accession, patient, study, since, until))
    print(f"Jobs queued again: {count}.")


def resend(
    accession: Accession = None,
    patient: Patient = None,
    study: Study = None,
    since: Since = None,
    until: Until = None,
    to: Annotated[str | None, typer.Option(help="Only to this destination.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Send the stored results again. This also releases those of pulled studies.

    Example: dicom-node resend --accession A123456 --to pacs
    """
    from dicom_node.operations import interventions

    with administering(config) as admin:
        count = interventions.resend(admin, selected(accession, patient, study, since, until), to)
    print(f"Results queued: {count}.")


def pause(destination: Destination = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Stop delivering. Images are still taken and analysed, and their results wait.

    Example: dicom-node pause pacs
    """
    from dicom_node.operations.interventions import set_paused

    with administering(config) as admin:
        print(f"Paused: {', '.join(set_paused(admin, destination, paused=True)) or 'none'}.")


def resume(destination: Destination = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Deliver again after a pause.

    Example: dicom-node resume
    """
    from dicom_node.operations.interventions import set_paused

    with administering(config) as admin:
        print(f"Resumed: {', '.join(set_paused(admin, destination, paused=False)) or 'none'}.")


def erase(
    accession: Accession = None,
    patient: Patient = None,
    study: Study = None,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Erase all that the node holds about a patient or a study, unsent results too.

    Example: dicom-node erase --patient 12345
    """
    from dicom_node.operations import interventions

    selection = selected(accession, patient, study)
    with administering(config) as admin:
        with admin.ledger.reading() as connection:
            count = len(selection.numbers(connection))
        if not yes:
            typer.confirm(f"Studies that match: {count}. Erase them for good?", abort=True)
        count = interventions.erase(admin, selection)
    print(f"Studies erased: {count}. What was delivered is still at its destinations.")
