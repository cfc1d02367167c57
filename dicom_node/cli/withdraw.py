from typing import Annotated

import typer

from dicom_node.cli.admin import Accession, Study, Yes, administering, selected
from dicom_node.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, print_json


def withdraw(
    accession: Accession = None,
    study: Study = None,
    model: Annotated[str | None, typer.Option(help="A model's VERSION, or NAME=VERSION.")] = None,
    only_list: Annotated[
        bool, typer.Option("--list", help="Only show what awaits withdrawal.")
    ] = False,
    done: Annotated[
        bool, typer.Option("--done", help="Note that you have deleted what is listed.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Take results back: of a study, of a model, or else those that corrections have listed.

    A destination with rejection_notes gets one. For the others, the series to delete are shown.

    Example: dicom-node withdraw --model covid=1a2b3c4d
    """
    from dicom_node.operations import withdrawal

    if only_list + done + (model is not None) > 1:
        raise typer.BadParameter("--list, --done and --model do not go together")
    selection = selected(accession, study=study)
    with administering(config) as admin:
        if done:
            print(f"Results noted as deleted: {withdrawal.mark_deleted(admin, selection)}.")
            return
        if only_list:
            found = withdrawal.listed(admin, selection)
        else:
            if not yes:
                typer.confirm("A withdrawal cannot be undone. Go on?", abort=True, err=True)
            found = withdrawal.withdraw(admin, selection, model)
    if as_json:
        print_json(found)
        return
    by_hand = [each for each in found if not each.by_rejection_note]
    if len(found) > len(by_hand):
        print(f"Results named in rejection notes: {len(found) - len(by_hand)}.")
    if by_hand:
        from dicom_node.cli.tables import print_table

        print("Delete these series, and then run `dicom-node withdraw --done`:")
        rows = (
            (x.destination, x.accession_number, x.what, x.series_instance_uid or x.sop_instance_uid)
            for x in by_hand
        )
        print_table(["Destination", "Accession", "Result", "Series Instance UID"], rows)
    if not found:
        print("No destination holds a result that awaits withdrawal.")
