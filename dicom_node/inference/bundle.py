"""A model as it lies on disk: ONNX graph, manifest and reference outputs in one folder."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

import engines

SHIPPED = Path(engines.__file__).parent
GRAPH, MANIFEST, REFERENCE, TABLES = "model.onnx", "manifest.json", "reference.npz", "tables.npz"
INPUT = "picture"

Tables = dict[str, NDArray[Any]]
Contrast = Literal["stretch", "equalise", "clahe", "chest_wall"]


class InferenceError(Exception):
    """A model cannot be loaded or run."""


class Manifest(BaseModel):
    """The input is float32, batch x 1 x `size` x `size`, bone white, in `contrast`'s grey scale."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    version: str
    sha256: str
    tables_sha256: str | None = None  # for a model with parts that run in NumPy
    size: int
    contrast: Contrast
    outputs: dict[str, list[str]]  # logits with these labels along axis 1; features have none
    thresholds: dict[str, float] = {}
    training: dict[str, str] = {}


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            return cls(folder, Manifest.model_validate_json((folder / MANIFEST).read_bytes()))
        except (OSError, ValidationError) as error:
            raise InferenceError(f"{folder} is not a model folder: {error}") from error

    def graph(self) -> bytes:
        return self._read(GRAPH, self.manifest.sha256)

    def tables(self) -> Tables:
        return dict(np.load(BytesIO(self._read(TABLES, self.manifest.tables_sha256))))

    def _read(self, name: str, sha256: str | None) -> bytes:
        path = self.folder / name
        try:
            data = path.read_bytes()
        except OSError as error:
            raise InferenceError(f"cannot read {path}: {error.strerror}") from error
        if hashlib.sha256(data).hexdigest() != sha256:
            raise InferenceError(f"{path} is damaged: its hash is not the one in its manifest")
        return data


def bundles(replacements: Iterable[Path] = ()) -> list[Bundle]:
    """The shipped models, or in place of one, a site's own model of the same name."""
    shipped = (Bundle.open(manifest.parent) for manifest in sorted(SHIPPED.glob(f"*/{MANIFEST}")))
    chosen = {bundle.manifest.name: bundle for bundle in shipped}
    for bundle in map(Bundle.open, replacements):
        if bundle.manifest.name not in chosen:
            raise InferenceError(f"{bundle.folder} replaces none of the models {', '.join(chosen)}")
        chosen[bundle.manifest.name] = bundle
    return list(chosen.values())
