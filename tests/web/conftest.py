import zipfile
from io import BytesIO

import pytest

from tests.support.node import destination
from tests.support.programs import free_port


@pytest.fixture
def console(node, pacs):
    """The port of a console that has been given nothing but that."""
    port = free_port()
    node.start(destination(pacs.port), f"[web]\nport = {port}", "[limits]\nobject_megabytes = 50")
    return port


@pytest.fixture
def zipped():
    def zipped(datasets):
        with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("__MACOSX/._0", b"\0\5\26\7")
            archive.writestr("README.txt", "exported by a viewer")
            for number, dataset in enumerate(datasets):
                with archive.open(f"../series/{number}", "w") as member:
                    dataset.save_as(data := BytesIO(), enforce_file_format=True)
                    member.write(data.getvalue())
        return file.getvalue()

    return zipped
