import typer

from dicom_node.cli.logs import silence_libraries
from dicom_node.cli.options import (
    DEFAULT_CONFIG,
    FAILED,
    WRONG_CALL,
    AsJson,
    ConfigFile,
    configuration,
    exit_on,
    print_json,
)


def doctor(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Check the configuration, ports, disk, models, GPU and each destination.

    Example: dicom-node doctor
    """
    settings = configuration(config)

    from dicom_node.cli.tables import print_table
    from dicom_node.operations.doctor import examine

    silence_libraries()
    checks = list(examine(settings))
    if as_json:
        print_json(checks)
    else:
        rows = ((x.name, x.result, x.detail, x.remedy) for x in checks)
        print_table(["Check", "Result", "Detail", "Remedy"], rows)
    if any(check.result == "failed" for check in checks):
        raise typer.Exit(FAILED)


def token(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Print the token that the console, its API and its metrics ask for.

    Example: curl -H "Authorization: Bearer $(dicom-node token)" localhost:8080/api/status
    """
    settings = configuration(config)

    from dicom_node.operations.token import token_of

    with exit_on(OSError, LookupError, status=WRONG_CALL):
        print(token_of(settings))
