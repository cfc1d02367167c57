import json
from contextlib import closing
from typing import Annotated

import typer

from dicom_node.cli.options import FAILED, AsJson, OptionalConfigFile, configuration, exit_on

app = typer.Typer(no_args_is_help=True, help="List, build and verify the models.")


@app.command("list")
def list_models(config: OptionalConfigFile = None, as_json: AsJson = False) -> None:
    """Show the models that the node would use.

    Example: dicom-node engines list --json
    """
    settings = configuration(config)

    from dicom_node.cli.tables import print_table
    from dicom_node.inference.bundle import InferenceError, bundles

    with exit_on(InferenceError):
        chosen = bundles(settings.inference.models)
    if as_json:
        print(json.dumps([b.manifest.model_dump() | {"folder": str(b.folder)} for b in chosen]))
    else:
        rows = ((b.manifest.name, b.manifest.version, b.manifest.size, b.folder) for b in chosen)
        print_table(["Model", "Version", "Input size", "Folder"], rows)


@app.command()
def build(
    config: OptionalConfigFile = None,
    force: Annotated[bool, typer.Option("--force", help="Rebuild cached engines too.")] = False,
) -> None:
    """Compile each model into a TensorRT engine in the cache.

    Example: dicom-node engines build --force
    """
    settings = configuration(config)

    from build_engines.library import BuildError
    from dicom_node.inference.bundle import InferenceError
    from dicom_node.operations.engines import build_all

    with exit_on(BuildError, InferenceError):
        for target, path in build_all(settings.inference, rebuild=force):
            print(f"{path} ({target})")


@app.command()
def verify(config: OptionalConfigFile = None) -> None:
    """Compare the active back end with the reference outputs, on this machine.

    Example: dicom-node engines verify
    """
    settings = configuration(config)

    from dicom_node.inference.backend import load_backend
    from dicom_node.inference.bundle import InferenceError

    with exit_on(InferenceError), closing(load_backend(settings.inference)) as backend:
        print(f"Using {backend}.")
        for verification in backend.verifications:
            print(f"passed: {verification}")
    if backend.distrusted_tensorrt:
        raise typer.Exit(FAILED)
