"""A model as it lies on disk: ONNX graph, manifest and reference outputs in one folder."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

import engines

SHIPPED = Path(engines.__file__).parent
GRAPH, MANIFEST, REFERENCE = "model.onnx", "manifest.json", "reference.npz"
INPUT = "picture"

Contrast = Literal["stretch", "equalise", "clahe"]


class InferenceError(Exception):
    """A model cannot be loaded or run."""


class Manifest(BaseModel):
    """The input is float32, batch x 1 x `size` x `size`, bone white, in `contrast`'s grey scale."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    version: str
    sha256: str
    size: int
    contrast: Contrast
    outputs: dict[str, list[str]]  # each output holds logits, with these labels along axis 1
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
        path = self.folder / GRAPH
        try:
            graph = path.read_bytes()
        except OSError as error:
            raise InferenceError(f"cannot read {path}: {error.strerror}") from error
        if hashlib.sha256(graph).hexdigest() != self.manifest.sha256:
            raise InferenceError(f"{path} is damaged: its hash is not the one in its manifest")
        return graph


def bundles(replacements: Iterable[Path] = ()) -> list[Bundle]:
    """The shipped models, or in place of one, a site's own model of the same name."""
    shipped = (Bundle.open(manifest.parent) for manifest in sorted(SHIPPED.glob(f"*/{MANIFEST}")))
    chosen = {bundle.manifest.name: bundle for bundle in shipped}
    for bundle in map(Bundle.open, replacements):
        if bundle.manifest.name not in chosen:
            raise InferenceError(f"{bundle.folder} replaces none of the models {', '.join(chosen)}")
        chosen[bundle.manifest.name] = bundle
    return list(chosen.values())
