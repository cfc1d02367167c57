from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicom_node.cli.admin import (
    Accession,
    Limit,
    Patient,
    Since,
    Study,
    Until,
    administering,
    selected,
)
from dicom_node.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, print_json

if TYPE_CHECKING:
    from dicom_node.operations.audit_trail import Event
    from dicom_node.operations.studies import StudyRecord


def find(
    accession: Accession = None,
    patient: Patient = None,
    study: Study = None,
    since: Since = None,
    until: Until = None,
    state: Annotated[
        str | None, typer.Option(help="Such as waiting, failed, declined, held or delivered.")
    ] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """List studies, the latest first, and where their results are. Days are study dates.

    Example: dicom-node find --patient 12345 --since 2026-01-01
    """
    from dicom_node.ledger.tables import State
    from dicom_node.operations import studies

    if state is not None and state.lower() not in list(State):
        raise typer.BadParameter(f"choose from {', '.join(State)}", param_hint="--state")
    selection = selected(accession, patient, study, since, until, state=state and state.lower())
    with administering(config) as admin:
        found = studies.find(admin, selection, limit)
    if as_json:
        print_json(found)
    elif not found:
        print("No study matches.")
    else:
        from dicom_node.cli.tables import print_table

        print_table(
            ["Study", "Accession", "Patient ID", "Name", "Date", "Where"],
            (
                (x.study, x.accession_number, x.patient_id, x.patient_name, x.study_date, x.where)
                for x in found
            ),
        )


def show(
    accession: Annotated[str | None, typer.Argument(help="An accession number.")] = None,
    study: Study = None,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show where a study's result is, with its findings and its timeline.

    Example: dicom-node show A123456
    """
    from dicom_node.operations import studies

    if accession is None and study is None:
        raise typer.BadParameter("give an accession number, or --study")
    with administering(config) as admin:
        records = studies.show(admin, selected(accession, study=study))
    if as_json:
        print_json(records)
    else:
        for record in records:
            _print_record(record)


def audit(
    accession: Accession = None,
    patient: Patient = None,
    study: Study = None,
    since: Since = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show who sent what, what was sent where, and what an admin changed.

    Example: dicom-node audit --since 2026-03-01 --limit 1000 --json
    """
    from dicom_node.operations.audit_trail import read_audit

    with administering(config) as admin:
        trail = read_audit(
            admin, selected(accession, patient, study), since and since.date(), limit
        )
    if as_json:
        print_json(trail)
    else:
        _print_events(trail)


def export(
    out: Annotated[Path, typer.Argument(help="A new CSV file; with --training, a new folder.")],
    accession: Accession = None,
    patient: Patient = None,
    since: Since = None,
    until: Until = None,
    training: Annotated[
        bool, typer.Option("--training", help="All cases that readers confirmed, for training.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Write findings as CSV, or the confirmed cases as a training manifest.

    Example: dicom-node export march.csv --since 2026-03-01 --until 2026-03-31
    """
    from dicom_node.operations.confirmations import export_training
    from dicom_node.operations.export import export_findings

    selection = selected(accession, patient, None, since, until)
    if training and not selection.is_everything:
        raise typer.BadParameter("it takes all confirmed cases", param_hint="--training")
    with administering(config) as admin:
        if training:
            done = export_training(admin, out)
            print(
                f"Wrote {done.cases} cases to {out}. The images of {done.without_image} are gone."
            )
        else:
            # Without the mark, Excel garbles accented names.
            with out.open("x", encoding="utf-8-sig", newline="") as file:
                print(f"Wrote {export_findings(admin, selection, file)} findings to {out}.")


def _print_record(record: "StudyRecord") -> None:
    from dicom_node.cli.tables import print_table
    from dicom_node.spreadsheet import printable

    x = record.summary
    who = f"{x.patient_name} ({x.patient_id}), accession {x.accession_number or 'none'}"
    print(printable(f"Study {x.study}: {who}, {x.study_date or 'no date'}"))
    print(printable(f"It is {x.where}." if x.state != "failed" else f"It {x.where}."))
    if rows := [
        (words, "on trial" if name in each.content.get("trial", ()) else each.standing)
        for each in record.findings
        for name, words in each.statements.items()
    ]:
        print_table(["Finding", "Standing"], rows)
    if sent := [(d.what, d.destination, d.state, d.reason) for d in record.deliveries]:
        print_table(["Result", "Destination", "State", "Remark"], sent)
    _print_events(record.timeline)


def _print_events(trail: "list[Event]") -> None:
    from dicom_node.cli.tables import print_table

    rows = ((x.at[:19].replace("T", " "), x.study, x.actor, x.action, x.detail) for x in trail)
    print_table(["Time", "Study", "Who", "What", "Detail"], rows)
