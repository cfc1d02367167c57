from pathlib import Path
from typing import Annotated

import typer

from dicom_node.cli.admin import Accession, Since, Until, administering, selected
from dicom_node.cli.logs import silence_libraries
from dicom_node.cli.options import (
    DEFAULT_CONFIG,
    FAILED,
    WRONG_CALL,
    AsJson,
    ConfigFile,
    OptionalConfigFile,
    configuration,
    exit_on,
    print_json,
)


def send(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="DICOM files, or folders.")],
    to: Annotated[
        str | None,
        typer.Option(help="A destination's name, or TITLE@HOST:PORT. Default: this node."),
    ] = None,
    calling: Annotated[str | None, typer.Option(help="The AE title to call as.")] = None,
    as_json: AsJson = False,
    config: OptionalConfigFile = None,
) -> None:
    """Send files to this node or to any other. Exits with 1 unless all are stored.

    Example: dicom-node send images/ --to PACS@10.1.2.3:104
    """
    settings = configuration(config)

    from dicom_node.cli.tables import print_table
    from dicom_node.imaging.folders import files_in
    from dicom_node.operations.admin import CannotDo
    from dicom_node.operations.sending import route_to, send_files
    from dicom_node.peers.link import Unreachable

    silence_libraries()
    with exit_on(CannotDo, OSError, status=WRONG_CALL):
        peer, title = route_to(settings, to, calling)
        if not (files := [file for path in paths for file in files_in(path)]):
            raise CannotDo(f"no files in {', '.join(map(str, paths))}")
    with exit_on(Unreachable):
        sent = list(send_files(files, peer, title))
    if as_json:
        print_json(sent)
    else:
        if remarks := [(x.file, "yes" if x.stored else "no", x.remark) for x in sent if x.remark]:
            print_table(["File", "Stored", "Remark"], remarks)
        print(f"Stored at {peer.name}: {sum(each.stored for each in sent)} of {len(sent)}.")
    if not all(each.stored for each in sent):
        raise typer.Exit(FAILED)


def pull(
    accession: Accession = None,
    since: Since = None,
    until: Until = None,
    source: Annotated[
        str | None, typer.Option("--from", help="A destination's name. Default: the first.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the studies.")] = False,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Analyse earlier studies from the PACS, behind live work. `resend` releases their results.

    Example: dicom-node pull --since 2026-03-01 --until 2026-03-07
    """
    from rich.console import Console
    from rich.progress import track

    from dicom_node.cli.tables import print_table
    from dicom_node.operations import pulling
    from dicom_node.peers.link import Refused, Unanswered, Unreachable

    selection = selected(accession, since=since, until=until)
    with administering(config) as admin, exit_on(Unreachable, Refused, Unanswered):
        priors = pulling.find_priors(admin, source, selection)
        if not dry_run:
            moving = pulling.pull(admin, source, priors)
            priors = list(track(moving, "Pulling", len(priors), console=Console(stderr=True)))
    if as_json:
        print_json(priors)
    else:
        rows = ((x.accession_number, x.study_date, x.modalities, x.problem) for x in priors)
        print_table(["Accession", "Date", "Modalities", "Problem"], rows)
        print(f"Studies {'found' if dry_run else 'asked for'}: {len(priors)}.")
    if any(prior.problem for prior in priors):
        raise typer.Exit(FAILED)
